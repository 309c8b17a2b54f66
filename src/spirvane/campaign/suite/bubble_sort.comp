#version 450
// Sort five values through a function with inout parameters.
layout(local_size_x = 4) in;
layout(binding = 0) uniform Settings { int bias; };
layout(binding = 1) readonly buffer Source { int values[20]; };
layout(binding = 2) buffer Target { int sorted[20]; };

bool order(inout int low, inout int high) {
    if (low <= high) return false;
    int kept = low;
    low = high;
    high = kept;
    return true;
}

void main() {
    uint base = 5u * gl_LocalInvocationIndex;
    int row[5];
    for (uint i = 0u; i < 5u; i++) row[i] = values[base + i] ^ bias;
    bool moved;
    do {
        moved = false;
        for (int i = 1; i < 5; i++) moved = order(row[i - 1], row[i]) || moved;
    } while (moved);
    for (uint i = 0u; i < 5u; i++) sorted[base + i] = row[i];
}
