"""OpSpecConstantOp may have operands of any type, since the validator does not look into it."""

from contextlib import suppress
from itertools import product

import pytest

import spirvane
from spirvane.semantics.specialization import Specialization
from spirvane.semantics.values import Undefined

KINDS = {"bool": bool, "u32": int, "u64": int, "f32": float}
DECLARATIONS = """
OpMemoryModel Logical GLSL450
%bool = OpTypeBool
%u32 = OpTypeInt 32 0
%u64 = OpTypeInt 64 0
%f32 = OpTypeFloat 32
%a_bool = OpConstantTrue %bool
%a_u32 = OpConstant %u32 7
%a_u64 = OpConstant %u64 0xFFFFFFFFFFF
%a_f32 = OpConstant %f32 1.5
"""


@pytest.mark.parametrize(
    ("name", "arity"),
    [("IAdd", 2), ("FAdd", 2), ("LogicalAnd", 2), ("QuantizeToF16", 1), ("ConvertUToF", 1), ("FConvert", 1)],
)
def test_operands_of_the_wrong_type_give_a_refusal_or_a_value_of_the_right_type(name, arity):
    answers = 0
    for result, *operands in product(KINDS, repeat=arity + 1):
        line = f"%99 = OpSpecConstantOp %{result} {name} {' '.join(f'%a_{each}' for each in operands)}"
        module = spirvane.load(spirvane.assemble(DECLARATIONS + line, preserve_numeric_ids=True))
        with suppress(spirvane.Unsupported):
            [value] = Specialization(module, {}).value(99)
            assert type(value) in (KINDS[result], Undefined), line
            answers += 1
    assert answers
