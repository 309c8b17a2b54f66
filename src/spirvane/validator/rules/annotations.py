"""The instructions that decorate: which form each decoration takes, and what it may be put on."""

from __future__ import annotations

from typing import Final

from spirvane.analysis.targets import FOR_WORKGROUP_SIZE, NOT_ON_MEMBERS, wanted_target
from spirvane.grammar import kind, op
from spirvane.grammar.enums import Decoration, FPFastMathMode, StorageClass
from spirvane.grammar.lookup import spell
from spirvane.grammar.operands import Decorate, GroupDecorate, GroupMemberDecorate, MemberDecorate
from spirvane.ir.code import Instruction
from spirvane.validator.checker import Checker
from spirvane.validator.rulebook import Rulebook
from spirvane.validator.rules.pointers import spell_classes

# Vulkan ties these decorations to storage classes.
_CLASS_ROWS: Final[list[tuple[tuple[int, ...], tuple[int, ...], str]]] = [
    (
        (Decoration.LOCATION, Decoration.COMPONENT),
        (
            StorageClass.INPUT, StorageClass.OUTPUT, StorageClass.RAY_PAYLOAD_KHR,
            StorageClass.INCOMING_RAY_PAYLOAD_KHR, StorageClass.HIT_ATTRIBUTE_KHR, StorageClass.CALLABLE_DATA_KHR,
            StorageClass.INCOMING_CALLABLE_DATA_KHR, StorageClass.SHADER_RECORD_BUFFER_KHR,
            StorageClass.HIT_OBJECT_ATTRIBUTE_NV, StorageClass.HIT_OBJECT_ATTRIBUTE_EXT, StorageClass.TILE_IMAGE_EXT,
        ),
        "VUID-StandaloneSpirv-Location-06672",
    ),
    ((Decoration.INDEX,), (StorageClass.OUTPUT,), ""),
    (
        (Decoration.BINDING, Decoration.DESCRIPTOR_SET),
        (
            StorageClass.STORAGE_BUFFER, StorageClass.UNIFORM, StorageClass.UNIFORM_CONSTANT,
            StorageClass.TILE_ATTACHMENT_QCOM,
        ),
        "VUID-StandaloneSpirv-DescriptorSet-06491",
    ),
    (
        (Decoration.INPUT_ATTACHMENT_INDEX,),
        (StorageClass.UNIFORM_CONSTANT,),
        "VUID-StandaloneSpirv-InputAttachmentIndex-06678",
    ),
    (
        (Decoration.FLAT, Decoration.NO_PERSPECTIVE, Decoration.CENTROID, Decoration.SAMPLE),
        (StorageClass.INPUT, StorageClass.OUTPUT),
        "VUID-StandaloneSpirv-Flat-04670",
    ),
    ((Decoration.PER_VERTEX_KHR,), (StorageClass.INPUT,), "VUID-StandaloneSpirv-PerVertexKHR-06777"),
]  # fmt: skip
_CLASSES: Final = {decoration: row for row in _CLASS_ROWS for decoration in row[0]}


_GROUP_USERS: Final = (op.GROUP_DECORATE, op.GROUP_MEMBER_DECORATE)


def register(rules: Rulebook) -> None:
    rules.on([op.DECORATE, op.DECORATE_ID], check_decorate)
    rules.on([op.MEMBER_DECORATE, op.MEMBER_DECORATE_ID_EXT], check_member_decorate)
    rules.on([op.DECORATION_GROUP], check_group)
    rules.on(_GROUP_USERS, check_group_decorate)


def check_decorate(cx: Checker, instruction: Instruction) -> None:
    target, decoration = cx.definition(instruction.operands[Decorate.TARGET]), instruction.operands[Decorate.DECORATION]
    takes_ids = len(instruction.operands) > Decorate.PARAMETERS and instruction.is_id(Decorate.PARAMETERS)
    if takes_ids != (instruction.opcode == op.DECORATE_ID):
        _refuse(cx, instruction, decoration, f"must be applied with {'OpDecorateId' if takes_ids else 'OpDecorate'}")
    elif takes_ids:
        _check_parameters(cx, instruction, target, Decorate.DECORATION)
    elif cx.is_vulkan and decoration in (Decoration.GLSL_SHARED, Decoration.GLSL_PACKED):
        _refuse(cx, instruction, decoration, "is not allowed in Vulkan", "VUID-StandaloneSpirv-GLSLShared-04669")
    elif decoration == Decoration.FP_FAST_MATH_MODE:
        _check_fast_math(cx, instruction)
    if target.opcode == op.DECORATION_GROUP:
        return
    if wanted := wanted_target(cx.module, instruction, target):
        _refuse_target(cx, instruction, target, wanted)
    elif cx.is_vulkan:
        _check_storage_class(cx, instruction, target)


def check_member_decorate(cx: Checker, instruction: Instruction) -> None:
    decoration = instruction.operands[MemberDecorate.DECORATION]
    if not _check_member(cx, instruction, MemberDecorate.STRUCTURE_TYPE):
        return
    if decoration in NOT_ON_MEMBERS:
        _refuse(cx, instruction, decoration, "cannot decorate a member of a struct")
    elif (decoration == Decoration.OFFSET_ID_EXT) != (instruction.opcode == op.MEMBER_DECORATE_ID_EXT):
        wanted = "OpMemberDecorateIdEXT" if decoration == Decoration.OFFSET_ID_EXT else "OpMemberDecorate"
        _refuse(cx, instruction, decoration, f"must be applied with {wanted}")
    elif instruction.opcode == op.MEMBER_DECORATE_ID_EXT:
        struct = instruction.operands[MemberDecorate.STRUCTURE_TYPE]
        _check_parameters(cx, instruction, cx.definition(struct), MemberDecorate.DECORATION)


def check_group(cx: Checker, group: Instruction) -> None:
    for user in cx.users(group.result_id) + cx.annotations.about(group.result_id):
        may_use = user.opcode in _GROUP_USERS or user.opcode in (op.NAME, op.DECORATE, op.DECORATE_ID)
        if not may_use and not cx.module.extended_set(user).is_non_semantic:
            cx.error("id-kind", user, f"{user.info.name} cannot use %{group.result_id}, which is a decoration group")


def check_group_decorate(cx: Checker, instruction: Instruction) -> None:
    group = cx.definition(instruction.operands[GroupDecorate.DECORATION_GROUP])
    if group.opcode != op.DECORATION_GROUP:
        cx.error("id-kind", instruction, f"%{group.result_id} must be a decoration group, found {group.info.name}")
    elif instruction.opcode == op.GROUP_MEMBER_DECORATE:
        for index in range(GroupMemberDecorate.TARGETS, len(instruction.operands), 2):
            _check_member(cx, instruction, index)
    else:
        targets = instruction.operands[GroupDecorate.TARGETS :]
        if len(set(targets)) < len(targets):
            cx.error("decoration", instruction, "OpGroupDecorate cannot name a target twice")
        for target in targets:
            if cx.definition(target).opcode == op.DECORATION_GROUP:
                cx.error("decoration", instruction, f"a group cannot decorate %{target}, which is a group too")


def _refuse(cx: Checker, instruction: Instruction, decoration: int, problem: str, vuid: str = "") -> None:
    cx.error("decoration", instruction, f"{spell(kind.DECORATION, decoration)} {problem}", vuid)


def _check_member(cx: Checker, instruction: Instruction, index: int) -> bool:
    target, member = cx.definition(instruction.operands[index]), instruction.operands[index + 1]
    if target.opcode != op.TYPE_STRUCT:
        cx.error("decoration", instruction, f"%{target.result_id} must be a struct type, found {target.info.name}")
    elif member >= len(target.operands):
        cx.error("index", instruction, f"%{target.result_id} has no member {member}; it has {len(target.operands)}")
    else:
        return True
    return False


def _check_parameters(cx: Checker, instruction: Instruction, target: Instruction, index: int) -> None:
    decoration = instruction.operands[index]
    if target.opcode == op.DECORATION_GROUP:
        _refuse(cx, instruction, decoration, "takes ids, so it cannot be part of a decoration group")
        return
    if decoration == Decoration.COUNTER_BUFFER and cx.options.allow_late_counters:
        return
    for parameter in instruction.operands[index + 1 :]:
        if cx.definition(parameter).offset >= target.offset:
            _refuse(cx, instruction, decoration, f"needs %{parameter} to be defined before %{target.result_id}")


def _check_fast_math(cx: Checker, instruction: Instruction) -> None:
    mask = instruction.operands[Decorate.PARAMETERS]
    needed = FPFastMathMode.ALLOW_CONTRACT | FPFastMathMode.ALLOW_REASSOC
    if cx.annotations.has(instruction.operands[Decorate.TARGET], Decoration.NO_CONTRACTION):
        message = f"%{instruction.operands[Decorate.TARGET]} cannot have both FPFastMathMode and NoContraction"
        cx.error("float-controls", instruction, message)
    elif mask & FPFastMathMode.ALLOW_TRANSFORM and mask & needed != needed:
        cx.error("float-controls", instruction, "AllowTransform needs both AllowContract and AllowReassoc")


def _refuse_target(cx: Checker, instruction: Instruction, target: Instruction, wanted: str) -> None:
    problem = f"must decorate {wanted}, but %{target.result_id} is {target.info.name}"
    vuid = "VUID-WorkgroupSize-WorkgroupSize-04426" if wanted == FOR_WORKGROUP_SIZE else ""
    _refuse(cx, instruction, instruction.operands[Decorate.DECORATION], problem, vuid)


def _check_storage_class(cx: Checker, instruction: Instruction, target: Instruction) -> None:
    decoration = instruction.operands[Decorate.DECORATION]
    if decoration in _CLASSES:
        _, allowed, vuid = _CLASSES[decoration]
        pointer = cx.result_type(target)
        if pointer.storage_class not in allowed:
            found = spell_classes(pointer.storage_class) if pointer.is_pointer else target.info.name
            _refuse(cx, instruction, decoration, f"needs storage class {spell_classes(*allowed)}, found {found}", vuid)
