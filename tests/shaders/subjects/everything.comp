#version 450
// Something for every kind of transformation to work on. Floats are small dyadic numbers, so all arithmetic is exact.
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x = 2) in;
layout(std140, binding = 0) uniform Known { int one; uint seven; float half_of_one; int zero; uint unused; } known;
layout(std430, binding = 1) buffer Data { uint words[16]; } data;

struct Pair { ivec2 low; int high; };
shared uint passed[2];

int pick(const int a, const int b, const bool first) {
    if (first) return a - b;
    return max(a, b) * 3;
}

uint mix_bits(const uint a, const uint b) { return (a ^ b << 3) + (a & b | ~a >> 2) + a % (b | 1u); }

float algebra(vec3 v) {
    mat2x3 tall = mat2x3(v, v.zxy * vec3(2.0, 1.0, 4.0)) * 0.5;
    mat3 square = tall * transpose(tall) + outerProduct(v, v.yzx);
    vec3 turned = square * v + v * square * 2.0;
    turned.xy = turned.yx - v.xx;
    return dot(turned, v) - floor(v.x * 0.25) + clamp(v.y, 1.0, 2.0);
}

void main() {
    uint me = gl_LocalInvocationIndex, x = data.words[me], total = 7u;
    Pair pair = Pair(ivec2(x & 255u, 1), -5);
    for (int i = 0; i < 3; i++) {
        if (i == 1 && data.words[2] > 9u) continue;
        switch ((x >> i) & 3u) {
            case 0u: total += mix_bits(total, x); break;
            case 2u: total *= 5u; break;
            default: pair.low.y += pick(pair.high, i, total >= x);
        }
    }
    bool odd = (x & 1u) != 0u, small = x < 40u;
    if (odd || small) { total = total ^ 9u; } else { total = total - x; }
    ivec2 both = pair.low + ivec2(pair.high, 0);
    mediump int coarse = both.x & 15;
    coarse += 1;
    passed[me] = mix(total, x, any(lessThan(both, ivec2(3))));
    barrier();
    data.words[4 + me] = passed[1 - me] + uint((both * 2)[me] + coarse) + uint(int64_t(x) >> 2);
    data.words[6 + me] = uint(int(algebra(vec3(x & 3u, known.half_of_one, known.one)) * 64.0));
    data.words[8 + me] = total + known.seven + uint(known.zero);
}
