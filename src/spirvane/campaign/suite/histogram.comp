#version 450
// Atomics whose order does not matter.
layout(local_size_x = 4) in;
layout(binding = 0) uniform Settings { uint shift; };
layout(binding = 1) readonly buffer Source { uint items[12]; };
layout(binding = 2) buffer Target { uint bins[4]; uint largest; uint seen; };

void main() {
    for (uint i = gl_LocalInvocationIndex; i < 12u; i += 4u) {
        uint item = items[i] * 2654435761u;
        atomicAdd(bins[(item >> (shift & 15u)) & 3u], 1u);
        atomicMax(largest, item);
        if (item % 3u != 0u) atomicOr(seen, 1u << (item >> 27));
    }
}
