"""Pack and unpack pairs of f16 in place of a bitcast to or from 32-bit values, which naga lacks.

A device may then flush subnormals to zero, so the standard dialect keeps the bitcast where Vulkan would not allow that.
"""

from __future__ import annotations

from typing import final

from spirvane.wgsl.builder import Rewriter
from spirvane.wgsl.ir import Node
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import F16, F32, U32, vector


def pack_halves(job: Job) -> None:
    nodes = [node for function in job.program.functions for node in function.nodes()]
    if not any(_regroups(node) for node in nodes):
        return
    if job.options.dialect != "naga":
        from spirvane.wgsl.lowerings.numbers.copies import copies_halves

        if copies_halves(job.program):
            return
    _Halves(job.program).run()


def _regroups(node: Node) -> bool:
    return node.op == "bitcast" and node.type.lanes != node.arguments[0].type.lanes


@final
class _Halves(Rewriter):
    def visit(self, node: Node) -> Node | None:
        if not _regroups(node):
            return None
        value = node.arguments[0]
        if node.type.scalar is F16:
            words = [self.bitcast(self.swizzle(value, [lane]), U32) for lane in range(value.type.lanes)]
            return self.convert(
                self.join([self.emit("unpack2x16float", vector(F32, 2), [word]) for word in words]), F16
            )
        pairs = [self.convert(self.swizzle(value, [2 * lane, 2 * lane + 1]), F32) for lane in range(node.type.lanes)]
        return self.bitcast(self.join([self.emit("pack2x16float", U32, [pair]) for pair in pairs]), node.type)
