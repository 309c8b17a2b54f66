#version 450
// A one-dimensional blur with triangular weights.
layout(local_size_x = 8) in;

layout(set = 0, binding = 0) uniform Settings { int radius; float gain; } settings;
layout(set = 0, binding = 1) readonly buffer Source { float samples[]; } source;
layout(set = 0, binding = 2) writeonly buffer Target { float samples[]; } target;

float weight(int distance) {
    return float(settings.radius + 1 - abs(distance));
}

void main() {
    int center = int(gl_GlobalInvocationID.x);
    int last = source.samples.length() - 1;
    float sum = 0.0;
    float total = 0.0;
    for (int tap = -settings.radius; tap <= settings.radius; tap++) {
        sum += weight(tap) * source.samples[clamp(center + tap, 0, last)];
        total += weight(tap);
    }
    target.samples[center] = settings.gain * sum / total;
}
