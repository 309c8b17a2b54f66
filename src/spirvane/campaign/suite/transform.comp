#version 450
// Products of matrices of several shapes.
layout(local_size_x = 4) in;
layout(binding = 0) uniform Settings { mat3 basis; layout(row_major) mat4x3 placement; float scale; };
layout(binding = 1) readonly buffer Source { vec4 points[4]; };
layout(binding = 2) buffer Target { vec4 moved[4]; };

void main() {
    vec4 point = points[gl_LocalInvocationIndex];
    mat3 turned = transpose(basis) * scale + outerProduct(point.xyz, vec3(0.5, 0.25, 0.125));
    vec3 placed = (turned * placement) * point;
    moved[gl_LocalInvocationIndex] = vec4(placed * basis, dot(placed, point.zyx)) * 0.25;
}
