"""Split an innermost loop that needs too many values at once into two that each do a part of its work.

    for (i...) { a[i] = f(i); b[i] = g(i); }    =>    for (i...) a[i] = f(i);  for (i...) b[i] = g(i);

Both keep all the branches, the counters, and whatever they need that is computed from those alone. The rest falls into
strands that pass no value to each other. The first strands go in front, as far as no dependence is reversed.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import partial
from typing import Final

from spirvane.analysis.debug import is_debug
from spirvane.analysis.effects import is_convergent, is_pure, is_removable
from spirvane.analysis.loops import Loop
from spirvane.edit.blocks import retarget
from spirvane.edit.debug import erase_all
from spirvane.grammar import op
from spirvane.ir.code import Function, Instruction
from spirvane.ir.module import Module
from spirvane.optimizer.passes.loops.copies import enclose
from spirvane.optimizer.passes.loops.counting import Counting
from spirvane.optimizer.passes.loops.dependence import EARLIER, SAME_LAP, Access, find_accesses, meeting_laps
from spirvane.optimizer.passes.loops.pressure import register_pressure
from spirvane.optimizer.passes.loops.rounds import Round, change_loops

_ROUNDS: Final = 4  # Each may halve a loop.


def split_loops(module: Module, functions: list[Function], registers: int) -> bool:
    return change_loops(module, functions, partial(_split, registers), _ROUNDS)


def _split(registers: int, current: Round, loop: Loop) -> bool:
    module = current.module
    if any(block.is_loop_header for block in loop.blocks[1:]) or register_pressure(module, [loop]) <= registers:
        return False
    counting, code = Counting(module, loop), loop.code()
    accesses = find_accesses(module, counting, code)
    control = _needed(module, loop, [one for one in code if one.info.shapes_flow])
    if accesses is None or any(is_convergent(module, one) for one in control):
        return False
    reread = [access for access in accesses if access.instruction in control]
    if any(meeting_laps(module, read, access) for read in reread for access in accesses):
        return False
    strands = _find_strands(module, counting, control)
    cut = _best_cut(module, strands, [access for access in accesses if access.instruction in strands])
    return cut > 0 and _separate(module, loop, control, {one for one, number in strands.items() if number < cut})


def _needed(module: Module, loop: Loop, wanted: Iterable[Instruction]) -> set[Instruction]:
    """Those instructions, and all of the loop's that they use."""
    needed = set(wanted)
    pending = list(needed)
    while pending:
        for source in map(module.definition, pending.pop().ids()):
            if source.parent in loop.members and source not in needed:
                needed.add(source)
                pending.append(source)
    return needed


def _find_strands(module: Module, counting: Counting, control: set[Instruction]) -> dict[Instruction, int]:
    """Numbered in the order of their first results: what is stored, or used after the loop."""
    loop = counting.loop
    common = set(control)
    work = []
    for one in loop.code():
        is_counter = one.opcode == op.PHI and one.parent is loop.header and counting.linear(one.result_id) is not None
        sources = [source for source in map(module.definition, one.ids()) if source.parent in loop.members]
        if is_counter:
            common |= _needed(module, loop, [one])
        elif is_pure(module, one) and common.issuperset(sources):
            common.add(one)
        elif not is_debug(module, one):
            work.append(one)
    # A phi after the loop takes its values from one of the two.
    members = {one for one in [*work, *module.block(loop.construct.merge_id).phis()] if one not in common}
    strands: dict[Instruction, int] = {}
    number = 0
    for result in work:
        if result in members and result not in strands and _is_result(module, loop, result):
            strands[result] = number
            strand = [result]
            for one in strand:
                users = module.users(one.result_id) if one.result_id else []
                for neighbour in [*map(module.definition, one.ids()), *users]:
                    if neighbour in members and neighbour not in strands:
                        strands[neighbour] = number
                        strand.append(neighbour)
            number += 1
    return {one: number for one, number in strands.items() if one.parent in loop.members}


def _is_result(module: Module, loop: Loop, instruction: Instruction) -> bool:
    if not is_removable(module, instruction):
        return True
    return any(user.parent not in loop.members for user in module.users(instruction.result_id))


def _best_cut(module: Module, strands: dict[Instruction, int], accesses: list[Access]) -> int:
    """How many strands go in front, so that the halves are most alike in size. 0 if no cut is allowed."""
    sizes = Counter(strands.values())
    reach = list(range(len(sizes)))  # For each strand, the last that has to run some access before one of its own.
    for position, access in enumerate(accesses):
        for other_position, other in enumerate(accesses):
            front, back = strands[access.instruction], strands[other.instruction]
            sooner = EARLIER | SAME_LAP if other_position < position else EARLIER
            # Shortcut: unless `front < back`, it reaches that far already.
            if front < back and meeting_laps(module, other, access) & sooner:
                reach[front] = max(reach[front], back)
    cuts = []
    size = furthest = 0
    for number in range(len(sizes) - 1):
        size, furthest = size + sizes[number], max(furthest, reach[number])
        if furthest == number:
            cuts.append((abs(len(strands) - 2 * size), number + 1))
    return min(cuts, default=(0, 0))[1]


def _separate(module: Module, loop: Loop, control: set[Instruction], moving: set[Instruction]) -> bool:
    enclosure = enclose(module, loop, 1)
    if enclosure is None:
        return False
    front = enclosure.add_front()
    retarget(module, front.block(enclosure.gate).terminator, enclosure.join, enclosure.entry)
    leaving = {phi for phi in enclosure.results if moving.intersection(map(module.definition, phi.ids()))}
    code = [*loop.code(), *enclosure.results]
    copies = [one for block in [*loop.blocks, enclosure.gate] for one in front.block(block).instructions()]
    copy_of = dict(zip([*loop.code(), *enclosure.gate.instructions()], copies, strict=True))
    results = [
        one for one in code if one in enclosure.results or not (is_removable(module, one) or is_debug(module, one))
    ]
    for phi in enclosure.results:
        enclosure.take_result(phi, front if phi in leaving else enclosure.original)
    in_front = _needed(module, loop, [*control, *moving, *leaving])
    behind = _needed(module, loop, [*control, *(set(results) - moving - leaving)])
    erase_all(module, [copy_of[one] for one in code if one not in in_front])
    erase_all(module, [one for one in code if one not in behind and not is_debug(module, one)])
    return True
