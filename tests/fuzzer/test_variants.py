"""Whole runs of the fuzzer: what holds for any seed, and what each option changes."""

import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import spirvane
from spirvane.fuzzer.catalog import KINDS
from spirvane.fuzzer.passes import STRATEGIES
from spirvane.fuzzer.randomness import Random
from support import devices, peers
from support.variants import UNIFORMS, check_variant, subject

REPORTS = sorted(path.name for path in (peers.SHADERS / "reports").iterdir())


def kinds_of(variant):
    return [record.kind for record in variant.transformations]


@pytest.mark.parametrize("name", ["everything.comp", "derivatives.frag", "subgroups.comp"])
@pytest.mark.parametrize(("seed", "target_env"), [(1, "vulkan1.1"), (2, "vulkan1.3")])
def test_a_variant_and_any_part_of_it_compute_the_same(name, seed, target_env):
    original, shared = subject(name, target_env), {"target_env": target_env, "uniforms": UNIFORMS}
    donors = [peers.build_shader("programs/switch_stack_machine.comp")]
    variant = spirvane.fuzz(original, seed=seed, donors=donors, **shared)
    assert len(variant.transformations) >= 180
    check_variant(original, variant.binary, target_env)

    again = spirvane.replay(original, variant.transformations, **shared)
    assert (again.binary, again.transformations) == (variant.binary, variant.transformations)

    chance = random.Random(seed)
    some = [record for record in variant.transformations if chance.random() < 0.7]
    thinned = spirvane.replay(original, some, **shared)
    assert len(thinned.transformations) > len(some) / 3
    check_variant(original, thinned.binary, target_env)
    assert spirvane.replay(original, thinned.transformations, **shared).binary == thinned.binary


@pytest.mark.parametrize("name", REPORTS)
def test_shaders_that_tripped_other_tools(name):
    environment = "vulkan1.2" if name.endswith(".spvasm") else "vulkan1.1"
    original = peers.build_shader(f"reports/{name}", environment)
    variant = spirvane.fuzz(original, seed=len(name), count=100, exact=True)
    assert peers.complaint(variant.binary, environment) == ""
    assert spirvane.equiv(original, variant.binary, runs=2, size=(2, 2))


@pytest.mark.parametrize("seed", range(3))
def test_records_that_are_shuffled_and_damaged_still_give_a_variant(seed):
    original, chance = subject(), random.Random(seed)
    records = spirvane.fuzz(original, seed=seed, uniforms=UNIFORMS, enable_all_passes=True).transformations
    choices = [-1, 1 << 70, "", "%0", *[one for record in records for given in record.fields.values() for one in given]]

    def damage(given):
        return [chance.choice(choices) if chance.random() < 0.2 else one for one in given]

    damaged = [
        spirvane.Transformation(record.kind, {key: damage(given) for key, given in record.fields.items()})
        for record in chance.sample(records, len(records))
    ]
    variant = spirvane.replay(original, damaged, uniforms=UNIFORMS)
    assert variant.transformations
    check_variant(original, variant.binary)


def test_the_generator_gives_the_same_numbers_everywhere():
    assert [Random(seed).word() for seed in (0, 1, -1, 1 << 64)] == [2669067594, 2810273132, 3062600633, 157561319]
    generator = Random(0)
    assert [generator.word() for _ in range(1000)][-1] == 846428787


def test_a_seed_gives_the_same_bytes_in_another_process_and_in_threads():
    original = subject("derivatives.frag")
    code = "import spirvane, sys; sys.stdout.buffer.write(spirvane.fuzz(sys.stdin.buffer.read(), seed=5).binary)"
    elsewhere = subprocess.run([sys.executable, "-c", code], input=original, capture_output=True, check=True).stdout
    with ThreadPoolExecutor(3) as pool:
        here = list(pool.map(lambda seed: spirvane.fuzz(original, seed=seed).binary, [5, 5, 6]))
    assert elsewhere == here[0] == here[1] != here[2]


def test_strategies_differ_and_count_is_exact():
    variants = [spirvane.fuzz(subject("derivatives.frag"), seed=1, count=60, strategy=one) for one in STRATEGIES]
    assert [len(variant.transformations) for variant in variants] == [60] * len(STRATEGIES)
    assert len({variant.binary for variant in variants}) == len(STRATEGIES)


def test_named_passes_repeat_until_the_count_or_until_nothing_applies():
    original = subject("derivatives.frag")
    assert kinds_of(spirvane.fuzz(original, seed=1, passes=["split-block"], count=30)) == ["split-block"] * 30
    assert kinds_of(spirvane.fuzz(original, seed=1, passes=["wrap-kill", "expand-dot"], count=1)) == ["wrap-kill"]
    assert kinds_of(spirvane.fuzz(original, seed=1, passes=["expand-dot"], count=30)) == []


def test_exact_leaves_out_what_may_round():
    options = {"seed": 1, "passes": ["replace-linear-algebra", "add-no-contraction"]}
    loose, exact = (spirvane.fuzz(subject(), exact=exact, **options) for exact in (False, True))
    assert loose.may_change_rounding
    assert exact.transformations
    assert not exact.may_change_rounding
    assert not any(KINDS[kind].may_change_rounding for kind in kinds_of(exact))


@pytest.mark.parametrize("seed", range(2))
def test_variants_for_wgsl_pass_its_uniformity_analysis(seed):
    variant = spirvane.fuzz(subject("derivatives.frag"), seed=seed, uniforms=UNIFORMS, target="wgsl")
    assert devices.tint_complaint(spirvane.to_wgsl(variant.binary).source) == ""


def test_a_kernel_stays_valid():
    original = spirvane.assemble(
        """
        OpCapability Kernel
        OpCapability Addresses
        OpMemoryModel Physical32 OpenCL
        OpEntryPoint Kernel %main "main"
        %void = OpTypeVoid
        %u32 = OpTypeInt 32 0
        %two = OpConstant %u32 2
        %pointer = OpTypePointer CrossWorkgroup %u32
        %signature = OpTypeFunction %void %pointer
        %main = OpFunction %void None %signature
        %target = OpFunctionParameter %pointer
        %entry = OpLabel
        %old = OpLoad %u32 %target
        %new = OpIMul %u32 %old %two
        OpStore %target %new
        OpReturn
        OpFunctionEnd
        """,
        target_env="spv1.0",
    )
    variant = spirvane.fuzz(original, seed=1, target_env="opencl1.2", enable_all_passes=True, donors=[subject()])
    assert len(variant.transformations) >= 180
    assert peers.complaint(variant.binary, "opencl1.2") == ""


def test_a_module_without_code_gains_only_declarations():
    original = spirvane.assemble("OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450")
    variant = spirvane.fuzz(original, seed=1, validate_each=True)
    assert variant.transformations
    assert all(KINDS[kind].only_declares for kind in kinds_of(variant))


def test_a_variant_can_be_sent_to_another_process():
    variant = spirvane.fuzz(subject("derivatives.frag"), seed=1, count=5)
    copy = pickle.loads(pickle.dumps(variant))
    assert (copy.binary, copy.transformations) == (variant.binary, variant.transformations)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"passes": ["split-blocks"]}, "no pass is called 'split-blocks'"),
        ({"passes": "split-block"}, "a list of names"),
        ({"count": -1}, "count must"),
        ({"seed": "7"}, "seed must"),
        ({"strategy": "best"}, "strategy must be one of"),
        ({"target": "metal"}, "target must be one of"),
    ],
)
def test_wrong_arguments_are_named(options, message):
    with pytest.raises(spirvane.UsageError, match=message):
        spirvane.fuzz(subject(), **{"seed": 1, **options})


def test_an_invalid_module_is_refused():
    with pytest.raises(spirvane.InvalidModule):
        spirvane.fuzz(subject()[:-4], seed=1)
