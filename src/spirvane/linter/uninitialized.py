"""Find uses of what is sure to be undefined: when a read first runs, no write to its cells can have run before it.

Copying such a value, or computing with a vector of which only some lanes are undefined, is harmless. So the undefined
cells of each value are followed until something depends on them. Callers are visited before their callees, and what
any call may have written counts as written.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Final, NamedTuple

from spirvane.analysis.bit_sets import members
from spirvane.analysis.calls import CallGraph
from spirvane.analysis.cells import Cells, Place, bound_parameters
from spirvane.analysis.debug import is_debug, real_users
from spirvane.analysis.effects import is_pure
from spirvane.analysis.flow import control_flow
from spirvane.analysis.linkage import is_linked
from spirvane.analysis.variables import initializer_of, is_local_class, is_variable
from spirvane.grammar import op
from spirvane.grammar.operands import (
    CompositeExtract,
    CompositeInsert,
    CooperativeMatrixLoadTensorNV,
    FunctionCall,
    Load,
    Select,
    Store,
)
from spirvane.ir.code import NO_INSTRUCTION, Block, Function, Instruction
from spirvane.ir.module import Module
from spirvane.linter.rewrites import Rewrites
from spirvane.validator.faults import Fault

_ALL: Final = -1  # As a set of cells.
_READING_ATOMICS: Final = range(op.ATOMIC_COMPARE_EXCHANGE, op.ATOMIC_XOR + 1)


class _Gap(NamedTuple):
    """The undefined cells of a value."""

    bits: int
    origin: Instruction  # The read, or the OpUndef.
    block: Block | None  # If they are only sure to be undefined in a first lap: the block in which that is known.


_NO_GAP: Final = _Gap(0, NO_INSTRUCTION, None)


def check_initialization(module: Module, calls: CallGraph, cells: Cells, functions: list[Function]) -> list[Fault]:
    """The functions come callees first."""
    program = _Program(module, calls, cells, functions)
    recursive = calls.reaching_recursion()
    for function in reversed(functions):
        _Checker(program, function, function in recursive or is_linked(module, function.id)).run()
    return list(program.faults.values())


class _Program:
    def __init__(self, module: Module, calls: CallGraph, cells: Cells, functions: list[Function]) -> None:
        self.module, self.cells = module, cells
        self.faults: dict[Instruction, Fault] = {}  # One for each variable, or each use of an OpUndef.
        self.offsets: dict[
            Instruction, int
        ] = {}  # Of each root's cells, in a set. All functions' locals share a range.
        self.global_count = self.number(list(filter(is_variable, module.globals.instructions())), 0)
        self.initialized = self.initialized_among(list(self.offsets))
        self.given: dict[Instruction, int] = defaultdict(
            int
        )  # What callers may have written, by parameter or function.
        own: dict[Function, int] = defaultdict(int)
        for function in functions:
            for place, bits in [write for one in function.code() for write in cells.writes(one)]:
                own[function] |= bits << self.offsets[place.root] if place.root.owner is None else 0
        self.written_by = calls.from_callees(own)

    def number(self, roots: list[Instruction], first: int) -> int:
        for root in roots:
            if (place := self.cells.place(root.result_id)) is not None:
                self.offsets[root] = first
                first += place.span.length
        return first

    def initialized_among(self, variables: list[Instruction]) -> int:
        places = [self.cells.place(variable.result_id) for variable in variables if initializer_of(variable)]
        return sum(self.bits_of(place) for place in places if place is not None)

    def bits_of(self, place: Place) -> int:
        return place.span.bits << self.offsets[place.root]

    def writes(self, instruction: Instruction) -> tuple[int, int]:
        """The cells that it may write through its operands, and those that a function may which it calls."""
        direct = 0
        for place, bits in self.cells.writes(instruction):
            direct |= bits << self.offsets[place.root]
        if instruction.opcode != op.FUNCTION_CALL:
            return direct, 0
        return direct, self.written_by[self.module.function(instruction.operands[FunctionCall.FUNCTION])]


class _Checker:
    def __init__(self, program: _Program, function: Function, has_unseen_calls: bool) -> None:
        self._program, self._module, self._cells = program, program.module, program.cells
        self._flow = control_flow(self._module, function)
        self._gaps: dict[int, _Gap] = {}
        self._origins: dict[Instruction, Instruction] = {}  # Of the undefined cells that were copied into a variable.
        self._partial: set[Instruction] = set()  # The reads of variables of which another part may be written.
        first_local = program.number(function.parameters(), program.global_count)
        program.number(function.variables(), first_local)
        self._written = program.initialized | program.given[function.definition]
        self._written |= program.initialized_among(function.variables()) | ((1 << first_local) - 1) * has_unseen_calls
        for parameter in function.parameters():
            if parameter in program.offsets:
                self._written |= program.given[parameter] << program.offsets[parameter]
        self._rewrites = Rewrites(self._module, self._flow, program.writes)

    def run(self) -> None:
        flow = self._flow
        states: dict[Block, int] = defaultdict(int, {flow.function.entry: self._written})
        for block in flow.order():
            self._written = states.pop(block)
            for instruction in block.instructions():
                if not is_debug(self._module, instruction):
                    _HANDLERS.get(instruction.opcode, _Checker._compute)(self, instruction)
            for successor in flow.successors(block):
                states[successor] |= self._written | self._rewrites.between(block, successor)

    def _gap(self, value: int, user: Instruction) -> _Gap:
        source = self._module.definition(value)
        if source.opcode == op.UNDEF:
            return _Gap(self._every_cell(value), source, None)
        gap = self._gaps.get(value, _NO_GAP)
        if gap.block is None or gap.block is user.block:
            return gap
        is_in_first_lap = source.opcode == op.PHI and self._rewrites.runs_in_first_lap(user.block, gap.block)
        return gap._replace(block=user.block) if is_in_first_lap else _NO_GAP

    def _every_cell(self, value: int) -> int:
        return (1 << self._cells.count(self._module.type_of(value))) - 1

    def _derive(self, instruction: Instruction, bits: int, sources: list[_Gap]) -> None:
        sources = [gap for gap in sources if gap.bits]
        if bits:
            block = instruction.block if any(gap.block for gap in sources) else None
            self._gaps[instruction.result_id] = _Gap(bits, sources[0].origin, block)

    def _report(self, gap: _Gap, user: Instruction) -> None:
        origin = gap.origin
        if origin.opcode == op.UNDEF:
            fault = Fault(
                "uninitialized", user, f"{user.info.name} depends on the undefined value %{origin.result_id}", ""
            )
            self._program.faults.setdefault(user, fault)
            return
        place = self._cells.place(origin.operands[Load.POINTER])
        assert place is not None
        what = f"{'a part of ' * (origin in self._partial)}%{place.root.result_id}"
        fault = Fault("uninitialized", origin, f"{what} is read before anything is written to it", "")
        self._program.faults.setdefault(place.root, fault if user is origin else fault.note(user, "it is used here"))

    # Memory

    def _unwritten(self, read: Instruction) -> _Gap:
        place = self._cells.place(read.operands[Load.POINTER])
        if place is None:
            return _NO_GAP
        wanted = self._program.bits_of(place)
        earlier, later = self._rewrites.around(read, wanted & ~self._written)
        missing = wanted & ~self._written & ~earlier
        bits = missing >> self._program.offsets[place.root] + place.span.first
        whole = self._cells.place(place.root.result_id)
        if whole is not None and self._program.bits_of(whole) & (self._written | earlier):
            self._partial.add(read)
        if not place.span.is_exact:
            bits = self._every_cell(read.result_id) if missing == wanted else 0
        return _Gap(bits, self._origins.get(place.root, read), read.block if later & missing else None)

    def _load(self, load: Instruction) -> None:
        gap = self._unwritten(load)
        if gap.bits:
            self._gaps[load.result_id] = gap

    def _store(self, store: Instruction) -> None:
        pointer, value = store.operands[Store.POINTER], store.operands[Store.OBJECT]
        gap, place = self._gap(value, store), self._cells.place(pointer)
        is_kept = is_local_class(self._module.type_of(pointer).storage_class)
        if gap.bits and not is_kept and not self._is_padding(store, gap):
            self._report(gap, store)
        if place is not None:
            is_copy = is_kept and place.span.is_exact and gap.bits and gap.block is None
            skipped = gap.bits << self._program.offsets[place.root] + place.span.first if is_copy else 0
            self._written |= self._program.bits_of(place) & ~skipped
            if skipped:
                self._origins[place.root] = gap.origin

    def _is_padding(self, store: Instruction, gap: _Gap) -> bool:
        """Compilers assign some lanes of an output by storing the others as they were, or as undefined."""
        if gap.bits == self._every_cell(store.operands[Store.OBJECT]):
            return False
        if gap.origin.opcode == op.UNDEF:
            return True
        return self._cells.place(gap.origin.operands[Load.POINTER]) == self._cells.place(store.operands[Store.POINTER])

    def _call(self, call: Instruction) -> None:
        program, callee = self._program, self._module.function(call.operands[FunctionCall.FUNCTION])
        written = self._written | self._rewrites.between(call.block, None)
        program.given[callee.definition] |= written & (1 << program.global_count) - 1
        for parameter, argument in bound_parameters(self._module, call):
            place = self._cells.place(argument)
            if place is None or not place.span.is_exact:
                program.given[parameter] |= (1 << self._cells.count(self._module.type_of(argument).element)) - 1
            else:
                program.given[parameter] |= (written & program.bits_of(place)) >> program.offsets[
                    place.root
                ] + place.span.first
        direct, indirect = program.writes(call)
        self._written |= direct | indirect

    # Values

    def _compute(self, instruction: Instruction) -> None:
        module = self._module
        if instruction.opcode in _READING_ATOMICS or instruction.opcode == op.ATOMIC_LOAD:
            gap = self._unwritten(instruction)
            if gap.bits:
                self._report(gap, instruction)
        self._written |= self._program.writes(instruction)[0]
        gaps = {value: gap for value in instruction.ids() if (gap := self._gap(value, instruction)).bits}
        if not gaps or (
            instruction.result_id and is_pure(module, instruction) and not real_users(module, instruction.result_id)
        ):
            return
        bits = 0
        for value, gap in gaps.items():
            bits |= gap.bits if _is_lane_wise(module, instruction, value) else _ALL
        if bits == _ALL or bits == self._every_cell(instruction.result_id):
            self._report_operands(instruction, gaps)
        else:
            self._derive(instruction, bits, list(gaps.values()))

    def _report_operands(self, instruction: Instruction, gaps: dict[int, _Gap]) -> None:
        """An image instruction may ignore the last lanes of a vector, and so may what gets a returned value."""
        if instruction.opcode == op.COOPERATIVE_MATRIX_LOAD_TENSOR_NV:  # Its object only fills what is clipped.
            gaps.pop(instruction.operands[CooperativeMatrixLoadTensorNV.OBJECT], None)
        ignores_parts = instruction.info.category == "Image" or instruction.opcode == op.RETURN_VALUE
        for value, gap in gaps.items():
            is_filler = instruction.opcode == op.RETURN_VALUE and gap.origin.opcode == op.UNDEF
            if not is_filler and (gap.bits == self._every_cell(value) or not ignores_parts):
                self._report(gap, instruction)

    def _choose(self, instruction: Instruction) -> None:
        """The result is only sure to be undefined where all that it may be taken from is."""
        values = instruction.ids()
        if instruction.opcode == op.SELECT:
            condition = self._gap(instruction.operands[Select.CONDITION], instruction)
            values = values[Select.OBJECT_1 :]
            if condition.bits == self._every_cell(instruction.operands[Select.CONDITION]):
                self._report(condition, instruction)
        self._intersect(instruction, [self._gap(value, instruction) for value in values])

    def _intersect(self, instruction: Instruction, gaps: list[_Gap]) -> None:
        bits = self._every_cell(instruction.result_id)
        for gap in gaps:
            bits &= gap.bits
        self._derive(instruction, bits, gaps)

    def _phi(self, phi: Instruction) -> None:
        tree = self._flow.dominators()
        ways = [(value, self._module.block(label)) for value, label in phi.incoming()]
        forward = [value for value, way in ways if tree.contains(way) and not tree.dominates(phi.block, way)]
        gaps = [self._gap(value, phi) for value in forward]
        if not any(gap.block for gap in gaps):
            self._intersect(phi, gaps)
        if phi.result_id in self._gaps and any(tree.dominates(phi.block, way) for _, way in ways):
            self._gaps[phi.result_id] = self._gaps[phi.result_id]._replace(block=phi.block)

    def _construct(self, instruction: Instruction) -> None:
        gaps = [self._gap(value, instruction) for value in instruction.ids()]
        bits = count = 0
        for value, gap in zip(instruction.ids(), gaps, strict=True):
            bits, count = bits | gap.bits << count, count + self._every_cell(value).bit_length()
        if count == self._every_cell(instruction.result_id).bit_length():
            self._derive(instruction, bits, gaps)

    def _extract(self, instruction: Instruction) -> None:
        whole = instruction.operands[CompositeExtract.COMPOSITE]
        gap = self._gap(whole, instruction)
        span = self._cells.part(self._module.type_of(whole), instruction.operands[CompositeExtract.INDEXES :])
        bits = (gap.bits & span.bits) >> span.first
        self._derive(instruction, bits if span.is_exact else bits * self._every_cell(instruction.result_id), [gap])

    def _insert(self, instruction: Instruction) -> None:
        whole, part = instruction.operands[CompositeInsert.COMPOSITE], instruction.operands[CompositeInsert.OBJECT]
        old, new = self._gap(whole, instruction), self._gap(part, instruction)
        span = self._cells.part(self._module.type_of(whole), instruction.operands[CompositeInsert.INDEXES :])
        self._derive(instruction, old.bits & ~span.bits | (new.bits << span.first) * span.is_exact, [new, old])

    def _shuffle(self, instruction: Instruction) -> None:
        first, second, *picks = instruction.operands
        gaps = [self._gap(first, instruction), self._gap(second, instruction)]
        lanes = members(gaps[0].bits | gaps[1].bits << self._every_cell(first).bit_length())
        self._derive(instruction, sum(1 << at for at, pick in enumerate(picks) if pick in lanes), gaps)

    def _ignore(self, instruction: Instruction) -> None:
        """What it makes of an undefined operand may well be defined."""


def _is_lane_wise(module: Module, instruction: Instruction, operand: int) -> bool:
    result = module.types.get(instruction.type_id)
    is_computing = is_pure(module, instruction) and instruction.info.category != "Image"
    return is_computing and result.is_vector and result.lanes == module.type_of(operand).lanes


_HANDLERS: dict[int, Callable[[_Checker, Instruction], None]] = {
    op.LOAD: _Checker._load,
    op.STORE: _Checker._store,
    op.FUNCTION_CALL: _Checker._call,
    op.PHI: _Checker._phi,
    op.COMPOSITE_EXTRACT: _Checker._extract,
    op.COMPOSITE_INSERT: _Checker._insert,
    op.VECTOR_SHUFFLE: _Checker._shuffle,
    **dict.fromkeys((op.COMPOSITE_CONSTRUCT, op.COPY_OBJECT, op.COPY_LOGICAL), _Checker._construct),
    **dict.fromkeys((op.SELECT, op.LOGICAL_AND, op.LOGICAL_OR, op.BITWISE_AND), _Checker._choose),
    **dict.fromkeys((op.VECTOR_EXTRACT_DYNAMIC, op.VECTOR_INSERT_DYNAMIC, op.BIT_FIELD_INSERT), _Checker._ignore),
}
