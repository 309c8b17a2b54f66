"""What a user may relax or limit. The names are spirv-val's flags, with underscores."""

from __future__ import annotations

from typing import Final, final

from spirvane.errors import UsageError

SWITCHES: Final = {
    "relax_logical_pointer": "allow variables that hold pointers, and returning one, with logical addressing",
    "relax_block_layout": "check blocks by VK_KHR_relaxed_block_layout, as Vulkan 1.1 and later do anyway",
    "uniform_buffer_standard_layout": "check uniform buffers by VK_KHR_uniform_buffer_standard_layout",
    "scalar_block_layout": "check buffers and push constants by VK_EXT_scalar_block_layout",
    "workgroup_scalar_block_layout": "check Workgroup blocks by the scalar layout",
    "skip_block_layout": "do not check the layout of blocks",
    "relax_struct_store": "allow storing a struct into another struct type of the same layout",
    "allow_localsizeid": "allow the LocalSizeId mode before Vulkan 1.3",
    "allow_offset_texture_operand": "allow the Offset image operand outside gathers in Vulkan",
    "allow_vulkan_32_bit_bitwise": "allow bit counts and fields of any integer width in Vulkan",
    "before_hlsl_legalization": "allow what an HLSL compiler emits for --legalize-hlsl to mend",
}

# Each takes a size and an alignment in bytes, as the device reports them for the descriptors in a heap.
DESCRIPTOR_LAYOUTS: Final = {
    "buffer_descriptor_layout": "buffers and acceleration structures",
    "image_descriptor_layout": "images and sampled images",
    "sampler_descriptor_layout": "samplers",
    "tensor_descriptor_layout": "tensors",
}

# Set by the optimizer alone, for what compilers emit and spirv-val refuses even before legalization.
WILL_BE_LEGALIZED: Final = "will_be_legalized"
# Set by reflection alone: glslang declares a counter after the buffer whose decoration names it.
ALLOW_LATE_COUNTERS: Final = "allow_late_counters"
# Set by what reads or describes buffers, and would otherwise have to guess where a member without an Offset lies.
NEEDS_OFFSETS: Final = "needs_offsets"
# Set by every job but validation: compilers leave offsets on Workgroup, Input and Output types, which does no harm.
ALLOW_IDLE_OFFSETS: Final = "allow_idle_offsets"
_INTERNAL: Final = (WILL_BE_LEGALIZED, ALLOW_LATE_COUNTERS, NEEDS_OFFSETS, ALLOW_IDLE_OFFSETS)

# The specification's universal limits, with what each one counts.
LIMITS: Final = {
    "max_struct_members": (16383, "members of a struct"),
    "max_struct_depth": (255, "structs nested in one another"),
    "max_local_variables": (524287, "variables in functions"),
    "max_global_variables": (65535, "variables outside functions"),
    "max_switch_branches": (16383, "cases of a switch"),
    "max_function_args": (255, "parameters of a function"),
    "max_control_flow_nesting_depth": (1023, "constructs nested in one another"),
    "max_access_chain_indexes": (255, "indexes of an access chain"),
    "max_id_bound": (0x3FFFFF, "ids, by the header's bound"),
}


@final
class Options:
    def __init__(self, given: dict[str, object]) -> None:
        self.descriptor_layouts: dict[str, tuple[int, int]] = {}
        for name, value in given.items():
            if name in DESCRIPTOR_LAYOUTS:
                if value is not None:
                    self.descriptor_layouts[name] = _size_and_alignment(name, value)
            elif name not in SWITCHES and name not in LIMITS and name not in _INTERNAL:
                known = ", ".join([*SWITCHES, *LIMITS, *DESCRIPTOR_LAYOUTS])
                raise UsageError(f"the validator has no option {name!r}; use {known}")
            if name in LIMITS and not (isinstance(value, int) and value >= 0):
                raise UsageError(f"{name} must be a whole number, found {value!r}")

        self.before_hlsl_legalization = bool(given.get("before_hlsl_legalization"))
        self.needs_offsets = bool(given.get(NEEDS_OFFSETS))
        self.allow_idle_offsets = bool(given.get(ALLOW_IDLE_OFFSETS))
        self.will_be_legalized = bool(given.get(WILL_BE_LEGALIZED))
        self.allow_late_counters = bool(given.get(ALLOW_LATE_COUNTERS))
        self.relax_logical_pointer = bool(given.get("relax_logical_pointer")) or self.before_hlsl_legalization
        self.relax_block_layout = bool(given.get("relax_block_layout"))
        self.uniform_buffer_standard_layout = bool(given.get("uniform_buffer_standard_layout"))
        self.scalar_block_layout = bool(given.get("scalar_block_layout"))
        self.workgroup_scalar_block_layout = bool(given.get("workgroup_scalar_block_layout"))
        self.skip_block_layout = bool(given.get("skip_block_layout"))
        self.relax_struct_store = bool(given.get("relax_struct_store"))
        self.allow_localsizeid = bool(given.get("allow_localsizeid"))
        self.allow_offset_texture_operand = bool(given.get("allow_offset_texture_operand"))
        self.allow_vulkan_32_bit_bitwise = bool(given.get("allow_vulkan_32_bit_bitwise"))

        self.max_struct_members = _limit(given, "max_struct_members")
        self.max_struct_depth = _limit(given, "max_struct_depth")
        self.max_local_variables = _limit(given, "max_local_variables")
        self.max_global_variables = _limit(given, "max_global_variables")
        self.max_switch_branches = _limit(given, "max_switch_branches")
        self.max_function_args = _limit(given, "max_function_args")
        self.max_control_flow_nesting_depth = _limit(given, "max_control_flow_nesting_depth")
        self.max_access_chain_indexes = _limit(given, "max_access_chain_indexes")
        self.max_id_bound = _limit(given, "max_id_bound")


def for_job(given: dict[str, object]) -> Options:
    """With what every job on a module lets pass, and `validate` does not."""
    return Options({**given, ALLOW_IDLE_OFFSETS: True})


def _size_and_alignment(name: str, value: object) -> tuple[int, int]:
    if isinstance(value, (tuple, list)) and len(value) == 2:
        size, alignment = value
        if isinstance(size, int) and isinstance(alignment, int) and size > 0 and alignment > 0:
            return size, alignment
    raise UsageError(f"{name} must be a size and an alignment above 0, such as (32, 16), found {value!r}")


def _limit(given: dict[str, object], name: str) -> int:
    value = given.get(name)
    return value if isinstance(value, int) else LIMITS[name][0]
