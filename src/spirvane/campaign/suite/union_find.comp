#version 450
// Disjoint sets in a private array, indexed by its own contents.
layout(local_size_x = 4) in;
layout(binding = 0) uniform Settings { uint twist; };
layout(binding = 1) readonly buffer Source { uint edges[8]; };
layout(binding = 2) buffer Target { uint roots[4]; };

uint parents[6] = uint[6](0u, 1u, 2u, 3u, 4u, 5u);

uint find(uint node) {
    for (; parents[node] != node; node = parents[node]) parents[node] = parents[parents[node]];
    return node;
}

void main() {
    uint me = gl_LocalInvocationIndex;
    for (uint i = 0u; i < 4u; i++) {
        uint left = find(edges[me + i] % 6u), right = find((edges[me + i + 1u] + twist + i) % 6u);
        if (left == right) continue;
        parents[max(left, right)] = min(left, right);
    }
    roots[me] = find(5u) + 6u * find(4u) + 36u * find(3u);
}
