"""What a node can be. An operation that is not named here is the WGSL function of that name.

Declarations
    constant, composite, zero   Constants. They are in no region.
    override [default]          A specialization constant, or without a SpecId a value derived from some.
    var [initial]               A pointer. A workgroup array's argument is instead the override for its length.
    resource, input, param      A texture or sampler, a stage input, a parameter. These are values.
Values
    access pointer, index       One step into memory. `extract value, index` is one step into a value.
    let, swizzle, construct, convert, bitcast, load, call, and the operators below.
Statements
    if condition {} {}          loop {body} {continuing}          switch selector {}...
    store, return, discard, continue, break (from a loop or switch), break_if (last in a continuing region).
    keep override               Makes the pipeline compute it.

The reader also makes the operations in UNLOWERED, which WGSL lacks. The lowerings remove them.
Among a program's operations, "half", "narrow", "wide" and "long" say that it has such types.
"""

from typing import Final

BINARY: Final = {
    "add": "+", "sub": "-", "mul": "*", "div": "/", "mod": "%", "and": "&", "or": "|", "xor": "^",
    "shl": "<<", "shr": ">>", "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=",
}  # fmt: skip
COMPARISONS: Final = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}  # With their opposites.
JUMPS: Final = frozenset(("return", "break", "continue", "break_if", "break_loop", "fallthrough"))
TEXTURE_OPERATIONS: Final = ("sample", "gather", "fetch", "write", "size", "levels", "samples", "detail")
UNLOWERED: Final = frozenset(
    (
        *TEXTURE_OPERATIONS, "combine", "image_of", "atomic", "barrier", "fence", "break_loop", "fallthrough",
        "texel_atomic", "choose", "reshape", "kill", "precise", "input",
    )
)  # fmt: skip

# What an operation does besides yielding a value. A call does what its callee does.
PURE: Final = 0
READS: Final = 1  # The memory or texture of its first argument.
WRITES: Final = 2  # Likewise.
ORDERS: Final = 3  # Control flow and synchronization, which nothing moves across.

BARRIERS: Final = ("workgroupBarrier", "storageBarrier", "textureBarrier", "workgroupUniformLoad")
ATOMIC_UPDATES: Final = (
    "atomicAdd", "atomicSub", "atomicMin", "atomicMax", "atomicAnd", "atomicOr", "atomicXor", "atomicExchange",
    "atomicCompareExchangeWeak",
)  # fmt: skip
EFFECTS: Final[dict[str, int]] = (
    dict.fromkeys(("load", "textureLoad"), READS)
    | dict.fromkeys(("store", "textureStore", "atomic", "atomicLoad", "atomicStore", *ATOMIC_UPDATES), WRITES)
    | dict.fromkeys(("if", "loop", "switch", "discard", "kill", "keep", "barrier", "fence", *BARRIERS, *JUMPS), ORDERS)
)

DERIVATIVES: Final = frozenset(
    (
        "dpdx", "dpdxCoarse", "dpdxFine", "dpdy", "dpdyCoarse", "dpdyFine", "fwidth", "fwidthCoarse", "fwidthFine",
        "textureSample", "textureSampleBias", "textureSampleCompare",
    )
)  # fmt: skip
_SHORTEST_SUBGROUP_NAME: Final = 9  # Of quadSwapX. The common operations have shorter ones.


def is_subgroup_operation(op: str) -> bool:
    return len(op) >= _SHORTEST_SUBGROUP_NAME and op.startswith(("subgroup", "quad"))


def is_convergent(op: str) -> bool:
    """Whether the result depends on which other invocations take part."""
    return op in DERIVATIVES or is_subgroup_operation(op)


def has_convergent(ops: set[str]) -> bool:
    return any(is_convergent(op) for op in ops)
