#version 450
// Rows of a cellular automaton, with a loop bound that differs by pixel.
layout(binding = 0) uniform Settings { uint first_row; };
layout(location = 0) out vec4 color;

void main() {
    uint row = first_row | 16u;
    for (int y = int(gl_FragCoord.y) & 7; y > 0; y--) row = (row << 1) ^ (row | row >> 1);
    bool is_set = (row >> (uint(gl_FragCoord.x) & 31u) & 1u) != 0u;
    color = vec4(is_set, !is_set && row > 255u, 0, 1);
}
