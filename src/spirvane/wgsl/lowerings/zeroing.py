"""Clear the workgroup variables that SPIR-V gives an initializer.

WGSL says that they all start as zeros, but wgpu lets its callers turn that off, and wgpu-native does.
"""

from __future__ import annotations

from spirvane.grammar.enums import BuiltIn
from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import Function, Node
from spirvane.wgsl.lowerings.bindings import entry_points_using
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import U32


def zero_workgroup(job: Job) -> None:
    program = job.program
    variables = [variable for variable in program.globals if "Zeroed" in variable.attributes]
    if not variables:
        return
    users = entry_points_using(program)
    uses: dict[Function, list[Node]] = {}
    for variable in variables:
        for entry in users.get(variable, []):
            uses.setdefault(entry, []).append(variable)
    index = program.declare("input", U32, "local_index", {"BuiltIn": BuiltIn.LOCAL_INVOCATION_INDEX})
    for entry in program.entry_points():
        used = uses.get(entry)
        if used:
            builder = Builder(program)
            start = builder.region
            first = builder.nest("if", [builder.compare("eq", index, builder.uint(0))])[0]
            for variable in used:
                builder.region = first
                part = variable
                if variable.arguments:  # An array whose length is an override cannot be stored whole.
                    part = builder.access(variable, builder.count_up(variable.arguments[0]))
                builder.store(part, program.zero(part.type.element))
            builder.region = start
            builder.statement("barrier", []).text = "workgroup"
            entry.body.nodes = start.nodes + entry.body.nodes
