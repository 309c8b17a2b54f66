#version 450
// A tiny machine: a switch in a loop, with fall-through and continue.
layout(local_size_x = 4) in;
layout(binding = 0) uniform Settings { uint salt; };
layout(binding = 1) readonly buffer Source { uint program[8]; };
layout(binding = 2) buffer Target { uvec2 registers[4]; };

void main() {
    uint a = gl_LocalInvocationIndex + 1u, b = salt;
    for (uint at = 0u; at < 8u; at++) {
        switch ((program[at] + a) % 6u) {
        case 0u: a += b; break;
        case 1u: b ^= a << 3;
        case 2u: a = a * 5u + 1u; break;
        case 3u: at++; continue;
        case 4u: if (a > b) break; b -= a;
        default: b = ~b;
        }
        b += at;
    }
    registers[gl_LocalInvocationIndex] = uvec2(a, b);
}
