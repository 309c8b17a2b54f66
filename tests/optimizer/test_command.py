"""`spirvane opt` and `optimize`: flags, options, refusals and users' own passes."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import spirvane
from spirvane.errors import UsageError
from spirvane.grammar import op
from spirvane.optimizer.table import PASS_OF_FLAG
from support.commands import spirvane_command
from support.fragments import module_of

ROOT = Path(__file__).parents[2]
SUM = """
%v = OpVariable %Function_uint Function
OpStore %v %a
%copy = OpLoad %uint %v
%sum = OpIAdd %uint %copy %b
OpStore %out %sum
"""
MODULE = module_of(SUM)


def optimize(binary, *passes, **options):
    return spirvane.optimize(binary, passes, target_env="vulkan1.1", **options)


def opt(*arguments, data=MODULE):
    return spirvane_command("opt", *arguments, "-", "-o", "-", data=data)


def test_flags_apply_in_order():
    first, second = "--ssa-rewrite", "--compact-ids"
    assert opt(first, second).output == optimize(optimize(MODULE, first), second) != opt(second, first).output


def test_a_value_may_be_the_next_word():
    assert opt("--switch-descriptorset", "0:3").output == optimize(MODULE, "--switch-descriptorset=0:3") != MODULE


def test_a_file_of_flags_as_people_save_it(tmp_path):
    (tmp_path / "flags").write_bytes(b"\xef\xbb\xbf# Ours\r\n--ssa-rewrite\t--strip-debug # last\r\n")
    assert opt(f"-Oconfig={tmp_path / 'flags'}").output == optimize(MODULE, "--ssa-rewrite", "--strip-debug")


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--loop-fusion=0", "expected a number above 0"),
        ("--merge-block", "did you mean --merge-blocks?"),
        ("--ccp=1", "--ccp takes no value"),
        ("--scalar-replacement=many", "expected a whole number"),
        ("--scalar-replacement=\u0663", "expected a whole number"),
        ("--loop-unroll-partial=1", "2 or more"),
        ("--set-spec-const-default-value=1", "expected ID:VALUE"),
        ("--switch-descriptorset=1", "as in 0:2"),
        ("-Oconfig", "write -Oconfig=FILE"),
    ],
)
def test_a_wrong_flag_is_refused_by_name(flag, message):
    done = opt(flag)
    assert (done.status, done.output) == (2, b"")
    assert message in done.errors


def test_wrong_arguments_of_the_function():
    with pytest.raises(UsageError, match="must be a list"):
        spirvane.optimize(MODULE, "-O")
    with pytest.raises(UsageError, match="preserve_binding"):
        optimize(MODULE, "-O", preserve_binding=True)
    with pytest.raises(UsageError, match="flag or a function"):
        optimize(MODULE, None)


@pytest.mark.parametrize("rest", [[], [print]])
def test_a_value_that_is_missing(rest):
    with pytest.raises(UsageError, match="needs a value"):
        optimize(MODULE, "--switch-descriptorset", *rest)


def test_a_file_of_flags_names_no_other(tmp_path):
    (tmp_path / "flags").write_text(f"'-Oconfig={tmp_path / 'flags'}'")
    with pytest.raises(UsageError, match="must not use -Oconfig itself"):
        optimize(MODULE, f"-Oconfig={tmp_path / 'flags'}")


def test_a_value_with_a_default_is_never_the_next_word():
    assert optimize(MODULE, "--scalar-replacement", "-O") == optimize(MODULE, "--scalar-replacement=100", "-O")


def test_a_recipe_repeats_passes_only_while_it_gains(capsys):
    optimize(MODULE, "-O", time_report=True)
    assert re.search(r"--promote-locals +1 ", capsys.readouterr().err)


def test_invalid_input_is_refused():
    done = opt("-O", data=module_of("%sum = OpIAdd %uint %a %x"))
    assert (done.status, done.output) == (1, b"")
    assert "error[operand-type]" in done.errors


def test_layout_flags_reach_the_validator():
    packed = module_of(
        "OpDecorate %Packed Block\nOpMemberDecorate %Packed 0 Offset 0\nOpMemberDecorate %Packed 1 Offset 12\n"
        "%Packed = OpTypeStruct %v3float %v3float\n%packed = OpVariable %PushConstant_Packed PushConstant"
    )
    assert opt("--target-env=vulkan1.1", "-O", data=packed).status == 1
    assert opt("--target-env=vulkan1.1", "-O", "--scalar-block-layout", "--validate-after-all", data=packed).status == 0


def test_a_variable_that_is_per_vertex_for_only_one_stage(tmp_path):
    shared = module_of(
        'OpCapability Tessellation\nOpEntryPoint Vertex %main "vertex" %tags\n'
        'OpEntryPoint TessellationControl %main "control" %tags\nOpDecorate %tags Location 0\n'
        "%tags = OpVariable %Input_arr2_arr2_uint Input"
    )
    output = tmp_path / "out.spv"
    done = spirvane_command("opt", "--interface-variable-scalar-replacement", "-", "-o", output, data=shared)
    assert done.status == 1
    assert "%tags is per-vertex" in done.errors
    assert not output.exists()


def test_a_folder_with_one_bad_file(tmp_path):
    (tmp_path / "in").mkdir()
    for name, data in [("bad", MODULE[:40]), ("good", MODULE)]:
        (tmp_path / "in" / f"{name}.spv").write_bytes(data)
    done = spirvane_command("opt", "-O", "--jobs", "2", tmp_path / "in", "-o", tmp_path / "out")
    assert done.status == 1
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == {
        "good.spv": optimize(MODULE, "-O")
    }


def test_reports_go_to_standard_error():
    done = opt("--ssa-rewrite", "--stats", "--time-report", "--print-all")
    assert done.output == optimize(MODULE, "--ssa-rewrite")
    for part in (f"{len(MODULE)} -> {len(done.output)} bytes", "CPU ms", "before --ssa-rewrite", "after the last pass"):
        assert part in done.errors


def test_running_out_of_ids():
    binary = module_of("%v = OpVariable %Function_v2uint Function\n%p = OpAccessChain %Function_uint %v %a")
    with pytest.raises(spirvane.Unsupported, match="raise --max-id-bound"):
        optimize(binary, "--graphics-robust-access", max_id_bound=spirvane.load(binary).bound)


def subtract(module):
    for addition in module.find_all(op.I_ADD):
        module.rewrite(addition, op.I_SUB, addition.operands)


def test_a_users_pass_runs_in_its_place():
    assert optimize(MODULE, "--ssa-rewrite", subtract, "-O") == optimize(module_of(SUM.replace("IAdd", "ISub")), "-O")


def test_a_users_pass_that_breaks_the_module_is_named():
    def erase_sums(module):
        module.erase(module.find_all(op.I_ADD)[0])

    with pytest.raises(spirvane.InvalidModule, match="erase_sums left the module invalid"):
        optimize(MODULE, erase_sums, "-O")


def test_verify_names_the_first_pass_that_changed_behavior():
    assert opt("-O", "--verify").output == optimize(MODULE, "-O")
    with pytest.raises(spirvane.InvalidModule, match=r"changed-by-pass\]: subtract changed .* byte 16"):
        optimize(MODULE, "--ssa-rewrite", subtract, "-O", verify=True)


def test_verify_compares_around_a_pass_that_moves_bindings():
    move = "--switch-descriptorset=0:1"
    assert optimize(MODULE, "-O", move, "--compact-ids", verify=True) == optimize(MODULE, "-O", move, "--compact-ids")
    for passes in ([subtract, move], [move, subtract]):
        with pytest.raises(spirvane.InvalidModule, match="subtract changed"):
            optimize(MODULE, *passes, verify=True)


def test_verify_refuses_what_it_cannot_test():
    undefined = module_of("OpUnreachable\n%never = OpLabel\n" + "OpStore %out %uint_1")
    with pytest.raises(spirvane.Unsupported, match="undefined on all random inputs"):
        optimize(undefined, "-O", verify=True)


def test_canonical_ids_do_not_depend_on_those_of_the_input():
    compact = optimize(MODULE, "--compact-ids")
    scattered = optimize(MODULE, "--canonicalize-ids")
    assert optimize(compact, "--canonicalize-ids") == scattered != compact == optimize(scattered, "--compact-ids")


def test_the_same_bytes_in_every_thread_and_process():
    path = ROOT / "examples/blur.spvasm"
    binary = spirvane.assemble(path.read_text(), target_env="vulkan1.1")
    with ThreadPoolExecutor(4) as pool:
        results = set(pool.map(lambda _: optimize(binary, "-O"), range(8)))
    command = [sys.executable, "-m", "spirvane", "opt", "-O", "-", "-o", "-"]
    assert results == {subprocess.run(command, input=binary, capture_output=True, check=True).stdout}


def test_the_manual_lists_every_flag():
    manual = (ROOT / "docs/optimizer.md").read_text()
    assert [flag for flag in PASS_OF_FLAG if f"`{flag}" not in manual] == []
