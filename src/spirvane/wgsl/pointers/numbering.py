"""Turn device addresses, variable pointers and untyped pointers into numbers.

    %p = OpSelect %c %a_1 %b_2    =>    %p = OpSelect %c (4, 1) (8, 2)
    %x = OpLoad %p                      %x = OpFunctionCall %Load_through %p

Needs a valid module. A device address is an offset into the heap, which is a buffer that the host must bind.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from spirvane.analysis.layout import IN_SCALARS, Layout, Layouts
from spirvane.analysis.variables import initializer_of, is_variable, stored_type
from spirvane.edit.builder import Builder
from spirvane.errors import Unsupported
from spirvane.formats.binary.loader import load_module
from spirvane.formats.binary.writer import write_module
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import AtomicStore, CopyMemory, Store, UntypedArrayLengthKHR
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import NO_TYPE, Type
from spirvane.wgsl.options import Job
from spirvane.wgsl.pointers.chains import (
    OFFSET,
    VARIABLE,
    Chain,
    Root,
    advance,
    half,
    is_buffer_array,
    locate,
    number_type,
    word_type,
)
from spirvane.wgsl.pointers.dispatch import Dispatcher, Target
from spirvane.wgsl.pointers.families import (
    CHAINS,
    COMPARISONS,
    ELEMENT_CHAINS,
    PLAIN_CHAINS,
    UNTYPED_CHAINS,
    Family,
    find_families,
    is_address,
    is_shared_block,
    uses_value,
)
from spirvane.wgsl.pointers.retyping import change_types
from spirvane.wgsl.pointers.typed import find_parts
from spirvane.wgsl.pointers.views import Views

_MOST_BUFFERS: Final = 1 << 16  # The numbers that an array of unknown length gets.


def number_pointers(job: Job, module: Module) -> Module:
    """The module is used up, unless it is returned."""
    numbering = _Numbering(module)
    if not numbering.is_needed():
        return module
    try:
        numbering.run()
        job.aliases = numbering.aliases()
        return load_module(write_module(module))  # Types cannot change in place.
    finally:
        module.release()


class _Numbering:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._families = find_families(module)
        self._in_bytes, self._in_scalars = Layouts(module), Layouts(module, None, IN_SCALARS)
        self._heap = Views(module, self._in_bytes, Root(NO_ID, NO_TYPE, 0, 1))
        self._dispatcher = Dispatcher(module)
        self._roots: dict[int, Root] = {}
        self._views: dict[int, Views] = {}
        self._attributes: dict[Views, dict[str, int]] = {}
        self._targets: dict[tuple[Family, Type], list[Target]] = {}
        self._chains: dict[int, Chain] = {}
        self._direct: set[int] = set()  # Pointers that lead plainly to a variable. They stay, beside their numbers.
        self._numbers: dict[int, int] = {}  # Of variables and chains.
        self._to_matrices: list[int] = []

    def is_needed(self) -> bool:
        types = [each.result_id for each in self._module.globals.instructions() if each.info.is_type]
        return bool(self._families) or any(is_address(self._module.types.get(each)) for each in types)

    def run(self) -> None:
        module = self._module
        code = [each for each in module.instructions() if each.in_block or is_variable(each)]
        self._number_variables([each for each in code if is_variable(each) and each.result_id in self._families])
        chains = [each for each in code if each.opcode in CHAINS and self._is_numbered(each.result_id)]
        for chain in chains:
            self._follow(chain)
        for user in code:
            if user.result_id not in self._chains:
                self._rewrite(user)
        for chain in chains:
            if chain.result_id not in self._direct:
                number = self._numbers.get(chain.result_id)
                module.rewrite(chain, op.COPY_OBJECT if number else op.UNDEF, [number] if number else [])
        self._check_matrices()
        kept = {*self._direct, *self._roots}
        change_types(module, lambda value: self._is_numbered(value) and value not in kept)

    def aliases(self) -> dict[int, dict[str, int]]:
        """The lowering of memory joins variables whose bindings are equal, though they have no number yet."""
        found = {variable: {"Binding": -1, "Heap": 1} for variable in self._heap.aliases()}
        for views in self._views.values():
            found |= {variable: {"Binding": -1} | self._attributes.get(views, {}) for variable in views.aliases()}
        return found

    def _check_matrices(self) -> None:
        """The number of a matrix or of a part of one can only be compared."""
        followed = {family for family, _ in self._targets}
        for pointer in self._to_matrices:
            is_plain = pointer in self._direct and self._families[pointer] not in followed
            if not is_plain:
                feature = "a pointer to a matrix that is chosen at run time"
                raise Unsupported(feature, f"%{pointer}", "point to the struct around it")

    def _is_numbered(self, value: int) -> bool:
        return value in self._families or is_address(self._module.type_of(value))

    def _layout(self, pointer: int, pointee: Type) -> Layout:
        layouts = self._in_bytes if self._has_bytes(pointer) else self._in_scalars
        return layouts.of(pointee if pointee.id else word_type(self._module))

    def _has_bytes(self, pointer: int) -> bool:
        return (
            self._module.type_of(pointer).storage_class != StorageClass.WORKGROUP or self._families[pointer].is_untyped
        )

    # Numbers

    def _number_variables(self, variables: list[Instruction]) -> None:
        module = self._module
        self._join_shared_blocks([each for each in variables if is_shared_block(module, each)])
        first = 1 + bool(self._roots)
        for variable in variables:
            result, held = variable.result_id, stored_type(module, variable)
            if module.type_of(result).storage_class == StorageClass.WORKGROUP:
                self._check_shared(variable, held)
            if result not in self._roots:
                extent = held.count or _MOST_BUFFERS if is_buffer_array(module, held) else 1
                self._roots[result] = Root(result, held, first, extent)
                first += extent
                if variable.opcode == op.VARIABLE:
                    self._direct.add(result)
            parts = [module.constants.uint(0), module.constants.uint(self._roots[result].first)]
            number = self._numbers[result] = module.constants.composite(number_type(module), parts)
            self._chains[result] = Chain(number, self._layout(result, held))

    def _join_shared_blocks(self, blocks: list[Instruction]) -> None:
        """The largest stands for them all."""
        if blocks:
            largest = max(blocks, key=lambda block: self._in_bytes.of(stored_type(self._module, block)).size)
            root = Root(largest.result_id, stored_type(self._module, largest), 1, 1)
            self._roots = {block.result_id: root for block in blocks}
            views = self._views[root.variable] = Views(self._module, self._in_bytes, root)
            if any(initializer_of(block) for block in blocks):
                self._attributes[views] = {"Zeroed": 1}

    def _check_shared(self, variable: Instruction, held: Type) -> None:
        place = f"%{variable.result_id}"
        if self._has_bytes(variable.result_id) and not is_shared_block(self._module, variable):
            raise Unsupported("an untyped pointer into workgroup memory outside a block", place, "make it a block")
        if _has_open_lengths(held):
            feature = "a block or variable pointer in workgroup memory whose inner arrays are sized by specialization"
            raise Unsupported(feature, place, "freeze the specialization constants with spirvane opt")

    def _chain(self, pointer: int, pointee: Type = NO_TYPE) -> Chain:
        """An untyped pointer is taken to point to `pointee`."""
        of_type = self._module.type_of(pointer)
        chain = self._chains.get(pointer) or Chain(pointer, self._layout(pointer, of_type.element))
        if pointee is NO_TYPE or chain.end(self._module).type is pointee:
            return chain
        return Chain(self._number(pointer), self._layout(pointer, pointee))

    def _number(self, pointer: int) -> int:
        if pointer in self._chains and pointer not in self._numbers:
            builder, chain = Builder.before(self._module, self._module.definition(pointer)), self._chains[pointer]
            family = self._families.get(pointer)
            if _involves_matrix(self._module, chain, family is None or family.is_untyped):
                self._to_matrices.append(pointer)
            self._numbers[pointer] = builder.construct(number_type(self._module), [*locate(builder, chain)])
        return self._numbers.get(pointer, pointer)

    def _stride(self, pointer: int, pointee: Type) -> int:
        of_type = self._module.type_of(pointer)
        stride = self._module.annotations.value(of_type.id, Decoration.ARRAY_STRIDE)
        is_stated = stride > 0 and self._has_bytes(pointer)
        return stride if is_stated else max(self._layout(pointer, pointee).size, 1) if pointee.id else 1

    def _follow(self, instruction: Instruction) -> None:
        module, result, operands = self._module, instruction.result_id, instruction.operands.copy()
        pointee = module.types.get(operands.pop(0)) if instruction.opcode in UNTYPED_CHAINS else NO_TYPE
        base, *indices = operands
        if not self._is_numbered(base):
            raise Unsupported("an untyped pointer into this kind of memory", f"%{result}", "use a buffer")
        chain = self._chain(base, pointee)
        if instruction.opcode in ELEMENT_CHAINS and module.constants.bits(element := indices.pop(0)) != 0:
            builder, layout = Builder.before(module, instruction), chain.end(module)
            number = self._number(base)
            offset = advance(builder, half(builder, number, OFFSET), element, self._stride(base, layout.type))
            chain = Chain(builder.construct(number_type(module), [offset, half(builder, number, VARIABLE)]), layout)
        elif base in self._direct and instruction.opcode not in UNTYPED_CHAINS:
            self._direct.add(result)
            if instruction.opcode not in PLAIN_CHAINS:
                module.rewrite(instruction, op.ACCESS_CHAIN, [base, *indices])
        self._chains[result] = chain._replace(indices=(*chain.indices, *indices))

    # Uses

    def _rewrite(self, user: Instruction) -> None:
        module, opcode = self._module, user.opcode
        pointers = [at for at, word in enumerate(user.operands) if user.is_id(at) and self._is_numbered(word)]
        if opcode == op.FUNCTION_CALL:
            pointers = [at for at in pointers if at]  # A function has the type of its result.
        if opcode == op.CONVERT_U_TO_PTR:
            self._convert_to_address(user)
        if not pointers or (opcode == op.EXT_INST and module.extended_set(user).is_non_semantic):
            return
        if opcode in COMPARISONS or opcode == op.CONVERT_PTR_TO_U:
            module.rewrite(user, op.COPY_OBJECT, [self._inspect(user)])
            return
        if opcode == op.COPY_MEMORY:
            self._split_copy(user)
            return
        for at in pointers:
            if uses_value(user, at):
                module.set_operand(user, at, self._number(user.operands[at]))
        for at in pointers:
            if not uses_value(user, at) and user.operands[at] not in self._direct:
                self._access(user, at)
                return

    def _split_copy(self, copy: Instruction) -> None:
        module, builder = self._module, Builder.before(self._module, copy)
        target, source = copy.operands[CopyMemory.TARGET], copy.operands[CopyMemory.SOURCE]
        held = module.type_of(source).element if module.type_of(source).element.id else module.type_of(target).element
        load = module.definition(builder.value(op.LOAD, held, [source]))
        module.rewrite(copy, op.STORE, [target, load.result_id])
        self._rewrite(load)
        self._rewrite(copy)

    def _access(self, user: Instruction, at: int) -> None:
        module, pointer, pointee = self._module, user.operands[at], NO_TYPE
        if module.type_of(pointer).opcode == op.TYPE_UNTYPED_POINTER_KHR:
            if user.opcode == op.UNTYPED_ARRAY_LENGTH_KHR:
                pointee = module.types.get(user.operands[UntypedArrayLengthKHR.STRUCTURE])
            elif user.opcode in (op.STORE, op.ATOMIC_STORE):
                pointee = module.type_of(user.operands[Store.OBJECT if user.opcode == op.STORE else AtomicStore.VALUE])
            elif user.type_id:
                pointee = module.types.get(user.type_id)
        chain = self._chain(pointer, pointee)
        if is_address(module.type_of(pointer)):
            self._dispatcher.replace(user, at, chain, [self._heap])
            return
        family = self._families[pointer]
        if not family.is_untyped and is_buffer_array(module, chain.start.type):
            builder, buffer = Builder.before(module, user), chain._replace(indices=chain.indices[:1])
            number = builder.construct(number_type(module), [*locate(builder, buffer)])
            chain = Chain(number, buffer.end(module), chain.indices[1:])
        key = (family, NO_TYPE if family.is_untyped else chain.start.type)
        if key not in self._targets:
            roots = dict.fromkeys(self._roots[variable] for variable in family.variables)
            found = [self._targets_in(root, key[1]) for root in roots]
            self._targets[key] = [target for targets in found for target in targets]
        self._dispatcher.replace(user, at, chain, self._targets[key])

    def _targets_in(self, root: Root, wanted: Type) -> Sequence[Target]:
        if wanted is not NO_TYPE:
            return find_parts(self._module, root, self._chains[root.variable].start, wanted)
        return [self._views.setdefault(root.variable, Views(self._module, self._in_bytes, root))]

    def _inspect(self, user: Instruction) -> int:
        """The value of a comparison, a difference or a conversion."""
        module, builder = self._module, Builder.before(self._module, user)
        result, numbers = module.types.get(user.type_id), [self._number(pointer) for pointer in user.operands]
        if user.opcode == op.CONVERT_PTR_TO_U:
            if result.width == 64:
                return builder.value(op.BITCAST, result, numbers)
            return builder.index_as(half(builder, numbers[0], OFFSET), result)
        if user.opcode == op.PTR_DIFF:
            pointer = next(iter(user.operands))
            stride = module.constants.uint(self._stride(pointer, module.type_of(pointer).element))
            distance = builder.like(op.I_SUB, [half(builder, number, OFFSET) for number in numbers])
            return builder.index_as(builder.like(op.S_DIV, [distance, stride]), result)
        compare, join = (op.I_EQUAL, op.ALL) if user.opcode == op.PTR_EQUAL else (op.I_NOT_EQUAL, op.ANY)
        return builder.value(join, result, [builder.value(compare, module.types.vector(result, 2), numbers)])

    def _convert_to_address(self, user: Instruction) -> None:
        module, (value,) = self._module, user.operands
        width = module.type_of(value).width
        if width == 64:
            module.rewrite(user, op.BITCAST, [value])
        else:
            opcode = op.BITCAST if width == 32 else op.U_CONVERT
            offset = Builder.before(module, user).value(opcode, word_type(module), [value])
            module.rewrite(user, op.COMPOSITE_CONSTRUCT, [offset, module.constants.uint(0)])


def _has_open_lengths(held: Type) -> bool:
    """Whether specialization decides the length of an array inside it."""
    seen: set[Type] = set()
    pending = [held.element if held.is_array else held]
    while pending:
        part = pending.pop()
        if part.is_array and not part.count:
            return True
        if part not in seen:
            seen.add(part)
            pending += [part.element] if part.is_array else part.members
    return False


def _involves_matrix(module: Module, chain: Chain, is_in_bytes: bool) -> bool:
    """A number would forget the matrix's layout, and only views can find a part of one."""
    layout = chain.start
    for index in chain.indices:
        if layout.type.is_matrix and not is_in_bytes:
            return True
        layout = layout.child(module.constants.bits(index))
    if layout.type.is_vector:
        return is_in_bytes and layout.stride != layout.element.size
    return is_in_bytes and layout.type.without_arrays().is_matrix
