#version 450
// A constant table, indexed through a hash and a switch.
layout(binding = 0) uniform Settings { uint seed; };
layout(location = 0) out vec4 color;

const vec3 COLORS[4] = vec3[4](vec3(1, 0.5, 0), vec3(0, 0.5, 1), vec3(0.25, 1, 0.25), vec3(1));

uint scramble(uint value) {
    value = (value ^ value >> 15) * 0x2c1b3c6du;
    return value ^ value >> 12;
}

void main() {
    uint noise = scramble(uint(gl_FragCoord.x) + scramble(uint(gl_FragCoord.y) + seed));
    vec3 picked = COLORS[noise & 3u];
    switch (noise >> 30) {
    case 0u: picked = picked.zxy; break;
    case 1u: picked.g = 0.0;
    case 2u: picked.b = picked.r;
    }
    color = vec4(picked, 1);
}
