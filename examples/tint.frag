#version 450
// Tints a texture, and darkens it towards the corners.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

layout(set = 0, binding = 0) uniform sampler2D picture;
layout(push_constant) uniform Look { vec4 tint; float falloff; } look;

float vignette(vec2 position) {
    vec2 offset = position - 0.5;
    return clamp(1.0 - look.falloff * dot(offset, offset), 0.0, 1.0);
}

void main() {
    vec4 texel = texture(picture, uv) * look.tint;
    color = vec4(texel.rgb * vignette(uv), texel.a);
}
