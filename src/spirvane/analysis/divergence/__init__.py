"""Which values, and which paths through the code, can differ between invocations. Ask `program.Divergence`."""
