"""The passes, in families. table.py gives each its flag."""
