"""The representation that every SPIR-V tool here shares. docs/architecture.md introduces it."""
