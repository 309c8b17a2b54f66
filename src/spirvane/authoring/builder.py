"""The public class that writes a shader."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from spirvane.analysis.calls import CallGraph
from spirvane.analysis.entry_points import entry_points, variables_used
from spirvane.analysis.variables import is_listed_class
from spirvane.authoring.code import Code, as_name
from spirvane.authoring.flow import Flow
from spirvane.authoring.images import Images
from spirvane.authoring.instructions import emit, encode
from spirvane.authoring.library import FUNCTIONS, address
from spirvane.authoring.types import SCALAR_KINDS, Type, Types, whole_number
from spirvane.authoring.values import NoSuchPart, Place, Value, as_value, construct, own
from spirvane.edit.declarations import set_interface
from spirvane.errors import InvalidModule, UsageError
from spirvane.formats.binary.writer import write_module
from spirvane.grammar import op
from spirvane.grammar.enums import BuiltIn, Decoration, ExecutionMode, ExecutionModel
from spirvane.grammar.environments import find_environment
from spirvane.grammar.lookup import opcode_info
from spirvane.spelling import suggestion
from spirvane.validator.api import validate

_MODELS = {"compute": ExecutionModel.GL_COMPUTE, "vertex": ExecutionModel.VERTEX, "fragment": ExecutionModel.FRAGMENT}


class Builder(Images, Flow):
    """Writes a module with one entry point. Code goes into that, in the order in which Python runs it.

    Each instruction is checked as it is made, and a wrong one raises UsageError. With `lines`, the module records
    the Python file and line of each. docs/authoring.md lists the functions that it has by name, such as `sqrt`,
    `atomic_add` and `subgroup_add`.
    """

    def __init__(
        self,
        stage: str = "compute",
        *,
        workgroup_size: object = None,
        name: str = "main",
        target_env: str = "vulkan1.1",
        lines: bool = False,
    ) -> None:
        if not isinstance(stage, str) or stage not in _MODELS:
            raise UsageError(f"a stage is one of {', '.join(_MODELS)}; found {stage!r}")
        env = find_environment(target_env)
        if not env.is_vulkan:
            raise UsageError(f"a Builder writes for Vulkan, so target_env cannot be {target_env}")
        self._code = code = Code(env, _MODELS[stage], as_name(name))
        self._types = types = Types(code, construct)
        Images.__init__(self)
        Flow.__init__(self)
        self._keeps_lines = lines
        self._binary = b""
        self._size: tuple[int | Value, ...] = (1, 1, 1)
        if workgroup_size is not None:
            self.workgroup_size = workgroup_size
        if stage == "fragment":
            self.execution_mode("OriginUpperLeft")

        self.void, self.bool = types.void, types.bool
        self.i8, self.i16, self.i32, self.i64 = (types.number("int", width) for width in (8, 16, 32, 64))
        self.u8, self.u16, self.u32, self.u64 = (types.number("uint", width) for width in (8, 16, 32, 64))
        self.f16, self.f32, self.f64 = (types.number("float", width) for width in (16, 32, 64))
        self.vec2, self.vec3, self.vec4 = (types.vector(types.f32, count) for count in (2, 3, 4))
        self.ivec2, self.ivec3, self.ivec4 = (types.vector(types.i32, count) for count in (2, 3, 4))
        self.uvec2, self.uvec3, self.uvec4 = (types.vector(types.u32, count) for count in (2, 3, 4))
        self.mat2, self.mat3, self.mat4 = (self.matrix(types.f32, count, count) for count in (2, 3, 4))

    def __repr__(self) -> str:
        entry = entry_points(self._code.module)[0]
        return f"<Builder of {entry.name} ({entry.stage}) for {self._code.env.name}>"

    def __reduce__(self) -> NoReturn:
        raise UsageError("a Builder cannot be copied or pickled; use the bytes that build() returns")

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in FUNCTIONS:
            raise NoSuchPart(f"a Builder has no {name!r}{suggestion(name, dir(self))}")
        return partial(FUNCTIONS[name], self._types)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *FUNCTIONS]

    @property
    def workgroup_size(self) -> Any:
        """Three numbers. Set it to one to three, each a whole number or a u32 specialization constant."""
        return self._size

    @workgroup_size.setter
    def workgroup_size(self, given: object) -> None:
        self._code.check_open()
        sizes = list(given) if isinstance(given, list | tuple) else [given]
        if self._code.model != ExecutionModel.GL_COMPUTE or not 1 <= len(sizes) <= 3:
            raise UsageError("only a compute shader has a workgroup_size, of one to three numbers")
        self._size = tuple(self._length(each, "workgroup_size") for each in [*sizes, 1, 1][:3])

    def _length(self, given: object, role: str) -> int | Value:
        if not isinstance(given, Value):
            return whole_number(given, role, 1)
        is_special = self._code.module.definition(own(self._types, given)._id).info.is_spec_constant
        if not is_special or given.type is not self._types.u32:
            raise UsageError(f"{role} must be a whole number or a spec_constant() of u32, found {given!r}")
        return given

    # Types

    def vector(self, scalar: Type, count: int) -> Type:
        if self._types.own(scalar, "a vector's component").kind not in SCALAR_KINDS:
            raise UsageError(f"a vector's component must be a scalar, found {scalar}")
        return self._types.vector(scalar, whole_number(count, "a vector's length", 2, 4))

    def matrix(self, scalar: Type, columns: int, rows: int) -> Type:
        """It is indexed, built and stored by column."""
        if self._types.own(scalar, "a matrix's scalar").kind != "float":
            raise UsageError(f"a matrix must be of floats, found {scalar}")
        return self._types.matrix(self.vector(scalar, rows), whole_number(columns, "a matrix's columns", 2, 4))

    def array(self, element: Type, length: int | Value | None = None) -> Type:
        """Without a length, it is a runtime array: a whole buffer, or its last member."""
        types, element = self._types, self._types.sized(element, "an array's element")
        count = 0 if length is None else self._length(length, "an array's length")
        if isinstance(count, Value):
            name = f"array<{element}, {self._code.module.annotations.name(count._id)}>"
            return types.make("array", name, element, details=(count._id,))
        return types.array(element, count)

    def struct(self, name: str, /, **members: Type) -> Type:
        """`b.struct("Particle", position=b.vec3, mass=b.f32)`"""
        if not members:
            raise UsageError("a struct needs members, as NAME=TYPE")
        return self._types.struct(as_name(name), self._members(members))

    def reference(self, of_type: Type) -> Type:
        """For a parameter of a function that is the caller's variable, and not a copy of its value."""
        return self._types.pointer(self._types.sized(of_type, "what is referred to"))

    # Instructions

    def bitcast(self, of_type: Type, value: object) -> Any:
        """The same bits as another type."""
        given = as_value(self._types, value, "the value")
        return given if given.type is of_type else self.emit("OpBitcast", of_type, given)

    def barrier(self, *, buffers: bool = False, images: bool = False) -> None:
        """Wait for the whole workgroup, and see what it wrote to shared memory, and if asked to buffers or images."""
        memory = "AcquireRelease|WorkgroupMemory" + "|UniformMemory" * buffers + "|ImageMemory" * images
        self.emit("OpControlBarrier", "Workgroup", "Workgroup", memory)

    def emit(self, name: str, /, *operands: object, set: str | None = None) -> Any:
        """Any instruction, such as `emit("OpBitFieldUExtract", b.u32, x, 4, 8)`, or one of an extended `set`.

        The type of a result comes first. Enumerants, scopes and memory semantics go by name, and pointers come
        from `address`.
        """
        return emit(self._types, name, operands, set)

    def address(self, place: Value) -> Value:
        """A pointer to a variable or a part of one, for `emit`."""
        return address(self._types, place)

    def decorate(self, value: Value, decoration: str, *parameters: object) -> None:
        """As in `decorate(buffer, "Coherent")` or `decorate(x * y, "NoContraction")`."""
        if not isinstance(value, Value):
            raise UsageError(f"decorate takes a value or a variable, found {value!r:.60}")
        words = encode(self._types, opcode_info(op.DECORATE), [decoration, *parameters], 1)
        target = value._id if isinstance(own(self._types, value), Place) else value._read()
        self._code.check_open()
        self._code.decorate(target, *words)

    def execution_mode(self, mode: str, *parameters: object) -> None:
        """As in `execution_mode("EarlyFragmentTests")`."""
        code = self._code
        words = encode(self._types, opcode_info(op.EXECUTION_MODE), [mode, *parameters], 1)
        if mode.startswith("LocalSize"):
            raise UsageError(f"{mode} comes from the Builder's workgroup_size")
        code.state(code.module.execution_modes, op.EXECUTION_MODE, [code.main.id, *words])
        code.checking.restart()

    # The end

    def build(self) -> bytes:
        """The binary, which is valid. Nothing can be added afterwards.

        The few faults that only the whole module shows raise InvalidModule, with the Python line of each.
        """
        code = self._code
        if not code.is_built:
            if code.scope.noun != "the entry point" or self._body.switches:
                raise UsageError("build() must be outside every function and construct")
            for unused in self._unentered:
                unused.refuse()
            self._finish()
        while not self._binary:
            found = validate(write_module(code.module), target_env=code.env.name, **self._layout_options)
            if not found:
                code.drop_lines(in_functions=not self._keeps_lines)
                self._binary = write_module(code.module)
            elif not any(code.checking.supply(each.message) for each in found):
                raise InvalidModule(found)
        return self._binary

    def _finish(self) -> None:
        code, module = self._code, self._code.module
        self._end_function("the entry point")
        if code.model == ExecutionModel.GL_COMPUTE:
            self._state_workgroup_size()
        for instruction in reversed(code.tentative):
            if instruction.is_placed and not module.use_count(instruction.result_id):
                module.erase(instruction)
        used = [each.result_id for each in variables_used(module, CallGraph(module), code.main)]
        listed = [
            each
            for each in dict.fromkeys(self._ports + used)
            if is_listed_class(module, module.type_of(each).storage_class)
        ]
        set_interface(module, entry_points(module)[0], listed)
        code.is_built = True

    def _state_workgroup_size(self) -> None:
        code, types = self._code, self._types
        sizes = [each._id if isinstance(each, Value) else types.index(each) for each in self._size]
        if any(isinstance(each, Value) for each in self._size):
            marked = [(Decoration.BUILT_IN, BuiltIn.WORKGROUP_SIZE)]
            code.declare(op.SPEC_CONSTANT_COMPOSITE, self.uvec3.id, sizes, decorations=marked)
        defaults = [code.module.constants.default_bits(code.module.definition(each)) for each in sizes]
        code.state(code.module.execution_modes, op.EXECUTION_MODE, [code.main.id, ExecutionMode.LOCAL_SIZE, *defaults])
