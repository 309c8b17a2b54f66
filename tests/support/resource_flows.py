"""Random HLSL that passes textures around. With NUMBERS defined, each texture is the number that it holds instead."""

import random
import re

_HELD = {1: [11], 2: [12], 3: [13], 4: range(20, 24), 5: range(30, 34), 6: range(40, 48)}  # By binding.
TEXTURES = {(0, binding, at)[: 3 if at else 2]: held for binding in _HELD for at, held in enumerate(_HELD[binding])}
WORDS = 8

_HEAD = """
[[vk::binding(0)]] RWStructuredBuffer<uint> data;
#ifdef NUMBERS
#define Texture uint
uint read(Texture t) { return t; }
static const uint a = 11, b = 12, c = 13, row[4] = {20, 21, 22, 23}, other[4] = {30, 31, 32, 33};
static const uint grid[2][4] = {{40, 41, 42, 43}, {44, 45, 46, 47}};
#else
#define Texture Texture2D<uint>
uint read(Texture t) { return t.Load(int3(0, 0, 0)); }
[[vk::binding(1)]] Texture a;
[[vk::binding(2)]] Texture b;
[[vk::binding(3)]] Texture c;
[[vk::binding(4)]] Texture row[4];
[[vk::binding(5)]] Texture other[4];
[[vk::binding(6)]] Texture grid[2][4];
#endif
struct Pair { Texture first; uint count; Texture second; };
struct Nest { Pair pair; Texture more[2]; };
static Texture current;
static uint sum = 0;
Texture either(Texture x, Texture y, uint n) { if (n & 1) return x; return y; }
Texture element(Texture all[4], uint n) { for (uint k = 0; k < 3; ++k) if (k == n) return all[k]; return all[3]; }
void turn(inout Pair p) { Texture t = p.first; p.first = p.second; p.second = t; ++p.count; }
Pair pair(Texture x, Texture y, uint n) {
  Pair p; p.first = x; p.second = y; p.count = 1;
  if (n > 3) return p;
  turn(p);
  return p;
}
void give(out Texture t, uint n) { t = current; if (n == 2) { current = b; return; } }
[numthreads(1, 1, 1)]
void main() {
  Texture t = a, u = b, list[4] = row, few[2];
  few[0] = c; few[1] = a; current = c;
  Pair p = pair(a, c, 9), pairs[2];
  pairs[0] = p; pairs[1] = p;
  Nest nest; nest.pair = p; nest.more = few;
"""
_FORMS = {
    "N": ["data[1]", "data[2]", "data[3]", "(sum >> 1)", "0u", "1u", "p.count", "read(T)"],
    "V": ["t", "u", "current", "few[N & 1]", "p.first", "p.second", "pairs[N & 1].second", "nest.more[N & 1]"],
    "T": ["V", "V", "V", "a", "b", "c", "row[N & 3]", "list[N & 3]", "grid[N & 1][N & 3]", "either(T, T, N)"],
    "A": ["row", "other", "list", "grid[N & 1]"],
    "P": ["p", "pairs[N & 1]", "nest.pair", "pair(T, T, N)"],
    "S": [
        *["{ Texture x = T; V = x; }", "sum = sum * 3 + read(T);", "if (N & 1) { S S } else { S }"] * 2,
        *["list = A;", "p = P;", "nest.pair = P;", "{ Pair x = P; pairs[data[2] & 1] = x; }", "turn(p);"],
        *["turn(nest.pair);", "give(u, N);", "t = element(A, N);", "few = nest.more;", "if (N == 5) return;"],
        *["for (uint k = 0; k < data[4]; ++k) { S S }", "[unroll] for (uint k = 0; k < 2; ++k) { S }"],
        "{ uint k = 0; do { S } while (read(t) + ++k < 14); }",
    ],
}
_SIMPLEST = {"N": "data[1]", "V": "t", "T": "u", "A": "row", "P": "p", "S": "++sum;"}


def random_resource_flow(seed):
    rng = random.Random(seed)

    def expand(text, depth):
        def choose(match):
            forms = _FORMS[match[0]]
            return expand(rng.choice(forms if depth < 5 else [_SIMPLEST[match[0]]]), depth + 1)

        return re.sub(r"\b[NVTAPS]\b", choose, text)

    return _HEAD + expand("S\n" * 6 + "data[0] = sum * 3 + read(T) + 64 * read(V);\n}", 0)
