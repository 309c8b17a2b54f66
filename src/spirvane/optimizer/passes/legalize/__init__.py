"""Passes that make what an HLSL compiler emits legal for Vulkan."""
