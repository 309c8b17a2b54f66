"""Build the structured IR from a valid SPIR-V module."""
