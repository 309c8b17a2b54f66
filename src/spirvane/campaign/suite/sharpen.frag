#version 450
// A filter that fetches neighbouring texels.
layout(binding = 0) uniform Settings { float amount; };
layout(location = 0) out vec4 color;
layout(binding = 1) uniform texture2D picture;
layout(binding = 2) uniform sampler nearest;

vec4 texel(ivec2 place) {
    ivec2 last = textureSize(sampler2D(picture, nearest), 0) - 1;
    return texelFetch(sampler2D(picture, nearest), clamp(place, ivec2(0), last), 0);
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 around = texel(pixel - ivec2(1, 0)) + texel(pixel + ivec2(1, 0));
    color = texel(pixel) + clamp(amount, -1.0, 1.0) * (texel(pixel) - 0.5 * around);
}
