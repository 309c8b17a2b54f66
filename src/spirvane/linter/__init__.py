"""Find what is valid SPIR-V, but undefined when it runs."""
