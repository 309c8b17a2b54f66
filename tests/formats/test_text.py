import struct
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spirvane
from support import peers
from support.commands import spirvane_command

TEXT = (Path(__file__).parents[2] / "examples/blur.spvasm").read_text()
BINARY = spirvane.assemble(TEXT, target_env="spv1.3")
WORDS = struct.unpack(f"<{len(BINARY) // 4}I", BINARY)


def pack(words):
    return struct.pack(f"<{len(words)}I", *words)


@pytest.mark.parametrize("name", ["programs/switch_tokenizer.comp", "reports/dis_float_round_trip.comp"])
@pytest.mark.parametrize(
    "flags",
    ["", "--raw-id --no-header", "--no-indent --comment", "--nested-indent --reorder-blocks --comment", "--offsets"],
)
def test_dis_prints_what_spirv_dis_prints(name, flags):
    binary = peers.build_shader(name)
    theirs = peers.call("spirv-dis", *flags.split(), "-", data=binary).stdout
    assert spirvane_command("dis", *flags.split(), data=binary).text == theirs.decode()


@pytest.mark.parametrize("flags", [[], ["--preserve-numeric-ids"]])
def test_as_writes_what_spirv_as_writes(flags):
    arguments = [*flags, "--target-env", "vulkan1.1", "-", "-o", "-"]
    ours = spirvane_command("as", *arguments, data=TEXT.encode()).output
    theirs = peers.call("spirv-as", *arguments, data=TEXT.encode()).stdout
    assert (ours[:8], ours[12:]) == (theirs[:8], theirs[12:])


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("OpCapability Shadr", "1:14", "no Capability is called 'Shadr'; did you mean Shader?"),
        ("OpNop\n  OpMemoryModle Logical GLSL450", "2:3", "did you mean OpMemoryModel?"),
        ("OpNop\nopnop", "2:1", "did you mean OpNop?"),
        ('%g = OpExtInstImport "GLSL.std.450"\n%x = OpExtInst %t %g Sqr %y', "2:22", "did you mean Sqrt?"),
        ("%x = OpExtInst %t %g Sqrt %y", "1:19", "%g must be an earlier import"),
        ("OpStore %p %v Volatile|Alined 4", "1:15", "did you mean Aligned?"),
        ("OpStore %p %v Aligned\nOpReturn", "1:15", "lacks its operand"),
        ("OpReturn %x", "1:10", "takes no more operands"),
        ("OpTypeVoid", "1:1", "needs a result"),
        ("%x = OpReturn", "1:1", "has no result"),
        ("%x OpTypeVoid", "1:1", "with no ' = ' after it"),
        ("%x =", "1:5", "the end of the text"),
        ("!5 = OpTypeVoid", "1:1", "expected an id"),
        ("OpBranch %a-b", "1:10", "made of letters, digits and _, found '%a-b'"),
        ('OpName %a \xa0"é"\nOpBranch %é', "2:10", "found '%é'"),
        ("OpNop\nOpBranch\n     ", "2:1", "lacks its operand"),
        ('OpSourceExtension "a\\\\\\"', "1:19", "no closing quote"),
        ("OpBranch label", "1:10", "expected an id"),
        ('OpSourceExtension "open\nOpNop', "1:19", "no closing quote"),
        ("%c = OpConstant %t 1", "1:20", "declared earlier"),
        ("%c = OpSpecConstantOp %t Store %a %b", "1:26", "not an operation with a result"),
        ("OpUnknown(9999, 3) 1", "1:1", "expected 3 words, found 2"),
        ("OpUnknown 9999", "1:1", "expected OpUnknown(opcode, word count)"),
    ],
)
def test_an_error_names_its_place(text, place, message):
    with pytest.raises(spirvane.InvalidModule) as caught:
        spirvane.assemble(text)
    heading, excerpt, caret = str(caught.value).split("\n")
    line, column = map(int, place.split(":"))
    assert heading.startswith(f"{place}: error[") and message in heading
    assert (excerpt[4:], caret[4:]) == (text.split("\n")[line - 1], "^".rjust(column))


def test_immediates_stand_for_any_word():
    text = '%a = OpVariable !7 9 "x"\n OpCapability !99999\n OpNop\n !0x00020011 1\n OpUnknown(9999, 2) %a'
    expected = [0x5003B, 7, 1, 9, ord("x"), 0x20011, 99999, 0x10000, 0x20011, 1, 0x2270F, 1]
    assert spirvane.assemble(text)[20:] == pack(expected)


@pytest.mark.parametrize("pattern", ["%{}", "%same_start_{}", "%same_start_{}_same_end", "%same_start_{:09}_same_end"])
def test_names_that_are_nearly_alike_are_different_ids(pattern):
    text = "".join(f"OpBranch {pattern.format(number)}\n" for number in range(300))
    assert spirvane.assemble(2 * text)[20:] == pack(2 * [word for id in range(1, 301) for word in (0x200F9, id)])


def test_one_word_can_name_enumerants_of_two_kinds():
    text = 'OpCapability Geometry\nOpEntryPoint Geometry %a ""\nOpCapability Geometry'
    assert spirvane.assemble(text)[20:] == pack([0x20011, 2, 0x4000F, 3, 1, 0, 0x20011, 2])


@given(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"])))
def test_any_string_survives(content):
    escaped = content.replace("\\", "\\\\").replace('"', '\\"')
    binary = spirvane.assemble(f'OpName %1 "{escaped}"\nOpDecorate %1 UserSemantic "{escaped}"\n%1 = OpTypeVoid\n')
    assert spirvane.load(binary).annotations.name(1) == content
    assert spirvane.assemble(spirvane.disassemble(binary, comment=True)) == binary


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("  ", "\t"),
        lambda text: text.replace("\n", "\n\n").rstrip(),
    ],
    ids=["CRLF", "CR", "BOM", "tabs", "blank lines"],
)
def test_text_as_people_save_it(save, tmp_path):
    text = TEXT + 'OpSourceExtension "\u00e9\u4e16"\n'
    path = tmp_path / "\u00fcber shader.spvasm"
    path.write_bytes(save(text).encode())
    assert spirvane_command("as", path, "-o", "-").output == spirvane.assemble(text, target_env="spv1.3")


def test_line_breaks_in_a_string_follow_the_file_only_if_all_do():
    clean = 'OpSourceExtension "a\nb"\n'
    assert spirvane.assemble(clean.replace("\n", "\r\n")) == spirvane.assemble(clean)
    assert b"a\r\nb" in spirvane.assemble('OpSourceExtension "a\r\nb"\n')


@pytest.mark.parametrize(
    "data",
    [
        struct.pack(f">{len(WORDS)}I", *WORDS),
        ", ".join(f"{word:#010x}" for word in WORDS).encode(),
        " ".join(f"{word:08x}" for word in WORDS).encode(),
        BINARY.hex(" ").encode(),
        b"// {made}\n#pragma once\nconst uint32_t code[] = {\n%s,\n};" % ",".join(map(hex, WORDS)).encode(),
    ],
    ids=["big-endian", "words", "bare words", "bytes", "C array"],
)
def test_other_forms_of_a_binary(data):
    assert spirvane_command("dis", data=data).text == spirvane.disassemble(BINARY)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "the input is empty"),
        (b"#version 450\nvoid main() {}", "looks like GLSL"),
        (b"@compute @workgroup_size(1) fn main() {}", "looks like WGSL"),
        (TEXT.encode("utf-16"), "looks like UTF-16"),
        (b"\x89PNG\0\0", "found bytes 89 50 4e 47"),
        (b"0x07230203, 0x1g", "word 1: error[hex-dump]"),
        (BINARY[:14], "ends inside its header"),
        (BINARY[:-2], "ends inside a word"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_a_module_is_named(data, cause):
    done = spirvane_command("dis", data=data)
    assert (done.status, done.output) == (1, b"") and cause in done.errors


@given(st.lists(st.tuples(st.integers(5, len(WORDS) - 1), st.integers(0, 2**32 - 1)), min_size=1), st.integers(0, 9))
def test_a_damaged_binary_prints_and_assembles_again(damage, cut):
    words = list(WORDS)
    for index, word in damage:
        words[index] = word
    binary = pack(words[: len(words) - cut])
    again = spirvane.assemble(spirvane.disassemble(binary, raw_id=True), target_env=None, preserve_numeric_ids=True)
    assert again[20:] == binary[20:]


def test_dis_goes_on_past_an_unknown_opcode():
    binary = spirvane.assemble("OpUnknown(9999, 2) 5\n%void = OpTypeVoid")
    done = spirvane_command("dis", data=binary)
    assert done.status == 0 and "word 5: warning[cannot-judge]: opcode 9999" in done.errors
    assert "OpUnknown(9999, 2) 5" in done.text
    assert spirvane_command("dis", "--handle-unknown-opcodes", data=binary).errors == ""


def test_colour_adds_nothing_but_escapes():
    coloured = spirvane_command("dis", "--color", data=BINARY).text
    assert "\x1b[34m%main\x1b[0m = OpFunction \x1b[33m%void" in coloured
    for code in ("0", "31", "32", "33", "34", "1;30"):
        coloured = coloured.replace(f"\x1b[{code}m", "")
    assert coloured == spirvane.disassemble(BINARY)


def test_a_truncated_binary_is_refused_with_the_offset():
    with pytest.raises(spirvane.InvalidModule, match=r"word 7: error\[truncated\]: OpExtInstImport has 6 words"):
        spirvane.load(BINARY[:36])
