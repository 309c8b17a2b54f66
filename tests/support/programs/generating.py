"""The program of a seed, with its inputs."""

import random
from typing import NamedTuple

import numpy as np

from support.programs.assembly import FLOATS, INTEGERS, random_bits, width_of
from support.programs.memory import CELLS, INVOCATIONS, ROW, TABLE_BINDING
from support.programs.statements import Statements

_CAPABILITIES = """
    Shader Int8 Int16 Int64 Float16 Float64 StorageBuffer8BitAccess StorageBuffer16BitAccess ShaderNonUniform
    StorageBufferArrayNonUniformIndexing GroupNonUniformVote GroupNonUniformBallot GroupNonUniformArithmetic
"""


class Program(NamedTuple):
    text: str
    target_env: str
    buffers: dict
    spec_constants: dict


def generate(seed):
    rng = random.Random(seed)
    # With few types in a program, its values often meet.
    writer = Statements(rng, list(dict.fromkeys(["u32", *rng.sample(INTEGERS, 2), *rng.choices(FLOATS, k=2)])))
    spec_constants = {0: rng.randrange(8), 1: rng.random() < 0.5}
    writer.spec_constants = [
        writer.declare("%special", "u32", "SpecConstant", 1),
        writer.declare("%flag", "bool", "SpecConstantTrue"),
        writer.declare("%derived", "u32", "SpecConstantOp", "IAdd", "%special", writer.number(2)),
    ]
    writer.decorate("%special", "SpecId 0")
    writer.decorate("%flag", "SpecId 1")
    for _ in range(rng.randint(0, 2)):
        pointers = [f"Function_{writer.any_type()}"] * 2 + [rng.choice(writer.privates).type]
        parameters = [writer.any_type(), *rng.sample(pointers, rng.randint(0, 3))]
        writer.function(writer.fresh("function"), rng.choice(["void", *[writer.any_type()] * 3]), parameters, 5)
    writer.function("%main", "void", [], 14)

    buffers = {(0, binding): _rows(rng, scalar, INVOCATIONS) for binding, scalar in enumerate(writer.scalars)}
    buffers |= {(0, TABLE_BINDING): _rows(rng, "u32", 1), (0, TABLE_BINDING, 1): _rows(rng, "u32", 1)}
    target_env = rng.choice(["vulkan1.1", "vulkan1.3"])
    return Program(_text(writer, target_env), target_env, buffers, spec_constants)


def _rows(rng, scalar, count):
    size = width_of(scalar) // 8
    rows = np.ones((count, ROW), f"u{size}")
    rows[:, :CELLS] = np.array([[random_bits(rng, scalar) for _ in range(CELLS)] for _ in rows], rows.dtype)
    return rows.view(f"f{size}") if scalar[0] == "f" else rows


def _text(writer, target_env):
    capabilities = _CAPABILITIES.split() + ["VariablePointers"] * writer.has_variable_pointers
    extensions = ["SPV_KHR_8bit_storage", "SPV_EXT_descriptor_indexing", "SPV_KHR_maximal_reconvergence"]
    variables = [name for name, definition in writer.declarations.items() if definition.startswith("OpVariable")]
    interface = ["%invocation"] if target_env == "vulkan1.1" else variables
    lines = [
        *[f"OpCapability {name}" for name in capabilities],
        *[f'OpExtension "{name}"' for name in extensions],
        '%glsl = OpExtInstImport "GLSL.std.450"',
        "OpMemoryModel Logical GLSL450",
        f'OpEntryPoint GLCompute %main "main" {" ".join(interface)}',
        f"OpExecutionMode %main LocalSize {INVOCATIONS} 1 1",
        *["OpExecutionMode %main MaximallyReconvergesKHR"] * writer.reconverges_maximally,
        *writer.decorations,
        *[f"{name} = {definition}" for name, definition in writer.declarations.items()],
        *writer.code,
    ]
    return "\n".join(lines) + "\n"
