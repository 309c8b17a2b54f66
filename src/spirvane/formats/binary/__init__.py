"""The binary form: its reader and writer, and the loader that makes a Module of what was read."""
