"""Assembly text, and a module's control flow as a graph."""
