"""Run a program before and after passes."""

import random

import numpy as np

import spirvane
from spirvane.grammar import op
from spirvane.grammar.enums import Decoration
from spirvane.optimizer.table import PASSES
from support.programs.memory import TABLE_BINDING

ANY_ORDER = [row.flags[0] for row in PASSES if row.keeps_behavior and (row.value is None or row.value.default)]
ANY_ORDER += ["--loop-unroll-partial=2", "--loop-unroll-partial=3", "--loop-fission=1", "--loop-fusion=99"]

# Programs run with other values than their defaults, and robust access refuses variable pointers.
_LEFT_OUT = ("--freeze-spec-const", "--graphics-robust-access")
_FOR_CODE = """
    --inline-entry-points-exhaustive --merge-return --loop-unroll --eliminate-dead-branches --cfg-cleanup --ssa-rewrite
    --scalar-replacement --eliminate-local-single-block --simplify-instructions --redundancy-elimination --ccp
    --vector-dce --if-conversion --loop-invariant-code-motion --code-sink --eliminate-dead-code
    --fold-ranges --merge-equal-code --gather-accesses --pack-vectors --regroup-sums
"""


def sequences(seed):
    rng = random.Random(seed)
    flags = [flag for flag in ANY_ORDER if flag not in _LEFT_OUT] + _FOR_CODE.split() * 3
    return [[rng.choice(["-O", "-Os"] * 3 + ["--legalize-hlsl"])], rng.choices(flags, k=10), rng.choices(flags, k=10)]


def run(program, binary):
    return spirvane.run(
        binary, buffers=program.buffers, spec_constants=program.spec_constants, step_limit=100_000, maintenance8=True
    )


def find_fault(program, binary, expected, passes):
    """What the passes do wrong to a form of the program whose result is `expected`, or None."""
    after = spirvane.optimize(binary, passes, target_env=program.target_env)
    if faults := spirvane.validate(after, target_env=program.target_env):
        return f"invalid: {faults[0].code}: {faults[0].message}"
    if _lacks_non_uniform(after) and not _lacks_non_uniform(binary):
        return "decoration: a load from the table has lost NonUniform"
    return _difference(expected, run(program, after)) if expected.is_comparable else None


def _difference(expected, actual):
    """Every defined number must keep its bits, but that a NaN may become any other."""
    if not actual.is_comparable:
        return f"undefined: {actual.undefined[0].message}"
    for slot, wanted in expected.buffers.items():
        found, bits = actual.buffers[slot], f"u{wanted.itemsize}"
        is_same = (wanted.view(bits) == found.view(bits)) | (np.isnan(wanted) & np.isnan(found))
        is_wrong = (~is_same | undefined(actual, slot)) & ~undefined(expected, slot)
        for place in map(tuple, np.argwhere(is_wrong).tolist()):
            result = "undefined" if undefined(actual, slot)[place] else found[place]
            return f"different: {wanted.dtype} buffer {slot} at {place} was {wanted[place]}, and is {result}"
    return None


def undefined(result, slot):
    numbers = result.buffers[slot]
    flags = result.undefined_bytes.get(slot, b"").ljust(numbers.nbytes, b"\0")
    return np.frombuffer(flags, bool).reshape(*numbers.shape, -1).any(axis=-1)


def _lacks_non_uniform(binary):
    """No run shows this, since the interpreter gives each invocation the buffer that it asks for."""
    module = spirvane.load(binary)
    for load in [each for function in module.functions() for each in function.code() if each.opcode == op.LOAD]:
        source, indices = module.definition(load.operands[0]), []
        while source.opcode in (op.ACCESS_CHAIN, op.IN_BOUNDS_ACCESS_CHAIN, op.COPY_OBJECT):
            source, indices = module.definition(source.operands[0]), source.operands[1:] or indices
        is_table = indices and module.annotations.value(source.result_id, Decoration.BINDING) == TABLE_BINDING
        is_varying = is_table and module.definition(indices[0]).in_block
        if is_varying and not module.annotations.has(load.operands[0], Decoration.NON_UNIFORM):
            return True
    return False
