"""glslang as a library. The program spends a third of a second on its built-in functions each time it starts."""

import ctypes
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from functools import cache

from support import peers

_STAGES = {"vert": 0, "tesc": 1, "tese": 2, "geom": 3, "frag": 4, "comp": 5}
_VULKAN_1_1, _SPIRV_1_3 = 1 << 22 | 1 << 12, 1 << 16 | 3 << 8
_SPIRV_AND_VULKAN_RULES = 1 << 3 | 1 << 4


class _Input(ctypes.Structure):
    """glslang_input_t. The numbers are a language, a stage, a client, a target, and the versions of the last two."""

    _fields_ = (
        ("numbers", c_int * 6),
        ("code", c_char_p),
        ("defaults", c_int * 4),
        ("messages", c_int),
        ("resource", c_void_p),
        ("callbacks", c_void_p * 4),
    )


@cache
def _library():
    limits = ctypes.CDLL(peers.need("lib/libglslang-default-resource-limits.so"))
    limits.glslang_default_resource.restype = c_void_p
    library = ctypes.CDLL(peers.need("lib/libglslang.so"))
    library.glslang_initialize_process()
    return library, limits.glslang_default_resource()


def _call(name, result, *arguments):
    function = getattr(_library()[0], f"glslang_{name}")
    function.restype = result
    return function(*arguments)


@cache
def compile_glsl(source, stage):
    """For Vulkan 1.1."""
    numbers = (0, _STAGES[stage], 1, _VULKAN_1_1, 1, _SPIRV_1_3)
    given = ctypes.pointer(_Input(numbers, source.encode(), (100, 1, 0, 0), _SPIRV_AND_VULKAN_RULES, _library()[1]))
    shader, program = c_void_p(_call("shader_create", c_void_p, given)), c_void_p(_call("program_create", c_void_p))
    is_parsed = all(_call(step, c_int, shader, given) for step in ("shader_preprocess", "shader_parse"))
    assert is_parsed, _call("shader_get_info_log", c_char_p, shader).decode()
    _call("program_add_shader", None, program, shader)
    assert _call("program_link", c_int, program, _SPIRV_AND_VULKAN_RULES)
    _call("program_SPIRV_generate", None, program, _STAGES[stage])
    words, count = _call("program_SPIRV_get_ptr", c_void_p, program), _call("program_SPIRV_get_size", c_size_t, program)
    binary = ctypes.string_at(words, 4 * count)
    _call("program_delete", None, program)
    _call("shader_delete", None, shader)
    return binary
