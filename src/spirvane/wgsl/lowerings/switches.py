"""Remove the two ways out of a switch that WGSL lacks: into the next case, and out of the loop around it."""

from __future__ import annotations

from typing import final

from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import DEFAULT, Node, Region
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import BOOL


def merge_fallthroughs(job: Job) -> None:
    """Cases that fall into each other become one, in which each part but the last runs if it was entered.

    case 2: { a; fallthrough }  case 0: { b }    =>    case 2, 0: { if x == 2 { a }  b }
    """
    builder = Builder(job.program)
    for function in job.program.functions:
        for node in function.nodes():
            if node.op == "switch":
                chains: list[list[Region]] = []
                is_open = False
                for case in node.regions:
                    if not is_open:
                        chains.append([])
                    chains[-1].append(case)
                    is_open = _remove_fallthroughs(case)
                node.regions = [
                    chain[0] if len(chain) == 1 else _merge(builder, node.arguments[0], chain) for chain in chains
                ]


def _remove_fallthroughs(case: Region) -> bool:
    """They stand where falling off the end of each region comes to the same."""
    found = False
    pending = [case]
    while pending:
        region = pending.pop()
        if region.last_op == "fallthrough":
            region.nodes.pop()
            found = True
        pending += [arm for node in region.nodes if node.op == "if" for arm in node.regions]
    return found


def _merge(builder: Builder, selector: Node, chain: list[Region]) -> Region:
    merged = builder.region = Region()
    every = merged.cases = [bits for case in chain for bits in case.cases or []]
    is_entered: Node | None = None
    for case in chain[:-1]:
        own = case.cases or []
        case.cases = None
        is_default = DEFAULT in own
        is_own: Node | None = None
        excluded = set(own)
        for bits in [bits for bits in every if bits not in excluded] if is_default else own:
            test = builder.compare(
                "ne" if is_default else "eq", selector, builder.program.constant(selector.type, bits)
            )
            is_own = test if is_own is None else builder.binary("and" if is_default else "or", is_own, test)
        assert is_own is not None
        is_entered = is_own if is_entered is None else builder.binary("or", is_entered, is_own)
        if case.nodes:
            builder.nest("if", [is_entered])[0] = case
    merged.nodes += chain[-1].nodes
    return merged


def lower_loop_breaks(job: Job) -> None:
    """A flag carries the break out through each switch.

    switch x { case 0: { break_loop } }    =>    switch x { case 0: { done = true; break } }  if done { break }
    """
    builder = Builder(job.program)
    for function in job.program.functions:
        switches: list[_Switch] = []
        pending: list[tuple[Region, _Switch | None]] = [(function.body, None)]
        while pending:
            region, around = pending.pop()
            for node in region.nodes:
                inner = None if node.op == "loop" else around
                if node.op == "switch":
                    inner = _Switch(node, region, around)
                    switches.append(inner)
                pending += [(part, inner) for part in node.regions]
            if region.last_op == "break_loop" and around is not None:
                _leave(builder, region, around)
        left = {switch.node: switch for switch in switches if switch.flag is not None}
        for region in dict.fromkeys([switch.region for switch in left.values()]):
            _check_flags(builder, region, left)


@final
class _Switch:
    def __init__(self, node: Node, region: Region, outer: _Switch | None) -> None:
        self.node = node
        self.region = region
        self.outer = outer  # In the same loop.
        self.flag: Node | None = None


def _leave(builder: Builder, region: Region, innermost: _Switch) -> None:
    unmarked = []
    switch: _Switch | None = innermost
    while switch is not None and switch.flag is None:
        unmarked.append(switch)
        switch = switch.outer
    builder.region = Region()  # The flag is placed later, before the outermost switch.
    flag = builder.variable(BOOL, "is_done") if switch is None or switch.flag is None else switch.flag
    for marked in unmarked:
        marked.flag = flag
    builder.region = region
    region.nodes.pop()
    builder.store(flag, builder.boolean(True))
    builder.statement("break", [])


def _check_flags(builder: Builder, region: Region, left: dict[Node, _Switch]) -> None:
    nodes, region.nodes = region.nodes, []
    for node in nodes:
        builder.region = region
        flag = left[node].flag if node in left else None
        if flag is not None and left[node].outer is None:
            region.nodes.append(flag)
            builder.store(flag, builder.boolean(False))
        region.nodes.append(node)
        if flag is not None:
            builder.region = builder.nest("if", [builder.load(flag)])[0]
            builder.statement("break", [])
