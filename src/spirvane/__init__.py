"""A SPIR-V toolchain. Each public name is imported when it is first used, so that starting is quick."""

from importlib import import_module

__version__ = "0.1.0"

_HOMES = {
    "errors": "CannotJudge Diagnostic InvalidModule SpirvError Unsupported UsageError",
    "grammar.api": "load_grammar",
    "ir.module": "Module",
    "validator.api": "validate",
    "reducer.api": "reduce",
    "optimizer.api": "optimize",
    "optimizer.pipeline.api": "optimize_pipeline",
    "wgsl.api": "WgslOutput to_wgsl",
    "formats.api": "assemble disassemble dump load",
    "devices.api": "run",
    "authoring.builder": "Builder",
    "authoring.kernel": "Kernel",
    "interpreter.api": "equiv",
    "interpreter.equivalence": "Equivalence",
    "prover.api": "prove",
    "prover.proofs": "Proof",
    "workload.inputs": "Inputs",
    "workload.results": "RunResult UndefinedBehavior",
    "workload.samplers": "Sampler",
    "fuzzer.api": "dump_transformations fuzz load_transformations replay shrink",
    "fuzzer.records": "Transformation Variant",
    "differ.api": "diff",
    "linker.api": "link",
    "linter.api": "lint",
    "reflection.api": "reflect reflect_pipeline",
    "reflection.pipeline": "Pipeline",
    "reflection.model": "Reflection",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_HOME_OF)

TYPE_CHECKING = False  # Type checkers take this name as true, and importing `typing` takes time.
if TYPE_CHECKING:
    from spirvane.authoring.builder import Builder as Builder
    from spirvane.authoring.kernel import Kernel as Kernel
    from spirvane.devices.api import run as run
    from spirvane.differ.api import diff as diff
    from spirvane.errors import CannotJudge as CannotJudge
    from spirvane.errors import Diagnostic as Diagnostic
    from spirvane.errors import InvalidModule as InvalidModule
    from spirvane.errors import SpirvError as SpirvError
    from spirvane.errors import Unsupported as Unsupported
    from spirvane.errors import UsageError as UsageError
    from spirvane.formats.api import assemble as assemble
    from spirvane.formats.api import disassemble as disassemble
    from spirvane.formats.api import dump as dump
    from spirvane.formats.api import load as load
    from spirvane.fuzzer.api import dump_transformations as dump_transformations
    from spirvane.fuzzer.api import fuzz as fuzz
    from spirvane.fuzzer.api import load_transformations as load_transformations
    from spirvane.fuzzer.api import replay as replay
    from spirvane.fuzzer.api import shrink as shrink
    from spirvane.fuzzer.records import Transformation as Transformation
    from spirvane.fuzzer.records import Variant as Variant
    from spirvane.grammar.api import load_grammar as load_grammar
    from spirvane.interpreter.api import equiv as equiv
    from spirvane.interpreter.equivalence import Equivalence as Equivalence
    from spirvane.ir.module import Module as Module
    from spirvane.linker.api import link as link
    from spirvane.linter.api import lint as lint
    from spirvane.optimizer.api import optimize as optimize
    from spirvane.optimizer.pipeline.api import optimize_pipeline as optimize_pipeline
    from spirvane.prover.api import prove as prove
    from spirvane.prover.proofs import Proof as Proof
    from spirvane.reducer.api import reduce as reduce
    from spirvane.reflection.api import reflect as reflect
    from spirvane.reflection.api import reflect_pipeline as reflect_pipeline
    from spirvane.reflection.model import Reflection as Reflection
    from spirvane.reflection.pipeline import Pipeline as Pipeline
    from spirvane.validator.api import validate as validate
    from spirvane.wgsl.api import WgslOutput as WgslOutput
    from spirvane.wgsl.api import to_wgsl as to_wgsl
    from spirvane.workload.inputs import Inputs as Inputs
    from spirvane.workload.results import RunResult as RunResult
    from spirvane.workload.results import UndefinedBehavior as UndefinedBehavior
    from spirvane.workload.samplers import Sampler as Sampler


def __getattr__(name: str) -> object:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'spirvane' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"spirvane.{_HOME_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
