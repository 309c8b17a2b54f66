"""Passes that change calls, branches and loops."""
