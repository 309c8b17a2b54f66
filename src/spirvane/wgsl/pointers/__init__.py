"""Rewrite the pointers that WGSL lacks as numbers, in the SPIR-V. Only a module that may have some imports this."""
