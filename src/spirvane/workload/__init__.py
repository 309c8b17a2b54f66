"""Inputs, results and their comparison: what every way of running a shader shares."""
