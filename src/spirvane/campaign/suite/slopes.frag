#version 450
// Derivatives of an interpolated value, before control flow that differs by pixel.
layout(binding = 0) uniform Settings { vec2 gain; };
layout(location = 0) out vec4 color;
layout(location = 0) in vec2 uv;

void main() {
    vec2 warped = uv * gain + uv.yx * 0.5;
    vec4 slopes = vec4(dFdxFine(warped), dFdyFine(warped));
    if (int(gl_FragCoord.x) % 3 == 0) slopes = slopes.wzyx;
    color = slopes + vec4(warped, 0.25, 1);
}
