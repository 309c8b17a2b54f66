"""Passes over variables, loads, stores and addresses."""
