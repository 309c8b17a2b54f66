"""The variables of a shader: resources, shared memory, the inputs and outputs of its stage, and locals."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from spirvane.analysis.layout import IN_LOCATIONS, Layouts
from spirvane.analysis.packing import SCALAR, STD140, STD430
from spirvane.analysis.workgroups import has_workgroups
from spirvane.authoring.code import Code, Decorated, as_name
from spirvane.authoring.instructions import enumerant
from spirvane.authoring.types import SCALAR_KINDS, Type, Types, bits_of, whole_number
from spirvane.authoring.values import Place, Value, coerce, local, place_of, shared_type
from spirvane.edit.annotations import add_name
from spirvane.errors import UsageError
from spirvane.grammar import kind, op
from spirvane.grammar.enums import BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, StorageClass
from spirvane.grammar.lookup import enumeration, spell
from spirvane.ir.code import NO_ID
from spirvane.ir.constants import literal_words
from spirvane.validator.rules.built_in_table import clauses
from spirvane.validator.rules.variables import NARROW_STORAGE

_LAYOUTS = {"std430": STD430, "std140": STD140, "scalar": SCALAR}
_INTERPOLATIONS = {"smooth": [], "flat": [(Decoration.FLAT,)], "noperspective": [(Decoration.NO_PERSPECTIVE,)]}
_TYPE_CLAUSES = ("is", "per-vertex", "maybe-array", "plain")
_SPELLED_TYPE = re.compile(r"(?:vec(\d)<)?(\w+)>?(\[\d*\])?")


class Resources:
    _code: Code
    _types: Types

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._taken: dict[object, set[int]] = {}  # Bindings by set, locations by storage class, and constants' ids.
        self._next: dict[object, int] = {}
        self._built_ins: dict[tuple[int, int], Place] = {}
        self._ports: list[int] = []  # The other stage may rely on one that this does not use.
        self._has_push_constants = False
        self._layout_options: dict[str, Any] = {}  # What the validator, and so the device, must allow.

    # Memory of the shader's own

    def variable(self, of_type: object, initial: object = None, *, name: str | None = None) -> Place:
        """A local variable, which starts as `initial` or as zeros. `variable(value)` takes the value's type."""
        types = self._types
        if not isinstance(of_type, Type) and of_type is not None and initial is None:
            of_type, initial = shared_type(types, [of_type]), of_type
        held = types.sized(of_type, "the type of a variable")
        place = local(held, held()._id if initial is None else coerce(initial, held, "the initial value"))
        if name is not None:
            add_name(self._code.module, place._id, as_name(name))
        return place

    def private(self, name: str, of_type: Type) -> Place:
        """A variable that all the functions of one invocation share. It starts as zeros."""
        held = self._types.sized(of_type, f"the type of {name}")
        return Place(held, self._variable(name, StorageClass.PRIVATE, held))

    def shared(self, name: str, of_type: Type) -> Place:
        """Workgroup memory. It is undefined until it is written."""
        held = self._types.sized(of_type, f"the type of {name}")
        if not has_workgroups(self._code.model):
            raise UsageError("only a compute shader has shared memory")
        return Place(held, self._variable(name, StorageClass.WORKGROUP, held))

    # What the application gives

    def buffer(
        self,
        name: str,
        of_type: Type,
        *,
        readonly: bool = False,
        set: int = 0,
        binding: int | None = None,
        layout: str = "std430",
    ) -> Place:
        """A storage buffer of any type. It gets the set's next free binding, unless one is given."""
        fixed = f"the read-only buffer {name}" if readonly else ""
        with self._bound(set, binding) as decorations:
            decorations += [(Decoration.NON_WRITABLE,)] if readonly else []
            return self._block(name, of_type, StorageClass.STORAGE_BUFFER, layout, decorations, fixed)

    def uniform(
        self, name: str, of_type: Type, *, set: int = 0, binding: int | None = None, layout: str = "std140"
    ) -> Place:
        """A uniform buffer."""
        with self._bound(set, binding) as decorations:
            return self._block(name, of_type, StorageClass.UNIFORM, layout, decorations, f"the uniform {name}")

    def push_constants(self, /, **members: Type) -> Place:
        """`b.push_constants(count=b.u32, scale=b.f32)` is a struct of those. A shader has one at most."""
        if self._has_push_constants or not members:
            raise UsageError("push_constants() takes all of them at once, as NAME=TYPE, and only once")
        struct = self._types.struct("PushConstants", self._members(members))
        if taken := sorted(self._names & members.keys()):
            raise UsageError(f"the shader already has something called {taken[0]!r}")
        place = self._block("push_constants", struct, StorageClass.PUSH_CONSTANT, "std430", [], "a push constant")
        self._has_push_constants = True
        self._names.update(members)
        return place

    def spec_constant(self, name: str, of_type: Type, default: object, *, id: int | None = None) -> Value:
        """A scalar that the application may set. It can be an array's length, or in `workgroup_size`."""
        code, scalar = self._code, self._types.own(of_type, f"the type of {name}")
        if scalar.kind not in SCALAR_KINDS:
            raise UsageError(f"a specialization constant must be a scalar, found {scalar}")
        bits = bits_of(default, scalar, f"the default of {name}")
        with self._numbered("id", None, id) as number, self._named(name):
            opcode, words = op.SPEC_CONSTANT_TRUE if bits else op.SPEC_CONSTANT_FALSE, []
            if scalar.kind != "bool":
                opcode, words = op.SPEC_CONSTANT, literal_words(code.module.types.get(scalar.id), bits)
            return Value(scalar, code.declare(opcode, scalar.id, words, name, [(Decoration.SPEC_ID, number)]))

    def array_length(self, array: Value) -> Value:
        """As a u32. That of a runtime array follows from the size of its buffer."""
        types = self._types
        if not isinstance(array, Value) or array.type.kind != "array":
            raise UsageError(f"array_length takes an array, found {array!r:.60}")
        if not types.own(array.type, "the array's type").is_runtime_array:
            return Value(types.u32, array.type.details[0] if array.type.details else types.index(array.type.count))
        block = place_of(types, array, "a runtime array")._id
        last = self._code.module.type_of(block).element.count - 1
        return Value(types.u32, self._code.add(op.ARRAY_LENGTH, types.u32.id, [block, last]))

    def _members(self, members: Mapping[str, Type]) -> dict[str, Type]:
        """Only the last may be a runtime array."""
        for at, (name, held) in enumerate(members.items(), 1):
            is_tail = at == len(members) and isinstance(held, Type) and held.is_runtime_array
            (self._types.own if is_tail else self._types.sized)(held, f"the member {as_name(name)}")
        return dict(members)

    def _block(
        self, name: str, of_type: Type, storage_class: int, layout: str, decorations: list[Decorated], fixed: str
    ) -> Place:
        types, held = self._types, self._types.own(of_type, f"the type of {name}")
        if not held.is_data:
            raise UsageError(f"{name} must hold data, found {held}")
        if layout not in _LAYOUTS:
            raise UsageError(f"a layout is one of {', '.join(_LAYOUTS)}; found {layout!r}")
        if not held.is_sized and storage_class != StorageClass.STORAGE_BUFFER:
            raise UsageError(f"only a buffer() can hold a runtime array, found one in {name}")
        struct = held if held.kind == "struct" else types.struct(f"{name}_block", {as_name(name): held})
        block = types.declare_struct(struct, _LAYOUTS[layout], is_block=True)
        variable = self._variable(name, storage_class, held, decorations, block)
        if layout == "scalar":
            self._layout_options["scalar_block_layout"] = True
        elif layout == "std430" and storage_class == StorageClass.UNIFORM:
            self._layout_options["uniform_buffer_standard_layout"] = True
        return Place(held, variable, [] if held is struct else [types.index(0)], fixed)

    # The stage's interface

    def input(self, name: str, of_type: Type, *, location: int | None = None, interpolation: str = "smooth") -> Place:
        """Of a vertex or fragment shader, at the next free location unless one is given.

        `interpolation` is smooth, flat or noperspective. Integers and doubles are always flat.
        """
        return self._port(name, of_type, StorageClass.INPUT, location, interpolation)

    def output(self, name: str, of_type: Type, *, location: int | None = None, interpolation: str = "smooth") -> Place:
        """As `input`."""
        return self._port(name, of_type, StorageClass.OUTPUT, location, interpolation)

    def _port(self, name: str, of_type: Type, storage_class: int, location: int | None, interpolation: str) -> Place:
        code, held = self._code, self._types.sized(of_type, f"the type of {name}")
        if has_workgroups(code.model):
            raise UsageError("a compute shader has no inputs or outputs; use buffer() and builtin()")
        if self._types.bool in held.scalars:
            raise UsageError(f"no input or output can hold a bool, as {name} does; use an integer")
        is_input = storage_class == StorageClass.INPUT
        is_between_stages = is_input == (code.model == ExecutionModel.FRAGMENT)
        allowed = list(_INTERPOLATIONS) if is_between_stages else ["smooth"]
        if interpolation not in allowed:
            raise UsageError(f"the interpolation of {name} can only be {', '.join(allowed)}; found {interpolation!r}")
        declared = code.module.types.get(held.id)
        if is_between_stages and any(each.is_integral or each.width == 64 for each in held.scalars):
            interpolation = "flat"
        size = Layouts(code.module, None, IN_LOCATIONS).of(declared).size
        with self._numbered("location", storage_class, location, size) as first:
            decorations = [(Decoration.LOCATION, first), *_INTERPOLATIONS[interpolation]]
            variable = self._variable(name, storage_class, held, decorations)
        self._ports.append(variable)
        return Place(held, variable, fixed=f"the input {name}" if is_input else "")

    def builtin(self, name: str, *, length: int = 1, output: bool | None = None) -> Place:
        """By SPIR-V's name: GlobalInvocationId, Position, FragCoord... Its integers are u32.

        `length` is for one that is an array, and `output` for SampleMask, which can be either.
        """
        code, number = self._code, enumerant(kind.BUILT_IN, name)
        if number == BuiltIn.WORKGROUP_SIZE:
            raise UsageError("WorkgroupSize is no variable; use the Builder's workgroup_size")
        rules = clauses(number)
        if not rules or any(rule.verb == "only" and code.model not in rule.models for rule in rules):
            raise UsageError(f"{spell(kind.EXECUTION_MODEL, code.model)} shaders have no built-in {name}")
        classes = {StorageClass.INPUT, StorageClass.OUTPUT}
        if output is not None:
            classes = {StorageClass.OUTPUT if output else StorageClass.INPUT}
        for rule in rules:
            if rule.classes and (not rule.models or code.model in rule.models):
                classes &= set(rule.classes)
        if not classes:
            raise UsageError(f"{name} is no {'output' if output else 'input'} of this stage")
        key = number, min(classes)
        if key not in self._built_ins:
            spelled = next(rule.words[0] for rule in rules if rule.verb in _TYPE_CLAUSES)
            self._built_ins[key] = self._declare_built_in(*key, self._spelled_type(spelled, length))
        return self._built_ins[key]

    def _spelled_type(self, spelled: str, length: int) -> Type:
        types, match = self._types, _SPELLED_TYPE.fullmatch(spelled)
        assert match is not None
        single = types.vector({"f32": types.f32, "bool": types.bool}.get(match[2], types.u32), int(match[1] or 1))
        return types.array(single, whole_number(length, "length", 1)) if match[3] else single

    def _declare_built_in(self, number: int, storage_class: int, held: Type) -> Place:
        code, entry = self._code, enumeration(kind.BUILT_IN).find(number)
        assert entry is not None
        is_input = storage_class == StorageClass.INPUT
        name = f"{entry.name}{'' if is_input or number != BuiltIn.SAMPLE_MASK else 'Out'}"
        if len(entry.capabilities) == 1:  # The validator excuses some, which compilers declare unused.
            code.checking.require(entry.capabilities[0])
        is_flat = is_input and code.model == ExecutionModel.FRAGMENT and held.scalars[0].is_integral
        decorations = [(Decoration.BUILT_IN, number), *_INTERPOLATIONS["flat" if is_flat else "smooth"]]
        variable = self._variable(name, storage_class, held, decorations)
        if number == BuiltIn.FRAG_DEPTH:
            code.state(code.module.execution_modes, op.EXECUTION_MODE, [code.main.id, ExecutionMode.DEPTH_REPLACING])
        return Place(held, variable, fixed=f"the built-in {name}" if is_input else "")

    # Declaring. Each step keeps what it hands out only if the whole declaration succeeds.

    def _variable(
        self, name: str, storage_class: int, held: Type, decorations: Sequence[Decorated] = (), block: int = NO_ID
    ) -> int:
        code = self._code
        with self._named(name):
            initializer = [held()._id] if storage_class == StorageClass.PRIVATE else []
            pointer = code.module.types.pointer(storage_class, code.module.types.get(block or held.id))
            for scalar in held.scalars if storage_class != StorageClass.WORKGROUP else []:
                code.checking.require(NARROW_STORAGE.get((scalar.width, storage_class), Capability.SHADER))
            return code.declare(op.VARIABLE, pointer.id, [storage_class, *initializer], name, decorations)

    @contextmanager
    def _named(self, name: str) -> Iterator[None]:
        if as_name(name) in self._names:
            raise UsageError(f"the shader already has something called {name!r}")
        yield
        self._names.add(name)

    @contextmanager
    def _bound(self, group: int, binding: int | None) -> Iterator[list[Decorated]]:
        group = whole_number(group, "set")
        with self._numbered("binding", group, binding) as number:
            yield [(Decoration.DESCRIPTOR_SET, group), (Decoration.BINDING, number)]

    @contextmanager
    def _numbered(self, noun: str, space: object, given: int | None, count: int = 1) -> Iterator[int]:
        taken = self._taken.setdefault((noun, space), set())
        count = whole_number(count, f"the number of {noun}s", 0, 1 << 16)
        first = self._next.get((noun, space), 0) if given is None else whole_number(given, noun)
        while not taken.isdisjoint(range(first, first + count)):
            if given is not None:
                raise UsageError(f"{noun} {given} is taken already")
            first += 1
        yield first
        taken.update(range(first, first + count))
        if given is None:
            self._next[noun, space] = first + count
