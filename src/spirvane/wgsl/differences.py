"""Where WebGPU cannot do what Vulkan does. `Job.differ` refuses each of these, unless `--allow` names its code."""

from typing import Final

# By code: the feature, and what happens in its place. docs/wgsl.md has a row for each.
DIFFERENCES: Final = {
    "cull-distance": ("writing CullDistance", "nothing is culled"),
}
