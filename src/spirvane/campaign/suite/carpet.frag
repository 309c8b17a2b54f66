#version 450
// Sierpinski's carpet, with the holes discarded.
layout(binding = 0) uniform Settings { uvec2 origin; vec4 paint; };
layout(location = 0) out vec4 color;

void main() {
    uvec2 place = uvec2(gl_FragCoord.xy) + origin % 9u;
    color = paint;
    do {
        if (all(equal(place % 3u, uvec2(1)))) discard;
        color = color.gbra;
        place /= 3u;
    } while (place.x + place.y > 0u);
}
