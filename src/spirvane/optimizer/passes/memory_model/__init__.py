"""Passes that say how memory is shared in the terms of the Vulkan memory model."""
