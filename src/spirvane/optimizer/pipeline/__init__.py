"""Optimize the stages of a pipeline together."""
