"""Each lowering removes one mismatch between SPIR-V and WGSL. `wgsl/driver.py` has their order."""
