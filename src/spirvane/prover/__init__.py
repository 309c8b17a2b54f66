"""Prove that one module does what another does, for every input."""
