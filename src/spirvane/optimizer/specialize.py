"""Give specialization constants other defaults, make them ordinary constants, and fold what depends on them."""

from __future__ import annotations

from spirvane.errors import UsageError
from spirvane.formats.numbers import number_type, split_words
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.constants import to_signed
from spirvane.ir.edits import undecorate
from spirvane.ir.module import Module
from spirvane.optimizer.declarations import declare_before
from spirvane.optimizer.folding import Folder, is_known
from spirvane.optimizer.options import whole_number


def parse_defaults(text: str) -> dict[int, str]:
    defaults: dict[int, str] = {}
    for pair in text.split():
        spec_id, _, value = pair.partition(":")
        if not value:
            raise ValueError(f"expected ID:VALUE, found {pair!r}")
        if whole_number(spec_id) in defaults:
            raise ValueError(f"id {spec_id} is given twice")
        defaults[int(spec_id)] = value
    return defaults


def set_defaults(module: Module, defaults: dict[int, str]) -> bool:
    """An id that the module does not have is ignored, so that one list can serve many modules."""
    changed = False
    for constant in module.globals.instructions():
        spec_id = module.annotations.value(constant.result_id, Decoration.SPEC_ID)
        if spec_id not in defaults or constant.opcode not in (
            op.SPEC_CONSTANT,
            op.SPEC_CONSTANT_TRUE,
            op.SPEC_CONSTANT_FALSE,
        ):
            continue
        try:
            opcode, operands = _parse_default(module, constant, defaults[spec_id])
        except ValueError as error:
            raise UsageError(f"specialization constant {spec_id} needs {error}, found {defaults[spec_id]!r}") from None
        if opcode != constant.opcode or operands != constant.operands:
            module.rewrite(constant, opcode, operands)
            changed = True
    return changed


def _parse_default(module: Module, constant: Instruction, text: str) -> tuple[int, list[int]]:
    scalar = module.types.get(constant.type_id)
    if scalar.is_bool:
        if text not in ("true", "false"):
            raise ValueError("true or false")
        return op.SPEC_CONSTANT_TRUE if text == "true" else op.SPEC_CONSTANT_FALSE, []
    literal = number_type(scalar.opcode, scalar.definition.operands)
    return op.SPEC_CONSTANT, split_words(literal.parse(text), literal.word_count)


def freeze_constants(module: Module) -> bool:
    frozen = {
        op.SPEC_CONSTANT: op.CONSTANT,
        op.SPEC_CONSTANT_TRUE: op.CONSTANT_TRUE,
        op.SPEC_CONSTANT_FALSE: op.CONSTANT_FALSE,
    }
    changed = False
    for constant in module.globals.instructions():
        if constant.opcode in frozen and _can_fix(module, constant, module.constants.default_bits(constant)):
            undecorate(module, constant.result_id, Decoration.SPEC_ID)
            _fix(module, constant, frozen[constant.opcode], constant.operands)
            changed = True
    return changed


def fold_specialized(module: Module) -> bool:
    """Operations and composites whose operands are all fixed become ordinary constants."""
    folder = Folder(module)
    changed = False
    for constant in module.globals.instructions():
        if not constant.info.is_spec_constant or not all(is_known(module.definition(part)) for part in constant.ids()):
            continue
        following = constant.next
        if following is not None and following.opcode == op.SPEC_CONSTANT_COMPOSITE_CONTINUED_INTEL:
            continue
        if constant.opcode == op.SPEC_CONSTANT_COMPOSITE:
            _fix(module, constant, op.CONSTANT_COMPOSITE, constant.operands)
        elif constant.opcode == op.SPEC_CONSTANT_COMPOSITE_REPLICATE_EXT:
            _fix(module, constant, op.CONSTANT_COMPOSITE_REPLICATE_EXT, constant.operands)
        elif constant.opcode != op.SPEC_CONSTANT_OP or not _fold_operation(folder, constant):
            continue
        changed = True
    return changed


def _fold_operation(folder: Folder, constant: Instruction) -> bool:
    module, first_new = folder.module, folder.module.bound
    try:
        value = folder.fold(constant, constant.operands[0], constant.operands[1:])
    except (TypeError, IndexError, ValueError):
        value = NO_ID  # The validator does not look into these operations, so their operands may be anything.
    result = module.definition(value)
    is_usable = module.constants.is_fixed(value) and result.type_id == constant.type_id
    if not is_usable or not _can_fix(module, constant, module.constants.bits(value)):
        return False
    for part in result.ids():
        declare_before(module, constant, part)
    if value >= first_new:
        module.erase(result)
    _fix(module, constant, result.opcode, result.operands.copy())
    return True


def _can_fix(module: Module, constant: Instruction, bits: int) -> bool:
    """Some values are tolerated as defaults, and invalid as constants: they have to be specialized."""
    scalar = module.types.get(constant.type_id)
    if not scalar.is_int:
        return True
    number = to_signed(bits, scalar.width)
    for user in module.users(constant.result_id):
        if user.info.is_type and number == 0 and user.opcode in (op.TYPE_ARRAY, op.TYPE_VECTOR_ID_EXT):
            return False
        if number < 0 and (user.info.is_type or (user.info.category == "Memory" and user.opcode != op.STORE)):
            return False
    return True


def _fix(module: Module, constant: Instruction, opcode: int, operands: list[int]) -> None:
    module.rewrite(constant, opcode, operands)
    for user in module.users(constant.result_id):
        if user.info.is_type:
            module.types.add(user)  # Its length is now known.
