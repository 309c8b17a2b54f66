"""A working folder with a small shader in it, and the command in a process of its own."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import spirvane
from support.commands import spirvane_command

TEXT = """; Version: 1.3
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main"
    OpExecutionMode %main LocalSize 1 1 1
    OpName %data "data" OpMemberName %Data 0 "d"
    OpDecorate %words ArrayStride 4 OpDecorate %Data Block OpMemberDecorate %Data 0 Offset 0
    OpDecorate %data DescriptorSet 0 OpDecorate %data Binding 0
    %void = OpTypeVoid %u32 = OpTypeInt 32 0 %action = OpTypeFunction %void
    %words = OpTypeRuntimeArray %u32 %Data = OpTypeStruct %words
    %to_data = OpTypePointer StorageBuffer %Data %to_word = OpTypePointer StorageBuffer %u32
    %data = OpVariable %to_data StorageBuffer
    %c0 = OpConstant %u32 0 %c1 = OpConstant %u32 1 %c3 = OpConstant %u32 3
    %main = OpFunction %void None %action
    %entry = OpLabel
    %first = OpAccessChain %to_word %data %c0 %c0
    %second = OpAccessChain %to_word %data %c0 %c1
    %given = OpLoad %u32 %first
    %product = OpIMul %u32 %given %c3
    OpStore %second %product
    OpReturn
    OpFunctionEnd
"""


def shader(*changes):
    """It sets d[1] to three times d[0]. Each change is a piece of its text and what to put there."""
    text = TEXT
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return spirvane.assemble(text, target_env=None)


SHADER, OTHER = shader(), shader(("OpIMul", "OpIAdd"))


def put(path, content=SHADER):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def files(folder="."):
    return {path.as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def command(line, **options):
    return spirvane_command(*shlex.split(line), **options)


def start(line, **options):
    environment = os.environ | {"PYTHONPATH": str(Path(spirvane.__file__).parents[1])} | options.pop("env", {})
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen([sys.executable, "-m", "spirvane", *shlex.split(line)], env=environment, **streams)
