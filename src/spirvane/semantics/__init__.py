"""What each operation computes, for the constant folder, specialization and the interpreter."""
