#version 450
// A scan in shared memory, between barriers.
layout(local_size_x = 4) in;
layout(binding = 0) uniform Settings { uint start; };
layout(binding = 1) readonly buffer Source { uint terms[4]; };
layout(binding = 2) buffer Target { uint sums[4]; };

shared uint partial[4];

void main() {
    uint me = gl_LocalInvocationIndex;
    partial[me] = terms[me];
    barrier();
    for (uint reach = 1u; reach < 4u; reach *= 2u) {
        uint earlier = me >= reach ? partial[me - reach] : 0u;
        barrier();
        partial[me] += earlier;
        barrier();
    }
    sums[me] = start + partial[me];
}
