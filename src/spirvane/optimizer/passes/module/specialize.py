"""Give specialization constants other defaults, make them ordinary constants, and fold what depends on them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from spirvane.analysis.declarations import is_continued
from spirvane.edit.declarations import declare_before
from spirvane.errors import UsageError
from spirvane.formats.binary.writer import write_module
from spirvane.formats.text.numbers import number_type, split_words
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.grammar.operands import SpecConstantOp
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.options import Options, whole_number
from spirvane.optimizer.passes.simplify.folding import Folder, is_known
from spirvane.validator.api import validate

_FROZEN: Final = {
    op.SPEC_CONSTANT: op.CONSTANT,
    op.SPEC_CONSTANT_TRUE: op.CONSTANT_TRUE,
    op.SPEC_CONSTANT_FALSE: op.CONSTANT_FALSE,
}
_FIXED_COMPOSITES: Final = {
    op.SPEC_CONSTANT_COMPOSITE: op.CONSTANT_COMPOSITE,
    op.SPEC_CONSTANT_COMPOSITE_REPLICATE_EXT: op.CONSTANT_COMPOSITE_REPLICATE_EXT,
}
_ARITHMETIC: Final = ("Arithmetic", "Bit", "Composite", "Constant-Creation", "Conversion", "Relational_and_Logical")
_PASSING_ON: Final = (op.STORE, op.PHI, op.BRANCH_CONDITIONAL, op.SWITCH, op.RETURN_VALUE, op.FUNCTION_CALL)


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
        # Implied: only what is in `_FROZEN` may have a SpecId.
        if spec_id not in defaults or constant.opcode not in _FROZEN:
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


def freeze_constants(module: Module, options: Options) -> bool:
    return _fix_if_valid(module, options, _freeze)


def fold_specialized(module: Module, options: Options) -> bool:
    """Operations and composites whose operands are all fixed become ordinary constants."""
    return _fix_if_valid(module, options, _fold)


def _fix_if_valid(module: Module, options: Options, fix: Callable[[Folder, Instruction], bool]) -> bool:
    """Defaults need not make a valid module, as with a workgroup size of 1 that the application must replace.

    Then the constants that shape the module stay as they are, or if that is not enough, all do.
    """
    constants = [constant for constant in module.globals.instructions() if constant.info.is_spec_constant]
    if not constants:  # Shortcut: it spares writing the module.
        return False
    before, folder = write_module(module), Folder(module)
    for spared in [set(), _shaping(module, constants)]:
        originals = [(one, one.opcode, one.operands) for one in constants if one not in spared]
        fixed = [original for original in originals if fix(folder, original[0])]
        spec_ids = [module.annotations.find(constant.result_id, Decoration.SPEC_ID) for constant, _, _ in fixed]
        decorations = [applied.instruction for applied in spec_ids if applied is not None]
        for decoration in decorations:
            module.erase(decoration)
        if not fixed or _is_valid(write_module(module), options) or not _is_valid(before, options):
            return bool(fixed)
        for constant, opcode, operands in fixed:
            _redefine(module, constant, opcode, operands)
        for decoration in decorations:
            module.append(module.decorations, decoration)
    return False


def _is_valid(binary: bytes, options: Options) -> bool:
    """By the laxest rules, since the user may have relaxed any."""
    environment = options.environment.name
    return not validate(
        binary, target_env=environment, max_errors=1, before_hlsl_legalization=True, scalar_block_layout=True
    )


def _shaping(module: Module, constants: list[Instruction]) -> set[Instruction]:
    """Those that end up in anything but arithmetic, such as a type, a mode, a built-in or an index."""
    shaping: set[Instruction] = set()
    for constant in reversed(constants):
        if module.annotations.has(constant.result_id, Decoration.BUILT_IN):
            shaping.add(constant)
        for user in module.users(constant.result_id):
            if user in shaping or not (user.info.category in _ARITHMETIC or user.opcode in _PASSING_ON):
                shaping.add(constant)
    return shaping


def _freeze(folder: Folder, constant: Instruction) -> bool:
    if constant.opcode not in _FROZEN:
        return False
    _redefine(folder.module, constant, _FROZEN[constant.opcode], constant.operands)
    return True


def _fold(folder: Folder, constant: Instruction) -> bool:
    module = folder.module
    if is_continued(constant) or not all(is_known(module.definition(part)) for part in constant.ids()):
        return False
    if constant.opcode in _FIXED_COMPOSITES:
        _redefine(module, constant, _FIXED_COMPOSITES[constant.opcode], constant.operands)
        return True
    return constant.opcode == op.SPEC_CONSTANT_OP and _fold_operation(folder, constant)


def _fold_operation(folder: Folder, constant: Instruction) -> bool:
    module, first_new = folder.module, folder.module.bound
    opcode, operands = constant.operands[SpecConstantOp.OPCODE], constant.operands[SpecConstantOp.OPERANDS :]
    value = folder.fold(constant, opcode, operands)
    result = module.definition(value)
    # Implied: in a valid module, `result.type_id` is the type of the operation.
    if not module.constants.is_fixed(value) or result.type_id != constant.type_id:
        return False
    for part in result.ids():
        declare_before(module, constant, part)
    if value >= first_new:
        module.erase(result)
    _redefine(module, constant, result.opcode, result.operands.copy())
    return True


def _redefine(module: Module, constant: Instruction, opcode: int, operands: list[int]) -> None:
    module.rewrite(constant, opcode, operands)
    for user in module.users(constant.result_id):
        if user.info.is_type:
            module.types.add(user)  # Its length may depend on the constant.
