"""Where WebGPU cannot do what Vulkan does. `Job.differ` refuses each of these, unless `--allow` names its code."""

from typing import Final

# By code: the feature, and what happens in its place. docs/wgsl.md has a row for each.
DIFFERENCES: Final = {
    "coherent-image": ("a coherent image that workgroups take turns at", "one may not see what another wrote"),
    "memory-order": ("a memory barrier among atomics in a fragment shader", "accesses may be seen in another order"),
    "cull-distance": ("writing CullDistance", "nothing is culled"),
    "early-tests": ("early fragment tests that the shader could tell from late ones", "they may run after it"),
    "float-controls": ("a mode for rounding or for special floats", "the device treats them in its own way"),
    "helper-invocation": ("HelperInvocation where a helper's work can show", "it may be false in some helpers"),
    "pixel-origin": ("another origin or centre for pixels", "the origin is the top left, and centres are at halves"),
    "point-size": ("a PointSize other than 1, or PointCoord", "points are one pixel wide, with a PointCoord of 0.5"),
    "texel-offset": ("sampling with an offset outside -8 to 7", "it is measured in texels of the first level"),
}
