#version 450
// Three mirrors on a chequered floor, for a picture of 640 by 200.
layout(location = 0) out vec4 color;

const vec3 SUN = normalize(vec3(-0.6, 0.7, -0.4));
const vec3 TINTS[3] = vec3[](vec3(0.9, 0.25, 0.15), vec3(0.85), vec3(0.15, 0.45, 0.9));

// The distance to the nearest sphere, and which one it is, or -1.
float nearest(vec3 from, vec3 direction, out int which) {
    float best = 1e4;
    which = -1;
    for (int i = 0; i < 3; ++i) {
        vec3 away = from - vec3(2.4 * float(i - 1), 1.0, 0.0);
        float along = dot(away, direction), inside = along * along - dot(away, away) + 1.0;
        float distance = -along - sqrt(max(inside, 0.0));
        if (inside > 0.0 && distance > 1e-3 && distance < best) {
            best = distance;
            which = i;
        }
    }
    return best;
}

void main() {
    vec3 from = vec3(0.0, 1.5, -8.0), tint = vec3(1.0);
    vec3 direction = normalize(vec3(gl_FragCoord.x - 320.0, 55.0 - gl_FragCoord.y, 600.0));
    int which;
    for (int bounce = 0; bounce < 3; ++bounce) {
        float distance = nearest(from, direction, which);
        if (which < 0) break;
        from += distance * direction;
        direction = reflect(direction, normalize(from - vec3(2.4 * float(which - 1), 1.0, 0.0)));
        tint *= TINTS[which];
    }
    vec3 light = mix(vec3(0.85, 0.9, 0.95), vec3(0.15, 0.35, 0.8), sqrt(max(direction.y, 0.0)));
    if (direction.y < -1e-3) {
        float distance = -from.y / direction.y;
        from += distance * direction;
        nearest(from, SUN, which);
        float tile = mod(floor(from.x) + floor(from.z), 2.0) * 0.45 + 0.25;
        light = mix(light, vec3(which < 0 ? tile : 0.25 * tile), exp(-0.002 * distance * distance));
    }
    color = vec4(sqrt(tint * light), 1.0);
}
