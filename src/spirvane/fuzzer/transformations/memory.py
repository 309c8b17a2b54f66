"""Reach the same memory in other ways, and change the variables that hold it."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.effects import is_access_chain, is_volatile
from spirvane.fuzzer.kinds import NOT_WGSL, SHADER, Coded, Kind
from spirvane.fuzzer.step import Step, require
from spirvane.grammar import op
from spirvane.grammar.enums import MemoryAccess, StorageClass
from spirvane.ir.code import TYPE_OPERAND, Instruction
from spirvane.ir.types import Type

_OWN: Final = (StorageClass.FUNCTION, StorageClass.PRIVATE)  # No other invocation sees these.
_SHARED: Final = (StorageClass.WORKGROUP, StorageClass.UNIFORM, StorageClass.STORAGE_BUFFER)
_CHAINS: Final = (op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN)
_MOST_PARTS: Final = 16
_MOST_USES: Final = 64


def _require_ordinary(step: Step, pointer: int, only_own: bool) -> Type:
    """Returns the pointee."""
    given = step.module.type_of(pointer)
    require(given.storage_class in _OWN or (given.storage_class in _SHARED and not only_own and step.cx.is_shader))
    require(given.opcode == op.TYPE_POINTER and not is_volatile(step.module, pointer))
    require(step.cx.is_ordinary(pointer) or step.module.definition(pointer).parent is step.module.globals)
    return given.element


def _access(step: Step, opcodes: tuple[int, ...], only_own: bool = False) -> Instruction:
    """A load or store of a plain value, with nothing special about it."""
    access = step.site("access", opcodes)
    is_load = access.opcode == op.LOAD
    require(len(access.operands) == (1 if is_load else 2))
    value = access.result_id if is_load else access.operands[1]
    require(step.cx.sort_of(value) != 0)
    require(_require_ordinary(step, access.operands[0], only_own) is step.module.type_of(value))
    return access


def _chain(step: Step) -> Instruction:
    chain = step.site("chain", _CHAINS)
    _require_ordinary(step, chain.result_id, False)
    _require_ordinary(step, chain.operands[0], False)
    return chain


def _pointee(step: Step, access: Instruction) -> Type:
    return step.module.type_of(access.operands[0]).element


def _constant_path(step: Step, chain: Instruction) -> list[int]:
    """Declines unless the indices are constants within bounds."""
    part, path = _pointee(step, chain), [step.module.constants.bits(index) for index in chain.operands[1:]]
    for index in path:
        require(0 <= index < part.count)
        part = part.child(index)
    return path


def load_by_copy(step: Step) -> None:
    load = _access(step, (op.LOAD,))
    variable = step.cx.add_local(load.block.function, _pointee(step, load))
    step.code(load).statement(op.COPY_MEMORY, [variable, load.operands[0]])
    step.module.set_operand(load, 0, variable)


def store_by_copy(step: Step) -> None:
    store = _access(step, (op.STORE,))
    variable = step.cx.add_local(store.block.function, _pointee(step, store))
    step.code(store).store(variable, store.operands[1])
    step.cx.rewrite(store, op.COPY_MEMORY, [store.operands[0], variable])


def expand_copy_memory(step: Step) -> None:
    copy = step.site("copy", (op.COPY_MEMORY,))
    require(len(copy.operands) == 2 and step.cx.sorts.of(_pointee(step, copy)) != 0)
    target, source = copy.operands
    require(_require_ordinary(step, target, False) is _require_ordinary(step, source, False))
    step.cx.rewrite(copy, op.STORE, [target, step.code(copy).load(source)])


def split_load(step: Step) -> None:
    load = _access(step, (op.LOAD,))
    code, count = step.code(load), _pointee(step, load).count
    require(0 < count <= _MOST_PARTS)
    step.cx.rewrite(load, op.COMPOSITE_CONSTRUCT, [code.load(code.member(load.operands[0], at)) for at in range(count)])


def split_store(step: Step) -> None:
    store = _access(step, (op.STORE,))
    code, count = step.code(store), _pointee(step, store).count
    require(0 < count <= _MOST_PARTS)
    pointer, value = store.operands
    order = step.permutation("order", count)
    for at in order[1:]:
        code.store(code.member(pointer, at), code.extract(value, at))
    step.module.set_operands(store, [code.member(pointer, order[0]), code.extract(value, order[0])])


def _whole_and_path(step: Step, access: Instruction) -> tuple[int, list[int]]:
    chain = step.module.definition(access.operands[0])
    require(is_access_chain(chain.opcode) and len(chain.operands) > 1)
    require(step.cx.sorts.of(_require_ordinary(step, chain.operands[0], True)) != 0)
    return chain.operands[0], _constant_path(step, chain)


def widen_load(step: Step) -> None:
    load = _access(step, (op.LOAD,), True)
    whole, path = _whole_and_path(step, load)
    step.cx.rewrite(load, op.COMPOSITE_EXTRACT, [step.code(load).load(whole), *path])


def widen_store(step: Step) -> None:
    store = _access(step, (op.STORE,), True)
    whole, path = _whole_and_path(step, store)
    code = step.code(store)
    updated = code.value(
        op.COMPOSITE_INSERT, step.module.type_of(whole).element, [store.operands[1], code.load(whole), *path]
    )
    step.module.set_operands(store, [whole, updated])


def add_overwritten_store(step: Step) -> None:
    store = _access(step, (op.STORE,), True)
    step.code(store).store(store.operands[0], step.filler("value", store, _pointee(step, store)))


def store_loaded_value_back(step: Step) -> None:
    load = _access(step, (op.LOAD,), True)
    require(step.module.definition(load.operands[0]).opcode == op.VARIABLE and step.cx.may_touch_memory())
    require(load.result_id not in step.facts.irrelevant)
    assert load.next is not None
    step.code(load.next).store(load.operands[0], load.result_id)


def copy_pointer(step: Step) -> None:
    access = _access(step, (op.LOAD, op.STORE), True)
    opcode = op.COPY_OBJECT if step.flag("copy") else op.ACCESS_CHAIN
    step.module.set_operand(access, 0, step.code(access).like(opcode, [access.operands[0]]))


def set_memory_access(step: Step) -> None:
    access = _access(step, (op.LOAD, op.STORE))
    mask = MemoryAccess.NONTEMPORAL if step.flag("nontemporal") else MemoryAccess.VOLATILE
    step.module.set_operands(access, [*access.operands, mask])


def split_access_chain(step: Step) -> None:
    chain = _chain(step)
    require(len(chain.operands) > 2)
    middle = step.number("first", len(chain.operands) - 2) + 2
    first = step.code(chain).chain(chain.operands[0], chain.operands[1:middle])
    step.module.set_operands(chain, [first, *chain.operands[middle:]])


def join_access_chains(step: Step) -> None:
    chain = _chain(step)
    base = step.module.definition(chain.operands[0])
    require(is_access_chain(base.opcode) and len(base.operands) + len(chain.operands) < _MOST_PARTS)
    step.cx.rewrite(chain, op.ACCESS_CHAIN, base.operands + chain.operands[1:])


def toggle_in_bounds(step: Step) -> None:
    chain = _chain(step)
    if chain.opcode == op.ACCESS_CHAIN:
        _constant_path(step, chain)
    opcode = op.IN_BOUNDS_ACCESS_CHAIN if chain.opcode == op.ACCESS_CHAIN else op.ACCESS_CHAIN
    step.cx.rewrite(chain, opcode, chain.operands.copy())


def _local(step: Step, is_initialized: bool) -> Instruction:
    variable = step.site("variable", (op.VARIABLE,))
    require(len(variable.operands) == 1 + int(is_initialized) and variable.result_id not in step.facts.scratch)
    require(step.cx.is_ordinary(variable.result_id))
    require(step.cx.sorts.of(step.module.types.get(variable.type_id).element) != 0)
    return variable


def _derived_pointers(step: Step, variable: Instruction) -> list[Instruction]:
    """The chains into a variable. Declines if it is used in any way but to load and store through."""
    pointers = [variable]
    for pointer in pointers:
        require(step.module.use_count(pointer.result_id) + len(pointers) < _MOST_USES)
        for use in step.module.uses(pointer.result_id):
            is_access = use.user.opcode == op.COPY_MEMORY or (use.user.opcode in (op.LOAD, op.STORE) and use.index == 0)
            require(step.cx.is_code(use.user) and (is_access or is_access_chain(use.user.opcode)))
            if not is_access:
                pointers.append(use.user)
    return pointers[1:]


def local_as_private(step: Step) -> None:
    module, variable = step.module, _local(step, False)
    require(step.cx.may_use_private(variable.block.function))
    for chain in _derived_pointers(step, variable):
        pointee = module.types.get(chain.type_id).element
        module.set_operand(chain, TYPE_OPERAND, module.types.pointer(StorageClass.PRIVATE, pointee).id)
    pointee = module.types.get(variable.type_id).element
    module.replace_and_erase(variable, step.cx.add_global(StorageClass.PRIVATE, pointee))


def nest_variable(step: Step) -> None:
    module, variable = step.module, _local(step, False)
    pointee, function = module.types.get(variable.type_id).element, variable.block.function
    require(step.cx.sorts.is_light([pointee, pointee]))
    _derived_pointers(step, variable)
    if step.flag("array"):
        outer = module.types.array(pointee, module.constants.uint(2))
    else:
        outer = module.types.struct([pointee, pointee])
    whole = step.cx.add_local(function, outer)
    module.insert_before(function.entry.body_start, variable)
    step.cx.rewrite(variable, op.ACCESS_CHAIN, [whole, module.constants.uint(step.number("slot", 2))])


def move_variable(step: Step) -> None:
    variable = step.site("variable", (op.VARIABLE,))
    require(variable.previous is not None)
    step.module.insert_after(variable.block.label, variable)


def add_initializer(step: Step) -> None:
    variable = _local(step, False)
    zero = step.module.constants.zero(step.module.types.get(variable.type_id).element)
    step.module.set_operands(variable, [StorageClass.FUNCTION, zero])


def initializer_as_store(step: Step) -> None:
    variable = _local(step, True)
    step.code(variable.block.body_start).store(variable.result_id, variable.operands[1])
    step.module.set_operands(variable, [StorageClass.FUNCTION])


KINDS: Final[list[Kind]] = [
    Coded(load_by_copy, "Load by way of OpCopyMemory and a temporary"),
    Coded(store_by_copy, "Store by way of a temporary and OpCopyMemory"),
    Coded(expand_copy_memory, "Write OpCopyMemory as a load and a store"),
    Coded(split_load, "Load a composite part by part"),
    Coded(split_store, "Store a composite part by part, in any order"),
    Coded(widen_load, "Load a whole variable to get one part", NOT_WGSL),
    Coded(widen_store, "Load, change and store a whole variable to set one part"),
    Coded(add_overwritten_store, "Store any value just before a real store"),
    Coded(store_loaded_value_back, "Store a value back where it was loaded from", SHADER),
    Coded(copy_pointer, "Access memory through a copy of the pointer, or a chain with no indices"),
    Coded(set_memory_access, "Mark a load or store Volatile or Nontemporal"),
    Coded(split_access_chain, "Cut an access chain in two"),
    Coded(join_access_chains, "Join an access chain with the one that it starts from"),
    Coded(toggle_in_bounds, "Switch between OpAccessChain and OpInBoundsAccessChain"),
    Coded(local_as_private, "Make a local variable Private", SHADER | NOT_WGSL),
    Coded(nest_variable, "Make a local variable part of a struct or array"),
    Coded(move_variable, "Reorder a function's variables"),
    Coded(add_initializer, "Initialize a variable that was not"),
    Coded(initializer_as_store, "Write a variable's initializer as a store"),
]
