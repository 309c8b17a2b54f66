import sys
from pathlib import Path

import pytest

import spirvane
from support import peers
from support.commands import spirvane_command
from support.variants import opcodes, subject

REPORTS = sorted(path.name for path in (peers.SHADERS / "reports").iterdir())
BODY = "#version 450\nlayout(binding = 0) buffer Data {{ float unused; int a, b; }};\n{}\nvoid main() {{ {} }}"


def code(binary):
    return [one.info.name for function in spirvane.load(binary).functions() for one in function.code()]


def holding(*names):
    return lambda binary: set(names) <= set(opcodes(binary))


def shader(body, before=""):
    return peers.compile_glsl(BODY.format(before, body))


def test_every_candidate_is_valid_and_new():
    original, seen, progress = subject("derivatives.frag"), [], []

    def test(binary):
        seen.append(binary)
        return holding("OpDPdx", "OpKill")(binary)

    reduced = spirvane.reduce(original, test, target_env="vulkan1.2", on_progress=progress.append)
    assert [peers.complaint(binary, "vulkan1.2") for binary in seen] == [""] * len(set(seen))
    assert code(reduced) == ["OpDPdx", "OpKill"]
    assert progress[-1] == reduced
    assert [len(binary) for binary in progress] == sorted({len(binary) for binary in progress}, reverse=True)


@pytest.mark.parametrize(
    "body",
    [
        "if (a > 0) { if (b > 0) a = ~b; else return; }",
        "for (int i = 0; i < a; i++) { if (i == b) continue; do { a = ~b; } while (a > 0 && b > 0); }",
        "switch (a) { case 0: b++; case 1: a = ~b; break; default: b--; }",
    ],
)
def test_all_around_an_operation_goes(body):
    reduced = spirvane.reduce(shader(body), holding("OpNot"), fail_on_validation_error=True)
    assert code(reduced) == ["OpNot", "OpReturn"]


def test_a_function_that_must_stay_loses_its_parameters_and_its_result():
    original = shader("a = helper(a, 2) + helper(b, 3);", "int helper(int x, const int y) { return ~x + y; }")
    reduced = spirvane.reduce(original, holding("OpNot", "OpFunctionCall"))
    assert code(reduced) == ["OpFunctionCall", "OpReturn", "OpNot", "OpReturn"]
    assert "OpFunctionParameter" not in opcodes(reduced)


def test_a_construct_that_is_needed_stays_but_loses_its_cases():
    reduced = spirvane.reduce(shader("switch (a) { case 0: b++; case 1: a--; default: b--; }"), holding("OpSwitch"))
    [switch] = [one for one in spirvane.load(reduced).instructions() if one.info.name == "OpSwitch"]
    assert len(switch.operands) == 2


def test_a_value_that_matters_no_longer_goes_through_calls_and_variables():
    def sets_all_bits(binary):
        try:
            return b"\xff" * 4 in bytes(spirvane.run(binary, buffers={(0, 0): bytes(12)}).buffers[0, 0])
        except spirvane.SpirvError:
            return False

    original = shader("int x = helper(a); if (x < 0) b = x + a; unused = 2.0;", "int helper(int x) { return ~x; }")
    reduced = spirvane.reduce(original, sets_all_bits)
    assert sorted(code(reduced)) == ["OpAccessChain", "OpNot", "OpReturn", "OpStore"]
    assert "OpTypeFloat" not in opcodes(reduced)


@pytest.mark.parametrize("name", REPORTS)
def test_shaders_that_tripped_other_tools(name):
    environment = "vulkan1.2" if name.endswith(".spvasm") else "vulkan1.1"
    original = peers.build_shader(f"reports/{name}", environment)
    reduced = spirvane.reduce(original, holding("OpStore"), target_env=environment, fail_on_validation_error=True)
    assert peers.complaint(reduced, environment) == ""
    assert [name for name in code(reduced) if name not in ("OpVariable", "OpAccessChain")] == ["OpStore", "OpReturn"]


def test_a_target_function_leaves_the_rest_alone():
    original = shader("a = helper(b) + 1;", "int helper(int x) { return ~x * x; }")
    main, helper = spirvane.load(original).functions()
    reduced = spirvane.reduce(original, lambda binary: True, target_function=helper.id)
    assert code(reduced) == [*[one.info.name for one in main.code()], "OpReturnValue"]
    with pytest.raises(spirvane.UsageError, match="target function"):
        spirvane.reduce(original, lambda binary: True, target_function=9999)


def test_an_invalid_module_is_refused():
    with pytest.raises(spirvane.InvalidModule):
        spirvane.reduce(subject()[:-4], lambda binary: True)


def test_the_command(tmp_path):
    given, output = tmp_path / "in.spv", tmp_path / "out.spv"
    given.write_bytes(shader("a = ~b + 1;"))
    # Interesting if it has an OpNot.
    test = [sys.executable, "-S", "-c", "import sys; sys.exit(b'\\xc8\\0\\4\\0' not in open(sys.argv[1], 'rb').read())"]

    done = spirvane_command("spirv-reduce", given, "-o", output, "--jobs=2", "--", *test)
    assert done.status == 0
    assert code(output.read_bytes()) == ["OpNot", "OpReturn"]

    spirvane_command("reduce", given, "-o", output, "--step-limit=2", f"--temp-file-prefix={tmp_path}/try", "--", *test)
    assert sorted(path.name for path in Path(tmp_path).glob("try*")) == ["try0000.spv", "try0001.spv", "try0002.spv"]

    given.write_bytes(shader("a = b;"))
    done = spirvane_command("reduce", given, "-o", given, "--", *test)
    assert (done.status, "starting module" in done.errors) == (1, True)
    assert given.read_bytes() == shader("a = b;")
