"""The optimizer: one file for each pass, a table of their flags, the recipes, and a driver."""
