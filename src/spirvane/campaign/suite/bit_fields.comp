#version 450
// Bit counts, fields and carries.
layout(local_size_x = 4) in;
layout(binding = 0) uniform Settings { uint key; };
layout(binding = 1) readonly buffer Source { uint words[4]; };
layout(binding = 2) buffer Target { uvec4 results[4]; };

void main() {
    uint word = (words[gl_LocalInvocationIndex] + key + 1u) * 0x9e3779b9u;
    uint carry, sum = uaddCarry(word, bitfieldReverse(word), carry);
    uint field = bitfieldInsert(word, sum, int(word & 7u), 9);
    int top = findMSB(field | 1u) - bitfieldExtract(int(sum), 4, 5);
    results[gl_LocalInvocationIndex] = uvec4(bitCount(word), sum + carry, field, top < 8 ? -top : top);
}
