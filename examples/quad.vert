#version 450
// Places a quad. tint.frag reads its uv, but not its light.
layout(location = 0) in vec2 corner;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec2 uv;
layout(location = 1) out float light;

layout(push_constant) uniform Place { layout(offset = 32) vec2 scale; } place;

void main() {
    uv = corner * 0.5 + 0.5;
    light = max(normalize(normal).z, 0.0);
    gl_Position = vec4(corner * place.scale, 0.0, 1.0);
}
