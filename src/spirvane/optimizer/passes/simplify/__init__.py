"""Rewrite single instructions: folding, algebraic identities and composites."""
