"""Passes that trade the precision of floats for speed."""
