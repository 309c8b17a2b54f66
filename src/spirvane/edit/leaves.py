"""Put a composite together again after a pass has split it into leaves."""

from __future__ import annotations

from spirvane.analysis.leaves import Shapes
from spirvane.edit.builder import Builder
from spirvane.ir.types import Type


def assemble(
    builder: Builder, shapes: Shapes, whole: Type, values: list[int], retyped: dict[Type, Type] | None = None
) -> int:
    """Build a value from those of its leaves. `retyped` gives the composites that are to have other types."""
    if shapes.is_leaf(whole):
        return values[0]
    taken = 0
    unfinished: list[tuple[Type, list[int]]] = [(whole, [])]
    while True:
        composite, parts = unfinished[-1]
        if len(parts) == composite.count:
            unfinished.pop()
            value = builder.construct(retyped[composite] if retyped else composite, parts)
            if not unfinished:
                return value
            unfinished[-1][1].append(value)
        elif shapes.is_leaf(composite.child(len(parts))):
            parts.append(values[taken])
            taken += 1
        else:
            unfinished.append((composite.child(len(parts)), []))
