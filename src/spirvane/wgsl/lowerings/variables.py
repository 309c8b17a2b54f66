"""Give variables the narrowest form that does: a value, or a local that is declared where it is first needed.

None of this is needed for WGSL to accept the text, except that it can prove more of it uniform.
It makes the output read like its source. Needs specialized parameters.
"""

from __future__ import annotations

from typing import final

from spirvane.wgsl.builder import Builder, Rewriter
from spirvane.wgsl.ir import NO_NODE, Function, Node, Program, Region
from spirvane.wgsl.operations import BINARY
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import ARRAY, NOTHING, POINTER


def localize_privates(job: Job) -> None:
    """A private variable that only an entry point uses becomes a local of it."""
    program = job.program
    owners: dict[Node, Function | None] = {node: None for node in program.globals if node.type.space == "private"}
    if not owners:
        return
    shared: set[Node] = set()
    steps: list[Node] = []
    for function in program.functions:
        for node in function.nodes():
            if node.arguments and node.arguments[0].op == "var" and node.arguments[0] in owners:
                variable = node.arguments[0]
                if not function.stage or owners[variable] not in (None, function):
                    shared.add(variable)
                owners[variable] = function
            if node.op == "access" and function.stage:
                steps.append(node)
    shared.update([variable for variable in owners if variable.arguments and variable.type.element.kind == ARRAY])
    program.globals = [node for node in program.globals if node not in owners or node in shared]
    builder = Builder(program)
    prologues: dict[Function, Region] = {}
    for variable, owner in owners.items():
        if owner is not None and variable not in shared:
            builder.region = prologues.setdefault(owner, Region())
            variable.type = program.types.pointer("function", variable.type.element)
            builder.region.nodes.append(variable)
            if variable.arguments:
                builder.store(variable, variable.arguments.pop())
    for step in steps if prologues else []:
        if step.type.space != step.arguments[0].type.space:
            step.type = program.types.pointer("function", step.type.element)
    for entry, prologue in prologues.items():
        entry.body.nodes = prologue.nodes + entry.body.nodes


def pass_by_value(job: Job) -> None:
    """A pointer parameter that is only read becomes a value. Compilers of GLSL pass everything by pointer."""
    lowering = _Values(job.program)
    for function in job.program.functions:
        readable = {parameter for parameter in function.parameters if parameter.type.kind == POINTER}
        needs_rewrite = bool(readable)
        for node in function.nodes():
            if node.op == "store":
                readable.discard(node.arguments[0].root)
            elif node.callee is not None:
                needs_rewrite = True
                for index, parameter in enumerate(node.callee.parameters):
                    if parameter.type.kind == POINTER:
                        readable.discard(node.arguments[index])
        for parameter in readable:
            parameter.type = parameter.type.element
        if needs_rewrite:
            lowering.rewrite(function)


@final
class _Values(Rewriter):
    """Mends the uses of pointers that have become values, and the calls of functions that now take values."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self.stores: set[Node] = set()  # Each is the only store to its variable, and comes before all its loads.

    def visit(self, node: Node) -> Node | None:
        op, arguments = node.op, node.arguments
        if (op == "load" or op == "access") and arguments[0].type.kind != POINTER:
            return arguments[0] if op == "load" else self.extract(arguments[0], arguments[1])
        if node.callee is not None:
            for index, parameter in enumerate(node.callee.parameters):
                if arguments[index].type.kind == POINTER and parameter.type.kind != POINTER:
                    arguments[index] = self.load(arguments[index])
        elif op == "store" and node in self.stores:
            variable, value = arguments
            if not _is_temporary(variable) and value.name != variable.name:
                value = self.emit("let", value.type, [value])
                value.name = variable.name
            variable.replacement = value
            return node
        return None


def _is_temporary(variable: Node) -> bool:
    """glslang copies each argument to a variable called param. An output's value needs no name besides its member's."""
    return variable.name in ("", "param") or "BuiltIn" in variable.attributes or "Location" in variable.attributes


@final
class _Extent:
    """A region, with the position of its last node at any depth."""

    def __init__(self, region: Region, owner: Node | None, outer: _Extent | None) -> None:
        self.region = region
        self.owner = owner
        self.outer = outer
        self.in_loop: bool = owner is not None and outer is not None and (owner.op == "loop" or outer.in_loop)
        self.end = 0


@final
class _Usage:
    def __init__(self, first: Node, extent: _Extent) -> None:
        self.first = first
        self.extent = extent  # Of the first use.
        self.last = 0
        self.writes = 0
        self.reads = 0
        self.is_indexed = False


def place_variables(job: Job) -> None:
    """A local that is stored once becomes `let`. Others move down to their first use."""
    lowering = _Values(job.program)
    for function in job.program.functions:
        usages: dict[Node, _Usage] = {}
        _survey(_Extent(function.body, None, None), usages, 0)
        lowering.stores = set()
        declarations: dict[Node, list[Node]] = {}  # By the node that they go before.
        for variable, usage in usages.items():
            first, extent = usage.first, usage.extent
            is_initialized = first.op == "store" and first.arguments[0] is variable and usage.last <= extent.end
            if is_initialized and usage.writes == 1 and _suits_let(variable, usage):
                lowering.stores.add(first)
                continue
            while not is_initialized and (extent.end < usage.last or extent.in_loop):
                assert extent.owner is not None and extent.outer is not None
                first, extent = extent.owner, extent.outer
            declarations.setdefault(first, []).append(variable)
        for region in function.regions():
            _declare(region, declarations, lowering)
        if lowering.stores:
            lowering.rewrite(function)


def _suits_let(variable: Node, usage: _Usage) -> bool:
    # WGSL would compute with a constant at compile time, which `hide_constants` would then have to prevent.
    is_constant = usage.first.arguments[1].is_constant
    return not usage.is_indexed and (_is_temporary(variable) or (usage.reads > 0 and not is_constant))


def _survey(extent: _Extent, usages: dict[Node, _Usage], position: int) -> int:
    for node in extent.region.nodes:
        position += 1
        for argument in node.arguments:
            if argument.type.kind == POINTER and argument.type.space == "function":
                variable = argument.root
                if variable.op == "var":
                    usage = usages.get(variable)
                    if usage is None:
                        usage = usages[variable] = _Usage(node, extent)
                    usage.last = position
                    if node.op == "load":
                        usage.reads += 1
                    elif node.op != "access":
                        usage.writes += 1
                    elif node.arguments[1].op != "constant" and argument.type.element.kind == ARRAY:
                        usage.is_indexed = True
        for region in node.regions:
            position = _survey(_Extent(region, node, extent), usages, position)
    extent.end = position
    return position


def _is_update(store: Node) -> bool:
    variable, value = store.arguments
    if value.op not in BINARY or value.name or variable.op != "var" or variable.type.space != "function":
        return False
    left = value.arguments[0]
    return left.op == "load" and left.arguments[0] is variable and "Phi" not in variable.attributes


def _is_counter(variable: Node, loop: Node) -> bool:
    if loop.op != "loop" or loop.regions[1].last_op != "store":
        return False
    return loop.regions[1].nodes[-1].arguments[0] is variable


def _declare(region: Region, declarations: dict[Node, list[Node]], lowering: _Values) -> None:
    nodes, region.nodes = region.nodes, []
    lowering.region = region
    stored = variable = NO_NODE  # What the last statement computed, and the local that it put that in.
    for node in nodes:
        if stored is not NO_NODE:
            # `--n > 0` becomes `n--; n > 0`, where the new value needs no name of its own.
            if stored in node.arguments:
                load = lowering.load(variable)
                node.arguments = [load if argument is stored else argument for argument in node.arguments]
            if node.type is NOTHING or node.callee is not None:
                stored = NO_NODE
        if node.op == "store" and _is_update(node) and node not in lowering.stores:
            variable, stored = node.arguments
        variables = declarations.get(node) if declarations else None
        if variables is not None:
            # A loop's counter stays next to it, where it can be the first part of a `for`.
            place = len(region.nodes) - int(region.last_op == "var" and _is_counter(region.nodes[-1], node))
            region.nodes[place:place] = variables
            if node.op == "store" and node.arguments[0] is variables[0]:
                variables[0].arguments = [node.arguments[1]]
                continue
        if node.op != "var":
            region.nodes.append(node)
