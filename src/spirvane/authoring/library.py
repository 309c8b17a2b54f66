"""The functions that a Builder has by name: GLSL.std.450, derivatives, atomics and subgroup operations."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from spirvane.authoring.arithmetic import GLSL, apply, choose
from spirvane.authoring.instructions import emit
from spirvane.authoring.types import Type, Types
from spirvane.authoring.values import Value, as_value, coerce, place_of, shared_type, spread
from spirvane.errors import UsageError
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.lookup import CORE

# A choice names an instruction for floats, signed and unsigned integers, and bools. The rest of GLSL.std.450 takes
# floats, and goes by its own names.
_CHOICES = {
    **{name.lower(): f"F{name} S{name} U{name}" for name in ("Min", "Max", "Clamp")},
    "abs": "FAbs SAbs OpCopyObject",
    "sign": "FSign SSign",
    "mix": "FMix",
    "smoothstep": "SmoothStep",
    "inverse": "MatrixInverse",
    "modf": "ModfStruct",
    "frexp": "FrexpStruct",
    "find_lsb": "- FindILsb FindILsb",
    "find_msb": "- FindSMsb FindUMsb",
    "bit_count": "- OpBitCount OpBitCount",
    "bit_reverse": "- OpBitReverse OpBitReverse",
    "extract_bits": "- OpBitFieldSExtract OpBitFieldUExtract",
    "insert_bits": "- OpBitFieldInsert OpBitFieldInsert",
    "dot": "OpDot",
    "transpose": "OpTranspose",
    "is_nan": "OpIsNan",
    "is_inf": "OpIsInf",
    "any": "- - - OpAny",
    "all": "- - - OpAll",
    "dpdx": "OpDPdx",
    "dpdy": "OpDPdy",
    "fwidth": "OpFwidth",
}
_ALIKE = {"ldexp": 1, "refract": 2, "extract_bits": 1, "insert_bits": 2}  # How many operands share a type, if not all.
_ATOMICS = {
    "add": "FAddEXT IAdd IAdd",
    "sub": "- ISub ISub",
    "min": "FMinEXT SMin UMin",
    "max": "FMaxEXT SMax UMax",
    "and": "- And And",
    "or": "- Or Or",
    "xor": "- Xor Xor",
    "exchange": "Exchange Exchange Exchange",
    "compare_exchange": "- CompareExchange CompareExchange",
    "load": "Load Load Load",
    "store": "Store Store Store",
}
_REDUCTIONS = {
    "add": "FAdd IAdd IAdd",
    "mul": "FMul IMul IMul",
    "min": "FMin SMin UMin",
    "max": "FMax SMax UMax",
    **{name.lower(): f"- Bitwise{name} Bitwise{name} Logical{name}" for name in ("And", "Or", "Xor")},
}
_SCANS = {"": "Reduce", "inclusive_": "InclusiveScan", "exclusive_": "ExclusiveScan"}
_EXCHANGES = "Elect All Any AllEqual Ballot Broadcast BroadcastFirst Shuffle ShuffleXor ShuffleUp ShuffleDown"


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _check_count(name: str, given: tuple[object, ...], count: int) -> None:
    if len(given) != count:
        raise UsageError(f"{name} takes {count} argument(s), found {len(given)}")


def _result(name: str, shared: Type) -> Type:
    types = shared.types
    if name in ("length", "distance", "determinant", "dot", "any", "all"):
        return shared.scalar
    if name in ("is_nan", "is_inf"):
        return shared.of(types.bool)
    if name in ("modf", "frexp"):
        return types.struct(name, {"fraction": shared, "rest": shared if name == "modf" else shared.of(types.i32)})
    if name == "transpose" and shared.kind == "matrix":
        return types.matrix(types.vector(shared.scalar, shared.count), shared.child(0).count)
    if name.startswith("pack"):
        return types.number("float", 64) if "double" in name else types.u32
    if name.startswith("unpack"):
        return types.vector(types.u32 if "double" in name else types.f32, 4 if "4x8" in name else 2)
    return shared


def _compute(name: str, choice: str, types: Types, *given: object) -> Any:
    alike, others = given[: _ALIKE.get(name)], given[_ALIKE.get(name, len(given)) :]
    shared = shared_type(types, alike, types.f32 if len(choice.split()) == 1 else None)
    instruction = choice if "pack" in name else choose(choice, shared, name)
    instructions = CORE if instruction.startswith("Op") else GLSL
    signature = instructions.find(instructions.numbers()[instruction])
    assert signature is not None
    _check_count(name, given, len(signature.operands) - 2 * (instructions is GLSL))
    role, result = f"each argument of {name}", _result(name, shared)
    operands = [spread(each, shared, role) for each in alike]
    operands += [as_value(types, each, role, shared.scalar if name == "refract" else None)._id for each in others]
    value = Value(result, apply(instruction, result, operands))
    return tuple(value) if result.kind == "struct" else value


def _interpolate(instruction: str, types: Types, variable: object = None, *others: object) -> Value | None:
    place = place_of(types, variable, "what is interpolated")
    return emit(types, instruction, [place.type, address(types, place), *others], GLSL.name)


def address(types: Types, given: object, will_write: bool = False) -> Value:
    place = place_of(types, given, "what is pointed to")
    pointer = place._pointer(will_write)
    value = Value(types.pointer(place.type, types.code.module.type_of(pointer).storage_class), pointer)
    vars(value).update(_scope=types.code.scope)
    return value


def _atomic(name: str, types: Types, target: object = None, *given: object) -> Value | None:
    role, place = f"atomic_{name}", place_of(types, target, f"the first argument of atomic_{name}")
    instruction = "OpAtomic" + choose(_ATOMICS[name], place.type, role)
    count = {"load": 0, "compare_exchange": 2}.get(name, 1)
    _check_count(role, (target, *given), 1 + count)
    values = [Value(place.type, coerce(each, place.type, f"the value of {role}")) for each in given]
    is_shared = types.code.module.type_of(place._id).storage_class == StorageClass.WORKGROUP
    ordering = ["Workgroup" if is_shared else "Device", *["None"] * max(count, 1)]
    result = [] if name == "store" else [place.type]
    return emit(types, instruction, [*result, address(types, place, name != "load"), *ordering, *reversed(values)])


def _reduce(name: str, operation: str, types: Types, *given: object) -> Value | None:
    _check_count(f"subgroup_{name}", given, 1)
    value = as_value(types, given[0], f"the argument of subgroup_{name}")
    instruction = "OpGroupNonUniform" + choose(_REDUCTIONS[name], value.type, f"subgroup_{name}")
    return emit(types, instruction, [value.type, "Subgroup", operation, value])


def _exchange(name: str, types: Types, *given: object) -> Value | None:
    role = f"an argument of subgroup_{_snake_case(name)}"
    values = [as_value(types, each, role, types.u32 if at else None) for at, each in enumerate(given)]
    is_moved = values and name.startswith(("Broadcast", "Shuffle"))
    result = values[0].type if is_moved else types.vector(types.u32, 4) if name == "Ballot" else types.bool
    return emit(types, f"OpGroupNonUniform{name}", [result, "Subgroup", *values])


def _functions() -> dict[str, Callable[..., Any]]:
    chosen = {name for choice in _CHOICES.values() for name in choice.split()} | {"IMix", "Modf", "Frexp"}
    own = {_snake_case(name): name for name in GLSL.numbers() if name not in chosen}
    found: dict[str, Callable[..., Any]] = {
        name: partial(_interpolate, choice) if name.startswith("interpolate") else partial(_compute, name, choice)
        for name, choice in (own | _CHOICES).items()
    }
    found |= {f"atomic_{name}": partial(_atomic, name) for name in _ATOMICS}
    found |= {f"subgroup_{_snake_case(name)}": partial(_exchange, name) for name in _EXCHANGES.split()}
    for scan, operation in _SCANS.items():
        found |= {f"subgroup_{scan}{name}": partial(_reduce, name, operation) for name in _REDUCTIONS}
    return found


FUNCTIONS = _functions()  # Each takes the types first.
