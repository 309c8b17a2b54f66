layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { int ints[16]; uint words[16]; float floats[16]; };
#define ID gl_LocalInvocationIndex

// CASE: mod takes the divisor's sign
void main() { floats[ID] = mod(float(ID) - 2.25, 1.5) + mod(float(ID), -2.5); }

// CASE: infinity and NaN
void main() {
    float special[4] = float[](1.0 / 0.0, -1.0 / 0.0, 0.0 / 0.0, 1.0);
    ints[ID] = int(isinf(special[ID])) + 2 * int(isnan(special[ID]));
}

// CASE: extended arithmetic
void main() {
    uint high, low, carry, borrow;
    umulExtended(words[ID] * 2654435761u, 0xFFFF0001u, high, low);
    words[ID + 4] = high ^ uaddCarry(low, 0xF0000000u, carry) ^ usubBorrow(ID, 2u, borrow);
    words[ID + 8] = carry + 2 * borrow;
    imulExtended(ints[ID] * 40503 - 99999, -2000000000, ints[ID + 4], ints[ID + 8]);
}

// CASE: constants that WGSL would reject, in code that does not run
void main() {
    int zero = 0, far = 40;
    float huge = 3e38;
    if (ID > 9) { ints[0] = ints[1] / zero + (ints[2] << far); floats[0] = huge * huge + clamp(floats[1], 2.0, 1.0); }
    int most = 2147483647;
    ints[ID + 4] = most + most;
}

// CASE: shifts follow the opcode, and bit counts the type
void main() {
    ints[ID] = (ints[ID] >> 1) + findMSB(ints[ID + 4]) + findLSB(words[ID]) + bitCount(words[ID]);
    words[ID] = (words[ID] >> ints[ID] % 1) + bitfieldExtract(words[ID + 4], 2, 5);
}

// CASE: scalar forms of vector functions, and inverses
void main() {
    mat3 m = mat3(2, 0, 1, float(ID), 3, 0, 0, 1, 4);
    floats[ID] = normalize(float(ID) - 1.5) + reflect(float(ID), -1.0) + faceforward(1.0, float(ID) - 1.5, 1.0);
    floats[ID + 4] = inverse(m)[1].y + inverse(mat2(m))[1].x + inverse(mat4(m))[2].x;
}

// CASE: operators keep their order
// CHECK: let a =
// CHECK: (a - (b - 3)) * -(a + b)
void main() { int a = ints[ID], b = ints[ID + 4]; ints[ID] = (a - (b - 3)) * -(a + b) + ((a & b) | (a ^ 5)); }

// CASE: an expression deeper than a parser's limit
#define TWICE(x) (((x) ^ ints[9]) + ints[10])
#define EIGHT(x) TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(x))))))))
#define MANY(x) EIGHT(EIGHT(EIGHT(EIGHT(EIGHT(EIGHT(EIGHT(EIGHT(x))))))))
void main() { ints[ID] = MANY(MANY(MANY(MANY(MANY(ints[ID]))))); }

// CASE: halves and their bits
// CHECK: enable f16;
void main() {
    f16vec2 pair = f16vec2(float(ID) + 0.5, -2.0) * 2.0hf;
    words[ID] = packFloat2x16(pair);
    floats[ID] = float(unpackFloat2x16(0x40003c00u + ID).x);
}

// CASE: specialization constants are overrides
// CHECK: @id(7) override gain: i32 = 3;
layout(constant_id = 7) const int gain = 3;
const int doubled = gain * 2;
void main() { ints[ID] *= doubled; }

// CASE: an array sized by a specialization constant
// CHECK: _must_be_at_most_3
layout(constant_id = 0) const int length = 3;
void main() { int own[length]; for (int i = 0; i < length; i++) own[i] = ints[ID] + i; ints[ID] = own[ID % 3]; }
