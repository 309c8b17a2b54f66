"""Remove what does not affect how a module runs: debug information, and reflection."""

from __future__ import annotations

from typing import Final

from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.grammar.operands import Decorate, Extension, MemberDecorate
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module

_REFLECTION: Final = (Decoration.COUNTER_BUFFER, Decoration.USER_SEMANTIC, Decoration.USER_TYPE_GOOGLE)
_REFLECTION_EXTENSIONS: Final = ("SPV_GOOGLE_hlsl_functionality1", "SPV_GOOGLE_user_type")


def strip_debug(module: Module) -> bool:
    """Strings stay if something else needs them, such as a call of printf."""
    erased = module.names.instructions() + module.processes.instructions() + module.markers.instructions()
    erased += [source for source in module.sources.instructions() if source.opcode != op.STRING]
    for instruction in erased:
        module.erase(instruction)
    imports = module.imports.instructions()
    erased += _erase_sets(
        module, [one for one in imports if module.definitions.imported_set(one.result_id).is_debug_info]
    )
    for string in module.sources.instructions():
        if not module.use_count(string.result_id):
            module.erase(string)
            erased.append(string)
    return bool(erased)


def strip_non_semantic(module: Module) -> bool:
    imports = module.imports.instructions()
    erased = _erase_sets(
        module, [one for one in imports if module.definitions.imported_set(one.result_id).is_non_semantic]
    )
    needless = {*_REFLECTION_EXTENSIONS, "SPV_KHR_non_semantic_info", "SPV_KHR_relaxed_extended_instruction"}
    needless.add("SPV_GOOGLE_decorate_string")
    for decoration in module.decorations.instructions():
        is_of_member = decoration.opcode in (op.MEMBER_DECORATE, op.MEMBER_DECORATE_STRING, op.MEMBER_DECORATE_ID_EXT)
        if decoration.operands[MemberDecorate.DECORATION if is_of_member else Decorate.DECORATION] in _REFLECTION:
            module.erase(decoration)
            erased.append(decoration)
        elif decoration.opcode in (op.DECORATE_STRING, op.MEMBER_DECORATE_STRING, op.DECORATE_ID):
            needless.discard("SPV_GOOGLE_decorate_string")
            needless.discard("SPV_GOOGLE_hlsl_functionality1")  # It too brings these opcodes to older versions.
    for extension in module.extensions.instructions():
        # Implied: where `extension.opcode` is another, an id comes first, which spells no such name.
        if extension.opcode == op.EXTENSION and extension.string(Extension.NAME) in needless:
            module.erase(extension)
            erased.append(extension)
    return bool(erased)


def _erase_sets(module: Module, imports: list[Instruction]) -> list[Instruction]:
    """Erase imports, their instructions, and the non-semantic instructions that refer to those."""
    erased = imports.copy()
    for instruction in imports:
        module.erase(instruction)
    for instruction in erased:
        for user in module.users(instruction.result_id):
            if user.is_placed:
                module.erase(user)
                erased.append(user)
    return erased
