"""The capabilities, extensions and versions that the grammar asks for. Each lack is reported once."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

from spirvane.grammar import kind, op
from spirvane.grammar.enums import BuiltIn, Capability, Decoration, GroupOperation
from spirvane.grammar.environments import format_version
from spirvane.grammar.lookup import NEVER, Entry, Opcode, enumeration, spell
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.faults import either

STORAGE_16_BIT: Final = [
    Capability.STORAGE_BUFFER_16_BIT_ACCESS,
    Capability.UNIFORM_AND_STORAGE_BUFFER_16_BIT_ACCESS,
    Capability.STORAGE_PUSH_CONSTANT16,
    Capability.STORAGE_INPUT_OUTPUT16,
]


LACKS: Final = ("capability", "extension", "version")  # The codes of its faults.


@final
class Needs:
    def __init__(self, cx: Checker) -> None:
        self._cx = cx
        self._seen_opcodes: set[Opcode] = set()
        self._seen: set[int] = set()  # Values, with their kind in the high bits.
        self._reported: set[str] = set()
        self._last_capability = -1  # That was found to be there. Mostly it is Shader.

    def check(self, instruction: Instruction) -> None:
        info, kinds = instruction.info, instruction.kinds
        if not self._is_met(info) and info not in self._seen_opcodes:
            self._seen_opcodes.add(info)
            self._check_opcode(instruction)
        index: i64 = 0
        while index < len(instruction.operands):
            operand_kind = kinds[index]
            if operand_kind >= kind.FIRST_ENUMERATION:
                self._check_once(instruction, operand_kind, instruction.operands[index])
            index += 1

    def _check_once(self, instruction: Instruction, operand_kind: int, word: int) -> None:
        enumerant = enumeration(operand_kind).find(word)
        is_rounding = operand_kind == kind.DECORATION and word == Decoration.FP_ROUNDING_MODE  # Vulkan adds a need.
        if enumerant is None or is_rounding or not self._is_met(enumerant):
            key = operand_kind << 32 | word
            if key not in self._seen:
                self._seen.add(key)
                self._check_operand(instruction, operand_kind, word)

    def _is_met(self, entry: Entry) -> bool:
        """True for the plainest way to meet its needs."""
        if entry.is_universal:
            return True
        if not entry.first_version <= self._cx.version <= entry.last_version:
            return False
        if entry.capabilities and entry.capabilities[0] != self._last_capability:
            if not self._cx.has_capability(entry.capabilities[0]):
                return False
            self._last_capability = entry.capabilities[0]
        return True

    def _check_opcode(self, instruction: Instruction) -> None:
        cx, info = self._cx, instruction.info
        if "SPV_AMD_shader_ballot" in info.extensions and cx.has_extension("SPV_AMD_shader_ballot"):
            return  # The extension stands in for the Groups capability.
        if not self._check_capabilities(instruction, info.name, info.capabilities):
            return
        if info.name.startswith("OpImageSparseSampleProj"):
            cx.error("version", instruction, f"{info.name} is reserved, and in no version of SPIR-V")
        elif not info.capabilities or info.last_version < cx.version or info.number == op.TERMINATE_INVOCATION:
            # Otherwise the declaration of the capability has been checked for its version.
            self._check_version(instruction, info.name, info)

    def _check_operand(self, instruction: Instruction, operand_kind: int, word: int) -> None:
        names = enumeration(operand_kind)
        for value in [] if names.is_mask and not word else names.parts(word):
            enumerant = names.find(value)
            if enumerant is None or self._is_exempt(operand_kind, value):
                continue
            capabilities = enumerant.capabilities
            if instruction.opcode in (op.CAPABILITY, op.CONDITIONAL_CAPABILITY_INTEL):
                capabilities = []  # These are implied, not needed.
            elif self._cx.is_vulkan and operand_kind == kind.DECORATION and value == Decoration.FP_ROUNDING_MODE:
                capabilities = STORAGE_16_BIT
            what = f"{names.name} {enumerant.name}"
            is_versioned = enumerant.first_version != NEVER or bool(enumerant.extensions)
            if self._check_capabilities(instruction, what, capabilities) and is_versioned:
                self._check_version(instruction, what, enumerant)

    def _is_exempt(self, operand_kind: int, value: int) -> bool:
        if operand_kind == kind.BUILT_IN:  # Compilers declare these in gl_PerVertex, used or not.
            return value in (BuiltIn.POINT_SIZE, BuiltIn.CLIP_DISTANCE, BuiltIn.CULL_DISTANCE)
        is_scan = operand_kind == kind.GROUP_OPERATION and value <= GroupOperation.EXCLUSIVE_SCAN
        return is_scan and self._cx.has_extension("SPV_AMD_shader_ballot")

    def _check_capabilities(self, instruction: Instruction, what: str, capabilities: list[int]) -> bool:
        if not capabilities or not self._cx.capabilities.isdisjoint(capabilities):
            return True
        wanted = either([spell(kind.CAPABILITY, capability) for capability in capabilities])
        self._report("capability", instruction, what, f"needs capability {wanted}")
        return False

    def _check_version(self, instruction: Instruction, what: str, entry: Entry) -> None:
        cx = self._cx
        if cx.version > entry.last_version:
            last, found = format_version(entry.last_version), format_version(cx.version)
            self._report("version", instruction, what, f"ended with SPIR-V {last}, but the module is {found}")
        elif cx.version < entry.first_version and cx.extensions.isdisjoint(entry.extensions):
            ways = [f"extension {either(entry.extensions)}"] if entry.extensions else []
            if entry.first_version != NEVER:
                ways.append(
                    f"SPIR-V {format_version(entry.first_version)} (the module is {format_version(cx.version)})"
                )
            problem = f"needs {', or '.join(ways)}" if ways else "is reserved, and in no version of SPIR-V"
            self._report("extension" if entry.extensions else "version", instruction, what, problem)

    def _report(self, code: str, instruction: Instruction, what: str, problem: str) -> None:
        if problem not in self._reported:
            self._reported.add(problem)
            self._cx.error(code, instruction, f"{what} {problem}")
