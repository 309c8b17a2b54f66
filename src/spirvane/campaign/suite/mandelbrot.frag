#version 450
// The Mandelbrot set in fixed point, so that every device agrees.
layout(binding = 0) uniform Settings { ivec2 pan; };
layout(location = 0) out vec4 color;

int escape(ivec2 c) {
    ivec2 z = c;
    for (int turn = 0; turn < 6; turn++) {
        ivec2 squares = z * z >> 6;
        if (squares.x + squares.y > 256) return turn;
        z = ivec2(squares.x - squares.y, z.x * z.y >> 5) + c;
    }
    return 8;
}

void main() {
    int turns = escape(ivec2(gl_FragCoord.xy) * 20 - ivec2(110, 70) + (pan & 7));
    color = vec4(bvec4(turns & 1, turns & 2, turns > 3, true));
}
