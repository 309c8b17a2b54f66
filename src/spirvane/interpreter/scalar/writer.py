"""The Python source of a shader as it is being written, and what each id stands for in it.

A small value is a list of atoms, one for each scalar: a literal or a local variable. A large one is
the name of a list. Everything else that code needs is an object in its namespace, so the source
holds only numbers and names of our own, and never text from the module.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NoReturn

from spirvane.analysis.layout import Layout, Layouts
from spirvane.analysis.variables import is_variable, stored_type
from spirvane.errors import Unsupported
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration, StorageClass
from spirvane.grammar.operands import ExtInst, Variable
from spirvane.interpreter.scalar.memory import Memory, bad_access
from spirvane.interpreter.scalar.monitor import Monitor
from spirvane.ir.code import NO_INSTRUCTION, Block, Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import Type
from spirvane.semantics.expressions import NON_NEGATIVE
from spirvane.semantics.operations import operation_key, rounding_of
from spirvane.semantics.specialization import Specialization
from spirvane.semantics.values import Scalar, Undefined, is_modelled
from spirvane.workload.results import RunResult

NEGATIVE_REMAINDER = "with a divisor of zero, or with a negative operand on a device that lacks maintenance8"
NULL_POINTER = "a null pointer"
SMALL = 16  # The most scalars that are kept in variables of their own.
IN_BYTES = (
    StorageClass.UNIFORM, StorageClass.STORAGE_BUFFER, StorageClass.PUSH_CONSTANT, StorageClass.WORKGROUP,
    StorageClass.PHYSICAL_STORAGE_BUFFER,
)  # fmt: skip
_PLAIN_TYPES = (
    op.TYPE_VOID, op.TYPE_VECTOR, op.TYPE_MATRIX, op.TYPE_ARRAY, op.TYPE_RUNTIME_ARRAY, op.TYPE_STRUCT,
    op.TYPE_POINTER, op.TYPE_UNTYPED_POINTER_KHR, op.TYPE_IMAGE, op.TYPE_SAMPLER, op.TYPE_SAMPLED_IMAGE,
    op.TYPE_EVENT,
)  # fmt: skip


@dataclass
class Pointer:
    """What is known of a pointer before running. `memory` and `offset` are atoms."""

    memory: str
    offset: str
    layout: Layout
    storage_class: int
    root: int = 0  # The variable that it points into, if that is known.
    is_buffer_array: bool = False  # Then `memory` is a list of memories, and the first index picks one.
    names: list[str] = field(default_factory=list)  # Of a variable that is kept in locals, in place of `memory`.

    @property
    def address(self) -> str:
        is_number = self.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER
        return self.offset if is_number else f"({self.memory}, {self.offset})"


def decline() -> NoReturn:
    raise TypeError


def listed(atoms: Iterable[str]) -> str:
    return f"[{', '.join(atoms)}]"


class Probe:
    """Adds code of its own around that of the shader, to watch it run."""

    def before(self, instruction: Instruction) -> None: ...

    def after(self, instruction: Instruction) -> None:
        """Not for a terminator."""

    def at_edge(self, source: Block, label: int) -> None: ...

    def start(self) -> None:
        """Before each run."""

    def collect(self, result: RunResult) -> None: ...


class Writer:
    is_structured = True
    in_bytes: tuple[int, ...] = IN_BYTES

    def __init__(self, module: Module, types: TypeSurvey, specialization: Specialization, monitor: Monitor) -> None:
        self.module = module
        self.specialization = specialization
        self.monitor = monitor
        self.has_shared_blocks = types.has_shared_blocks
        self.lacks_maintenance8 = False
        self.probes: list[Probe] = []
        self.lines: list[str] = []
        self.sites: list[Instruction] = []  # The instruction that each line came from.
        self.site = NO_INSTRUCTION
        self.depth = 0
        self.position = ""  # An expression that tells how far an invocation has come, for those that wait.
        self.pointers: dict[int, Pointer] = {}
        self.written: set[int] = set()  # The roots of all stores to bytes.
        self.releases: set[Instruction] = set()  # Those that are or include a fence.
        self._values: dict[int, list[str] | str] = {}
        self._unsupported = types.unsupported
        nowhere, null = Memory(monitor, "", b"", False), Undefined(NULL_POINTER)
        stray = Undefined("a number that is the address of nothing")
        self.namespace: dict[str, Any] = {
            "__builtins__": {},
            "Declined": (TypeError, ValueError, ArithmeticError, IndexError),
            "decline": decline,
            "monitor": monitor,
            "bad_access": bad_access,
            "unusable": lambda value: (nowhere, value if isinstance(value, Undefined) else stray if value else null),
            "float32": memoryview(bytearray(4)).cast("f"),  # Storing a number in this rounds it.
        }

    # Lines

    def line(self, text: str) -> None:
        self.lines.append(" " * self.depth + text)
        self.sites.append(self.site)

    def attempt(self, quick: str, otherwise: str) -> None:
        """Statements for the usual case, and those to run if they meet an Undefined or `decline()`."""
        self.line(f"try: {quick}")
        self.line(f"except Declined: {otherwise}")

    def refusal(self, feature: str = "") -> Unsupported:
        site = self.site
        if not feature:
            imported = self.module.extended_set(site)
            extended = imported.find(site.operands[ExtInst.INSTRUCTION]) if imported.name else None
            feature = site.info.name if extended is None else f"{imported.name} {extended.name}"
        return Unsupported(f"running {feature}", f"at word {site.offset}")

    # Values

    def constant(self, value: object) -> str:
        name = f"k{len(self.namespace)}"
        self.namespace[name] = value
        return name

    def key_of(self, instruction: Instruction) -> int:
        """Its row in the table of semantics."""
        if self.lacks_maintenance8 and instruction.opcode in (op.S_REM, op.S_MOD):
            return NON_NEGATIVE + instruction.opcode
        return operation_key(self.module, instruction)

    def rounding_of(self, instruction: Instruction) -> int:
        return rounding_of(self.module, instruction)

    def undefined(self, cause: str) -> Undefined:
        return Undefined(cause, self.site)

    def size(self, of_type: Type) -> int:
        self.check_type(of_type)
        return self.specialization.size(of_type)

    def check_type(self, of_type: Type) -> None:
        if of_type.id in self._unsupported:
            raise self.refusal(f"with {self._unsupported[of_type.id]}")

    def can_show(self, value: int) -> bool:
        """Whether it is a value that code may read. Debug instructions may name anything."""
        definition, of_type = self.module.definition(value), self.module.type_of(value)
        is_known = value in self._values or definition.info.is_constant or definition.opcode == op.UNDEF
        return is_known and of_type.id not in self._unsupported and (of_type.is_scalar or of_type.is_composite)

    def is_small(self, value: int) -> bool:
        return self.size(self.module.type_of(value)) <= SMALL

    def atom(self, value: int) -> str:
        return self.atoms(value)[0]

    def atoms(self, value: int, start: int = 0, count: int | None = None) -> list[str]:
        found = self._lookup(value)
        if isinstance(found, str):
            end = self.size(self.module.type_of(value)) if count is None else start + count
            return [f"{found}[{index}]" for index in range(start, end)]
        return found[start : None if count is None else start + count]

    def whole(self, value: int) -> str:
        """An expression for the sequence of its scalars."""
        found = self._lookup(value)
        return found if isinstance(found, str) else listed(found)

    def wholes(self, values: Iterable[int]) -> str:
        return listed(map(self.whole, values))

    def names(self, result: int) -> list[str]:
        """Give a result variables: one for each scalar, or if it is large, one for the list."""
        size = self.size(self.module.type_of(result))
        names = [f"v{result}_{index}" for index in range(size)] if size <= SMALL else [f"v{result}"]
        self._values[result] = names if size <= SMALL else names[0]
        return names

    def target(self, result: int) -> str:
        """As `names`, but as something that a sequence of scalars can be assigned to."""
        self.names(result)
        return self.whole(result)

    def define(self, result: int, scalars: str) -> None:
        self.line(f"{self.target(result)} = {scalars}")

    def alias(self, result: int, atoms: list[str]) -> None:
        """For a small result or a vector, that only rearranges other values."""
        if len(atoms) > SMALL or any("[" in atom for atom in atoms):
            self.define(result, listed(atoms))
        else:
            self._values[result] = atoms

    def copy(self, result: int, value: int) -> None:
        if value in self.pointers:
            self.pointers[result] = self.pointers[value]
        else:
            self._values[result] = self._lookup(value)

    def call(self, function: Callable[..., Any], operands: Iterable[int]) -> str:
        return f"{self.constant(function)}({self.wholes(operands)})"

    def literal(self, scalar: Scalar) -> str:
        if isinstance(scalar, int) or (isinstance(scalar, float) and math.isfinite(scalar)):
            text = repr(scalar)
            return f"({text})" if text.startswith("-") else text
        return self.constant(scalar)

    def _lookup(self, value: int) -> list[str] | str:
        if value in self._values:
            return self._values[value]
        if value in self.pointers:
            return [self._pointer_atom(self.pointers[value])]
        definition, of_type = self.module.definition(value), self.module.type_of(value)
        self.check_type(of_type)
        if not (definition.info.is_constant or definition.opcode == op.UNDEF):
            raise self.refusal(f"with the result of {definition.info.name}")
        scalars = self.specialization.value(value)
        spell = self.constant if of_type.is_pointer else self.literal
        found = self._values[value] = list(map(spell, scalars)) if len(scalars) <= SMALL else self.constant(scalars)
        return found

    # Pointers

    def layouts(self, storage_class: int) -> Layouts:
        if storage_class == StorageClass.WORKGROUP and not self.has_shared_blocks:
            return self.specialization.packed
        return self.specialization.in_bytes if storage_class in IN_BYTES else self.specialization.in_scalars

    def pointer(self, value: int) -> Pointer:
        """A pointer that is only known when running is a (memory, offset) pair, or a device address."""
        if value in self.pointers:
            return self.pointers[value]
        of_type, atom = self.module.type_of(value), self.atom(value)
        self.check_type(of_type.element)
        layout = self.layouts(of_type.storage_class).of(of_type.element)
        if of_type.storage_class == StorageClass.PHYSICAL_STORAGE_BUFFER:
            return Pointer("device_memory", atom, layout, of_type.storage_class)
        self.attempt(f"m{value}, o{value} = {atom}", f"m{value}, o{value} = unusable({atom})")
        return Pointer(f"m{value}", f"o{value}", layout, of_type.storage_class)

    def take_parameter(self, parameter: Instruction) -> None:
        if self.module.types.get(parameter.type_id).is_pointer:
            self.pointers[parameter.result_id] = self.pointer(parameter.result_id)

    def _pointer_atom(self, pointer: Pointer) -> str:
        usual = self.layouts(pointer.storage_class).of(pointer.layout.type)
        if pointer.is_buffer_array or (pointer.layout is not usual and not _is_alike(pointer.layout, usual)):
            raise self.refusal("with a variable pointer to a strided matrix or to an array of buffers")
        return pointer.address


class TypeSurvey:
    def __init__(self, module: Module) -> None:
        declarations = module.globals.instructions()
        self.has_shared_blocks = any(_is_shared_block(module, each) for each in declarations)
        self.unsupported: dict[int, str] = {}  # Each type that we cannot hold, with the part that is to blame.
        for definition in declarations:
            if definition.info.is_type:
                declared = module.types.get(definition.result_id)
                parts = [] if declared.is_pointer else [declared.element, *declared.members]
                if not (is_modelled(declared) or declared.opcode in _PLAIN_TYPES):
                    self.unsupported[declared.id] = str(declared) if declared.is_scalar else definition.info.name
                elif blamed := [self.unsupported[part.id] for part in parts if part.id in self.unsupported]:
                    self.unsupported[declared.id] = blamed[0]


def _is_shared_block(module: Module, declaration: Instruction) -> bool:
    """Only blocks give Workgroup memory an explicit layout."""
    is_shared = is_variable(declaration) and declaration.operands[Variable.STORAGE_CLASS] == StorageClass.WORKGROUP
    return is_shared and module.annotations.has(stored_type(module, declaration).id, Decoration.BLOCK)


def _is_alike(one: Layout, other: Layout) -> bool:
    while one.stride == other.stride and one.type.is_composite and not one.type.is_struct:
        one, other = one.element, other.element
    return one.stride == other.stride
