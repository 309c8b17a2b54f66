"""Passes that move a module onto an extension, or off one."""
