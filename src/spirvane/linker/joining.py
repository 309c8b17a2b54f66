"""Join modules into one: lay them end to end, merge what they have in common, and resolve imports."""

from __future__ import annotations

from array import array
from bisect import bisect
from collections.abc import Callable
from typing import Final, NamedTuple

from spirvane.analysis.calls import CallGraph, calls_to
from spirvane.analysis.entry_points import EntryPoint, entry_points, variables_used
from spirvane.analysis.variables import is_listed_class
from spirvane.analysis.workgroups import has_workgroups, size_constants, size_modes
from spirvane.edit.annotations import decorate, undecorate
from spirvane.edit.groups import dissolve_groups
from spirvane.edit.values import replace_use, replace_value, stand_for
from spirvane.errors import Diagnostic, InvalidModule, Unsupported
from spirvane.formats.binary.loader import load_module
from spirvane.formats.binary.reader import Stream
from spirvane.grammar import kind, op, tables
from spirvane.grammar.enums import (
    Capability,
    Decoration,
    ExecutionMode,
    LinkageType,
)
from spirvane.grammar.environments import format_version
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import Variable
from spirvane.ir.annotations import ABSENT
from spirvane.ir.code import NO_ID, Instruction
from spirvane.ir.module import DEFAULT_MAX_BOUND, Module
from spirvane.ir.strings import read_string
from spirvane.ir.types import Type
from spirvane.linker.merging import merge_inputs
from spirvane.linker.unknowns import Unknowns
from spirvane.linker.upgrade import upgrade
from spirvane.spelling import abridged

# An import and its export may differ in these.
_OWN_DECORATIONS: Final = (
    Decoration.LINKAGE_ATTRIBUTES, Decoration.FUNC_PARAM_ATTR, Decoration.ALIGNMENT, Decoration.COUNTER_BUFFER,
)  # fmt: skip


class LinkOptions(NamedTuple):
    create_library: bool
    allow_partial_linkage: bool
    allow_pointer_mismatch: bool
    use_highest_version: bool


class _Symbol(NamedTuple):
    name: str
    linkage: int
    id: int


def link_streams(streams: list[Stream], options: LinkOptions) -> Module:
    """The streams are of valid modules."""
    versions = sorted({stream.version for stream in streams})
    if len(versions) > 1 and not options.use_highest_version:
        found = " and ".join(map(format_version, versions))
        raise _refusal(f"the inputs must have one SPIR-V version, found {found}; try --use-highest-version")
    unknowns = Unknowns(streams) if any(stream.has_unknowns for stream in streams) else None
    holders = {} if unknowns is None else unknowns.holders
    id_ranges = _id_ranges(streams, max(holders, default=0) + 1)
    module = load_module(_concatenate(streams, id_ranges, holders, versions[-1]))
    _check_compatible(module)
    dissolve_groups(module)
    apart = set() if unknowns is None else unknowns.hold(module)
    upgrade(module, versions[0])
    starts = [ids.start for ids in id_ranges]
    _localize_workgroup_sizes(module, lambda one: holders.get(one, bisect(starts, one) - 1))
    merge_inputs(module, _types_to_match(module), apart)
    _resolve_symbols(module, options)
    for function in module.functions():
        if not function.is_declaration:
            module.move_function_last(function)
    _complete_interfaces(module)
    if unknowns is not None:
        unknowns.restore(module)
    return module


def shared_bindings(module: Module) -> list[str]:
    """A warning for each set and binding that more than one variable has."""
    annotations = module.annotations
    names: dict[tuple[int, int], list[str]] = {}
    for variable in module.globals.instructions():
        target = variable.result_id
        slot = (annotations.value(target, Decoration.DESCRIPTOR_SET), annotations.value(target, Decoration.BINDING))
        if slot[1] != ABSENT:
            name = annotations.name(target) or annotations.name(module.type_of(target).element.without_arrays().id)
            names.setdefault((max(slot[0], 0), slot[1]), []).append(f"%{name or target}")
    return [
        f"{abridged(sharing)} share set {slot[0]}, binding {slot[1]}"
        for slot, sharing in sorted(names.items())
        if len(sharing) > 1
    ]


def _refusal(*messages: str) -> InvalidModule:
    return InvalidModule(Diagnostic("link", message) for message in messages)


def _id_ranges(streams: list[Stream], bound: int) -> list[range]:
    """The ids that each input has in the result, from `bound` on."""
    ranges = []
    for stream in streams:
        count = sum(instruction.result_id != NO_ID for instruction in stream.instructions)
        ranges.append(range(bound, bound + count))
        bound += count
    if bound > DEFAULT_MAX_BOUND:
        raise Unsupported("a result with too many ids", f"the limit is {DEFAULT_MAX_BOUND}")
    return ranges


def _concatenate(streams: list[Stream], id_ranges: list[range], holders: dict[int, int], version: int) -> bytes:
    """All declarations, then all functions, then all graphs. The loader sorts declarations into their sections."""
    declarations, functions, graphs = array("I"), array("I"), array("I")
    for index, (stream, ids) in enumerate(zip(streams, id_ranges, strict=True)):
        results = [instruction.result_id for instruction in stream.instructions if instruction.result_id]
        renamed = dict(zip(results, ids, strict=True))
        renamed |= {number: number for number, holder in holders.items() if holder == index}
        part = declarations
        for instruction in stream.instructions:
            if instruction.opcode in (op.FUNCTION, op.GRAPH_ARM, op.GRAPH_ENTRY_POINT_ARM):
                part = functions if instruction.opcode == op.FUNCTION else graphs
            words = [renamed[word] for word in (instruction.type_id, instruction.result_id) if word]
            words += [renamed[word] if instruction.is_id(at) else word for at, word in enumerate(instruction.operands)]
            part.extend([(len(words) + 1) << 16 | instruction.opcode, *words])
        declarations.append(1 << 16 | op.NO_LINE)
    header = array("I", [tables.MAGIC, version, 0, id_ranges[-1].stop, 0])
    return (header + declarations + functions + graphs).tobytes()


def _check_compatible(module: Module) -> None:
    models = [model.operands for model in module.memory_model.instructions() if model.opcode == op.MEMORY_MODEL]
    for index, (what, model_kind) in enumerate([("addressing", kind.ADDRESSING_MODEL), ("memory", kind.MEMORY_MODEL)]):
        found = list(dict.fromkeys(spell(model_kind, model[index]) for model in models))
        if len(found) > 1:
            raise _refusal(f"the inputs must have one {what} model, found {' and '.join(found)}")
    seen = set()
    for entry in entry_points(module):
        if (entry.name, entry.model) in seen:
            raise _refusal(f"two inputs have a {entry.stage} entry point called {entry.name!r}")
        seen.add((entry.name, entry.model))


def _localize_workgroup_sizes(module: Module, input_of: Callable[[int], int]) -> None:
    """A WorkgroupSize constant overrides the size of every entry point, so it would leak into other inputs."""
    by_input: dict[int, dict[int, EntryPoint]] = {}
    for entry in entry_points(module):
        if has_workgroups(entry.model):
            by_input.setdefault(input_of(entry.function_id), {})[entry.function_id] = entry
    for size in size_constants(module):
        own = by_input.get(input_of(size.result_id), {})
        if len(by_input) == (1 if own else 0):  # No other input has a workgroup.
            continue
        if size.opcode != op.CONSTANT_COMPOSITE:
            raise Unsupported(
                "a specializable WorkgroupSize beside the entry points of another input",
                advice="compile for SPIR-V 1.6, which uses LocalSizeId",
            )
        undecorate(module, size.result_id, Decoration.BUILT_IN)
        for function_id, entry in own.items():
            for mode in size_modes(entry):
                if mode.is_placed:
                    module.erase(mode)
            operands = [function_id, ExecutionMode.LOCAL_SIZE, *map(module.constants.bits, size.operands)]
            module.append(module.execution_modes, module.create(op.EXECUTION_MODE, NO_ID, operands))


def _symbols(module: Module) -> list[_Symbol]:
    found = []
    for declared in module.globals.instructions() + [function.definition for function in module.functions()]:
        applied = module.annotations.find(declared.result_id, Decoration.LINKAGE_ATTRIBUTES)
        if applied is not None and declared.opcode in (op.VARIABLE, op.UNTYPED_VARIABLE_KHR, op.FUNCTION):
            found.append(_Symbol(read_string(applied.parameters, 0), applied.parameters[-1], declared.result_id))
    return found


def _types_to_match(module: Module) -> list[tuple[int, int]]:
    """The pairs that symbols of one name have in the same places."""
    first: dict[str, list[Type]] = {}
    pairs = []
    for symbol in _symbols(module):
        signature = _signature(module, symbol.id)
        for one, other in zip(first.setdefault(symbol.name, signature), signature, strict=False):
            if one is not other:
                pairs.append((one.id, other.id))
    return pairs


def _resolve_symbols(module: Module, options: LinkOptions) -> None:
    symbols = _symbols(module)
    exports: dict[str, _Symbol] = {}
    faults = []
    # An ordinary export wins over those that may be repeated.
    for symbol in sorted(symbols, key=lambda symbol: symbol.linkage != LinkageType.EXPORT):
        if symbol.linkage != LinkageType.IMPORT:
            if symbol.name in exports and symbol.linkage == LinkageType.EXPORT:
                faults.append(f"{symbol.name!r} is exported more than once")
            exports.setdefault(symbol.name, symbol)
    faults += _join_counters(module, symbols, exports)
    for symbol in symbols:
        export = exports.get(symbol.name)
        if export is None:
            # OpenCL's built-in variables are imports that the driver provides.
            if not options.allow_partial_linkage and not module.annotations.has(symbol.id, Decoration.BUILT_IN):
                faults.append(f"{symbol.name!r} is imported, but no input exports it; try --allow-partial-linkage")
        elif export is not symbol:
            mismatch = _mismatch(module, symbol.id, export.id, options.allow_pointer_mismatch)
            if mismatch:
                faults.append(f"{symbol.name!r} {mismatch}")
            else:
                _redirect(module, module.definition(symbol.id), module.definition(export.id))
    if faults:
        raise _refusal(*dict.fromkeys(faults))
    if options.create_library:
        return
    for export in exports.values():
        undecorate(module, export.id, Decoration.LINKAGE_ATTRIBUTES)
    if module.entry_points.first is not None and not _symbols(module):
        for capability in module.capabilities.instructions():
            if capability.operands[-1] == Capability.LINKAGE:
                module.erase(capability)


def _join_counters(module: Module, symbols: list[_Symbol], exports: dict[str, _Symbol]) -> list[str]:
    """An exported buffer takes the counter that an import gives it. Returns the faults."""
    resolved = {symbol.id: exports.get(symbol.name, symbol).id for symbol in symbols}
    faults = []
    for symbol in symbols:
        buffer = resolved[symbol.id]
        given, present = (module.annotations.value(one, Decoration.COUNTER_BUFFER) for one in (symbol.id, buffer))
        if given != ABSENT and present == ABSENT:
            decorate(module, buffer, Decoration.COUNTER_BUFFER, [given])
        elif given != ABSENT and resolved.get(given, given) != resolved.get(present, present):
            faults.append(f"{symbol.name!r} has one counter buffer where it is imported, and another where exported")
    return faults


def _signature(module: Module, symbol: int) -> list[Type]:
    """The type of a variable, or the result and parameter types of a function."""
    is_function = module.definition(symbol).opcode == op.FUNCTION
    parameters = module.function(symbol).parameters() if is_function else []
    return [module.type_of(value) for value in [symbol, *(parameter.result_id for parameter in parameters)]]


def _describe(module: Module, symbol: int) -> str:
    result, *parameters = _signature(module, symbol)
    is_function = module.definition(symbol).opcode == op.FUNCTION
    return f"fn({', '.join(map(str, parameters))}) -> {result}" if is_function else str(result)


def _mismatch(module: Module, imported: int, exported: int, allow_pointer_mismatch: bool) -> str:
    wanted, given = _signature(module, imported), _signature(module, exported)
    fits = module.definition(imported).opcode == module.definition(exported).opcode and len(wanted) == len(given)
    for position, (one, other) in enumerate(zip(wanted, given, strict=False)):
        castable = position > 0 and one.is_pointer and one.storage_class == other.storage_class
        fits = fits and (one is other or (allow_pointer_mismatch and castable))
    if not fits:
        return f"is imported as {_describe(module, imported)}, but exported as {_describe(module, exported)}"
    differing = _shared_decorations(module, imported) ^ _shared_decorations(module, exported)
    if differing:
        return f"has a {spell(kind.DECORATION, min(differing)[0])} decoration that its import and export disagree on"
    return ""


def _shared_decorations(module: Module, symbol: int) -> set[tuple[int, ...]]:
    """Those that an import and its export must both have."""
    return {
        (applied.decoration, *applied.parameters)
        for applied in module.annotations.decorations(symbol)
        if applied.decoration not in _OWN_DECORATIONS
    }


def _redirect(module: Module, imported: Instruction, exported: Instruction) -> None:
    if imported.opcode != op.FUNCTION:
        if module.globals.precedes(imported, exported):
            _delay_users(module, imported, exported)
        replace_value(module, imported, exported.result_id)
        return
    function = module.function(imported.result_id)
    parameter_types = _signature(module, exported.result_id)[1:]
    for call in calls_to(module, function):
        for index, wanted in enumerate(parameter_types, 1):
            if module.type_of(call.operands[index]) is not wanted:
                cast = module.insert_before(call, module.create(op.BITCAST, wanted.id, [call.operands[index]]))
                replace_use(module, call, index, cast.result_id)
    stand_for(module, imported, exported.result_id)
    for instruction in function.trailer.instructions():
        module.append(module.function(exported.result_id).trailer, instruction)
    module.erase_function(function)


def _delay_users(module: Module, imported: Instruction, exported: Instruction) -> None:
    """Declarations that name an imported variable, directly or not, must come after its export."""
    waiting = [imported]
    seen = {imported, exported}
    for declaration in waiting:
        for user in module.users(declaration.result_id):
            if user.parent is module.globals and user not in seen:
                seen.add(user)
                waiting.append(user)
    for declaration in sorted(waiting[1:], key=lambda declaration: declaration.order):
        module.append(module.globals, declaration)


def _complete_interfaces(module: Module) -> None:
    """An entry point now also reaches the variables of the functions that it imported."""
    calls = CallGraph(module)
    for entry in entry_points(module):
        used = [
            variable.result_id
            for variable in variables_used(module, calls, module.function(entry.function_id))
            if is_listed_class(module, variable.operands[Variable.STORAGE_CLASS])
        ]
        start = entry.instruction.operands[: entry.interface_start]
        module.set_operands(entry.instruction, start + list(dict.fromkeys(entry.interface() + used)))
