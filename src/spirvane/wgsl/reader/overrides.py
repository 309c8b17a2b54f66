"""Declare overrides that are computed from others when a pipeline is created.

    int window[TAPS];    =>    var window: array<i32, 12>;    override TAPS_at_most_12: u32 = 1 / u32(TAPS <= 12);

WGSL has no assertion on overrides, but a pipeline cannot be made of an entry point that divides one by zero.
"""

from __future__ import annotations

from spirvane.grammar import op
from spirvane.grammar.enums import StorageClass
from spirvane.grammar.operands import Store, TypeArray
from spirvane.ir.code import Function as SpirvFunction
from spirvane.ir.module import Module
from spirvane.wgsl.builder import Builder
from spirvane.wgsl.ir import Node
from spirvane.wgsl.types import BOOL, U32


def derive(builder: Builder, value: Node, name: str) -> Node:
    """An override for a scalar whose nodes are all that the builder has. They become one expression."""
    if value.op == "override" or value.is_constant:
        return value
    if value.op == "signedMod":
        value = _signed_modulo(builder, value.arguments[0], value.arguments[1])
    elif value.op == "bitcast" and value.arguments[0].op == "signedMod":
        value = builder.bitcast(_signed_modulo(builder, *value.arguments[0].arguments), value.type)
    for node in builder.region.nodes:
        node.is_inline = True
    override = builder.program.declare("override", value.type, name)
    override.arguments = [value]
    return override


def _signed_modulo(builder: Builder, left: Node, right: Node) -> Node:
    """The helper function cannot be called at module scope."""
    rest, zero = builder.binary("mod", left, right), builder.number(left.type, 0)
    signs_differ = builder.compare("gt", zero, builder.binary("xor", left, right))
    is_short = builder.binary("and", signs_differ, builder.compare("ne", rest, zero))
    return builder.binary("add", rest, builder.select(is_short, right, zero))


def read_shared(builder: Builder, carrier: Node, default: Node, name: str) -> Node:
    """One of the constants with the carrier's id. If its default is not the carrier's, 0 stands for "not set"."""
    unset = carrier.arguments[0]
    if default.type is BOOL:
        value = builder.compare("ne", carrier, builder.number(carrier.type, 0))
    else:
        value = builder.bitcast(carrier, default.type)
    if default.bits != unset.bits:
        value = builder.select(builder.compare("eq", carrier, unset), default, value)
    return derive(builder, value, name)


def limit(builder: Builder, length: Node, most: int, is_exact: bool) -> Node:
    """An override that cannot be computed unless the length fits."""
    fits = builder.compare("eq" if is_exact else "ge", builder.uint(most), builder.bitcast(length, U32))
    quotient = builder.binary("div", builder.uint(1), builder.convert(fits, U32))
    return derive(builder, quotient, f"{length.name}_must_be_{'' if is_exact else 'at_most_'}{most}")


def lengths_used(module: Module, functions: list[SpirvFunction]) -> dict[int, bool]:
    """The lengths of the arrays that code touches, each with whether such an array is stored whole in a buffer."""
    touched: dict[int, None] = {}
    stored: dict[int, None] = {}
    for function in functions:
        for block in function.blocks():
            for instruction in block.instructions():
                touched.update((module.definition(used).type_id, None) for used in instruction.ids())
                if instruction.opcode in (op.STORE, op.COPY_MEMORY):
                    pointer = module.type_of(instruction.operands[Store.POINTER])
                    if pointer.storage_class in (StorageClass.STORAGE_BUFFER, StorageClass.UNIFORM):
                        stored[pointer.id] = None
    exact = set(_lengths_within(module, stored))
    return {length: length in exact for length in _lengths_within(module, touched)}


def _lengths_within(module: Module, roots: dict[int, None]) -> list[int]:
    types = [module.definition(type_id) for type_id in roots if type_id]
    seen = set(roots)
    for of_type in types:
        for part in of_type.ids():
            if part not in seen and module.definition(part).info.is_type:
                seen.add(part)
                types.append(module.definition(part))
    return [of_type.operands[TypeArray.LENGTH] for of_type in types if of_type.opcode == op.TYPE_ARRAY]
