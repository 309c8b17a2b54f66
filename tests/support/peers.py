"""Other people's tools, as independent judges. A test that needs a missing one is skipped."""

import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("SPIRVANE_PEERS") or Path.home() / ".cache/spirvane-peers")
NEWEST = Path(os.environ.get("SPIRVANE_NEWEST") or Path.home() / ".cache/spirvane-newest")
SHADERS = Path(__file__).parent.parent / "shaders"


def need(relative, folder=FOLDER):
    """The path of a file among the peers."""
    if not (folder / relative).exists():
        pytest.skip(f"{relative} is not installed; run scripts/install-peers")
    return folder / relative


def call(program, *arguments, data=b"", folder=FOLDER):
    command = [need(f"bin/{program}", folder), *map(str, arguments)]
    return subprocess.run(command, input=data, capture_output=True, check=False)


def complaint(binary, target_env="spv1.6", *flags, folder=FOLDER):
    """What spirv-val says of a module: '' if it is valid."""
    done = call("spirv-val", "--target-env", target_env, *flags, "-", data=binary, folder=folder)
    return (done.stderr + done.stdout).decode() or "invalid" if done.returncode else ""


@cache
def compile_glsl(source, stage="comp", target_env="vulkan1.1", *flags):
    with tempfile.TemporaryDirectory() as folder:
        path, output = Path(folder, f"shader.{stage}"), Path(folder, "shader.spv")
        path.write_text(source)
        done = call("glslang", "-V", "--target-env", target_env, *flags, path, "-o", output)
        assert done.returncode == 0, done.stdout.decode()
        return output.read_bytes()


def build_shader(relative, target_env="vulkan1.1"):
    """The binary of a GLSL or assembly file under tests/shaders."""
    import spirvane

    path = SHADERS / relative
    if path.suffix == ".spvasm":
        return spirvane.assemble(path.read_text(), target_env=target_env)
    return compile_glsl(path.read_text(), path.suffix[1:], target_env)
