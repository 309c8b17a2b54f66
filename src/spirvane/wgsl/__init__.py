"""SPIR-V to WGSL: a reader builds a structured IR, lowerings fit it to WGSL, and a printer writes it."""
