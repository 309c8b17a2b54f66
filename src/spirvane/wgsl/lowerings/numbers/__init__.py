"""Numbers that WGSL lacks: 8, 16 and 64 bits, and long vectors. Only a shader that has them imports this."""
