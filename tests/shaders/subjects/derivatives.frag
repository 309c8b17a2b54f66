#version 450
// A derivative, which needs its whole quad, and a discard.
layout(std140, binding = 0) uniform Known { int one; uint seven; float half_of_one; int zero; } known;
layout(location = 0) out vec4 colour;

void main() {
    float height = gl_FragCoord.x * gl_FragCoord.y;
    for (int i = 0; i < 2; i++) height += dFdx(height) * known.half_of_one;
    if (gl_FragCoord.x < 1.0 && gl_FragCoord.y < 1.0) discard;
    colour = vec4(height, gl_FragCoord.yx, 1.0);
}
