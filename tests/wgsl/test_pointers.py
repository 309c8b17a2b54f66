"""Device addresses, variable pointers and untyped pointers must do on wgpu what they do in the interpreter."""

import numpy as np
import pytest

import spirvane
from spirvane.devices.running import DeviceRun
from spirvane.workload.comparison import find_difference
from support import devices, peers
from support.running import compute, compute_assembly, glsl
from support.translating import accepted, verify_each_lowering

VARIABLE = "OpCapability VariablePointers"
UNTYPED = 'OpCapability UntypedPointersKHR OpExtension "SPV_KHR_untyped_pointers"'
SECOND_BUFFER = "OpDecorate %other DescriptorSet 0 OpDecorate %other Binding 1"
RECORDS = """
    OpMemberDecorate %Pair 0 Offset 0 OpMemberDecorate %Pair 1 Offset 8 OpDecorate %pairs ArrayStride 16
    OpDecorate %Records Block OpMemberDecorate %Records 0 Offset 4 OpMemberDecorate %Records 1 Offset 16
"""
RECORD_TYPES = """
    %v2 = OpTypeVector %u32 2 %Pair = OpTypeStruct %u32 %v2 %pairs = OpTypeArray %Pair %c3
    %Records = OpTypeStruct %u32 %pairs %to_records = OpTypePointer StorageBuffer %Records
"""


def check(binary, inputs):
    verify_each_lowering(binary)
    output = accepted(binary)
    assert devices.pipeline_complaint(output) == ""
    expected = spirvane.run(binary, inputs, strict=True)
    prepared = DeviceRun(binary, inputs, "webgpu", spirvane.to_wgsl)
    difference = find_difference(expected, prepared.result(devices.on_webgpu(prepared.job)), 0, expected)
    assert difference is None, f"{difference}\n{output.source}"
    return output


def words(first, count=16):
    return np.array([first, *range(101, 100 + count)], np.uint32)


def two_buffers(first):
    return spirvane.Inputs(buffers={(0, 0): words(first), (0, 1): words(7) + 1000})


def test_addresses_are_followed_compared_and_stored():
    binary = compute(
        """
        int sum = 0;
        Node last = head;
        for (Node node = head; uvec2(node) != uvec2(0); node = node.next) {
            sum += node.value;
            atomicMin(node.value, -3);
            last = node;
        }
        data[0] = sum;
        Shape copy = shapes.all[1];
        copy.turn[1] *= 2.0;
        shapes.all[0] = copy;
        shapes.all[2].turn[data[8]][2] = copy.place.z;
        shapes.tail = last;
        """,
        """
        #extension GL_EXT_buffer_reference_uvec2 : enable
        layout(buffer_reference) buffer Node;
        layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; int value; };
        struct Shape { vec3 place; mat2x3 turn; };
        layout(buffer_reference, scalar, row_major, buffer_reference_align = 8)
        buffer Shapes { Node tail; Shape all[]; };
        layout(push_constant) uniform Roots { Node head; Shapes shapes; };
        """,
    )
    nodes = np.array([4112, 0, 5, 0, 0, 0, 9, 0, 0, 0], np.uint32)
    memory = nodes.tobytes() + np.arange(27, dtype=np.float32).tobytes()
    inputs = spirvane.Inputs(
        buffers={(0, 0): np.ones(9, np.int32), "memory": memory}, push_constants=np.array([4096, 4128], np.uint64)
    )
    heap = check(binary, inputs).bindings[-1]
    assert (heap["kind"], heap["source_binding"], heap["entry"]["buffer"]["type"]) == ("heap", None, "storage")


def test_halves_through_an_address_leave_their_neighbours():
    declarations = """
        layout(buffer_reference, buffer_reference_align = 2) buffer Halves { float16_t all[]; };
        layout(push_constant) uniform Roots { Halves halves; };
    """
    binary = compute("halves.all[id] = halves.all[id + 8] + float16_t(data[0]);", declarations, size=4)
    buffers = {(0, 0): np.ones(1, np.int32), "memory": np.arange(16, dtype=np.float16)}
    check(binary, spirvane.Inputs(buffers=buffers, push_constants=np.array([4098], np.uint64)))


@pytest.mark.parametrize("optimize", [False, True])
def test_integers_of_every_width_make_addresses_and_lie_behind_them(optimize):
    declarations = """
        #extension GL_EXT_buffer_reference2 : enable
        struct Mixed { uint8_t tag; int16_t small; float real; int64_t wide; };
        layout(buffer_reference, scalar, buffer_reference_align = 8) buffer Record { Mixed it; };
        layout(buffer_reference, buffer_reference_align = 1) buffer Bytes { uint8_t all[]; };
        layout(push_constant) uniform Roots { uint64_t start; };
    """
    body = """
        Record last = Record(start) + 2, before = last - data[0];
        Mixed copy = before.it;
        copy.wide -= copy.small;
        last.it = copy;
        Bytes(start + 1).all[int16_t(data[0] + 3)] = copy.tag;
        data[1] = int(uint64_t(last) - uint64_t(before));
    """
    buffers = {(0, 0): np.ones(2, np.int32), "memory": np.arange(48, dtype=np.uint8) * 5 + 7}
    inputs = spirvane.Inputs(buffers=buffers, push_constants=np.array([4096], np.uint64))
    binary = compute(body, declarations)
    check(spirvane.optimize(binary, ["-O"], skip_block_layout=True) if optimize else binary, inputs)


def test_stages_share_a_heap_that_a_binding_map_places():
    shared = """
        layout(buffer_reference) readonly buffer Values { vec4 all[]; };
        layout(push_constant) uniform Roots { Values values; };
    """
    vertex = glsl(shared + "void main() { gl_Position = values.all[gl_VertexIndex]; }", "vert")
    fragment = glsl(shared + "layout(location = 0) out vec4 colour; void main() { colour = values.all[3]; }", "frag")
    output = accepted(vertex, fragment=fragment, binding_map=[{"kind": "heap", "group": 1, "binding": 5}])
    (heap,) = (each for each in output.bindings if each["kind"] == "heap")
    assert heap["group"] == 1
    assert heap["entry"] == {
        "binding": 5,
        "visibility": 3,
        "buffer": {"type": "read-only-storage", "minBindingSize": 4},
    }


@pytest.mark.parametrize("first", [0, 1, 2])
def test_a_pointer_into_either_buffer_is_kept_passed_and_compared(first):
    binary = compute_assembly(
        """
        %is_zero = OpIEqual %bool %in %c0 %is_one = OpIEqual %bool %in %c1
        %word = OpAccessChain %to_word %data %c0 %c1
        %lane = OpAccessChain %to_word %other %c1 %in %c1 %c1
        %head = OpAccessChain %to_word %other %c0
        %either = OpSelect %to_word %is_one %head %lane
        %chosen = OpFunctionCall %to_word %choose %is_zero %word %either
        %before = OpLoad %to_word %kept %was_null = OpPtrEqual %bool %before %null
        OpStore %kept %chosen %again = OpLoad %to_word %kept
        %old = OpAtomicIAdd %u32 %again %c1 %c0 %c3
        %differs = OpPtrNotEqual %bool %again %word %both = OpLogicalAnd %bool %differs %was_null
        %result = OpSelect %u32 %both %old %c2 OpStore %out %result
        %last = OpAccessChain %to_word %data %c0 %c3 OpCopyMemory %last %again
        """,
        RECORD_TYPES
        + """
        %other = OpVariable %to_records StorageBuffer %null = OpConstantNull %to_word
        %to_pointer = OpTypePointer Private %to_word %kept = OpVariable %to_pointer Private %null
        %chooser = OpTypeFunction %to_word %bool %to_word %to_word
        """,
        """
        %choose = OpFunction %to_word None %chooser %which = OpFunctionParameter %bool
        %one = OpFunctionParameter %to_word %another = OpFunctionParameter %to_word
        %start = OpLabel %picked = OpSelect %to_word %which %one %another OpReturnValue %picked OpFunctionEnd
        """,
        VARIABLE,
        RECORDS + SECOND_BUFFER,
    )
    check(as_version_1_4(binary), two_buffers(first))


def test_a_pointer_walks_backwards_through_a_loop():
    binary = compute_assembly(
        """
        %from = OpAccessChain %to_word %data %c0 %in %cell = OpAccessChain %to_cell %shared %c3 OpBranch %before
        %before = OpLabel OpBranch %head
        %head = OpLabel %at = OpPhi %to_word %from %before %next %head %to = OpPhi %to_cell %cell %before %lower %head
        %value = OpLoad %u32 %at OpStore %to %value
        %next = OpPtrAccessChain %to_word %at %back %lower = OpPtrAccessChain %to_cell %to %back
        %moved = OpPtrDiff %u32 %from %next %more = OpULessThan %bool %moved %c3
        OpLoopMerge %end %head None OpBranchConditional %more %head %end
        %end = OpLabel %second = OpAccessChain %to_cell %shared %c1 %got = OpLoad %u32 %second OpStore %out %got
        """,
        """
        %back = OpConstant %u32 4294967295 %c4 = OpConstant %u32 4 %cells = OpTypeArray %u32 %c4
        %to_cells = OpTypePointer Workgroup %cells %to_cell = OpTypePointer Workgroup %u32
        %shared = OpVariable %to_cells Workgroup
        """,
        preamble=VARIABLE,
        decorations="OpDecorate %to_word ArrayStride 4",
    )
    check(as_version_1_4(binary), spirvane.Inputs(buffers={(0, 0): words(9)}))


@pytest.mark.parametrize("first", [0, 2])
def test_untyped_pointers_see_the_same_bytes_as_any_type(first):
    binary = compute_assembly(
        """
        %pair = OpUntypedAccessChainKHR %any %Records %other %c1 %in
        %whole = OpLoad %Pair %pair
        %bits = OpUntypedAccessChainKHR %any %Records %other %c0 %real = OpLoad %f32 %bits
        %negated = OpFNegate %f32 %real OpStore %other %negated
        %typed = OpUntypedAccessChainKHR %any %Data %data %c0 %c2
        %is_zero = OpIEqual %bool %in %c0 %either = OpSelect %any %is_zero %typed %bits
        %lanes = OpCompositeExtract %u32 %whole 1 1 %old = OpAtomicIAdd %u32 %either %c1 %c0 %lanes
        %length = OpUntypedArrayLengthKHR %u32 %Data %other 0 OpStore %out %length
        """,
        RECORD_TYPES
        + """
        %f32 = OpTypeFloat 32 %any = OpTypeUntypedPointerKHR StorageBuffer
        %other = OpUntypedVariableKHR %any StorageBuffer %Records
        """,
        preamble=f"{VARIABLE} {UNTYPED}",
        decorations=RECORDS + SECOND_BUFFER,
    )
    check(binary, two_buffers(first))


@pytest.mark.parametrize("space", ["Uniform", "PushConstant"])
def test_untyped_pointers_into_constant_memory(space):
    binary = compute_assembly(
        """
        %lanes = OpUntypedAccessChainKHR %any %Records %other %c1 %in %c1 OpCopyMemory %out %lanes
        %half = OpLoad %u16 %lanes %wide = OpUConvert %u32 %half
        %next = OpAccessChain %to_word %data %c0 %c1 OpStore %next %wide
        """,
        f"""{RECORD_TYPES} %u16 = OpTypeInt 16 0
        %any = OpTypeUntypedPointerKHR {space} %other = OpUntypedVariableKHR %any {space} %Records""",
        preamble=f"OpCapability Int16 {UNTYPED}",
        decorations=RECORDS + SECOND_BUFFER * (space == "Uniform"),
    )
    constants = words(3) * 0x10003
    buffers = {(0, 0): words(1)} | ({(0, 1): constants} if space == "Uniform" else {})
    check(binary, spirvane.Inputs(buffers=buffers, push_constants=b"" if space == "Uniform" else constants))


@pytest.mark.parametrize("first", [0, 1])
def test_a_pointer_into_an_array_of_buffers(first):
    binary = compute_assembly(
        """
        %is_zero = OpIEqual %bool %in %c0
        %one = OpAccessChain %to_records %other %in %another = OpAccessChain %to_records %other %c2
        %either = OpSelect %to_records %is_zero %another %one %lane = OpAccessChain %to_word %either %c1 %c1 %c1 %in
        %again = OpSelect %to_word %is_zero %lane %lane %got = OpLoad %u32 %again OpStore %out %got OpStore %lane %c3
        """,
        f"""{RECORD_TYPES} %many = OpTypeArray %Records %c3 %to_many = OpTypePointer StorageBuffer %many
        %other = OpVariable %to_many StorageBuffer""",
        preamble=VARIABLE,
        decorations=RECORDS + SECOND_BUFFER,
    )
    buffers = {(0, 0): words(first), (0, 1): words(1), (0, 1, 1): words(1) + 2000, (0, 1, 2): words(1) + 3000}
    check(binary, spirvane.Inputs(buffers=buffers))


SHARED_BLOCKS = """
    #version 450
    #extension GL_EXT_shared_memory_block : enable
    #extension GL_EXT_shader_explicit_arithmetic_types : enable
    layout(local_size_x = 8) in;
    layout(constant_id = 0) const int COUNT = 2;
    layout(binding = 0) buffer Data { uint data[]; };
    shared Bytes { uint8_t bytes[8]; };
    shared Whole { uint whole[LENGTH]; float real; };
    void main() {
        uint id = gl_LocalInvocationIndex;
        bytes[id] = uint8_t(data[id]);
        barrier();
        data[id] = whole[id % 2];
    }
"""


def shared_blocks(length):
    return peers.compile_glsl(SHARED_BLOCKS.strip().replace("LENGTH", length), "comp", "vulkan1.2")


def test_workgroup_blocks_have_the_same_bytes():
    binary, inputs = shared_blocks("2"), spirvane.Inputs(buffers={(0, 0): np.arange(1, 9, dtype=np.uint32)})
    assert devices.pipeline_complaint(accepted(binary)) == ""
    prepared = DeviceRun(binary, inputs, "webgpu", spirvane.to_wgsl)
    assert list(prepared.result(devices.on_webgpu(prepared.job)).buffers[0, 0]) == [0x04030201, 0x08070605] * 4


def test_a_workgroup_block_of_no_fixed_size_is_refused():
    with pytest.raises(spirvane.Unsupported, match="sized by specialization"):
        spirvane.to_wgsl(shared_blocks("COUNT"))


def test_a_discarded_fragment_does_not_wait_for_an_exchange():
    source = """
        layout(binding = 0) buffer Data { int data; };
        void main() { if (gl_FragCoord.x < 1.0) demote; atomicCompSwap(data, 0, 1); }
    """
    assert "| is_demoted" in accepted(glsl(source, "frag")).source


def test_pointers_that_wgsl_has_are_left_alone():
    body = "%word = OpAccessChain %to_word %data %c0 %in OpStore %word %c1"
    assert spirvane.to_wgsl(compute_assembly(body, preamble=VARIABLE)) == spirvane.to_wgsl(compute_assembly(body))


def test_a_huge_copy_through_an_address_is_refused():
    declarations = """
        layout(buffer_reference) buffer Table { int all[5000]; };
        layout(push_constant) uniform Roots { Table one; Table other; };
    """
    with pytest.raises(spirvane.Unsupported, match="a copy this large"):
        spirvane.to_wgsl(compute("one.all = other.all;", declarations))


@pytest.mark.parametrize(("depth", "feature"), [(9, "this many places"), (40, "this many parts")])
def test_a_pointer_with_too_many_targets_is_refused(depth, feature):
    structs = " ".join(f"%s{level + 1} = OpTypeStruct %s{level} %s{level}" for level in range(depth))
    binary = compute_assembly(
        f"""
        %cell = OpAccessChain %to_cell %shared {"%c0 " * (depth + 1)}
        %is_zero = OpIEqual %bool %in %c0 %either = OpSelect %to_cell %is_zero %cell %cell OpStore %either %in
        """,
        f"""%s0 = OpTypeStruct %u32 {structs} %to_cell = OpTypePointer Workgroup %u32
        %to_all = OpTypePointer Workgroup %s{depth} %shared = OpVariable %to_all Workgroup""",
        preamble=VARIABLE,
    )
    with pytest.raises(spirvane.Unsupported, match=feature):
        spirvane.to_wgsl(binary)


@pytest.mark.parametrize(
    ("member", "offset", "use", "feature"),
    [
        ("%u32", 2, "%whole = OpLoad %Odd %other", "no multiple of its size"),
        ("%some", 0, "%whole = OpLoad %Odd %other", "without a fixed length"),
        ("%m2", 0, "%part = OpUntypedAccessChainKHR %any %Odd %other %c0 %bits = OpLoad %u32 %part", "to a matrix"),
    ],
)
def test_what_has_no_known_words_is_refused(member, offset, use, feature):
    matrix = "OpMemberDecorate %Odd 0 RowMajor OpMemberDecorate %Odd 0 MatrixStride 8" * (member == "%m2")
    binary = compute_assembly(
        use,
        f"""%count = OpSpecConstant %u32 2 %some = OpTypeArray %u32 %count
        %f32 = OpTypeFloat 32 %v2 = OpTypeVector %f32 2 %m2 = OpTypeMatrix %v2 2 %Odd = OpTypeStruct {member}
        %any = OpTypeUntypedPointerKHR StorageBuffer %other = OpUntypedVariableKHR %any StorageBuffer %Odd""",
        preamble=UNTYPED,
        decorations=f"""{SECOND_BUFFER} OpDecorate %count SpecId 0 OpDecorate %some ArrayStride 4
        OpDecorate %Odd Block OpMemberDecorate %Odd 0 Offset {offset} {matrix}""",
    )
    with pytest.raises(spirvane.Unsupported, match=feature):
        spirvane.to_wgsl(binary)


def as_version_1_4(binary):
    """Comparisons of pointers came with SPIR-V 1.4, whose entry points list all variables."""
    text = spirvane.disassemble(binary)
    variables = " ".join(line.split()[0] for line in text.splitlines() if "OpVariable" in line)
    return spirvane.assemble(text.replace('"main"', f'"main" {variables}', 1), target_env="spv1.4")


@pytest.mark.parametrize(
    ("texel_format", "use", "feature"),
    [
        ("R32ui", "%copy = OpCopyObject %to_texel %texel", "a pointer to a texel outside"),
        ("Rg32ui", "%old = OpAtomicIIncrement %u32 %texel %c1 %c0", "an image of rg32uint"),
    ],
)
def test_a_texel_that_no_buffer_can_stand_for_is_refused(texel_format, use, feature):
    binary = compute_assembly(
        f"%texel = OpImageTexelPointer %to_texel %other %in %c0 {use}",
        f"""
        %image = OpTypeImage %u32 Buffer 0 0 0 2 {texel_format} %to_image = OpTypePointer UniformConstant %image
        %other = OpVariable %to_image UniformConstant %to_texel = OpTypePointer Image %u32
        """,
        preamble="OpCapability ImageBuffer OpCapability StorageImageExtendedFormats",
        decorations=SECOND_BUFFER,
    )
    with pytest.raises(spirvane.Unsupported, match=feature):
        spirvane.to_wgsl(binary)
