"""The kinds of transformation. Each file ends with a table of its own."""
