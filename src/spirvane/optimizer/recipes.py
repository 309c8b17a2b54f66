"""The sequences of passes behind -O, -Os and --legalize-hlsl."""

from __future__ import annotations

from typing import Final, final

from spirvane.optimizer import table as passes
from spirvane.optimizer.steps import PassStep, Step
from spirvane.optimizer.table import Pass

_STEPS: Final[dict[Pass, Step]] = {}  # One for each pass, so that the driver knows it again.


def _steps(entries: list[Pass | Step]) -> list[Step]:
    return [_STEPS.setdefault(entry, PassStep(entry)) if isinstance(entry, Pass) else entry for entry in entries]


@final
class Stage:
    """Run the passes of `probes`. If any changed the module, run `body` and start again, `rounds` times at most."""

    def __init__(self, probes: list[Pass | Step], body: list[Pass | Step] | None = None, rounds: int = 1) -> None:
        self.probes = _steps(probes)
        self.body = _steps(body or [])
        self.rounds = rounds


@final
class Recipe:
    def __init__(self, summary: str, stages: list[Stage], is_frugal: bool = False) -> None:
        self.summary = summary
        self.stages = stages
        self.is_frugal = is_frugal  # Whether it can do its job without inlining or unrolling everything.


_PROMOTE: Final[list[Pass | Step]] = [passes.SPLIT_AND_PROMOTE, passes.SIMPLIFY]


def _fold_control(unroll: list[Pass | Step]) -> Stage:
    """Each branch or loop that folds may make more indices constant."""
    return Stage([passes.REMOVE_DEAD_BRANCHES, *unroll], [passes.MERGE_BLOCKS, passes.SIMPLIFY, *_PROMOTE], rounds=6)


def _expose_values(inline: list[Pass | Step], unroll: Pass) -> list[Stage]:
    """Get values out of calls and memory."""
    return [Stage([*inline, passes.LOCALIZE_PRIVATES, passes.MERGE_BLOCKS, *_PROMOTE]), _fold_control([unroll])]


_REDUCE: Final = [
    Stage([passes.PROPAGATE_COPIES, passes.COMBINE_CHAINS, passes.NUMBER_VALUES]),
    Stage([passes.FORWARD_STORES], [*_PROMOTE, passes.NUMBER_VALUES]),
    Stage([passes.REMOVE_DEAD_LANES], [passes.SIMPLIFY]),
    Stage([passes.REMOVE_DEAD_CODE]),
    Stage([passes.CONVERT_IFS], [passes.SIMPLIFY, passes.NUMBER_VALUES, passes.REMOVE_DEAD_CODE]),
    Stage([passes.REMOVE_DEAD_BRANCHES, passes.CLEAN_FLOW, passes.REMOVE_DEAD_GLOBALS]),
]
_FOR_SPEED: Final = _expose_values([passes.INLINE_WITHIN], passes.UNROLL_LOOPS) + _REDUCE
_TIDY: Final[list[Pass | Step]] = [passes.SIMPLIFY, passes.NUMBER_VALUES, passes.REMOVE_DEAD_CODE]
_FOR_SIZE: Final = [
    *_expose_values([PassStep(passes.INLINE_WITHIN, "100")], passes.UNROLL_SHORT_LOOPS),
    Stage([passes.PROMOTE_OUTPUTS], [passes.SIMPLIFY]),
    *_REDUCE,
    Stage(
        [passes.FOLD_RANGES, passes.MERGE_EQUAL_CODE, passes.FORWARD_STORES, PassStep(passes.CONVERT_IFS, "32")],
        [*_PROMOTE, passes.REMOVE_DEAD_BRANCHES, *_TIDY, passes.CLEAN_FLOW],
        rounds=3,
    ),
    Stage(
        [passes.REMOVE_IDLE_BARRIERS, passes.GATHER_ACCESSES],
        [passes.FORWARD_STORES, *_TIDY, passes.CLEAN_FLOW],
        rounds=2,
    ),
    Stage(
        [passes.REGROUP_SUMS, passes.PACK_VECTORS],
        [passes.REMOVE_DEAD_LANES, *_TIDY, passes.GATHER_ACCESSES, *_TIDY],
        rounds=3,
    ),
    Stage([passes.REMOVE_SIGN_CASTS], _TIDY),
    Stage([passes.FUSE_OPERATIONS, passes.COPY_MEMORY, passes.MERGE_EQUAL_FUNCTIONS, passes.REMOVE_DEAD_GLOBALS]),
]
_LEGALIZE: Final = [
    Stage([passes.WRAP_KILLS, passes.INLINE_OPAQUE]),  # What must be inlined gets the room for growth first.
    *_expose_values([passes.INLINE_ALL, passes.FIX_STORAGE_CLASSES], passes.UNROLL_LOOPS),
    Stage([passes.FIX_STORAGE_CLASSES, passes.PROPAGATE_COPIES]),
    Stage([passes.RESOLVE_RESOURCES], [passes.LOCALIZE_PRIVATES, *_PROMOTE]),
    _fold_control([passes.FIX_CONSTANT_OFFSETS, passes.UNROLL_LOOPS]),
    Stage([passes.PROPAGATE_COPIES], _PROMOTE, rounds=4),
    Stage([passes.COMBINE_CHAINS, passes.FIX_INTERPOLANTS, passes.REMOVE_DEAD_LANES, passes.NARROW_LOADS]),
    Stage([passes.REMOVE_DEAD_CODE, passes.FIX_RESOURCE_OPERANDS, passes.REMOVE_ALL_THAT_IS_DEAD]),
    Stage([passes.LEGALIZE_DESCRIPTOR_STRUCTS, passes.FLATTEN_DESCRIPTOR_ARRAYS]),
    Stage([passes.FIX_CONSTANT_OFFSETS, passes.PLACE_INTERLOCKS, passes.REMOVE_ALL_THAT_IS_DEAD]),
    Stage([passes.REMOVE_UNUSED_INTERFACE_VARIABLES, passes.FIX_EXTENDED_OPCODES]),
]

RECIPES: Final = {
    "-O": Recipe("Optimize for speed", _FOR_SPEED, is_frugal=True),
    "-Os": Recipe("Optimize for size", _FOR_SIZE, is_frugal=True),
    "--legalize-hlsl": Recipe("Make what an HLSL compiler emits legal for Vulkan", _LEGALIZE),
}
