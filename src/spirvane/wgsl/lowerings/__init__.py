"""Each lowering removes one mismatch between SPIR-V and WGSL. `wgsl/pipeline.py` has their order."""
