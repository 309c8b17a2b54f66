"""Read a module's functions and entry points into a program."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.calls import CallGraph
from spirvane.analysis.entry_points import EntryPoint, variables_used
from spirvane.errors import Unsupported
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Decoration, ExecutionMode, FPRoundingMode, StorageClass
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import OpExecutionMode, Variable
from spirvane.ir.code import Function as SpirvFunction
from spirvane.ir.module import Module
from spirvane.semantics.operations import rounding_of
from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import Function, Node
from spirvane.wgsl.options import Job, place_of
from spirvane.wgsl.reader.control import ControlReader
from spirvane.wgsl.reader.declarations import Declarations
from spirvane.wgsl.reader.instructions import InstructionReader, variable_pointer
from spirvane.wgsl.types import U32

_STAGES: Final = ("vertex", "fragment", "compute")
# These change what a pipeline does in ways that WebGPU cannot ask for. Other modes are hints, or come with
# instructions that are refused, or like Xfb do nothing without commands that WebGPU lacks.
_UNSTATED_MODES: Final = (
    ExecutionMode.EARLY_FRAGMENT_TESTS, ExecutionMode.POST_DEPTH_COVERAGE,
    ExecutionMode.ORIGIN_LOWER_LEFT, ExecutionMode.PIXEL_CENTER_INTEGER, ExecutionMode.DENORM_PRESERVE,
    ExecutionMode.DENORM_FLUSH_TO_ZERO, ExecutionMode.SIGNED_ZERO_INF_NAN_PRESERVE, ExecutionMode.ROUNDING_MODE_RTZ,
    ExecutionMode.EARLY_AND_LATE_FRAGMENT_TESTS_AMD,
)  # fmt: skip


def read_module(job: Job, module: Module, entries: list[EntryPoint], keeps_uncalled: bool) -> None:
    """Add a valid module to the job's program."""
    for entry in entries:
        if entry.stage not in _STAGES:
            advice = "WebGPU has vertex, fragment and compute shaders; choose one with --entry-point or --stage"
            raise Unsupported(f"the {entry.stage} stage", f"entry point {entry.name!r}", advice)
    if module.annotations.may_have(Decoration.SPEC_ID):
        _flatten_arrays(module)
    declarations = _read_declarations(job, module)
    roots = [module.function(entry.function_id) for entry in entries]
    functions: dict[int, Function] = {}
    if declarations.calls or keeps_uncalled:
        for source in _helpers(declarations.call_graph(), roots, keeps_uncalled):
            functions[source.id] = _read_function(declarations, functions, source, None)
    made = [_read_function(declarations, functions, roots[index], entry) for index, entry in enumerate(entries)]
    for index, function in enumerate(made):
        for variable_id in entries[index].interface():
            variable = declarations.variables.get(variable_id)
            # The next stage may read an output that is never written, but an unread input only gets in the way.
            is_varying = variable is not None and variable.type.space == "output" and function.stage == "vertex"
            variable = declarations.mention(variable_id) if is_varying else declarations.values[variable_id]
            if variable is not None and (variable.op == "input" or variable.type.space == "output"):
                function.interface.append(variable)
    for variable_id, declared in declarations.variables.items():
        if declarations.values[variable_id] is not None:
            job.program.globals.append(declared)
            job.program.ops.add(declared.op)


def _helpers(calls: CallGraph, roots: list[SpirvFunction], keeps_uncalled: bool) -> list[SpirvFunction]:
    """What must be read as a plain function, with callees first."""
    wanted = calls.functions if keeps_uncalled else roots
    recursive = calls.reaching_recursion()
    if any(function in recursive for function in wanted):
        raise Unsupported("recursion", "", "rewrite it as a loop")
    called = {callee for function in calls.functions for callee in calls.callees(function)}
    uncalled_roots = {root for root in roots if root not in called}
    return [function for function in calls.bottom_up(wanted) if function not in uncalled_roots]


def _flatten_arrays(module: Module) -> None:
    for variable in module.globals.instructions():
        if variable.opcode == op.VARIABLE and variable.operands[Variable.STORAGE_CLASS] == StorageClass.WORKGROUP:
            inner = module.type_of(variable.result_id).element
            while inner.is_array and inner.element.is_array and inner.element.count:
                inner = inner.element
            if inner.is_array and inner.element.opcode == op.TYPE_ARRAY:
                from spirvane.wgsl.reader.flattening import flatten_array

                flatten_array(module, variable)


def _read_declarations(job: Job, module: Module) -> Declarations:
    declarations = Declarations(module, job)
    sizes = declarations.spec_constants.sizes
    for instruction in declarations.instructions:
        if instruction.opcode != op.CONSTANT:
            declarations.declare(instruction)
        result = instruction.result_id
        is_computed = instruction.opcode == op.SPEC_CONSTANT_OP and declarations.values[result] is None
        if is_computed and result in sizes and module.type_of(result).is_scalar:
            from spirvane.wgsl.reader.overrides import derive

            reader = InstructionReader(declarations, {})
            value = reader.value(result)
            reader.region = reader.prologue
            declarations.values[result] = derive(reader, value, value.name or "size")
    return declarations


def _read_function(
    declarations: Declarations,
    functions: dict[int, Function],
    source: SpirvFunction,
    entry: EntryPoint | None,
) -> Function:
    annotations = declarations.module.annotations
    # glslang adds the parameters' types to a function's name.
    function = Function(annotations.name(source.id).partition("(")[0] if entry is None else entry.name, U32)
    reader = InstructionReader(declarations, functions)
    reader.region = function.body
    try:
        if source.is_declaration:
            raise Unsupported("a function without a body", "", "link the module first")
        function.result = reader.type_of(source.definition)
        if function.result.space or function.result.is_handle:
            raise variable_pointer()
        for parameter in source.parameters():
            node = Node("param", reader.type_of(parameter), [])
            node.name = annotations.name(parameter.result_id)
            function.parameters.append(node)
            reader.define(parameter.result_id, node)
        if entry is not None:
            _begin_entry_point(reader, function, entry)
            if declarations.spec_constants.reserved:
                _limit_lengths(reader, source)
            _initialize_variables(reader, entry)
        ControlReader(reader, source, function).read()
    except Unsupported as refusal:
        place = ", ".join([part for part in (refusal.place, place_of(function)) if part])
        raise Unsupported(refusal.feature, place, refusal.advice) from None
    if annotations.may_have(Decoration.FP_ROUNDING_MODE):
        _check_rounding(declarations, source, function)
    reader.finish(function.body)
    declarations.program.functions.append(function)
    return function


def _check_rounding(declarations: Declarations, source: SpirvFunction, function: Function) -> None:
    modes = {rounding_of(declarations.module, instruction) for instruction in source.code()}
    for mode in sorted(modes - {FPRoundingMode.RTE}):
        place = f"FPRoundingMode {spell(kind.FP_ROUNDING_MODE, mode)} {place_of(function)}"
        declarations.job.differ("float-controls", place)


def _begin_entry_point(reader: InstructionReader, function: Function, entry: EntryPoint) -> None:
    declarations = reader.declarations
    function.stage = entry.stage
    for mode in entry.modes:
        number = mode.operands[OpExecutionMode.MODE]
        if number == ExecutionMode.LOCAL_SIZE:
            function.workgroup_size = [reader.uint(size) for size in mode.operands[OpExecutionMode.PARAMETERS :]]
        elif number == ExecutionMode.LOCAL_SIZE_ID:
            function.workgroup_size = reader.values(mode.operands[OpExecutionMode.PARAMETERS :])
        elif number in _UNSTATED_MODES:
            reader.job.modes.append((function, number))
            reader.program.ops.add("mode")
    if function.stage == "compute":
        if declarations.workgroup_size:
            size = reader.value(declarations.workgroup_size)
            function.workgroup_size = [reader.part(size, axis) for axis in range(3)]
        sizes = function.workgroup_size
        if not sizes or not all(size.op == "override" or size.bits for size in sizes):
            raise Unsupported("a compute shader without a workgroup size", "", "state one in the source")


def _limit_lengths(reader: InstructionReader, entry: SpirvFunction) -> None:
    """An array that is stored whole in a buffer cannot be shorter either, or the store would reach too far."""
    from spirvane.wgsl.reader.overrides import lengths_used, limit

    declarations, constants = reader.declarations, reader.declarations.spec_constants
    for length, is_exact in lengths_used(reader.module, declarations.call_graph().bottom_up([entry])).items():
        if length in constants.reserved and not reader.value(length).is_constant:
            if (length, is_exact) not in declarations.limits:
                check = limit(Builder(reader.program), reader.value(length), constants.bits(length), is_exact)
                declarations.limits[length, is_exact] = check
            reader.statement("keep", [declarations.limits[length, is_exact]])


def _initialize_variables(reader: InstructionReader, entry: EntryPoint) -> None:
    declarations, module = reader.declarations, reader.module
    if declarations.late_initializers:
        used = variables_used(module, declarations.call_graph(), module.function(entry.function_id))
        for variable in dict.fromkeys(used + [module.definition(listed) for listed in entry.interface()]):
            if variable in declarations.late_initializers:
                reader.store(reader.value(variable.result_id), reader.value(variable.operands[Variable.INITIALIZER]))
    for variable_id in entry.interface():
        output = declarations.variables.get(variable_id)
        if output is not None and output.type.space == "output" and output.arguments:
            declarations.mention(variable_id)
