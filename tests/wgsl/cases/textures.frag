layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

// CASE: a combined image sampler becomes two
// CHECK: @group(0) @binding(2) var picture: texture_2d<f32>;
// CHECK: @group(0) @binding(3) var picture_sampler: sampler;
layout(binding = 2) uniform sampler2D picture;
void main() { color = texture(picture, gl_FragCoord.xy / 9.0) + textureLod(picture, gl_FragCoord.yx / 7.0, 0.0); }

// CASE: an offset for samplers
// OPTIONS: {"sampler_binding_offset": 16}
// CHECK: @binding(18) var picture_sampler
layout(binding = 2) uniform sampler2D picture;
void main() { color = textureProj(picture, vec3(gl_FragCoord.xy, 9.0)); }

// CASE: offsets, gradients, gathers, fetches and sizes
layout(binding = 0) uniform sampler2D picture;
void main() {
    vec2 at = gl_FragCoord.xy / 9.0;
    color = textureOffset(picture, at, ivec2(1, -1)) + textureGrad(picture, at, vec2(0), vec2(0));
    color += textureGather(picture, at + 0.01, 2) + texelFetch(picture, ivec2(1, 2), 0) * textureSize(picture, 0).x;
}

// CASE: layers
layout(binding = 0) uniform sampler2DArray layers;
void main() { color = texture(layers, vec3(gl_FragCoord.xy / 9.0, gl_FragCoord.x * 0.4 - 0.5)); }

// CASE: integer textures
layout(binding = 0) uniform usampler2D numbers;
void main() { color = vec4(texelFetch(numbers, ivec2(gl_FragCoord.xy) % 2, 0) & 255u); }

// CASE: textures as parameters
layout(binding = 0) uniform texture2D first;
layout(binding = 1) uniform texture2D second;
layout(binding = 2) uniform sampler plain;
vec4 tap(texture2D it, sampler how) { return texture(sampler2D(it, how), gl_FragCoord.xy / 9.0); }
void main() { color = tap(first, plain) - 2.0 * tap(second, plain); }

// CASE: sampling where control flow may diverge
// CHECK: diagnostic(off, derivative_uniformity);
layout(binding = 0) uniform sampler2D picture;
void main() { color = vec4(1); if (gl_FragCoord.x > 2.0) color = texture(picture, gl_FragCoord.xy / 9.0); }

// CASE: and where it cannot
// CHECK-NOT: diagnostic
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) uniform Given { int mode; };
void main() { color = vec4(1); if (mode != 12345) color = texture(picture, gl_FragCoord.xy / 9.0); }

// CASE: depth comes from use
// CHECK: texture_depth_2d
// CHECK: sampler_comparison
// CHECK: textureSampleCompare(
// NOT RUN: a job has no depth textures
layout(binding = 0) uniform sampler2DShadow shadow;
void main() { color = vec4(texture(shadow, vec3(uv, 0.5))); }

// CASE: an array of textures with a variable index
// CHECK: var maps_0: texture_2d<f32>;
// CHECK: var maps_2: texture_2d<f32>;
// CHECK: switch
// NOT RUN: a job for Vulkan has no arrays of descriptors
layout(binding = 0) uniform sampler2D maps[3];
layout(binding = 1) uniform Given { int which; };
void main() { color = texture(maps[which], uv); }

// CASE: subpass inputs
// CHECK: textureLoad(earlier, vec2i(
// NOT RUN: a job has no subpasses
layout(binding = 0, input_attachment_index = 0) uniform subpassInput earlier;
void main() { color = subpassLoad(earlier); }
