#version 450
// Steps of the Collatz sequence: a loop with two ways out.
layout(local_size_x = 4) in;
layout(binding = 0) uniform Settings { uint offset; };
layout(binding = 1) readonly buffer Source { uint starts[4]; };
layout(binding = 2) buffer Target { uvec2 results[4]; };

void main() {
    uint value = (starts[gl_LocalInvocationIndex] + offset) % 61u + 1u;
    uint steps = 0u, peak = value;
    while (value != 1u) {
        value = (value & 1u) == 0u ? value / 2u : 3u * value + 1u;
        peak = max(peak, value);
        if (++steps == 12u) break;
    }
    results[gl_LocalInvocationIndex] = uvec2(steps, peak);
}
