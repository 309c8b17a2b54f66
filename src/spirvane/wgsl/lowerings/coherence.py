"""Find the memory that other workgroups must see as it is written. WGSL promises that only of atomics.

coherent buffer { float parts[8]; }    =>    parts: array<atomic<u32>, 8>
"""

from __future__ import annotations

from spirvane.wgsl.ir import Node
from spirvane.wgsl.lowerings.shapes import structs_within
from spirvane.wgsl.options import Job
from spirvane.wgsl.types import STRUCT, Member


def coherent_members(buffer: Node) -> set[Member]:
    """The innermost ones, which hold numbers."""
    block = buffer.type.element
    wholly = {block} if "Coherent" in buffer.attributes else set()
    found = set()
    for struct in reversed(structs_within(block)):
        for member in struct.members:
            if struct in wholly or "Coherent" in member.attributes:
                inner = member.type.without_arrays()
                if inner.kind == STRUCT:
                    wholly.add(inner)
                else:
                    found.add(member)
    return found


def check_coherent_images(job: Job) -> None:
    """Without atomics, workgroups cannot take turns, and a barrier does all that is needed within one."""
    if not job.program.has_any(["atomic", "texel_atomic"]):
        return
    uses: dict[Node, set[str]] = {}
    for function in job.program.functions:
        for node in function.nodes():
            if node.op in ("fetch", "write") and "Coherent" in node.arguments[0].attributes:
                uses.setdefault(node.arguments[0], set()).add(node.op)
    for image, operations in uses.items():
        if len(operations) > 1:
            job.differ("coherent-image", f"the image {image.name!r}", "use a coherent buffer")
