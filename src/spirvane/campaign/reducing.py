"""Cut a shrunk variant down to the least module that still fails, and name what is special about that.

A reduced module computes something else, so it is its own reference. That is sound as long as the interpreter finds it
defined, and its result rests on nothing that is left open.
"""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from dataclasses import replace
from functools import partial

from spirvane.campaign import twins
from spirvane.campaign.records import Outcome, Passes, Reduction
from spirvane.campaign.targets import find_target
from spirvane.campaign.trial import Trial
from spirvane.errors import SpirvError
from spirvane.formats.binary.loader import load_module
from spirvane.reducer.api import reduce

_STEPS = 500
# Operations, the most telling first. The rest, such as loads, branches and sums, are in most modules whatever the bug.
_TELLING = [
    re.compile(pattern)
    for pattern in (
        r"OpLoopMerge",
        r"OpImage\w+|OpAtomic\w+|OpGroup\w+|OpDPd\w+|OpFwidth\w*|OpKill|OpControlBarrier",
        r"(?!Op)\w+",
        r"OpShiftRight\w+",
        r"OpShiftLeft\w+|OpBitField\w+|OpBitCount|OpBitReverse|Op[SUF](Div|Rem|Mod)|Op\w+(Extended|Carry|Borrow)",
        r"Op\w*Matrix\w*|OpOuterProduct|OpTranspose|OpDot|OpVector\w+|OpCompositeInsert|OpSelect|OpCopyMemory",
        r"OpConvert[SU]ToF|Op[SUF]Convert",
        r"OpConvert\w+",  # Often only there to store a float among integers.
        r"OpSwitch|OpFunctionCall",
    )
]


def reduce_case(trial: Trial, binary: bytes, failure: Outcome) -> Reduction | None:
    """With as few of the failure's passes as will do: the module is then what the earlier ones made."""
    target, env = find_target(failure.target, trial.settings), trial.subject.target_env

    def fails(passes: Passes, candidate: bytes) -> bool:
        try:
            return trial.fails_alone(replace(failure, passes=passes), candidate)
        except SpirvError:  # Such as inputs that no longer fit.
            return False

    for count in dict.fromkeys((1, 2, 4, len(failure.passes))):
        earlier, last = failure.passes[:-count], failure.passes[-count:]
        with contextlib.suppress(SpirvError):
            start = target.run(binary, trial.inputs, env, earlier) if earlier else binary
            assert isinstance(start, bytes)
            least = reduce(start, partial(fails, last), target_env=env, step_limit=_STEPS)
            for at in reversed(range(len(last) - 1)):  # One pass may only leave a stale analysis for another.
                fewer = last[:at] + last[at + 1 :]
                last = fewer if fails(fewer, least) else last
            return Reduction(least, last)
        if not earlier:
            break
    return None


def telling_operation(trial: Trial, reduction: Reduction, target: str) -> str:
    """Of those that a tool's passes changed, or else of all. Empty if none is special."""
    names = _operations(reduction.binary)
    if reduction.passes:
        tool, env = find_target(target, trial.settings), trial.subject.target_env
        with contextlib.suppress(SpirvError):
            made = tool.run(reduction.binary, trial.inputs, env, reduction.passes)
            names -= _operations(made) if isinstance(made, bytes) else Counter()
    return next((name for pattern in _TELLING for name in sorted(names) if pattern.fullmatch(name)), "")


def _operations(binary: bytes) -> Counter[str]:
    """A pass may leave behind what it has replaced, so that does not count."""
    module = load_module(binary)
    live = [each for each in twins.code_of(module) if not each.result_id or module.use_count(each.result_id)]
    names = Counter(twins.name_of(module, each) for each in live)
    module.release()
    return names
