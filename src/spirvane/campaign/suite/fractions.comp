#version 450
// Euclid's algorithm, with out parameters and values that swap.
layout(local_size_x = 4) in;
layout(binding = 0) uniform Settings { uint scale; };
layout(binding = 1) readonly buffer Source { uvec2 pairs[4]; };
layout(binding = 2) buffer Target { uvec2 reduced[4]; };

void reduce(uint top, uint bottom, out uint new_top, out uint new_bottom) {
    uint a = top, b = bottom;
    while (b != 0u) {
        uint rest = a % b;
        a = b;
        b = rest;
    }
    new_top = top / a;
    new_bottom = bottom / a;
}

void main() {
    uvec2 pair = (pairs[gl_LocalInvocationIndex] % 50u + 1u) * (scale % 6u + 1u);
    reduce(pair.x, pair.y, pair.x, pair.y);
    reduced[gl_LocalInvocationIndex] = pair;
}
