"""Types: one object for each type id, so `is` compares them as SPIR-V does."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

from spirvane.grammar import kind, op
from spirvane.grammar.lookup import opcode_table, spell
from spirvane.grammar.operands import (
    Constant,
    TypeArray,
    TypeFloat,
    TypeForwardPointer,
    TypeFunction,
    TypeInt,
    TypePointer,
    TypeVector,
)
from spirvane.ir.code import NO_ID, NO_INSTRUCTION, Instruction
from spirvane.ir.definitions import Declarer, Definitions

NO_STORAGE: Final = -1
IEEE: Final = -1  # The encoding of a float type that names none.
_DEEPEST_SPELLING: Final = 4
_WIDEST: Final = 1 << 21  # In bits: all that one instruction can hold.
_NO_MEMBERS: Final[list[Type]] = []

# The types whose first operand is their element.
_CONTAINERS: Final = opcode_table({1: [
    op.TYPE_VECTOR, op.TYPE_MATRIX, op.TYPE_IMAGE, op.TYPE_SAMPLED_IMAGE, op.TYPE_ARRAY, op.TYPE_RUNTIME_ARRAY,
    op.TYPE_FUNCTION, op.TYPE_COOPERATIVE_MATRIX_KHR, op.TYPE_COOPERATIVE_MATRIX_NV, op.TYPE_VECTOR_ID_EXT,
    op.TYPE_TENSOR_ARM, op.TYPE_NODE_PAYLOAD_ARRAY_AMDX,
]})  # fmt: skip


@final
class Type:
    """One flat class for all kinds of type.

    A field that does not apply is 0, empty or NO_TYPE, so `pointer.element.element.is_float` is safe
    to ask of anything. Types form cycles only through pointers. What has no field here, such as an
    image's dimension, is among the operands of `definition`.
    """

    def __init__(self, element: Type | None) -> None:
        self.definition = NO_INSTRUCTION
        self.id = NO_ID
        self.opcode = op.NOP
        self.members = _NO_MEMBERS  # Of a struct; the parameters of a function.
        self.count = 0  # Components, columns, members or elements; 0 if specialization decides.
        self.width = 0  # In bits, of an integer or float, or of the scalars of a vector or matrix.
        self.is_signed = False  # Likewise.
        self.encoding = IEEE  # Likewise.
        self.storage_class = NO_STORAGE
        self._element = element

    @property
    def element(self) -> Type:
        """A component, column, array element, pointee, sampled type, image or return type."""
        element = self._element
        return NO_TYPE if element is None else element

    @property
    def scalar(self) -> Type:
        """The scalar of a vector or matrix. Any other type is its own."""
        if self.opcode == op.TYPE_MATRIX:
            return self.element.element
        return self.element if self.opcode == op.TYPE_VECTOR else self

    @property
    def lanes(self) -> int:
        """A vector's count, and 1 for any other type."""
        return self.count if self.opcode == op.TYPE_VECTOR else 1

    @property
    def is_void(self) -> bool:
        return self.opcode == op.TYPE_VOID

    @property
    def is_bool(self) -> bool:
        return self.opcode == op.TYPE_BOOL

    @property
    def is_int(self) -> bool:
        return self.opcode == op.TYPE_INT

    @property
    def is_float(self) -> bool:
        return self.opcode == op.TYPE_FLOAT

    @property
    def is_scalar(self) -> bool:
        return self.opcode in (op.TYPE_BOOL, op.TYPE_INT, op.TYPE_FLOAT)

    @property
    def is_vector(self) -> bool:
        return self.opcode == op.TYPE_VECTOR

    @property
    def is_matrix(self) -> bool:
        return self.opcode == op.TYPE_MATRIX

    @property
    def is_array(self) -> bool:
        """With a length or without."""
        return self.opcode in (op.TYPE_ARRAY, op.TYPE_RUNTIME_ARRAY)

    @property
    def is_struct(self) -> bool:
        return self.opcode == op.TYPE_STRUCT

    @property
    def is_composite(self) -> bool:
        return self.is_vector or self.is_matrix or self.is_array or self.is_struct

    @property
    def is_descriptor(self) -> bool:
        """Whether a value of the type stands for a resource that the application binds."""
        return self.opcode in (
            op.TYPE_IMAGE, op.TYPE_SAMPLER, op.TYPE_SAMPLED_IMAGE, op.TYPE_ACCELERATION_STRUCTURE_KHR,
            op.TYPE_TENSOR_ARM,
        )  # fmt: skip

    @property
    def is_pointer(self) -> bool:
        """Typed or not. An untyped pointer's element is NO_TYPE."""
        return self.opcode in (op.TYPE_POINTER, op.TYPE_UNTYPED_POINTER_KHR)

    def child(self, index: int) -> Type:
        """The type one step into a composite. Only a struct looks at the index."""
        if self.opcode != op.TYPE_STRUCT:
            return self.element
        return self.members[index] if 0 <= index < len(self.members) else NO_TYPE

    def without_arrays(self) -> Type:
        inner = self
        while inner.is_array:
            inner = inner.element
        return inner

    def __str__(self) -> str:
        return self._spell(_DEEPEST_SPELLING)

    def __repr__(self) -> str:
        return f"<%{self.id} {self}>"

    def _spell(self, depth: int) -> str:
        if self.is_int:
            return f"{'i' if self.is_signed else 'u'}{self.width}"
        if self.is_float:
            return f"f{self.width}" if self.encoding == IEEE else spell(kind.FP_ENCODING, self.encoding)
        if self.opcode == op.NOP:
            return "no type"
        if self.is_void or self.is_bool:
            return "void" if self.is_void else "bool"
        if depth and self.is_matrix:
            return f"mat{self.count}x{self.element.count}<{self.scalar._spell(depth - 1)}>"
        if depth and (self.is_vector or self.is_array or self.opcode == op.TYPE_POINTER):
            element = self.element._spell(depth - 1)
            if self.is_vector:
                return f"vec{self.count}<{element}>"
            if self.is_pointer:
                return f"ptr<{spell(kind.STORAGE_CLASS, self.storage_class)}, {element}>"
            length = "" if self.opcode == op.TYPE_RUNTIME_ARRAY else f", {self.count or '?'}"
            return f"array<{element}{length}>"
        return f"{self.definition.info.name.removeprefix('OpType')} %{self.id}"


NO_TYPE: Final = Type(None)


def literal_bits(constant: Instruction, width: int) -> int:
    """The words of an OpConstant or OpSpecConstant, joined and cut to the width of its type."""
    bits = constant.operands[Constant.VALUE]
    for index in range(Constant.VALUE + 1, len(constant.operands)):
        bits |= constant.operands[index] << 32 * index
    return bits if width in (32, 64) else bits & ((1 << min(width, _WIDEST)) - 1)


@final
class Types:
    """The types of one module. The methods named after a kind of type find one or declare it."""

    def __init__(self, module: Declarer, definitions: Definitions) -> None:
        self._module = module
        self._definitions = definitions
        self._types: list[Type] = []

    def get(self, type_id: i64) -> Type:
        return self._types[type_id] if type_id < len(self._types) else NO_TYPE

    def void(self) -> Type:
        return self.declare(op.TYPE_VOID, [])

    def boolean(self) -> Type:
        return self.declare(op.TYPE_BOOL, [])

    def integer(self, width: int, is_signed: bool) -> Type:
        return self.declare(op.TYPE_INT, [width, int(is_signed)])

    def floating(self, width: int) -> Type:
        return self.declare(op.TYPE_FLOAT, [width])

    def vector(self, component: Type, count: int) -> Type:
        """For a count of 1, the component itself."""
        return component if count == 1 else self.declare(op.TYPE_VECTOR, [component.id, count])

    def matrix(self, column: Type, count: int) -> Type:
        return self.declare(op.TYPE_MATRIX, [column.id, count])

    def array(self, element: Type, length_id: int) -> Type:
        return self.declare(op.TYPE_ARRAY, [element.id, length_id])

    def struct(self, members: list[Type]) -> Type:
        return self.declare(op.TYPE_STRUCT, [member.id for member in members])

    def pointer(self, storage_class: int, pointee: Type) -> Type:
        return self.declare(op.TYPE_POINTER, [storage_class, pointee.id])

    def function(self, result: Type, parameters: list[Type]) -> Type:
        return self.declare(op.TYPE_FUNCTION, [result.id] + [parameter.id for parameter in parameters])

    def declare(self, opcode: int, operands: list[int]) -> Type:
        return self.get(self._module.intern(opcode, NO_ID, operands))

    def add(self, definition: Instruction) -> None:
        """Take in a declaration, or a change to one. Module calls this."""
        opcode, operands = definition.opcode, definition.operands
        if opcode == op.TYPE_FORWARD_POINTER:
            if self.get(operands[TypeForwardPointer.POINTER_TYPE]) is NO_TYPE:
                self._store(operands[TypeForwardPointer.POINTER_TYPE], Type(None))
            return
        declared = self.get(definition.result_id)
        is_announced = declared.opcode == op.NOP
        if declared is NO_TYPE or (is_announced and opcode not in (op.TYPE_POINTER, op.TYPE_UNTYPED_POINTER_KHR)):
            declared = Type(None)
        declared.definition = definition
        declared.id = definition.result_id
        declared.opcode = opcode
        if opcode in (op.TYPE_INT, op.TYPE_FLOAT):
            declared.width = operands[TypeInt.WIDTH]
            declared.is_signed = opcode == op.TYPE_INT and operands[TypeInt.SIGNEDNESS] != 0
            has_encoding = opcode == op.TYPE_FLOAT and len(operands) > TypeFloat.FLOATING_POINT_ENCODING
            declared.encoding = operands[TypeFloat.FLOATING_POINT_ENCODING] if has_encoding else IEEE
        elif declared.is_pointer:
            declared.storage_class = operands[TypePointer.STORAGE_CLASS]
            declared._element = self.get(operands[TypePointer.TYPE]) if opcode == op.TYPE_POINTER else None
        elif opcode == op.TYPE_STRUCT:
            declared.members = [self.get(member) for member in operands]
            declared.count = len(operands)
        elif _CONTAINERS[opcode]:
            self._fill_container(declared, operands)
        self._store(declared.id, declared)

    def remove(self, definition: Instruction) -> None:
        self._store(definition.result_id, NO_TYPE)

    def _fill_container(self, declared: Type, operands: list[int]) -> None:
        element = declared._element = self.get(operands[TypeArray.ELEMENT_TYPE])
        if declared.is_vector or declared.is_matrix:
            declared.count = operands[TypeVector.COMPONENT_COUNT]
            declared.width = element.width
            declared.is_signed = element.is_signed
            declared.encoding = element.encoding
        elif declared.opcode in (op.TYPE_ARRAY, op.TYPE_VECTOR_ID_EXT):
            declared.count = self._length(self._definitions.get(operands[TypeArray.LENGTH]))
        elif declared.opcode == op.TYPE_FUNCTION:
            declared.members = [self.get(parameter) for parameter in operands[TypeFunction.PARAMETER_TYPES :]]

    def _length(self, length: Instruction) -> int:
        return literal_bits(length, self.get(length.type_id).width) if length.opcode == op.CONSTANT else 0

    def _store(self, type_id: int, declared: Type) -> None:
        if type_id >= len(self._types):
            self._types.extend([NO_TYPE] * (type_id + 64 - len(self._types)))
        self._types[type_id] = declared
