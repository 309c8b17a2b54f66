- id: spirvane-val
  name: spirvane val
  description: Validate SPIR-V binaries and assembly
  entry: spirvane val
  language: python
  files: \.(spv|spvasm)$
