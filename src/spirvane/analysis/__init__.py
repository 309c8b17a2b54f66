"""Facts derived from a module. Nothing here changes one."""
