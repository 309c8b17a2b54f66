"""Reach the same memory in other ways, and change the variables that hold it."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.effects import is_access_chain, is_volatile
from spirvane.analysis.variables import is_local_class
from spirvane.edit.values import replace_value
from spirvane.fuzzer.chooser import Chooser, require
from spirvane.fuzzer.kinds import NOT_WGSL, SHADER, Coded, Kind
from spirvane.grammar import op
from spirvane.grammar.enums import MemoryAccess, StorageClass
from spirvane.grammar.operands import AccessChain, Load, Store, Variable
from spirvane.ir.code import TYPE_OPERAND, Instruction
from spirvane.ir.types import Type

_SHARED: Final = (StorageClass.WORKGROUP, StorageClass.UNIFORM, StorageClass.STORAGE_BUFFER)
_CHAINS: Final = (op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN)
_MOST_PARTS: Final = 16
_MOST_USES: Final = 64


def _require_ordinary(chooser: Chooser, pointer: int, only_own: bool) -> Type:
    """Returns the pointee."""
    given = chooser.module.type_of(pointer)
    require(
        is_local_class(given.storage_class)
        or (given.storage_class in _SHARED and not only_own and chooser.cx.is_shader)
    )
    require(given.opcode == op.TYPE_POINTER and not is_volatile(chooser.module, pointer))
    require(chooser.cx.is_ordinary(pointer) or chooser.module.definition(pointer).parent is chooser.module.globals)
    return given.element


def _access(chooser: Chooser, opcodes: tuple[int, ...], only_own: bool = False) -> Instruction:
    """A load or store of a plain value, with nothing special about it."""
    access = chooser.site("access", opcodes)
    is_load = access.opcode == op.LOAD
    require(len(access.operands) == (1 if is_load else 2))
    value = access.result_id if is_load else access.operands[Store.OBJECT]
    require(chooser.cx.sort_of(value) != 0)
    require(_require_ordinary(chooser, access.operands[Load.POINTER], only_own) is chooser.module.type_of(value))
    return access


def _chain(chooser: Chooser) -> Instruction:
    chain = chooser.site("chain", _CHAINS)
    _require_ordinary(chooser, chain.result_id, False)
    _require_ordinary(chooser, chain.operands[AccessChain.BASE], False)
    return chain


def _pointee(chooser: Chooser, access: Instruction) -> Type:
    return chooser.module.type_of(access.operands[Load.POINTER]).element


def _constant_path(chooser: Chooser, chain: Instruction) -> list[int]:
    """Declines unless the indices are constants within bounds."""
    part = _pointee(chooser, chain)
    path = [chooser.module.constants.bits(index) for index in chain.operands[AccessChain.INDEXES :]]
    for index in path:
        require(0 <= index < part.count)
        part = part.child(index)
    return path


def load_by_copy(chooser: Chooser) -> None:
    load = _access(chooser, (op.LOAD,))
    variable = chooser.cx.add_local(load.block.function, _pointee(chooser, load))
    chooser.code(load).statement(op.COPY_MEMORY, [variable, load.operands[Load.POINTER]])
    chooser.module.set_operand(load, Load.POINTER, variable)


def store_by_copy(chooser: Chooser) -> None:
    store = _access(chooser, (op.STORE,))
    variable = chooser.cx.add_local(store.block.function, _pointee(chooser, store))
    chooser.code(store).store(variable, store.operands[Store.OBJECT])
    chooser.cx.rewrite(store, op.COPY_MEMORY, [store.operands[Store.POINTER], variable])


def expand_copy_memory(chooser: Chooser) -> None:
    copy = chooser.site("copy", (op.COPY_MEMORY,))
    require(len(copy.operands) == 2 and chooser.cx.classes.of(_pointee(chooser, copy)) != 0)
    target, source = copy.operands
    require(_require_ordinary(chooser, target, False) is _require_ordinary(chooser, source, False))
    chooser.cx.rewrite(copy, op.STORE, [target, chooser.code(copy).load(source)])


def split_load(chooser: Chooser) -> None:
    load = _access(chooser, (op.LOAD,))
    code, count = chooser.code(load), _pointee(chooser, load).count
    require(0 < count <= _MOST_PARTS)
    chooser.cx.rewrite(
        load, op.COMPOSITE_CONSTRUCT, [code.load(code.member(load.operands[Load.POINTER], at)) for at in range(count)]
    )


def split_store(chooser: Chooser) -> None:
    store = _access(chooser, (op.STORE,))
    code, count = chooser.code(store), _pointee(chooser, store).count
    require(0 < count <= _MOST_PARTS)
    pointer, value = store.operands
    order = chooser.permutation("order", count)
    for at in order[1:]:
        code.store(code.member(pointer, at), code.part(value, at))
    chooser.module.set_operands(store, [code.member(pointer, order[0]), code.part(value, order[0])])


def _whole_and_path(chooser: Chooser, access: Instruction) -> tuple[int, list[int]]:
    chain = chooser.module.definition(access.operands[Load.POINTER])
    require(is_access_chain(chain.opcode) and len(chain.operands) > AccessChain.INDEXES)
    require(chooser.cx.classes.of(_require_ordinary(chooser, chain.operands[AccessChain.BASE], True)) != 0)
    return chain.operands[AccessChain.BASE], _constant_path(chooser, chain)


def widen_load(chooser: Chooser) -> None:
    load = _access(chooser, (op.LOAD,), True)
    whole, path = _whole_and_path(chooser, load)
    chooser.cx.rewrite(load, op.COMPOSITE_EXTRACT, [chooser.code(load).load(whole), *path])


def widen_store(chooser: Chooser) -> None:
    store = _access(chooser, (op.STORE,), True)
    whole, path = _whole_and_path(chooser, store)
    code = chooser.code(store)
    updated = code.value(
        op.COMPOSITE_INSERT,
        chooser.module.type_of(whole).element,
        [store.operands[Store.OBJECT], code.load(whole), *path],
    )
    chooser.module.set_operands(store, [whole, updated])


def add_overwritten_store(chooser: Chooser) -> None:
    store = _access(chooser, (op.STORE,), True)
    chooser.code(store).store(store.operands[Store.POINTER], chooser.filler("value", store, _pointee(chooser, store)))


def store_loaded_value_back(chooser: Chooser) -> None:
    load = _access(chooser, (op.LOAD,), True)
    pointer = load.operands[Load.POINTER]
    require(chooser.module.definition(pointer).opcode == op.VARIABLE and chooser.cx.may_touch_memory())
    require(load.result_id not in chooser.facts.irrelevant)
    assert load.next is not None
    chooser.code(load.next).store(load.operands[Load.POINTER], load.result_id)


def copy_pointer(chooser: Chooser) -> None:
    access = _access(chooser, (op.LOAD, op.STORE), True)
    opcode = op.COPY_OBJECT if chooser.flag("copy") else op.ACCESS_CHAIN
    chooser.module.set_operand(access, Load.POINTER, chooser.code(access).like(opcode, [access.operands[Load.POINTER]]))


def set_memory_access(chooser: Chooser) -> None:
    access = _access(chooser, (op.LOAD, op.STORE))
    mask = MemoryAccess.NONTEMPORAL if chooser.flag("nontemporal") else MemoryAccess.VOLATILE
    chooser.module.set_operands(access, [*access.operands, mask])


def split_access_chain(chooser: Chooser) -> None:
    chain = _chain(chooser)
    require(len(chain.operands) > AccessChain.INDEXES + 1)
    middle = chooser.number("first", len(chain.operands) - 2) + 2
    first = chooser.code(chain).chain(chain.operands[AccessChain.BASE], chain.operands[AccessChain.INDEXES : middle])
    chooser.module.set_operands(chain, [first, *chain.operands[middle:]])


def join_access_chains(chooser: Chooser) -> None:
    chain = _chain(chooser)
    base = chooser.module.definition(chain.operands[AccessChain.BASE])
    require(is_access_chain(base.opcode) and len(base.operands) + len(chain.operands) < _MOST_PARTS)
    chooser.cx.rewrite(chain, op.ACCESS_CHAIN, base.operands + chain.operands[AccessChain.INDEXES :])


def toggle_in_bounds(chooser: Chooser) -> None:
    chain = _chain(chooser)
    if chain.opcode == op.ACCESS_CHAIN:
        _constant_path(chooser, chain)
    opcode = op.IN_BOUNDS_ACCESS_CHAIN if chain.opcode == op.ACCESS_CHAIN else op.ACCESS_CHAIN
    chooser.cx.rewrite(chain, opcode, chain.operands.copy())


def _local(chooser: Chooser, is_initialized: bool) -> Instruction:
    variable = chooser.site("variable", (op.VARIABLE,))
    require(len(variable.operands) == 1 + int(is_initialized) and variable.result_id not in chooser.facts.scratch)
    require(chooser.cx.is_ordinary(variable.result_id))
    require(chooser.cx.classes.of(chooser.module.types.get(variable.type_id).element) != 0)
    return variable


def _derived_pointers(chooser: Chooser, variable: Instruction) -> list[Instruction]:
    """The chains into a variable. Declines if it is used in any way but to load and store through."""
    pointers = [variable]
    for pointer in pointers:
        require(chooser.module.use_count(pointer.result_id) + len(pointers) < _MOST_USES)
        for use in chooser.module.uses(pointer.result_id):
            is_through = use.user.opcode in (op.LOAD, op.STORE) and use.index == Load.POINTER
            is_access = is_through or use.user.opcode == op.COPY_MEMORY
            require(chooser.cx.is_code(use.user) and (is_access or is_access_chain(use.user.opcode)))
            if not is_access:
                pointers.append(use.user)
    return pointers[1:]


def local_as_private(chooser: Chooser) -> None:
    module, variable = chooser.module, _local(chooser, False)
    require(chooser.cx.may_use_private(variable.block.function))
    for chain in _derived_pointers(chooser, variable):
        pointee = module.types.get(chain.type_id).element
        module.set_operand(chain, TYPE_OPERAND, module.types.pointer(StorageClass.PRIVATE, pointee).id)
    pointee = module.types.get(variable.type_id).element
    replace_value(module, variable, chooser.cx.add_global(StorageClass.PRIVATE, pointee))


def nest_variable(chooser: Chooser) -> None:
    module, variable = chooser.module, _local(chooser, False)
    pointee, function = module.types.get(variable.type_id).element, variable.block.function
    require(chooser.cx.classes.is_light([pointee, pointee]))
    _derived_pointers(chooser, variable)
    if chooser.flag("array"):
        outer = module.types.array(pointee, module.constants.uint(2))
    else:
        outer = module.types.struct([pointee, pointee])
    whole = chooser.cx.add_local(function, outer)
    module.insert_before(function.entry.body_start, variable)
    chooser.cx.rewrite(variable, op.ACCESS_CHAIN, [whole, module.constants.uint(chooser.number("slot", 2))])


def move_variable(chooser: Chooser) -> None:
    variable = chooser.site("variable", (op.VARIABLE,))
    require(variable.previous is not None)
    chooser.module.insert_after(variable.block.label, variable)


def add_initializer(chooser: Chooser) -> None:
    variable = _local(chooser, False)
    zero = chooser.module.constants.zero(chooser.module.types.get(variable.type_id).element)
    chooser.module.set_operands(variable, [StorageClass.FUNCTION, zero])


def initializer_as_store(chooser: Chooser) -> None:
    variable = _local(chooser, True)
    chooser.code(variable.block.body_start).store(variable.result_id, variable.operands[Variable.INITIALIZER])
    chooser.module.set_operands(variable, [StorageClass.FUNCTION])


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
