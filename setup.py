"""Compile the hot packages with mypyc, unless SPIRVANE_PURE=1 or there is no C compiler."""

import os
import re
import sys
import tempfile
from pathlib import Path

from setuptools import Distribution, Extension, setup
from setuptools.errors import BaseError, CCompilerError

# Each group becomes one library. Groups build in parallel, and a command loads only those that it uses.
# Calls inside a group can be inlined, which is why the validator shares one with the IR.
GROUPS = {
    "core": ["collector.py", "grammar/lookup.py", "grammar/environments.py", "ir", "formats", "analysis", "validator"],
    "semantics": ["semantics", "edit", "interpreter/scalar/memory.py", "interpreter/scalar/monitor.py"],
    "optimizer": ["optimizer"],
    "wgsl": ["wgsl"],
    "fuzzer": ["fuzzer"],
}
# Modules that stay interpreted, because they take long to compile and little time to run.
COLD = {"optimizer/verification.py", "optimizer/proving.py", "optimizer/legality.py", "optimizer/pipeline"}
# Passes that no recipe for speed or size runs, and that look at little of a module.
COLD |= {"optimizer/passes/legalize", "optimizer/passes/interface", "optimizer/passes/memory/robust_access.py"}
COLD |= {"optimizer/passes/module/capabilities.py", "optimizer/passes/module/specialize.py"}
COLD |= {f"optimizer/passes/{family}" for family in ("extensions", "memory_model", "precision")}
COLD |= {"optimizer/passes/loops", "analysis/divergence", "analysis/cells.py", "analysis/packing.py"}
# Passes that only -Os runs.
_FOR_SIZE = """
    memory/gather memory/outputs memory/barriers control/equal_code values/ranges values/bounds simplify/casts
    simplify/fusing simplify/packing simplify/sums
"""
COLD |= {f"optimizer/passes/{name}.py" for name in _FOR_SIZE.split()}
# Families of rules that are only tables, or that few modules need.
_COLD_RULES = """
    arithmetic bitwise logical glsl_std opencl_std pipes primitives barriers groups clspv_reflection
    cooperative cooperative_memory graphs graph_debug_info tensors rays
"""
COLD |= {f"validator/rules/{family}.py" for family in _COLD_RULES.split()}
COLD |= {"formats/text/graph.py", "formats/text/outline.py", "formats/text/recognition.py", "analysis/invariance.py"}
COLD |= {"validator/codes.py", "validator/explain.py", "validator/newer.py"}
# Only a module with something that the grammar lacks needs these.
COLD |= {"ir/unknowns.py", "analysis/unknowns.py", "edit/anchors.py", "validator/judgement.py", "optimizer/guard.py"}
# The meanings of operations are handed their domain, so compiling them would not make its calls direct.
COLD |= {f"semantics/{name}.py" for name in ("domain", "table", "integers", "floats", "vectors")}
COLD |= {f"semantics/kernel_{name}.py" for name in ("table", "integers", "floats")}
# The WGSL translator's text form and verifier are for developing it.
COLD |= {"wgsl/text/parser.py", "wgsl/text/writer.py", "wgsl/verifier.py"}
# Few shaders need these.
_COLD_LOWERINGS = "coherence convergence discards image_atomics modes precision sampling"
COLD |= {f"wgsl/lowerings/{name}.py" for name in _COLD_LOWERINGS.split()}
COLD |= {f"wgsl/reader/{name}.py" for name in ("flattening", "moved_halves", "overrides")}
COLD |= {"wgsl/pointers", "wgsl/lowerings/numbers"}
# These are built at -O2, and the others at -O1, which compiles sooner.
HOTTEST = ("_core",)
# With hidden symbols, calls inside a library are direct and can be inlined.
C_FLAGS = {"linux": ["-fvisibility=hidden", "-fno-plt"], "darwin": ["-fvisibility=hidden"]}.get(sys.platform, [])
# Python's own flags ask for warnings, and GCC takes longer to look for misleading indentation than to parse the C.
C_FLAGS += ["-Wno-all"]
# The top levels of modules are a fifth of the C, and the slowest to optimize.
RUNS_ONCE = re.compile(r"^(?=char CPyDef_\w+_top_level__\(void\) \{)", re.MULTILINE)
MARKED = "#ifdef UNOPTIMIZED\nUNOPTIMIZED\n#endif\n"


def sources(entries: list[str]) -> list[str]:
    """Files named api.py stay interpreted, so that public functions keep their signatures and docstrings."""
    paths = [Path("src/spirvane", entry) for entry in entries]
    files = [file for path in paths for file in ([path] if path.is_file() else sorted(path.rglob("*.py")))]
    hot = [file for file in files if not any(file.is_relative_to(Path("src/spirvane", one)) for one in COLD)]
    return [file.as_posix() for file in hot if file.name not in ("__init__.py", "api.py")]


def has_compiler() -> bool:
    """By trying it. Visual Studio may lack its C tools, and macOS has a `cc` that only offers to install one."""
    with tempfile.TemporaryDirectory() as folder:
        probe = Path(folder, "probe.c")
        probe.write_text("#include <Python.h>\nPyMODINIT_FUNC PyInit_probe(void) { return NULL; }\n")
        build = Distribution({"ext_modules": [Extension("probe", [str(probe)])]}).get_command_obj("build_ext")
        build.build_lib = build.build_temp = folder
        try:
            build.ensure_finalized()
            build.run()
        except (BaseError, CCompilerError) as error:
            print(f"spirvane is built as plain Python, because C cannot be compiled: {error}", file=sys.stderr)
            return False
    return True


def extensions() -> list:
    if os.environ.get("SPIRVANE_PURE") == "1" or "editable_wheel" in sys.argv:
        return []
    if not any(command.startswith(("bdist", "build", "install")) for command in sys.argv):
        return []  # Only metadata is wanted, and generating C is slow.
    if not has_compiler():
        return []
    groups = [(sources(entries), f"spirvane._{name}") for name, entries in GROUPS.items()]
    compiled = translate(groups)
    for extension in compiled if sys.platform != "win32" else []:
        is_library = extension.name.endswith("__mypyc")  # The others only stand for one of its modules.
        level = "-O2" if is_library and any(name in extension.name for name in HOTTEST) else "-O1"
        hints = ["-include", "compiler_hints.h"] if is_library else []
        extension.extra_compile_args = [*extension.extra_compile_args, *C_FLAGS, *hints, level]
    return compiled


def translate(groups: list[tuple[list[str], str]]) -> list:
    """mypyc expects groups to be rebuilt one by one, and so assumes nothing about subclasses or unset attributes.

    We always translate all of them, with no cache, so it may.
    """
    from mypy.fscache import FileSystemCache
    from mypyc import build
    from mypyc.options import CompilerOptions

    options, files = CompilerOptions(separate=True), FileSystemCache()
    options.global_opts = True
    with tempfile.TemporaryDirectory() as cache:
        # Missing imports are the optional and run-time packages, which only interpreted modules use.
        arguments = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent", f"--cache-dir={cache}"]
        arguments += [file for group, _ in groups for file in group]
        chosen, modules, checking = build.get_mypy_config(arguments, None, options, files)
        libraries = build.construct_groups(chosen, groups, True, None)
        code, _, needed = build.generate_c(modules, checking, libraries, files, options)
        code = [[(name, RUNS_ONCE.sub(MARKED, text)) for name, text in library] for library in code]
        translated = (code, [(each.path, each.include_dirs, each.internal) for each in needed])
        return build.mypycify(arguments, separate=groups, debug_level="0", skip_cgen_input=translated)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as fresh:  # What an earlier build left would be installed too.
        options = {"build": {"build_base": fresh}, "build_ext": {"parallel": os.cpu_count()}}
        setup(ext_modules=extensions(), options=options)
