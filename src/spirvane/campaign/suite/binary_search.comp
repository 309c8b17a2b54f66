#version 450
// Search a table made on the spot: early returns from a loop in a callee.
layout(local_size_x = 4) in;
layout(binding = 0) uniform Settings { uint stride; };
layout(binding = 1) readonly buffer Source { uint keys[4]; };
layout(binding = 2) buffer Target { int places[4]; };

int search(uint table[8], uint key) {
    int low = 0, high = 7;
    while (low <= high) {
        int middle = (low + high) >> 1;
        if (table[middle] == key) return middle;
        if (table[middle] < key) low = middle + 1; else high = middle - 1;
    }
    return -1 - low;
}

void main() {
    uint table[8];
    for (uint i = 0u; i < 8u; i++) table[i] = i * (stride % 3u + 1u);
    places[gl_LocalInvocationIndex] = search(table, keys[gl_LocalInvocationIndex] % 16u);
}
