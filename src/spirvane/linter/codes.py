"""The stable code of each check. A code may be added, but never changed or removed."""

from typing import Final

CODES: Final = {
    "divergent-derivative": "A derivative or an implicit level of detail is needed where a quad may be split",
    "derivative-after-discard": "One is needed after a part of the quad may have been discarded",
    "divergent-barrier": "Only some invocations of a workgroup may come to a barrier",
    "uninitialized": "A value is used that nothing has written",
    "missing-non-uniform": "A descriptor's index may differ within a subgroup, and nothing is decorated NonUniform",
    "misplaced-non-uniform": "NonUniform is there, but not on the operand that reaches the resource",
}
