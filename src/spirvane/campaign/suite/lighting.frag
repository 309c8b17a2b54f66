#version 450
// Smooth lighting, from the built-in functions.
layout(binding = 0) uniform Settings { vec3 light; vec3 albedo; };
layout(location = 0) out vec4 color;

float shade(vec3 normal, vec3 towards) {
    float diffuse = max(dot(normal, towards), 0.0);
    return mix(0.125, 1.0, diffuse) + 0.25 * smoothstep(0.0, 1.0, reflect(-towards, normal).z);
}

void main() {
    vec3 normal = normalize(vec3(gl_FragCoord.xy * 0.25 - 1.0, 1.5));
    color = vec4(abs(albedo) * shade(normal, normalize(abs(light) + 0.5)), 1);
}
