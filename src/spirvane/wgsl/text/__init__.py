"""The structured IR as text, for reading by eye and for testing lowerings."""
