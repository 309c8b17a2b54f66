"""What is given is taken as it was meant, or refused by name."""

import array
import json
import random
import warnings
from pathlib import Path

import numpy as np
import pytest

import spirvane
from spirvane import UsageError
from support.folders import SHADER, TEXT, command, put, shader

CALLS = {
    "disassemble": spirvane.disassemble,
    "validate": spirvane.validate,
    "optimize": spirvane.optimize,
    "to_wgsl": spirvane.to_wgsl,
    "fragment": lambda given: spirvane.to_wgsl(SHADER, fragment=given),
    "run": spirvane.run,
    "equiv": lambda given: spirvane.equiv(SHADER, given),
    "reflect": spirvane.reflect,
    "fuzz": lambda given: spirvane.fuzz(given, seed=0),
    "donors": lambda given: spirvane.fuzz(SHADER, seed=0, donors=[given]),
    "replay": lambda given: spirvane.replay(given, []),
    "shrink": lambda given: spirvane.shrink(given, [], bool),
    "reduce": lambda given: spirvane.reduce(given, bool),
    "link": lambda given: spirvane.link([given]),
    "diff": lambda given: spirvane.diff(SHADER, given),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_module_must_be_bytes(name):
    for given in (Path("a.spv"), "a.spv", 20, np.frombuffer(SHADER, np.uint32).astype(np.int64)):
        with pytest.raises(UsageError, match="must be bytes"):
            CALLS[name](given)


def test_any_buffer_of_bytes_or_words_will_do():
    for given in (bytearray(SHADER), memoryview(SHADER), array.array("I", SHADER), np.frombuffer(SHADER, np.uint32)):
        assert spirvane.validate(given) == []


@pytest.mark.parametrize(
    "call",
    [
        lambda: spirvane.assemble(Path("a.spvasm")),
        lambda: spirvane.load(20),
        lambda: spirvane.dump(SHADER),
        lambda: spirvane.link(SHADER),
        lambda: spirvane.load_transformations(Path("v.transformations.json")),
        lambda: spirvane.replay(SHADER, "v.transformations.json"),
        lambda: spirvane.fuzz(SHADER, seed=0, facts={"fact": []}),
        lambda: spirvane.run(SHADER, Path("inputs.json")),
        lambda: spirvane.to_wgsl(SHADER, binding_map=Path("map.json")),
    ],
)
def test_other_arguments_of_the_wrong_kind(call):
    with pytest.raises(UsageError):
        call()


def test_the_version_of_a_disassembled_module():
    text = "; A line of a long licence.\n" * 100 + spirvane.disassemble(SHADER)
    with pytest.warns(UserWarning, match="states SPIR-V 1.3, but is assembled as 1.6"):
        spirvane.assemble(text)
    with warnings.catch_warnings(action="error"):
        assert spirvane.assemble(text, target_env=None)[4:8] == SHADER[4:8]
        assert spirvane.assemble(text, target_env="spv1.6")[4:8] == bytes([0, 6, 1, 0])
        spirvane.assemble(TEXT.partition("\n")[2])


@pytest.mark.parametrize("dtype", ["int64", "float64", "float32", "uint16", ">u4", "bool", [("d", "f8")]], ids=str)
def test_an_array_of_other_numbers_is_refused(dtype):
    given = np.zeros(8, dtype)
    with pytest.raises(UsageError, match="holds uint32, but was given an array of"):
        spirvane.run(SHADER, buffers={(0, 0): given})
    with pytest.raises(UsageError, match="holds uint32"):
        spirvane.fuzz(SHADER, seed=0, uniforms={(0, 0): given})
    np.save("d.npy", given)
    put("a.inputs.json", '{"buffers": {"0.0": "d.npy"}}')
    for line in ("run a.spv", "equiv a.spv b.spv", "fuzz a.spv -o v.spv"):
        assert "holds uint32" in command(f"{line} --inputs a.inputs.json").errors


@pytest.mark.parametrize("dtype", ["uint32", "int32", "uint8", [("d", "u4")]], ids=str)
def test_an_array_of_the_same_numbers_or_of_bytes(dtype):
    given = np.array([5, 0], np.uint32).view(dtype)
    assert list(spirvane.run(SHADER, buffers={(0, 0): given})["d"]) == [5, 15]


ENTRY = {"kind": "storage", "source_binding": 0, "group": 2, "binding": 5}
RECORDS = {"format": "spirvane-transformations", "version": 1, "transformations": []}


@pytest.mark.parametrize(
    ("line", "document"),
    [
        ("wgsl a.spv --binding-map", {"bindings": [ENTRY | {"typo": 1}]}),
        ("wgsl a.spv --binding-map", {"bindings": [], "typo": 2}),
        ("run a.spv --inputs", {"typo": 1}),
        ("run a.spv --inputs", {"buffers": {"0.0": {"base64": "AAAAAAAAAAA=", "typo": "uint32"}}}),
        ("run a.spv --inputs", {"buffers": {"0.0": {"typo": 8}}}),
        ("run a.spv --inputs", {"stage_inputs": {"typo": [[1]]}}),
        ("run a.spv --inputs", {"values": {"d": {"typo": 8}}}),
        ("run a.spv --inputs", {"images": {"0.1": {"mip_levels": [], "typo": 1}}}),
        ("run a.spv --inputs", {"samplers": {"0.1": {"typo": "nearest"}}}),
        ("replay a.spv -o v.spv", RECORDS | {"typo": 1}),
        ("replay a.spv -o v.spv", RECORDS | {"transformations": [{"kind": "split-block", "typo": "%5"}]}),
        ("fuzz a.spv --count 1 -o v.spv --facts", {"typo": []}),
        ("fuzz a.spv --count 1 -o v.spv --facts", {"fact": [{"typo": {}}]}),
    ],
)
def test_a_mistyped_key_is_named(line, document):
    assert "'typo'" in command(f"{line} {put('given.json', json.dumps(document))}").errors


@pytest.mark.parametrize("line", ["wgsl a.spv --binding-map", "run a.spv --inputs", "replay a.spv -o v.spv"])
def test_a_repeated_key_is_named(line):
    put("given.json", '{"version": 1, "version": 1}')
    assert "'version' is there twice" in command(f"{line} given.json").errors


def test_a_huge_binding_is_refused_until_it_is_moved():
    binary = shader(("Binding 0", "Binding 4294967295"))
    with pytest.raises(spirvane.Unsupported, match="binding this large"):
        spirvane.to_wgsl(binary)
    moved = spirvane.to_wgsl(binary, binding_map=[ENTRY | {"source_binding": 4294967295}])
    assert "@binding(5)" in spirvane.to_wgsl(binary, binding_map=moved.bindings).source
    for options in ({"push_constant_slot": (0, 1 << 31)}, {"binding_map": [ENTRY | {"group": 1 << 70}]}):
        with pytest.raises(UsageError):
            spirvane.to_wgsl(SHADER, **options)


@pytest.mark.parametrize("decoration", ["Binding", "DescriptorSet"])
def test_a_huge_number_reaches_no_driver(decoration):
    put("huge.spv", shader((f"{decoration} 0", f"{decoration} 4294967295")))
    assert "binding this large" in command("run huge.spv --random-inputs 0 --device vulkan").errors


def test_skipped_validation_refuses_what_it_cannot_get_through():
    with pytest.raises(spirvane.InvalidModule, match="forward-reference"):
        spirvane.optimize(shader(("OpIMul %u32 %given %c3", "OpCopyObject %u32 %product")), skip_validation=True)
    mistyped = shader(("OpIMul", "OpFMul"))
    assert spirvane.optimize(mistyped, ["--strip-debug"], skip_validation=True)
    for binary, error in ((mistyped, spirvane.InvalidModule), (SHADER, ZeroDivisionError)):
        with pytest.raises(error):
            spirvane.optimize(binary, [lambda _: 1 / 0], skip_validation=True)


def test_skipped_validation_on_damaged_modules():
    chance, refused = random.Random(0), 0
    words = np.frombuffer(spirvane.dump(spirvane.load(Path(__file__).parents[2] / "examples/blur.spvasm")), np.uint32)
    for _ in range(100):
        damaged = words.copy()
        damaged[chance.randrange(len(words) // 2, len(words))] = chance.randrange(1, words[3])
        try:
            spirvane.optimize(damaged, skip_validation=True, warn=lambda _: None)
        except spirvane.InvalidModule:
            refused += 1
    assert 0 < refused < 100
