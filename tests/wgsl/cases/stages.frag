// CASE: blocks, matrices and components among the inputs
// CHECK: @location(4) @interpolate(flat)
layout(location = 0) in Surface { vec3 normal; mat2 frame; } surface;
layout(location = 3, component = 0) in vec2 front;
layout(location = 3, component = 2) in float back;
layout(location = 4) flat in int material;
layout(location = 0) out vec4 color;
void main() { color = vec4(surface.frame * front, surface.normal.z + back, material & 7); }

// CASE: several targets, written in a callee
layout(location = 0) out vec4 colors[2];
layout(location = 2) out uvec2 place;
void paint(int at) { colors[at] = gl_FragCoord.xyxy * float(at + 1); }
void main() { paint(0); paint(1); place = uvec2(gl_FragCoord.xy); }

// CASE: discard and early return
// CHECK: discard;
layout(location = 0) out vec4 color;
void main() {
    color = vec4(1, 2, 3, 4);
    if (gl_FragCoord.x < 1.0) discard;
    if (gl_FragCoord.y < 2.0) return;
    color = color.wzyx;
}

// CASE: a demoted fragment still helps its neighbours
layout(location = 0) out vec4 color;
void main() {
    if (int(gl_FragCoord.x) % 2 == 0) demote;
    color = vec4(dFdx(gl_FragCoord.x * 3.0), dFdy(gl_FragCoord.y), fwidth(gl_FragCoord.x), gl_FrontFacing);
}

// CASE: depth
// CHECK: @builtin(frag_depth)
// NOT RUN: a job has no depth buffer
layout(location = 0) out vec4 color;
void main() { color = vec4(1); gl_FragDepth = 0.25; }
