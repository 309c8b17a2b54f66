"""Run shaders on real drivers, through Vulkan or WebGPU."""
