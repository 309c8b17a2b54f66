"""OpenCL kernels: what the scalar engine needs beyond shaders."""
