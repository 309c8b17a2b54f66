"""Passes that reuse, move and remove computations."""
