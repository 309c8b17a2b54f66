"""Files of inputs and of results: stored samples, files as people save them, and damaged ones."""

import contextlib
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import spirvane
from spirvane import Inputs, SpirvError, UsageError
from spirvane.interpreter.runner import Runner
from spirvane.workload.inputs import inputs_json, parse_inputs
from spirvane.workload.results import parse_result, read_result, result_json
from support.running import compute, run_on

HERE = Path(__file__).parent
TINT = spirvane.assemble((HERE.parent.parent / "examples/tint.spvasm").read_text(), target_env="spv1.3")
INPUTS, RESULT = (HERE.joinpath(name).read_text() for name in ("inputs-1.json", "result-1.json"))
COLORS = [[[0.5, 0, 0, 1], [0, 0.25, 0, 1]]]


def test_version_1_of_both_formats_is_read():
    result, stored = spirvane.run(TINT, Inputs.load(HERE / "inputs-1.json")), read_result(HERE / "result-1.json")
    assert result["color"].tolist() == stored.outputs[0].tolist() == COLORS
    assert result.buffers == stored.buffers == {(1, 0): bytes(4), (1, 1, 2): b"\1\2\3"}
    assert stored.difference(result) is None
    assert result.difference(stored).endswith("found an undefined value")


def test_inputs_survive_being_saved(tmp_path):
    inputs = Inputs.load(HERE / "inputs-1.json")
    for each in (inputs, Runner(TINT, inputs).complete(inputs)):
        each.save(tmp_path / "saved.json")
        assert spirvane.run(TINT, Inputs.load(tmp_path / "saved.json"))["color"].tolist() == COLORS
        assert inputs_json(Inputs.load(tmp_path / "saved.json")) == inputs_json(each)


def test_a_result_survives_being_saved():
    declarations = "layout(binding = 1, r32i) uniform iimage1D image;"
    result = run_on(compute("data[0] = 1 / id; imageStore(image, 1, ivec4(data[0]));", declarations), [7, 8], seed=0)
    again = parse_result(result_json(result))
    assert result_json(again) == result_json(result)
    assert again.images[0, 1].mask[:3, 0].tolist() == [False, True, False]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "\n\n" + text.replace("\n ", "\n\n\t").rstrip(),
    ],
    ids=["CRLF", "BOM", "tabs and blank lines"],
)
def test_a_file_as_people_save_it(change, tmp_path):
    path = tmp_path / "données d'entrée 入力.json"
    path.write_bytes(change(INPUTS).encode())
    assert inputs_json(Inputs.load(path)) == inputs_json(parse_inputs(INPUTS))


def test_other_files_are_found_beside_it(tmp_path):
    Image.fromarray(np.array([[[255, 0, 0], [0, 255, 0]]], np.uint8)).save(tmp_path / "bild ü.PNG")
    np.save(tmp_path / "tint.npy", np.array([0.5, 0.25, 1, 1], ">f8"))
    (tmp_path / "falloff.bin").write_bytes(bytes(4))
    values = {
        "picture": {"image": "bild ü.PNG", "filter": "nearest"},
        "look": {"tint": "tint.npy", "falloff": "falloff.bin"},
    }
    record = {"size": [2, 1], "values": {**values, "uv": [[0, 0], [1, 0], [0, 1]]}}
    (tmp_path / "inputs.json").write_text(json.dumps(record, ensure_ascii=False), "utf-8")
    assert spirvane.run(TINT, Inputs.load(tmp_path / "inputs.json"))["color"].tolist() == COLORS


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "JSON.*line 1"),
        (b'{"size": [1, 1],\n}', "JSON.*line 2"),
        ('{"seed": 1}'.encode("utf-16"), "JSON"),
        (b"[" * 100_000, "JSON"),
        (b"[]", "expected a JSON object"),
        (b'{"version": 2}', "version 2"),
        (b'{"seed": 1, "seed": 2}', "'seed' is there twice"),
        (b'{"buffers": {"0.1": {"zeros": 1}, "0.01": {"zeros": 2}}}', "twice"),
        (b'{"value": {}}', "'value' is unknown.*values"),
        (b'{"buffers": {"0:1": {"zeros": 1}}}', "SET.BINDING"),
        (b'{"buffers": {"0.1": [1, 2]}}', "at '0.1': expected the name of a file"),
        (b'{"buffers": {"0.1": {"base64": "A"}}}', "damaged"),
        (b'{"values": {"a": "absent.npy"}}', "cannot read .*absent.npy"),
        (b'{"values": {"a": "text.npy"}}', "cannot read .*text.npy"),
        (b'{"values": {"a": "pickled.npy"}}', "cannot read .*pickled.npy"),
        (b'{"values": {"a": "text.png"}}', "not a PNG"),
        (b'{"samplers": {"0.0": {"filter": "cubic"}}}', "nearest, linear"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_name_and_the_cause(data, message, tmp_path):
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    for name in ("text.npy", "text.png"):
        (tmp_path / name).write_text("1, 2, 3")
    (tmp_path / "bad.json").write_bytes(data)
    with pytest.raises(UsageError, match=message) as raised:
        Inputs.load(tmp_path / "bad.json")
    assert "bad.json" in raised.value.report()


def test_rows_that_a_name_adds_to_are_checked():
    with pytest.raises(UsageError, match="location 0 has a value that f32 cannot hold"):
        spirvane.run(TINT, parse_inputs('{"stage_inputs": {"0": [[0, "one"]]}, "values": {"uv": [0, 0]}}'))


KEYS = st.sampled_from(
    ["base64", "dtype", "shape", "zeros", "mip_levels", "image", "filter", "code", "0", "0.0", "tint"]
)
ATOMS = [None, True, 0, -1, 2, 0.5, 1 << 70, 10**400, float("nan"), "", "\0", "AAAAAA==", "uint8", "repeat"]
JUNK = st.recursive(
    st.sampled_from(ATOMS), lambda part: st.lists(part, max_size=4) | st.dictionaries(KEYS, part), max_leaves=5
)
NAMES = st.sampled_from(["look", "tint", "uv", "picture", "picture[1]", "look.tint[1]", "gl_FragCoord", ""])


@st.composite
def damaged(draw, text):
    """With one part replaced or added."""
    record = json.loads(text)
    holders, places = [record], []
    for holder in holders:
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        places += [(holder, key) for key in keys] + [(holder, draw(KEYS | NAMES))] * isinstance(holder, dict)
        holders += [holder[key] for key in keys if isinstance(holder[key], dict | list)]
    holder, key = places[draw(st.integers(0, len(places) - 1))]
    holder[key] = draw(JUNK)
    return json.dumps(record)


@settings(max_examples=100)
@given(damaged(INPUTS))
def test_damaged_inputs_raise_only_our_errors(text):
    with contextlib.suppress(SpirvError):
        assert spirvane.run(TINT, parse_inputs(text)).outputs[0].shape[-1] == 4


@settings(max_examples=100)
@given(damaged(RESULT))
def test_a_damaged_result_raises_only_our_errors(text):
    with contextlib.suppress(SpirvError):
        assert parse_result(RESULT).difference(parse_result(text), 0.01) != ""
