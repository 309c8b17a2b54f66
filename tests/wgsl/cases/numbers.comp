layout(local_size_x = 8) in;
#define ID gl_LocalInvocationIndex

// CASE: quantized blocks, bound under two types
// CHECK: var<storage, read> {{\w+}}: array<u32>;
// CHECK: unpack2x16float
struct Block { float16_t scale; uint8_t nibbles[16]; };
struct Packed { float16_t scale; uint16_t nibbles[8]; };
layout(binding = 0) readonly buffer Bytes { Block blocks[8]; };
layout(binding = 0) readonly buffer Shorts { Packed packed[8]; };
layout(binding = 1) buffer Sums { float sums[8]; };
void main() {
    u8vec2 pair = unpack8(packed[7 - ID].nibbles[ID]);
    sums[ID] = float(blocks[ID].scale) * float(int(blocks[ID].nibbles[2 * ID + 1] >> 4) - 8) + float(pair.x ^ pair.y);
}

// CASE: halves that are only moved and cast keep their bits, as integers
// CHECK-NOT: f16
layout(binding = 0) buffer Halves { f16vec2 pairs[8]; float16_t singles[8]; uint words[8]; int16_t shorts[8]; };
void main() {
    f16vec2 pair = unpackFloat2x16(words[ID] & 0x83ff83ffu);
    words[ID] = packFloat2x16(pairs[ID].yx);
    pairs[ID] = pair;
    singles[ID] = int16BitsToFloat16(shorts[ID] ^ float16BitsToInt16(ID < 4 ? singles[ID] : 1.5hf));
}

// CASE: a half that is computed with stays a float
// CHECK: enable f16
layout(binding = 0) buffer Halves { uint words[8]; };
void main() { words[ID] = packFloat2x16(unpackFloat2x16(words[ID] & 0x33ff33ffu | 0x30003000u) * 2.0hf); }

// CASE: neighbours in a word are written by other invocations
// CHECK: atomicAnd
struct Odd { int8_t tag; u8vec2 pair; };
layout(binding = 0, scalar) buffer Mixed { uint8_t first; Odd odd[8]; i16vec3 triples[8]; u8vec4 quads[8]; uint8_t last; };
shared Odd copies[8];
void main() {
    copies[ID] = odd[ID];
    barrier();
    odd[ID] = copies[7 - ID];
    triples[ID].zx += i16vec2(odd[ID].tag, quads[ID][ID % 4]);
    quads[ID] = quads[ID].wzyx + first;
    if (ID == 3) last++;
}

// CASE: a vector that fills a word is moved as one
// CHECK-NOT: atomicAnd
layout(binding = 0) buffer Quads { i8vec4 quads[8]; u16vec2 pairs[8]; f16vec2 halves[8]; };
void main() { quads[ID] = -quads[ID].yzwx; pairs[ID] *= pairs[ID].yx; halves[ID] += halves[ID].yx; }

// CASE: in uniform buffers and push constants
layout(binding = 0, std140) uniform Table { uint8_t small; int16_t rows[8]; u64vec3 keys; double weights[8]; };
layout(push_constant) uniform Push { int8_t bias; int64_t start; };
layout(binding = 1) buffer Results { int64_t results[8]; double scaled[8]; };
void main() { results[ID] = start + rows[ID] * bias + small + int64_t(keys[ID % 3]); scaled[ID] = weights[ID] * 3; }

// CASE: 64-bit numbers keep a buffer's members
// CHECK: keys: array<vec2u, 8>
layout(binding = 0) buffer Keys { uint count; uint64_t keys[8]; };
uint64_t seeds[2] = uint64_t[](0x123456789abcdef0ul, 5ul);
void stir(inout uint64_t key) { key = key * seeds[int(key % 2ul)] + count; }
void main() { stir(keys[ID]); }

// CASE: the same bits in other lanes
layout(binding = 0) buffer Bits { uint64_t wide[8]; uint words[8]; int16_t shorts[8]; float16_t halves[8]; };
void main() {
    i8vec4 bytes = unpack8(int(words[ID]));
    wide[ID] = pack64(unpack16(wide[ID]).wxzy) + pack64(unpack32(wide[ID]).yx);
    words[ID] = uint(pack32(bytes.zwyx) + pack32(i16vec2(shorts[ID], pack16(bytes.xz))));
    shorts[ID] = float16BitsToInt16(halves[ID]);
    halves[ID] = int16BitsToFloat16(shorts[ID] ^ int16_t(0x8100));
}

// CASE: the exponent of a half
layout(binding = 0) buffer Halves { float16_t halves[8]; int exponents[8]; };
void main() { int exponent; halves[ID] = frexp(halves[ID] + 9.0hf, exponent); exponents[ID] = exponent - 1; }

// CASE: matrices of doubles
layout(binding = 0) buffer Matrices { layout(row_major) dmat2x3 wide; dmat3 square; dvec3 points[8]; dvec2 results[8]; };
void main() {
    dmat2 small = transpose(dmat2(wide)) * dmat2(4, 1, 0, 2) + dmat2(1);
    results[ID] = inverse(small)[ID % 2] + (cross(points[ID], square[ID % 3]) * wide).y + (wide * results[ID]).z;
}

// CASE: geometry with doubles
layout(binding = 0) buffer Points { dvec2 points[8]; dvec2 results[8]; double numbers[8]; };
void main() {
    dvec2 way = normalize(points[ID] + 0.3), normal = dvec2(0.6, -0.8);
    results[ID] = reflect(way, normal) + refract(way, normal, 1.25) + faceforward(normal, way, normal);
    numbers[ID] = mix(distance(way, normal), mod(numbers[ID], 0.7), smoothstep(-1.0lf, 1.0lf, way.x));
}

// CASE: specialization constants
// CHECK: @id(1) override large: i32 = -7;
layout(constant_id = 0) const int8_t small = int8_t(100);
layout(constant_id = 1) const int64_t large = -7l;
const int8_t twice = small + small;
layout(binding = 0) buffer Results { int64_t results[8]; };
void main() { results[ID] = large * twice + ID; }

// CASE: subgroups
#extension GL_EXT_shader_subgroup_extended_types_int8 : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
layout(binding = 0) buffer Values { int64_t wide[8]; uint8_t narrow[8]; };
void main() {
    if (ID == 2) return;
    wide[ID] = subgroupExclusiveAdd(wide[ID] << 30) + subgroupMin(-wide[ID]) + subgroupBroadcastFirst(wide[ID]);
    narrow[ID] = subgroupInclusiveAdd(narrow[ID] | uint8_t(128)) / uint8_t(3);
}

// CASE: atomics on 64 bits
// REFUSED: atomics on u64
#extension GL_EXT_shader_atomic_int64 : require
layout(binding = 0) buffer Total { uint64_t total; };
void main() { atomicAdd(total, 1ul); }
