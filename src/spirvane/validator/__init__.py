"""Check a module against the rules of SPIR-V and of its client APIs."""
