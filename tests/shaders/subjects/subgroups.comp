#version 450
// The results depend on which invocations run each operation together.
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 4) in;
layout(std430, binding = 1) buffer Data { uint words[16]; } data;

void main() {
    uint me = gl_LocalInvocationIndex, total = subgroupAdd(data.words[me]);
    if (me > 0u) total += subgroupInclusiveAdd(me < 2u ? total : me);
    data.words[4 + me] = total + subgroupMax(total);
}
