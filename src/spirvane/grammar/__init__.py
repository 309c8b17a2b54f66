"""What SPIR-V's grammars say: opcodes, operand kinds, enumerants and target environments."""
