"""Changes to a module that keep its meaning, for every tool that rewrites one."""
