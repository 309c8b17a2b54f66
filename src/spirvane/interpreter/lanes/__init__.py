"""Run many invocations at once, as the elements of NumPy arrays. The results are those of `scalar`, to the bit."""
