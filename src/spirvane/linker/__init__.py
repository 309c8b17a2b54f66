"""Join modules into one."""
