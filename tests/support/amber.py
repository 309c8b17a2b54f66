"""A strict reader of the AmberScript that findings use. It asserts the rules of Amber that are known to us."""

import re
from collections import deque

import numpy as np

import spirvane

_CORE_FEATURE = (
    r"shader(Int16|Int64|Float64|\w*(Image|Distance|Indexing)\w*)|fragmentStoresAndAtomics|sampleRateShading"
)
_STRUCTURES = {
    "Float16Int8Features": "VK_KHR_shader_float16_int8",
    "Storage8BitFeatures": "VK_KHR_8bit_storage",
    "Storage16BitFeatures": "VK_KHR_16bit_storage",
    "VariablePointerFeatures": "VK_KHR_variable_pointers",
    "ShaderSubgroupExtendedTypesFeatures": "VK_KHR_shader_subgroup_extended_types",
    "SubgroupSupportedOperations": None,
    "SubgroupSupportedStages": None,
}
_SCALARS = {"uint32": "u4", "int32": "i4", "float": "f4"}
_MODES = {"SFLOAT": "f", "SINT": "i", "SNORM": "i", "UINT": "u", "UNORM": "u"}


def _numbers(words, dtype):
    """Only a format of floats takes a point. Nothing takes an exponent, a NaN or an infinity."""
    is_float = np.dtype(dtype).kind == "f"
    assert words and all(re.fullmatch(r"-?\d+(\.\d+)?" if is_float else r"-?\d+", word) for word in words), words
    return np.array([float(word) if is_float else int(word) for word in words], dtype)


def _format(name):
    match = re.fullmatch(r"R(8|16|32)(G\1(B\1A\1)?)?_([A-Z]+)", name)
    return f"{_MODES[match[4]]}{int(match[1]) // 8}", 1 + bool(match[2]) + 2 * bool(match[3])


class Script:
    def __init__(self, text):
        assert text.startswith("#!amber\n")
        self.features, self.extensions, self.shaders, self.samplers = set(), set(), {}, set()
        self.buffers = {}  # By name: a row for each element.
        self.bound, self.expectations, self.has_run = {}, [], False
        self._colors, self._kind = [], None
        self._lines = deque(text.splitlines())
        while self._lines:
            if words := self._lines.popleft().partition("#")[0].split():
                getattr(self, f"_{words[0].lower()}")(*words[1:])
        assert self.has_run
        assert {_STRUCTURES[each.split(".")[0]] for each in self.features if "." in each} <= {None, *self.extensions}

    def failures(self, contents):
        """The expectations that buffers with these bytes, by name, do not meet."""
        failed = []
        for name, offset, tolerance, values in self.expectations:
            found = np.frombuffer(contents[name], values.dtype, len(values), offset)
            if not (abs(found.astype(float) - values) <= tolerance).all():
                failed.append((name, offset))
        return failed

    def _block(self):
        lines = list(iter(self._lines.popleft, "END"))
        assert not any("END" in line for line in lines)
        return lines

    def _device_feature(self, name):
        assert name.split(".")[0] in _STRUCTURES or re.fullmatch(_CORE_FEATURE, name), name
        self.features.add(name)

    def _device_extension(self, name):
        assert re.fullmatch(r"VK_[A-Z]+_[a-z0-9_]+", name)
        self.extensions.add(name)

    def _shader(self, stage, name, form, keyword, env):
        assert keyword == "TARGET_ENV" and form in ("SPIRV-ASM", "SPIRV-HEX") and name not in self.shaders
        text = "\n".join(self._block())
        is_text = form == "SPIRV-ASM"
        binary = spirvane.assemble(text, target_env=env) if is_text else bytes(int(each, 16) for each in text.split())
        assert not spirvane.validate(binary, target_env=env)
        self.shaders[name] = stage, binary

    def _buffer(self, name, how, of_type, *rest):
        assert name not in self.buffers
        if how == "FORMAT":
            dtype, channels = _format(of_type)
            self.buffers[name] = np.zeros((0, channels), dtype)
        elif rest == ("DATA",):
            self.buffers[name] = _numbers(" ".join(self._block()).split(), _SCALARS[of_type])[:, None]
        else:
            assert (how, rest[0], rest[2]) == ("DATA_TYPE", "SIZE", "FILL")
            self.buffers[name] = np.resize(_numbers(rest[3:], _SCALARS[of_type]), (int(rest[1]), 1))

    def _image(self, name, *words):
        match = re.fullmatch(r"FORMAT (\w+) DIM_2D WIDTH (\d+) HEIGHT (\d+) DATA", " ".join(words))
        dtype, channels = _format(match[1])
        texels = _numbers(" ".join(self._block()).split(), dtype)
        self.buffers[name] = texels.reshape(int(match[2]) * int(match[3]), channels)

    def _sampler(self, name, *words):
        pattern = r"(M(AG|IN)_FILTER (nearest|linear) |ADDRESS_MODE_[UV] (repeat|mirrored_repeat|clamp_to_edge) )*"
        assert re.fullmatch(pattern, " ".join(words) + " ")
        self.samplers.add(name)

    def _pipeline(self, kind, _):
        self._kind, stages, size = kind, [], (250, 250)
        for line in map(str.strip, self._block()):
            if match := re.fullmatch(r"ATTACH (\w+) ENTRY_POINT \w+((?: SPECIALIZE \d+ AS \w+ \S+)*)", line):
                stages.append(self.shaders[match[1]][0])
                for of_type, number in re.findall(r"AS (\w+) (\S+)", match[2]):
                    _numbers([number], _SCALARS[of_type])
            elif match := re.fullmatch(r"FRAMEBUFFER_SIZE (\d+) (\d+)", line):
                size = int(match[1]), int(match[2])
            elif match := re.fullmatch(r"BIND BUFFER (\w+) AS color LOCATION (\d+)", line):
                assert int(match[2]) == len(self._colors)
                self._colors.append(match[1])
            elif match := re.fullmatch(r"BIND BUFFER (\w+) AS push_constant|VERTEX_DATA (\w+) LOCATION \d+", line):
                assert (match[1] or match[2]) in self.buffers
            else:
                self._bind(line)
        assert sorted(stages) == {"compute": ["compute"], "graphics": ["fragment", "vertex"]}[kind]
        for name in self._colors:
            self.buffers[name] = np.resize(self.buffers[name], (size[0] * size[1], self.buffers[name].shape[1]))

    def _bind(self, line):
        kinds = r"uniform|storage|storage_image|sampled_image|combined_image_sampler SAMPLER (\w+)"
        match = re.fullmatch(
            rf"BIND (?:BUFFER (\w+) AS (?:{kinds})|SAMPLER (\w+)) DESCRIPTOR_SET (\d+) BINDING (\d+)", line
        )
        assert match[1] in (None, *self.buffers) and {match[2], match[3]} <= {None, *self.samplers}
        assert self.bound.setdefault((int(match[4]), int(match[5])), line) == line

    def _clear_color(self, _, *color):
        assert self._kind == "graphics" and len(_numbers(color, "u1")) == 4

    def _clear(self, _):
        assert self._kind == "graphics"

    def _run(self, _, *words):
        pattern = {"compute": r"\d+ \d+ \d+", "graphics": r"DRAW_ARRAY AS TRIANGLE_LIST START_IDX 0 COUNT 3"}
        assert re.fullmatch(pattern[self._kind], " ".join(words))
        self.has_run = True

    def _expect(self, name, *words):
        match = re.fullmatch(r"IDX (\d+)(?: TOLERANCE (\d+(?:\.\d+)?))? EQ (.*)", " ".join(words))
        rows, offset = self.buffers[name], int(match[1])
        values = _numbers(match[3].split(), rows.dtype)
        assert self.has_run and offset % rows[0].nbytes == 0 and offset + values.nbytes <= rows.nbytes
        self.expectations.append((name, offset, float(match[2] or 0), values))
