"""Passes over the declarations of a whole module."""
