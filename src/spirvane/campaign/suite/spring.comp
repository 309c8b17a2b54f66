#version 450
// A few steps of a damped spring.
layout(local_size_x = 4) in;
layout(binding = 0) uniform Settings { float stiffness; vec2 anchor; };
layout(binding = 1) readonly buffer Source { vec4 bodies[4]; };
layout(binding = 2) buffer Target { vec4 after[4]; };

vec2 force(vec2 position, vec2 velocity) {
    return (anchor - position) * clamp(abs(stiffness), 0.5, 2.0) - 0.25 * velocity;
}

void main() {
    vec4 body = bodies[gl_LocalInvocationIndex];
    for (int turn = 0; turn < 4; turn++) {
        body.zw += 0.125 * force(body.xy, body.zw);
        body.xy += 0.125 * body.zw;
    }
    after[gl_LocalInvocationIndex] = body;
}
