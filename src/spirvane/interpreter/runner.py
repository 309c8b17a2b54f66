"""One entry point of a module, ready to complete inputs and to run on them."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from spirvane.analysis.capabilities import has_capability
from spirvane.analysis.entry_points import variables_used
from spirvane.collector import PausedCollector
from spirvane.errors import Diagnostic, Unsupported, UsageError
from spirvane.grammar.enums import Capability
from spirvane.interpreter.debugging.probes import NO_WATCH, Watch
from spirvane.interpreter.loading import LoadedModule
from spirvane.interpreter.remainders import has_needed_maintenance8, is_for_vulkan, with_values_of
from spirvane.interpreter.scalar.monitor import Monitor
from spirvane.interpreter.scalar.program import Program, scalar_bytes
from spirvane.interpreter.scalar.resources import check_resources
from spirvane.interpreter.scalar.scheduler import Scheduler
from spirvane.interpreter.scalar.stages import NOUNS, Grid, Interface, stage_tables
from spirvane.interpreter.ways import way_of
from spirvane.ir.code import NO_INSTRUCTION, Instruction
from spirvane.validator.faults import Fault, quoted
from spirvane.workload.arrays import check_buffer_types, check_pushed_type
from spirvane.workload.budget import MEMORY_LIMIT, Budget
from spirvane.workload.generating import generate_inputs
from spirvane.workload.inputs import Inputs
from spirvane.workload.naming import Named, apply_values
from spirvane.workload.results import RunResult
from spirvane.workload.slots import describe_port
from spirvane.workload.textures import vary_textures

if TYPE_CHECKING:
    from spirvane.interpreter.lanes.engine import LaneProgram

STEP_LIMIT = 10_000_000
_FEWEST_FOR_LANES = 32  # Invocations.
# Building lanes takes as long as a short run, so a run of fewer invocations in small groups begins without them.
_FEWEST_FOR_LANES_AT_ONCE = 256
_STEPS_BEFORE_LANES = 2000
Progress = Callable[[int, int], None]  # Takes how many groups are done, and how many there are.


def _forced_engine() -> str:
    engine = os.environ.get("SPIRVANE_ENGINE", "")
    if engine not in ("", "scalar", "lanes"):
        raise UsageError(f"SPIRVANE_ENGINE must be scalar or lanes, found {engine!r}")
    return engine


class Runner:
    """The first inputs decide the entry point, the specialization and `maintenance8`. For one thread at a time."""

    def __init__(
        self,
        source: bytes | LoadedModule,
        inputs: Inputs,
        names: dict[int, str] | None = None,
        memory_limit: int = MEMORY_LIMIT,
        watch: Watch = NO_WATCH,
    ) -> None:
        """`names` are what assembly text calls the ids of a binary."""
        self._loaded = loaded = source if isinstance(source, LoadedModule) else LoadedModule(source, names)
        self._module = module = loaded.module
        chosen = loaded.select(inputs.entry_point, inputs.stage)
        self._memory_limit = memory_limit
        if not chosen:
            raise Unsupported("running a module that has no entry point")
        if len(chosen) > 1:
            choices = ", ".join(f"{entry.name!r} ({entry.stage})" for entry in chosen)
            raise UsageError(f"choose one entry point, by name or stage: {choices}")
        self._entry_point = chosen[0]
        if chosen[0].stage not in NOUNS:
            raise Unsupported(f"running the {chosen[0].stage} stage", advice=f"{', '.join(NOUNS)} can be run")
        self._reflector = loaded.reflector(inputs.spec_constants)
        self._monitor = Monitor(NOUNS[chosen[0].stage])
        self._way = way_of(chosen[0].stage)
        declared = self._way.describe(module, self._reflector, chosen[0], inputs)
        used = {each.result_id for each in variables_used(module, loaded.calls, module.function(chosen[0].function_id))}
        self._built: list[LaneProgram | None] = []
        self.groups_in_lanes = 0  # Of the last run.
        self._first, self._watch = inputs, watch
        self._lacks_maintenance8 = not inputs.maintenance8 and is_for_vulkan(chosen[0], declared)
        self.declared_inputs = declared.inputs
        self.entry = replace(declared, inputs=[variable for variable in declared.inputs if variable.id in used])
        for variable in self.entry.inputs:
            if variable.vertices is not None and module.type_of(variable.id).element.without_arrays().is_struct:
                raise Unsupported("running with a block of per-vertex inputs", quoted(variable.name))

    @property
    def uses_addresses(self) -> bool:
        return has_capability(self._module, Capability.PHYSICAL_STORAGE_BUFFER_ADDRESSES)

    @cached_property
    def _program(self) -> Program:
        loaded, specialization = self._loaded, self._reflector.specialization
        with PausedCollector():
            writer = self._way.writer(loaded.module, loaded.types, specialization, self._monitor)
            writer.lacks_maintenance8 = self._lacks_maintenance8
            writer.probes = self._watch.probes(writer, loaded, self.entry.stage) if self._watch else []
            return self._way.program(writer, loaded.calls, self._entry_point)

    @cached_property
    def _with_maintenance8(self) -> Runner:
        return Runner(self._loaded, replace(self._first, maintenance8=True), None, self._memory_limit, self._watch)

    def complete(self, inputs: Inputs, is_varied: bool = False) -> Inputs:
        """The same inputs with no seed and no names, so that they suit any module with this interface.

        If `is_varied`, no two levels or samplers that are made up are alike. Raises UsageError if anything is missing
        or too small.
        """
        inputs = self._way.bind(self.entry, inputs)
        check_buffer_types(self.entry.descriptors, inputs.buffers.items())
        check_pushed_type(self.entry.push_constants, inputs.push_constants)
        ports = {}
        for port, rows in inputs.stage_inputs.items():
            ports[port] = np.atleast_2d(rows if isinstance(rows, np.ndarray) else np.array(rows, object))
            if ports[port].ndim != 2 or not ports[port].size:
                raise UsageError(f"the input at {describe_port(port)} must be one or more rows of numbers")
        ids = {each.name: each.spec_id for each in self.entry.spec_constants} if inputs.spec_constants else {}
        named: list[Named] = (
            [*self._way.named(self._reflector, self.entry), *self.declared_inputs] if inputs.values else []
        )
        constants = {ids.get(key, key): value for key, value in inputs.spec_constants.items()}
        entry, seed = self.entry, inputs.seed
        inputs = replace(
            inputs, entry_point=entry.name, stage=entry.stage, stage_inputs=ports, spec_constants=constants
        )
        if seed is not None:
            if entry.stage == "vertex" and inputs.values and not inputs.vertices:
                rows = max(map(len, apply_values(named, inputs, self._memory_limit).stage_inputs.values()), default=1)
                inputs = replace(inputs, vertices=rows if rows > 1 else None)
            given = apply_values(named, inputs, self._memory_limit).images if is_varied else None
            inputs = generate_inputs(entry, inputs, seed, self._memory_limit)
            inputs = inputs if given is None else vary_textures(entry, inputs, given, seed, self._memory_limit)
        inputs = apply_values(named, inputs, self._memory_limit)
        check_resources(entry, inputs)
        return replace(inputs, stage_inputs={**inputs.stage_inputs, **stage_tables(entry, inputs)})

    def run(self, inputs: Inputs, step_limit: int = STEP_LIMIT, progress: Progress = lambda *_: None) -> RunResult:
        if not isinstance(step_limit, int) or not 0 < step_limit < 1 << 62:
            raise UsageError(f"step_limit must be a whole number above 0, found {step_limit!r}")
        program, monitor, entry = self._program, self._monitor, self.entry
        inputs = self.complete(inputs)
        grid = Grid(entry, self._entry_point, inputs)
        monitor.reset(Budget(self._memory_limit), grid.place_of)
        self._watch.check_place(entry.stage, grid.extent)
        for probe in program.probes:
            probe.start()
        together = min(grid.group_size, grid.invocations)
        size = together * scalar_bytes(len(program.cells)) + (together if program.waits else 1) * program.stack_bytes
        monitor.budget.take(size, f"the variables and values of {together} invocation(s)")
        resources = self._way.resources(program, monitor, entry, inputs, grid)
        interface = self._way.interface(program, monitor, entry, inputs)
        scheduler = Scheduler(program, monitor, inputs.subgroup_size, step_limit)

        def run_group(group: int) -> bool:
            """False if the run must stop."""
            resources.start_group()
            first = group * grid.group_size
            invocations = [interface.invocation(grid.seat(group, rank), first + rank) for rank in range(together)]
            if not scheduler.run(invocations):
                return False
            resources.end_group(group == grid.groups - 1)
            for invocation in invocations:
                interface.take_outputs(invocation)
            return True

        self.groups_in_lanes, engine = 0, _forced_engine()
        is_wide = engine == "lanes" or (engine != "scalar" and grid.invocations >= _FEWEST_FOR_LANES)
        wants_lanes = is_wide and self._way.has_lanes and not self._watch
        is_short = grid.invocations < _FEWEST_FOR_LANES_AT_ONCE and together < _FEWEST_FOR_LANES
        patience = _STEPS_BEFORE_LANES if is_short and not engine and not self._built else 0
        for group in range(grid.groups):
            if wants_lanes and scheduler.steps >= patience and (lanes := self._lanes(interface)) is not None:
                is_forced = engine == "lanes"
                self.groups_in_lanes = lanes.run(grid, group, interface, step_limit, is_forced, run_group, progress)
                break
            if not run_group(group):
                break
            progress(group + 1, grid.groups)

        is_interpolated = entry.stage == "fragment" and any(each.location is not None for each in entry.inputs)
        result = RunResult(may_round=program.may_round or is_interpolated, is_interpreted=True, entry=entry)
        result.inputs = inputs
        resources.collect(result)
        interface.collect(result)
        for probe in program.probes:
            probe.collect(result)
        result.depends_on_order = monitor.depends_on_order
        result.undefined = self._diagnostics() if monitor.findings else []
        if has_needed_maintenance8(monitor):
            return with_values_of(self._with_maintenance8.run(inputs, step_limit, progress), result)
        return result

    def _lanes(self, interface: Interface) -> LaneProgram | None:
        """None if they cannot run this entry point."""
        if not self._built:
            from spirvane.interpreter.lanes.engine import build_lanes

            with PausedCollector():
                self._built.append(build_lanes(self._program, interface, self.entry.stage != "compute"))
        return self._built[0]

    def _diagnostics(self) -> list[Diagnostic]:
        """In the order in which they happened, since the first often causes the rest."""
        faults = []
        for finding in self._monitor.findings.values():
            message = f"{finding.message}, in {self._monitor.describe(finding.place)}"
            faults.append(Fault(finding.code, finding.site, message, ""))
            origin = None if finding.value is None else finding.value.origin
            if isinstance(origin, Instruction) and origin not in (finding.site, NO_INSTRUCTION):
                faults[-1].note(origin, "it comes from here")
        ranks = {(fault.instruction.offset, fault.code): rank for rank, fault in enumerate(faults)}
        diagnostics = self._loaded.explain(faults)
        return sorted(diagnostics, key=lambda diagnostic: ranks[diagnostic.offset or 0, diagnostic.code])
