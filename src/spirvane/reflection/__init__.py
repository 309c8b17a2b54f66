"""What a module expects of the program that uses it."""
