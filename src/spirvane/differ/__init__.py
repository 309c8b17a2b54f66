"""Compare two modules, whatever their ids."""
