"""Add code to the end of a vertex shader in SPIR-V, as a new entry point that first calls the old one.

    void main() { ... }    =>    void main() { old(); rows[gl_VertexIndex] = outputs; }

No API but transform feedback, which many devices lack, gives a vertex's outputs back.
"""

from __future__ import annotations

from collections.abc import Iterator

from spirvane.analysis.entry_points import entry_points, select_entry_points
from spirvane.edit.annotations import decorate
from spirvane.edit.builder import Builder
from spirvane.edit.declarations import new_variable, set_interface
from spirvane.edit.functions import add_function
from spirvane.edit.preamble import require_extension
from spirvane.formats.binary.writer import write_module
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.lookup import enumeration
from spirvane.grammar.operands import OpEntryPoint, OpExecutionMode
from spirvane.interpreter.loading import load_runnable
from spirvane.ir.types import Type
from spirvane.reflection.datatypes import DataType
from spirvane.reflection.model import StageVariable
from spirvane.reflection.reflector import Reflector, SpecValues
from spirvane.workload.packing import channels, port_types
from spirvane.workload.slots import Port

_SPIRV_1_3, _SPIRV_1_4 = 0x10300, 0x10400
_ONE = 0x3F800000


def with_captured_outputs(binary: bytes, name: str, spec: SpecValues) -> tuple[bytes, int, dict[Port, slice]]:
    """The module, the binding in set 0 of a buffer that gets a row for each vertex, and each port's words in a row."""
    shader = _Wrapper(binary, name, spec)
    build, module = shader.builder, shader.module
    # Vertices are drawn as points, so that each runs once. A point must have a size, and on wgpu a position.
    size = shader.built_in("PointSize", StorageClass.OUTPUT, shader.float)
    build.store(size, module.constants.scalar(shader.float, _ONE))
    position = module.types.vector(shader.float, 4)
    build.store(shader.built_in("Position", StorageClass.OUTPUT, position), module.constants.zero(position))
    shader.call_original()
    outputs = [each for each in shader.reflected.outputs if each.is_used or not each.builtin]
    places, width = {}, 0
    for port, (scalar, count) in port_types(outputs).items():
        places[port] = slice(width, width := width + count * max(scalar.size // 4, 1))
    binding = 1 + max((each.slot()[1] for each in shader.descriptors if each.set == 0), default=-1)
    rows = shader.new_buffer(binding)
    vertex = build.cast(build.load(shader.built_in("VertexIndex", StorageClass.INPUT, shader.word)), shader.word)
    row = build.like(op.I_MUL, [vertex, module.constants.uint(width)])
    for variable in outputs:
        for (port, number, _), pointer in zip(channels(variable), shader.scalars(variable), strict=True):
            words = shader.as_words(build.load(pointer))
            for offset, word in enumerate(words, places[port].start + number * len(words)):
                index = build.like(op.I_ADD, [row, module.constants.uint(offset)])
                build.store(build.chain(rows, [module.constants.uint(0), index]), word)
    return shader.finish(), binding, places


def with_y_negated(binary: bytes, name: str, spec: SpecValues) -> bytes:
    shader = _Wrapper(binary, name, spec)
    shader.call_original()
    for variable in shader.reflected.outputs:
        if variable.builtin == "Position":
            _, y, *_ = shader.scalars(variable)
            shader.builder.store(y, shader.builder.like(op.F_NEGATE, [shader.builder.load(y)]))
    return shader.finish()


class _Wrapper:
    def __init__(self, binary: bytes, name: str, spec: SpecValues) -> None:
        self.module = module = load_runnable(binary)
        self._reflector = Reflector(module, spec)
        reflection = self._reflector.reflection()
        self.descriptors = reflection.descriptors
        self.reflected = next(each for each in reflection.entry_points if (each.name, each.stage) == (name, "vertex"))
        self._entry = select_entry_points(module, name, "vertex")[0]
        self._interface = self._entry.interface()
        self._paths: dict[int, list[tuple[int, ...]]] = {}
        self._function = add_function(module, module.types.void(), [])
        self.builder = Builder(module, module.add_block(self._function, None))
        self.word, self.float = module.types.integer(32, False), module.types.floating(32)

    def call_original(self) -> None:
        self.builder.call(self._entry.function_id, [])

    def finish(self) -> bytes:
        """A function that is called cannot be an entry point, so any others that it served go."""
        module, entry = self.module, self._entry
        self.builder.statement(op.RETURN, [])
        for other in entry_points(module):
            if other.function_id == entry.function_id and other.instruction is not entry.instruction:
                module.erase(other.instruction)
        for mode in entry.modes:
            module.set_operand(mode, OpExecutionMode.ENTRY_POINT, self._function.id)
        module.set_operand(entry.instruction, OpEntryPoint.ENTRY_POINT, self._function.id)
        set_interface(module, entry, self._interface)
        return write_module(module)

    def scalars(self, variable: StageVariable) -> list[int]:
        """A pointer to each."""
        return [self._pointer(variable, path) for path in self._paths_in(variable)]

    def built_in(self, name: str, storage_class: int, of_type: Type) -> int:
        """A pointer to a scalar or a vector, which is declared with this type if the entry point lacks it."""
        for variable in (*self.reflected.inputs, *self.reflected.outputs):
            if variable.builtin == name:
                first = self._paths_in(variable)[0]
                return self._pointer(variable, first[:-1] if of_type.is_vector else first)
        added = self._new_variable(storage_class, of_type)
        decorate(self.module, added, Decoration.BUILT_IN, [enumeration(kind.BUILT_IN).numbers()[name]])
        return added

    def _paths_in(self, variable: StageVariable) -> list[tuple[int, ...]]:
        """It may be one member of a block."""
        if variable.id not in self._paths:
            self._paths[variable.id] = list(_paths(self._reflector.type_of(variable.id)))
        return self._paths[variable.id][variable.first_scalar : variable.first_scalar + variable.type.scalars]

    def _pointer(self, variable: StageVariable, path: tuple[int, ...]) -> int:
        return self.builder.access_chain(variable.id, [self.module.constants.uint(index) for index in path])

    def new_buffer(self, binding: int) -> int:
        """Of words. Its types are its own, since they get decorations."""
        module = self.module
        if module.version < _SPIRV_1_3:
            require_extension(module, "SPV_KHR_storage_buffer_storage_class")
        array = module.append(module.globals, module.create(op.TYPE_RUNTIME_ARRAY, 0, [self.word.id])).result_id
        block = module.append(module.globals, module.create(op.TYPE_STRUCT, 0, [array])).result_id
        decorate(module, array, Decoration.ARRAY_STRIDE, [4])
        decorate(module, block, Decoration.BLOCK, [])
        decorate(module, block, Decoration.OFFSET, [0], 0)
        added = self._new_variable(StorageClass.STORAGE_BUFFER, module.types.get(block))
        decorate(module, added, Decoration.DESCRIPTOR_SET, [0])
        decorate(module, added, Decoration.BINDING, [binding])
        return added

    def _new_variable(self, storage_class: int, pointee: Type) -> int:
        added = self.module.append(self.module.globals, new_variable(self.module, storage_class, pointee)).result_id
        if storage_class != StorageClass.STORAGE_BUFFER or self.module.version >= _SPIRV_1_4:
            self._interface.append(added)
        return added

    def as_words(self, value: int) -> list[int]:
        """A narrow number is widened first."""
        build, scalar = self.builder, self.module.type_of(value)
        if scalar.width == 64:
            return build.parts(build.cast(value, self.module.types.vector(self.word, 2)))
        if scalar.width < 32:
            opcode = op.F_CONVERT if scalar.is_float else op.S_CONVERT if scalar.is_signed else op.U_CONVERT
            value = build.value(opcode, self.float if scalar.is_float else self.word, [value])
        return [build.cast(value, self.word)]


def _paths(whole: DataType) -> Iterator[tuple[int, ...]]:
    """The indices that lead to each scalar, in order."""
    stack: list[tuple[tuple[int, ...], DataType]] = [((), whole)]
    while stack:
        path, part = stack.pop()
        if part.is_number:
            yield path
        else:
            stack += reversed([((*path, index), child) for index, (_, _, child) in enumerate(part.parts())])
