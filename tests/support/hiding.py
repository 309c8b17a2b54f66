"""Make a module look as if it came from a later grammar: give something known a number that no grammar has."""

import struct

from spirvane.formats.binary.reader import read_stream
from spirvane.grammar import kind, op
from spirvane.grammar.lookup import enumeration

UNUSED = 60_000
UNUSED_BIT = 1 << 30
# No grammar will replace these, or add an instruction that does their job.
_FRAME = (
    op.CAPABILITY, op.EXT_INST_IMPORT, op.EXT_INST, op.MEMORY_MODEL, op.ENTRY_POINT, op.FUNCTION, op.FUNCTION_END,
    op.FUNCTION_PARAMETER, op.LABEL, op.NAME, op.MEMBER_NAME, op.LINE, op.NO_LINE, op.SOURCE, op.STRING, op.PHI,
    op.SOURCE_EXTENSION, op.SOURCE_CONTINUED, op.MODULE_PROCESSED, op.EXTENSION, op.EXT_INST_WITH_FORWARD_REFS_KHR,
)  # fmt: skip


def things(binary):
    """All that can be hidden: (None, opcode), or (operand kind, value)."""
    found = {}
    stream = read_stream(binary)
    for instruction in stream.instructions:
        if instruction.opcode not in _FRAME:
            found[None, instruction.opcode] = None
        is_described = instruction.opcode == op.EXT_INST and not (
            stream.definitions.imported_set(instruction.operands[0]).is_glsl
        )
        for operand_kind, word in zip(instruction.kinds, [] if is_described else instruction.operands, strict=False):
            if operand_kind >= kind.FIRST_ENUMERATION and (word or not enumeration(operand_kind).is_mask):
                # A bit that is added later is higher than the rest, so its parameters come last.
                found[operand_kind, enumeration(operand_kind).parts(word)[-1]] = None
            elif operand_kind == kind.LITERAL_EXT_INST_INTEGER:
                found[operand_kind, word] = None
    return [one for one in found if one != (kind.STORAGE_CLASS, 7)]


def hide(binary, thing):
    return _exchange(binary, thing[0], thing[1], _stand_in(thing[0]))


def reveal(binary, thing):
    return _exchange(binary, thing[0], _stand_in(thing[0]), thing[1])


def _is_mask(operand_kind):
    return operand_kind is not None and operand_kind >= kind.FIRST_ENUMERATION and enumeration(operand_kind).is_mask


def _stand_in(operand_kind):
    return UNUSED_BIT if _is_mask(operand_kind) else UNUSED


def _exchange(binary, operand_kind, old, new):
    words = list(struct.unpack(f"<{len(binary) // 4}I", binary))
    stream = read_stream(binary)
    for instruction in stream.instructions:
        if operand_kind is None and instruction.opcode == old:
            words[instruction.offset] += new - old
        start = instruction.offset + (words[instruction.offset] >> 16) - len(instruction.operands)
        is_extended = instruction.opcode == op.EXT_INST
        if is_extended and not stream.definitions.imported_set(instruction.operands[0]).is_glsl:
            continue
        for index, word in enumerate(instruction.operands):
            highest = enumeration(operand_kind).parts(word)[-1] if _is_mask(operand_kind) else word
            if instruction.kinds[index] == operand_kind and highest == old:
                words[start + index] += new - old
    return struct.pack(f"<{len(words)}I", *words)
