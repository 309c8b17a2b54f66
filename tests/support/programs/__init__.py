"""Seeded, typed compute shaders in SPIR-V assembly, and a check that passes keep what they compute."""
