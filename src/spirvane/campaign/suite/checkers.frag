#version 450
// A checkerboard with a border, chosen by nested conditions.
layout(binding = 0) uniform Settings { vec4 dark; vec4 light; uint size; };
layout(location = 0) out vec4 color;

void main() {
    uvec2 pixel = uvec2(gl_FragCoord.xy), cell = pixel / (size % 3u + 1u);
    if (pixel.x == 0u || pixel.y == 0u) {
        color = vec4(1, 0, 0, 1);
    } else if (((cell.x ^ cell.y) & 1u) == 0u) {
        color = cell.x > cell.y ? dark : dark.bgra;
    } else {
        color = light;
    }
}
