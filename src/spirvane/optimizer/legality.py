"""The last word on legalization: a module that Vulkan would refuse is refused here, with its place."""

from __future__ import annotations

from typing import Any, Final

from spirvane.analysis.capabilities import has_capability
from spirvane.errors import CANNOT_JUDGE, Diagnostic, Unsupported
from spirvane.grammar.enums import Capability
from spirvane.grammar.environments import format_version
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.options import Options
from spirvane.validator.api import validate
from spirvane.validator.options import WILL_BE_LEGALIZED

_NEWEST_VULKAN: Final = "vulkan1.4"


def refuse(module: Module, instruction: Instruction, feature: str, advice: str = "") -> Unsupported:
    from spirvane.validator.explain import locate  # Only a refusal needs it, and it is slow to import.

    return Unsupported(feature, _place(locate(module, instruction)), advice)


def require_version(module: Module, options: Options, version: int, feature: str) -> None:
    """Raise the module's version, to no more than 1.3: later ones forbid some of what earlier ones allow."""
    if module.version < version:
        if options.environment.spirv_version < version:
            advice = f"it takes SPIR-V {format_version(version)}, so give a later --target-env"
            raise Unsupported(feature, f"for {options.environment.name}", advice)
        module.version = version


def require_legal(module: Module, binary: bytes, rules: dict[str, Any]) -> None:
    """`rules` are the user's for the validator, and `binary` is the module as it is written."""
    strict = {**rules, "before_hlsl_legalization": False, "relax_logical_pointer": False, WILL_BE_LEGALIZED: False}
    is_library = has_capability(module, Capability.LINKAGE)
    if rules["target_env"].startswith("spv") and not is_library:
        # No device was named, so the layout of blocks may be any that some device takes.
        strict |= {"target_env": _NEWEST_VULKAN, "scalar_block_layout": True, "workgroup_scalar_block_layout": True}
    found = validate(binary, **strict)
    # What only something unknown could allow is more likely left over from the HLSL.
    faults = [fault for one in found for fault in (one.notes if one.code == CANNOT_JUDGE else [one])]
    faults = [fault for fault in faults if fault.code != "unknown-extension"]
    if faults:
        fault = next((one for one in faults if one.source), faults[0])
        rule = f" [{fault.vuid}]" if fault.vuid else ""
        raise Unsupported("code that cannot be made legal", _place(fault), fault.message + rule)


def _place(found: Diagnostic) -> str:
    return ": ".join([part for part in (found.source, found.excerpt) if part])
