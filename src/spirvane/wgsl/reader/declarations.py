"""Translate a module's types, constants and variables.

One that WGSL cannot express is refused only when code uses it, so unused declarations do no harm.
"""

from __future__ import annotations

from typing import Final, final

from spirvane.analysis.calls import CallGraph
from spirvane.analysis.variables import is_storage_buffer
from spirvane.analysis.workgroups import is_size_constant
from spirvane.errors import Unsupported, UsageError
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Decoration, Dim, ExecutionMode, FPFastMathMode, ImageFormat, StorageClass
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import (
    FunctionCall,
    OpExecutionMode,
    TypeArray,
    TypeFloat,
    TypeForwardPointer,
    TypeImage,
    TypeInt,
    TypeMatrix,
    TypePointer,
    TypeSampledImage,
    TypeVector,
    Variable,
)
from spirvane.ir.annotations import ABSENT, WHOLE
from spirvane.ir.code import Instruction
from spirvane.ir.module import Module
from spirvane.ir.types import IEEE
from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import Node
from spirvane.wgsl.options import Job
from spirvane.wgsl.reader.specialization import SpecConstants
from spirvane.wgsl.reader.tables import ATTRIBUTES, DIMENSIONS, SPACES, TEXEL_FORMATS
from spirvane.wgsl.types import (
    ARRAY,
    BOOL,
    F16,
    F32,
    F64,
    I32,
    LONGEST_VECTOR,
    NOTHING,
    PLAIN_SAMPLER,
    SCALAR,
    U32,
    Member,
    Type,
    integer,
    vector,
)

_DEEPEST_TYPE: Final = 255  # These three are Tint's limits, which are above WGSL's.
_LONGEST_ARRAY: Final = 65535
_MOST_DIMENSIONS: Final = 30
_FREE_MATH: Final = FPFastMathMode.ALLOW_CONTRACT | FPFastMathMode.ALLOW_REASSOC
_BITS_32: Final = "use 32-bit types in the source"


@final
class Declarations:
    def __init__(self, module: Module, job: Job) -> None:
        self.module = module
        self.job = job
        self.program = job.program
        self.values: list[Node | None] = [None] * module.bound  # By id.
        self.variables: dict[int, Node] = {}  # They move to `values` when they are first mentioned.
        self.late_initializers: set[Instruction] = set()  # Variables whose first value is computed.
        self.limits: dict[tuple[int, bool], Node] = {}  # The overrides that check the lengths of arrays.
        self.workgroup_size = 0  # The constant that is that built-in.
        self._types: list[Type | None] = [None] * module.bound
        self._refusals: dict[int, Unsupported] = {}
        self._overrides = {
            node.attributes["SpecId"]: node for node in job.program.globals if "SpecId" in node.attributes
        }
        self._builtins: dict[int, Node] = {}
        self.instructions = module.globals.instructions()
        self.spec_constants = SpecConstants(module, job, self.instructions)
        self.calls = _find_calls(module)
        self._call_graph: CallGraph | None = None
        annotations = module.annotations
        self.may_be_precise = annotations.may_have(Decoration.NO_CONTRACTION) or annotations.may_have(
            Decoration.FP_FAST_MATH_MODE
        )
        self._default_math = _FREE_MATH
        for mode in module.execution_modes.instructions():
            if mode.operands[OpExecutionMode.MODE] == ExecutionMode.FP_FAST_MATH_DEFAULT:
                self._default_math &= module.constants.default_bits(module.definition(mode.operands[-1]))
                self.may_be_precise = True
        if annotations.may_have(Decoration.COHERENT) or annotations.may_have(Decoration.VOLATILE):
            self.program.ops.add("coherent")

    def is_precise(self, result_id: int) -> bool:
        """Whether the operation lacks a liberty that WGSL takes."""
        math = self.module.annotations.value(result_id, Decoration.FP_FAST_MATH_MODE)
        math = self._default_math if math == ABSENT else math
        is_free = math & FPFastMathMode.FAST != 0 or math & _FREE_MATH == _FREE_MATH
        return not is_free or self.module.annotations.has(result_id, Decoration.NO_CONTRACTION)

    def call_graph(self) -> CallGraph:
        """Most modules need none, and none needs the use lists for it."""
        if self._call_graph is None:
            by_callee: dict[int, list[Instruction]] = {function.id: [] for function in self.module.functions()}
            for call in self.calls:
                by_callee[call.operands[FunctionCall.FUNCTION]].append(call)
            self._call_graph = CallGraph(self.module, [call for calls in by_callee.values() for call in calls])
        return self._call_graph

    def type(self, type_id: int) -> Type:
        found = self._types[type_id]
        if found is None:
            raise self.refusal(type_id)
        return found

    def refusal(self, result_id: int) -> Unsupported:
        found = self._refusals.get(result_id)
        if found is None:
            return Unsupported(self.module.definition(result_id).info.name, "", "WGSL has nothing like it")
        return Unsupported(found.feature, found.place, found.advice)

    def refuse(self, result_id: int, refusal: Unsupported) -> None:
        self._refusals[result_id] = refusal

    def is_refused(self, result_id: int) -> bool:
        return result_id in self._refusals

    def mention(self, result_id: int) -> Node | None:
        """None for a constant that is computed from overrides, which each function does for itself."""
        found = self._known(result_id)
        if found is None:
            found = self.values[result_id] = self.variables.get(result_id)
        return found

    def _known(self, result_id: int) -> Node | None:
        """Numbers are translated when they are first needed, since many never are."""
        if self.values[result_id] is None and self.module.definition(result_id).opcode == op.CONSTANT:
            self.declare(self.module.definition(result_id))
        return self.values[result_id]

    def builtin(self, number: int, of_type: Type, name: str) -> Node:
        """An input that the translation needs, whether or not the module has it too."""
        if number not in self._builtins:
            self._builtins[number] = self.program.declare("input", of_type, name, {"BuiltIn": number})
        return self._builtins[number]

    def declare(self, instruction: Instruction) -> None:
        result = instruction.result_id
        try:
            if instruction.info.is_type:
                self._declare_type(instruction)
            elif instruction.opcode == op.VARIABLE:
                self.variables[result] = self._variable(instruction)
            elif instruction.info.is_constant or instruction.opcode == op.UNDEF:
                self.values[result] = self._constant(instruction)
            elif instruction.opcode == op.TYPE_FORWARD_POINTER:
                result = instruction.operands[TypeForwardPointer.POINTER_TYPE]
                raise _unknown_storage(instruction.operands[TypeForwardPointer.STORAGE_CLASS])
            else:
                self._refusals[result] = self.refusal(result)
        except Unsupported as refusal:
            self._refusals[result] = refusal.with_traceback(None)

    def attributes(self, target: int, member: int = WHOLE) -> dict[str, int]:
        found: dict[str, int] = {}
        for applied in self.module.annotations.decorations(target, member):
            name = ATTRIBUTES.get(applied.decoration)
            if name is not None:
                found[name] = applied.value
        return found

    # Types

    def _declare_type(self, instruction: Instruction) -> None:
        if instruction.opcode != op.TYPE_FUNCTION:
            declared = self._translate_type(instruction)
            if declared.depth > _DEEPEST_TYPE + (instruction.opcode == op.TYPE_POINTER):
                raise Unsupported("a type nested this deeply", f"the limit is {_DEEPEST_TYPE}", "flatten it")
            self._types[instruction.result_id] = declared

    def _translate_type(self, instruction: Instruction) -> Type:
        opcode, operands, types = instruction.opcode, instruction.operands, self.program.types
        if opcode == op.TYPE_POINTER:
            return self._pointer(operands[TypePointer.STORAGE_CLASS], operands[TypePointer.TYPE])
        if opcode == op.TYPE_VECTOR:
            return self._vector(operands[TypeVector.COMPONENT_TYPE], operands[TypeVector.COMPONENT_COUNT])
        if opcode == op.TYPE_VECTOR_ID_EXT:
            count = self.module.types.get(instruction.result_id).count
            count = count or self.spec_constants.bits(operands[TypeVector.COMPONENT_COUNT])
            return self._vector(operands[TypeVector.COMPONENT_TYPE], count)
        if opcode == op.TYPE_INT:
            if operands[TypeInt.WIDTH] not in (8, 16, 32, 64):
                raise Unsupported(f"{operands[TypeInt.WIDTH]}-bit integers", "", _BITS_32)
            return self._noted(integer(operands[TypeInt.WIDTH], bool(operands[TypeInt.SIGNEDNESS])))
        if opcode == op.TYPE_FLOAT:
            if self.module.types.get(instruction.result_id).encoding != IEEE:
                raise Unsupported("floats that are not IEEE 754's", "", _BITS_32)
            if operands[TypeFloat.WIDTH] not in (16, 32, 64):
                raise Unsupported(f"{operands[TypeFloat.WIDTH]}-bit floats", "", _BITS_32)
            width = operands[TypeFloat.WIDTH]
            if width == 16 and not self.job.options.immediates:  # Those cannot hold narrow integers.
                from spirvane.wgsl.reader.moved_halves import only_casts_halves

                if only_casts_halves(self.module, instruction.result_id):
                    return self._noted(integer(16, False))
            return self._noted(F32 if width == 32 else F16 if width == 16 else F64)
        if opcode in (op.TYPE_VOID, op.TYPE_BOOL):
            return BOOL if opcode == op.TYPE_BOOL else NOTHING
        if opcode == op.TYPE_MATRIX:
            return types.matrix(self.type(operands[TypeMatrix.COLUMN_TYPE]), operands[TypeMatrix.COLUMN_COUNT])
        if opcode == op.TYPE_STRUCT:
            return self._struct(instruction)
        if opcode in (op.TYPE_ARRAY, op.TYPE_RUNTIME_ARRAY):
            return self._array(instruction)
        if opcode == op.TYPE_IMAGE:
            return self._texture(operands)
        if opcode == op.TYPE_SAMPLED_IMAGE:
            return types.combined(self.type(operands[TypeSampledImage.IMAGE_TYPE]))
        if opcode == op.TYPE_UNTYPED_POINTER_KHR:  # Those into buffers and workgroup blocks are numbers by now.
            raise Unsupported("descriptor heaps, and other untyped pointers outside buffers", "", "use descriptor sets")
        if opcode == op.TYPE_SAMPLER:
            return PLAIN_SAMPLER
        raise self.refusal(instruction.result_id)

    def _vector(self, component_id: int, count: int) -> Type:
        if not 2 <= count <= LONGEST_VECTOR:
            raise Unsupported("a vector of this length", f"it can be 2 to {LONGEST_VECTOR}", "use an array")
        component = self.type(component_id)
        if component.kind != SCALAR:
            raise Unsupported("vectors of pointers", "", "use indices in the source")
        return self._noted(vector(component, count))

    def _noted(self, numeric: Type) -> Type:
        """Wake the lowerings that a type needs."""
        if numeric is F16:
            self.program.ops.add("half")
        if numeric.is_narrow:
            self.program.ops.add("narrow")
        if numeric.width == 64:
            self.program.ops.add("wide")
        if numeric.count > (0 if numeric.width == 64 else 4):
            self.program.ops.add("long")
        return numeric

    def _pointer(self, storage_class: int, pointee_id: int) -> Type:
        space = SPACES.get(storage_class)
        if space is None:
            if storage_class == StorageClass.IMAGE:
                return NOTHING  # A pointer to a texel never becomes a node.
            raise _unknown_storage(storage_class)
        if space == "immediate" and not self.job.options.immediates:
            space = "uniform"
        pointee = self.type(pointee_id)
        if space == "input" or (space == "handle" and pointee.is_handle):
            return pointee  # What cannot change is a value.
        if pointee.is_handle and space in ("function", "private"):
            raise Unsupported("textures or samplers in variables", "", "add -O, which removes such variables")
        if pointee.is_handle or pointee.space:
            raise Unsupported("pointers or textures in memory", "", "use indices in the source")
        if space == "handle":
            raise Unsupported("uniforms outside a block", "", "put them in a uniform block")
        held = self.module.types.get(pointee_id)
        if space == "uniform" and is_storage_buffer(self.module, StorageClass.UNIFORM, held):
            space = "storage"
        return self.program.types.pointer(space, pointee)

    def _array(self, instruction: Instruction) -> Type:
        element = self.type(instruction.operands[TypeArray.ELEMENT_TYPE])
        if element.space:
            raise Unsupported("pointers or textures in memory", "", "use indices in the source")
        if element.kind == ARRAY and element.depth - element.without_arrays().depth >= _MOST_DIMENSIONS:
            raise Unsupported("an array of this many dimensions", f"the limit is {_MOST_DIMENSIONS}", "flatten it")
        count = self.module.types.get(instruction.result_id).count
        is_sized = instruction.opcode == op.TYPE_ARRAY
        if not count and is_sized and not self.spec_constants.follows(instruction):
            count = self.spec_constants.bits(instruction.operands[TypeArray.LENGTH])
            if not 0 < count < 1 << 31:
                raise UsageError(f"with these specialization constants the array %{instruction.result_id} is empty")
        return self.program.types.array(element, count)

    def _struct(self, instruction: Instruction) -> Type:
        annotations, struct_id = self.module.annotations, instruction.result_id
        members = []
        for index, member_id in enumerate(instruction.operands):
            member = Member(annotations.name(struct_id, index), self.type(member_id), self.attributes(struct_id, index))
            if member.type.is_handle:
                raise Unsupported("textures or samplers in structs", "", "add -O, which takes such structs apart")
            if member.type.space:
                raise Unsupported("pointers or textures in memory", "", "use indices in the source")
            array, level = self.module.types.get(member_id), 0
            while array.is_array and annotations.has(array.id, Decoration.ARRAY_STRIDE):
                member.attributes[f"Stride{level}"] = annotations.value(array.id, Decoration.ARRAY_STRIDE)
                array, level = array.element, level + 1
            members.append(member)
        return self.program.types.struct(annotations.name(struct_id), members)

    def _texture(self, operands: list[int]) -> Type:
        sampled = self.type(operands[TypeImage.SAMPLED_TYPE])
        dimension = DIMENSIONS.get(operands[TypeImage.DIM])
        if dimension is None or sampled not in (F32, I32, U32):
            what = f"dimension {spell(kind.DIM, operands[TypeImage.DIM])}" if dimension is None else f"{sampled} texels"
            raise Unsupported(f"images of {what}", "", "use a 2D texture of 32-bit components")
        dimension += "_array" if operands[TypeImage.ARRAYED] else ""
        is_storage = operands[TypeImage.SAMPLED] == 2 and operands[TypeImage.DIM] != Dim.SUBPASS_DATA
        if operands[TypeImage.MS] and (is_storage or operands[TypeImage.ARRAYED]):
            what = "storage images" if is_storage else "image arrays"
            raise Unsupported(f"multisampled {what}", "", "WebGPU has only multisampled 2D textures")
        if not is_storage:
            return self.program.types.texture("multisampled" if operands[TypeImage.MS] else "", dimension, sampled)
        image_format = operands[TypeImage.IMAGE_FORMAT]
        texel_format = "unknown" if image_format == ImageFormat.UNKNOWN else TEXEL_FORMATS[image_format]
        return self.program.types.texture("storage", dimension, sampled, texel_format, "read_write")

    # Values

    def _constant(self, instruction: Instruction) -> Node | None:
        opcode, result, program = instruction.opcode, instruction.result_id, self.program
        of_type = self.type(instruction.type_id)
        if opcode in (op.CONSTANT, op.CONSTANT_TRUE, op.CONSTANT_FALSE):
            return program.constant(of_type, self.module.constants.default_bits(instruction))
        if opcode in (op.CONSTANT_NULL, op.UNDEF):
            return self.zero(of_type)
        if is_size_constant(self.module, instruction):
            self.workgroup_size = result
        if result in self.spec_constants.fixed and self.module.type_of(result).is_scalar:
            return program.constant(of_type, self.spec_constants.bits(result))
        if opcode in (op.SPEC_CONSTANT, op.SPEC_CONSTANT_TRUE, op.SPEC_CONSTANT_FALSE):
            return self._override(instruction, of_type)
        if opcode == op.SPEC_CONSTANT_OP:
            return None
        is_replicated = opcode in (op.CONSTANT_COMPOSITE_REPLICATE_EXT, op.SPEC_CONSTANT_COMPOSITE_REPLICATE_EXT)
        if not is_replicated and opcode not in (op.CONSTANT_COMPOSITE, op.SPEC_CONSTANT_COMPOSITE):
            raise self.refusal(result)
        check_constructible(of_type)
        parts = []
        for part_id in instruction.operands:
            part = self._known(part_id)
            if part is None or not part.is_constant:
                return None
            parts.append(part)
        composite = program.composite(of_type, parts * of_type.count if is_replicated else parts)
        composite.name = self.module.annotations.name(result)
        return composite

    def zero(self, of_type: Type) -> Node:
        if of_type.space or of_type.is_handle:
            raise Unsupported("null or undefined pointers and textures", "", "add -O, which may remove them")
        check_constructible(of_type)
        return self.program.zero(of_type)

    def _override(self, instruction: Instruction, of_type: Type) -> Node:
        spec_id = self.module.annotations.value(instruction.result_id, Decoration.SPEC_ID)
        default = self.program.constant(of_type, self.module.constants.default_bits(instruction))
        name = self.module.annotations.name(instruction.result_id)
        if spec_id not in self.spec_constants.carriers:
            return self._override_with_id(spec_id, default, name)
        from spirvane.wgsl.reader.overrides import read_shared

        is_signed, bits = self.spec_constants.carriers[spec_id]
        carrier = self._override_with_id(spec_id, self.program.constant(I32 if is_signed else U32, bits), "")
        return read_shared(Builder(self.program), carrier, default, name or "size")

    def _override_with_id(self, spec_id: int, default: Node, name: str) -> Node:
        override = self._overrides.get(spec_id)
        if override is None:
            of_type, name = default.type, name or f"constant_{spec_id}"
            override = self._overrides[spec_id] = self.program.declare("override", of_type, name, {"SpecId": spec_id})
            override.arguments = [default]
        elif override.arguments[0] is not default:
            raise Unsupported(
                "specialization constants that share an id, but not a default or a kind of number",
                f"id {spec_id}",
                f"fix their value with --spec {spec_id}=VALUE",
            )
        return override

    def _variable(self, instruction: Instruction) -> Node:
        result, storage_class = instruction.result_id, instruction.operands[Variable.STORAGE_CLASS]
        attributes = self.attributes(result)
        if "Binding" in attributes:
            self.job.source_slots.add((attributes.get("DescriptorSet", 0), attributes["Binding"]))
        of_type = self.type(instruction.type_id)
        operation = "input" if storage_class == StorageClass.INPUT else "resource" if of_type.is_handle else "var"
        variable = Node(operation, of_type, [])
        variable.name = self.module.annotations.name(result)
        variable.attributes = attributes
        pointee = self.module.type_of(result).element
        if storage_class == StorageClass.PUSH_CONSTANT:
            variable.attributes = {"PushConstant": 1}
        elif storage_class == StorageClass.WORKGROUP:
            if self.module.annotations.has(pointee.id, Decoration.BLOCK):
                raise Unsupported("workgroup blocks without their capability", "", "declare plain shared variables")
            if len(instruction.operands) > Variable.INITIALIZER:
                variable.annotate("Zeroed", 1)
            if pointee.opcode == op.TYPE_ARRAY and not of_type.element.count:
                length_id = pointee.definition.operands[TypeArray.LENGTH]
                length = self._known(length_id)
                if length is None:
                    raise self.refusal(length_id)
                variable.arguments = [length]
        elif storage_class == StorageClass.PRIVATE:
            check_constructible(of_type.element)
        if result in self.job.aliases:
            variable.attributes = variable.attributes | self.job.aliases[result]
        has_initializer = len(instruction.operands) > Variable.INITIALIZER
        if has_initializer and storage_class in (StorageClass.PRIVATE, StorageClass.OUTPUT):
            initial = self._known(instruction.operands[Variable.INITIALIZER])
            if initial is not None and initial.is_constant:
                variable.arguments = [initial]
            else:
                self.late_initializers.add(instruction)
        if self.module.annotations.value(result, Decoration.BUILT_IN) != ABSENT and not variable.name:
            variable.name = spell(kind.BUILT_IN, variable.attributes["BuiltIn"])
        return variable


def _find_calls(module: Module) -> list[Instruction]:
    calls = []
    for function in module.functions():
        for block in function.blocks():
            instruction = block.first
            while instruction is not None:
                if instruction.opcode == op.FUNCTION_CALL:
                    calls.append(instruction)
                instruction = instruction.next
    return calls


def check_constructible(of_type: Type) -> None:
    if of_type.kind == ARRAY and not 0 < of_type.count <= _LONGEST_ARRAY:
        raise Unsupported("an array this long outside a buffer", f"the limit is {_LONGEST_ARRAY}", "use a buffer")


def _unknown_storage(storage_class: int) -> Unsupported:
    return Unsupported(f"the storage class {spell(kind.STORAGE_CLASS, storage_class)}", "", "WebGPU has no such memory")
