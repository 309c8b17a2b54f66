#version 450
// The nearest of four sites: loops with continue, and a struct result.
layout(binding = 0) uniform Settings { ivec4 across; ivec4 down; vec4 paints[4]; };
layout(location = 0) out vec4 color;

struct Hit { int site; int distance; };

Hit nearest(ivec2 pixel) {
    Hit best = Hit(0, 99);
    for (int site = 0; site < 4; site++) {
        ivec2 offset = abs((ivec2(across[site], down[site]) & 7) - pixel);
        if (offset.x + offset.y >= best.distance) continue;
        best = Hit(site, offset.x + offset.y);
    }
    return best;
}

void main() {
    Hit hit = nearest(ivec2(gl_FragCoord.xy));
    color = hit.distance == 0 ? vec4(1) : paints[hit.site];
}
