"""Passes that copy, split and join loops. No recipe runs them: whether they pay depends on the device."""
