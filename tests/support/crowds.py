"""Random GLSL shaders for many invocations, which diverge, meet, share memory and now and then do what is undefined."""

import random
import re

import numpy as np

import spirvane
from support.running import glsl

_HEAD = """
layout(binding = 0) readonly buffer Given { uint given[]; };
layout(binding = 1) buffer Own { uint own[]; };
layout(binding = 2) buffer Common { uint counts[8]; uint cells[64]; uint8_t bytes[64]; uint64_t longs[16]; };
layout(binding = 3) uniform sampler2D flat_image[2];
layout(binding = 4) uniform samplerCube cube;
layout(binding = 5) uniform sampler2DArrayShadow shadow;
layout(binding = 6) uniform isampler3D volume;
layout(binding = 7, rgba8) uniform image2D canvas;
layout(binding = 8, r32i) uniform iimage2D tallies;
layout(binding = 9) buffer Row { uint row[4]; } rows[2];
uint id, kept[3];
"""
_STAGES = {
    "comp": (
        "layout(local_size_x = SIZE) in; shared uint near[SIZE], tally;",
        "id = gl_GlobalInvocationID.x; near[gl_LocalInvocationIndex] = id; if (id % SIZE == 0u) tally = 0u; barrier();",
        "",
    ),
    "frag": (
        "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 colour; layout(location = 1) out uint extra;",
        "id = uint(gl_FragCoord.x) + 9u * uint(gl_FragCoord.y);",
        "colour = vec4(x, y, uv);",
    ),
    "vert": (
        "layout(location = 0) in vec2 uv; layout(location = 1) out uint extra;",
        "id = gl_VertexIndex;",
        "gl_Position = vec4(x, y, uv);",
    ),
}
# U, F, B and V are a uint, a float, a bool and a vec3. A and X are variables, and S statements. `?` marks the risky.
_GRAMMAR = {
    "U": """a | b | a | id | N | given[U & 63u] | (U + U) | (U * U) | (U ^ U) | (U >> 3) | (U % 7u) | (B ? U : U)
        | t[U & 3u] | min(U, U) | floatBitsToUint(F) | packHalf2x16(vec2(F, F)) | bitCount(U) + 0u
        | uint(int(U) / -3) | own[id] | uint[](4u, 1u, 9u, 2u)[U & 3u] | uvec3(U, a, b)[U % 3u]
        | rows[nonuniformEXT(U & 1u)].row[1] | uint(textureLod(volume, V, 0.0).y)
        | uint(textureSize(flat_image[0], int(U & 1u)).x) | subgroupAdd(U) | subgroupExclusiveMax(U)
        | subgroupBallotBitCount(subgroupBallot(B)) | subgroupBroadcastFirst(U)
        | subgroupBallotFindLSB(subgroupBallot(true)) | subgroupClusteredXor(U, 2) | gl_SubgroupLtMask.x
        | subgroupBallotExclusiveBitCount(subgroupBallot(B)) | ?(U / (U & 31u)) | ?uint(F) | ?given[U & 71u]
        | ?t[(U + id) & 4u] | ?kept[U % 3u] | ?subgroupShuffleXor(U, 1u) | ?subgroupShuffleDown(U, U & 1u)
        | ?subgroupQuadSwapVertical(U) | ?cells[U & 63u] | ?uint(bytes[U & 63u]) | ?counts[U & 7u]
        | ?(U << (U & 33u)) | ?uvec2(a, b)[(U + id) % 3u]""",
    "F": """x | y | x | 0.37 | -1.5 | (float(U & 255u) / 64.0) | (F + F) | (F * F) | (F - F) | -(F) | fma(F, F, F)
        | sin(F) | exp(F) | fract(F) | mod(F, 0.7) | length(V) | dot(V, V) | (B ? F : F) | float(float16_t(F))
        | subgroupAdd(F) | textureLod(flat_image[0], V.xy, F).x
        | textureLod(flat_image[nonuniformEXT(U & 1u)], V.xy, 0.5).w
        | textureGrad(shadow, vec4(V, F), V.xy, vec2(0.1)) | textureLod(cube, V, F).y | textureGather(cube, V, 1).z
        | textureGatherOffset(flat_image[1], V.xy, ivec2(1, -2)).w | textureProjLod(flat_image[0], V, 1.0).z
        | textureGrad(cube, V, V, V).x | subgroupInclusiveMin(F) | ?uintBitsToFloat(U) | ?(F / F) | ?pow(F, F)
        | ?sqrt(F) | ?max(F, F) | ?texelFetch(flat_image[0], ivec2(U & 7u, U & 3u), int(U & 1u)).y
        | ?imageLoad(canvas, ivec2(U & 15u, 2)).x""",
    "B": """U < U | (U & 1u) == 0u | F < F | id % 5u < 2u | id < 40u | subgroupElect() | subgroupAny(B)
        | subgroupAllEqual(U)""",
    "V": "vec3(F, F, F) | vec3(x, y, 0.3) | normalize(V) | cross(V, V)",
    "S": """A = U; | A += U; | X = F; | X += F; | t[U & 3u] = U; | if (B) { S S } | if (B) { S } else { S }
        | own[id] ^= U; | for (uint i = U & 3u; i > 0u; i--) { S if (B) break; if (B) continue; S } | CALL
        | kept[U % 3u] = U; | switch (U % 5u) { case 0: S case 1: S break; case 3: S break; default: S }
        | atomicAdd(counts[U & 1u], U); | A = atomicAdd(counts[2], 1u); | atomicMax(counts[3], U);
        | imageStore(canvas, ivec2(id & 15u, id >> 4), V.xyzx); | imageAtomicAdd(tallies, ivec2(U & 3u, 1), int(U));
        | memoryBarrier(); | subgroupBarrier(); | ?if (B) return; | ?A = atomicExchange(counts[U & 7u], U);
        | ?A = atomicCompSwap(counts[4], U & 1u, U & 1u); | ?atomicXor(counts[1], U);
        | ?A = atomicMin(cells[U & 63u], U); | ?if (id == N) cells[U & 63u] = U;
        | ?if (id % 23u == 1u) bytes[U & 63u] = uint8_t(U); | ?if (id == N) longs[U & 15u] += 1ul;
        | ?own[id + N] = U; | ?if (id == N) while (a != 77u) a |= 2u; | ?if (id == N) rows[U & 1u].row[U & 3u] = U;
        | ?if (id % 16u == 0u) { cells[id / 16u] = U; memoryBarrier();
        A = atomicAdd(counts[5], 1u) + cells[N & 3u]; }""",
}
_MORE = {
    "comp": {
        "U": "?near[U % SIZE] | gl_WorkGroupID.x | gl_SubgroupID",
        "S": """A = atomicAdd(tally, U); | ?near[gl_LocalInvocationIndex] = U;
            | ?if (gl_WorkGroupID.x != 1u) barrier(); | ?barrier();
            | ?near[gl_LocalInvocationIndex] = U; subgroupBarrier();
            A = near[gl_LocalInvocationIndex & ~1u];""",
        "T": """barrier(); near[gl_LocalInvocationIndex] = U; barrier(); A = near[U % SIZE]; barrier();
            | if (gl_WorkGroupID.x % 2u == 0u) { barrier(); A = tally; barrier(); }
            | barrier(); for (uint i = U & 3u; i > 0u; i--) { A += atomicAdd(tally, U); S } barrier();
            | own[id] = a; barrier(); b += own[id - id % SIZE]; barrier();""",
    },
    "frag": {
        "F": """uv.x | uv.y | dFdx(F) | fwidthCoarse(F) | texture(flat_image[0], uv * F).y | texture(cube, V, F).x
            | textureQueryLod(flat_image[1], V.xy).y | textureProj(flat_image[1], V).x
            | texture(shadow, vec4(uv, F, F)) | interpolateAtOffset(uv, V.xy).y""",
        "B": "helperInvocationEXT() | gl_HelperInvocation",
        "S": "?if (B) discard; | ?if (B) demote; | extra = U; | ?gl_SampleMask[0] = int(U); | gl_FragDepth = F;",
    },
    "vert": {"F": "uv.x | uv.y", "S": "extra = U;"},
}
_LEAVES = {"U": ["a", "b", "id", "N"], "F": ["x", "y"], "B": ["a < b"], "V": ["vec3(x, y, 0.3)"], "S": ["a += b;"]}


def crowd(seed):
    """A shader and its inputs."""
    rng = random.Random(seed)
    stage, size = rng.choice(["comp", "comp", "frag", "frag", "vert"]), rng.choice([1, 6, 8, 16, 32])
    risk, rules = rng.choice([0, 0.1, 0.4]), {"A": ["a", "b"], "X": ["x", "y"], "T": ["S"]}
    for symbol in {**_GRAMMAR, **_MORE[stage]}:
        text = " | ".join(each[symbol] for each in (_GRAMMAR, _MORE[stage], _MORE[stage]) if symbol in each)
        choices = [each.strip() for each in re.split(r"\s\|\s", text)]
        rules[symbol] = [each.lstrip("?") for each in choices if rng.random() < (risk if each[0] == "?" else 0.7)]

    def expand(text, depth):
        def choose(match):
            if match[0] == "N":
                return f"{rng.randrange(48)}u"
            is_leaf = match[0] in _LEAVES and (rng.random() < depth / 4 - 0.2 or not rules[match[0]])
            return expand(rng.choice(_LEAVES[match[0]] if is_leaf else rules[match[0]] or ["S"]), depth + 1)

        return re.sub(r"\b[UFBVSAXNT]\b", choose, text)

    declarations, start, end = _STAGES[stage]
    table = "uint t[4] = uint[](a, b, 3u, id);"
    helper = expand("S S", 1).replace("CALL", "")
    body = expand("S T S S T S", 0).replace("CALL", "help(a, b, x, y);")
    source = f"""{_HEAD} {declarations}
        void help(inout uint a, uint b, inout float x, float y) {{ {table} {helper} }}
        void main() {{
            {start} uint a = given[id & 63u], b = id; float x = float(a & 31u) / 16.0 - 0.6, y = float(id) / 37.0;
            {table} {body} own[id] = a ^ b ^ t[1] ^ floatBitsToUint(x + y); {end}
        }}"""
    binary = glsl(source.replace("SIZE", str(size)), stage)
    return spirvane.optimize(binary, ["--ssa-rewrite"]) if seed % 4 == 3 else binary, _inputs(rng, 64 // size)


def _inputs(rng, groups):
    numbers = np.random.default_rng(rng.getrandbits(32))

    def levels(layers, side, channels):
        shapes = [(*layers, side >> level, side >> level, channels) for level in range(rng.choice([1, 3]))]
        return tuple(numbers.random(shape, np.float32) for shape in shapes)

    def sampler():
        filters, addresses = (
            ["nearest", "linear", "linear"],
            ["clamp_to_edge", "repeat", "mirrored_repeat", "clamp_to_border"],
        )
        return spirvane.Sampler(
            rng.choice(filters), rng.choice(addresses), rng.choice(filters), rng.choice(["less", "always"])
        )

    images = {
        (0, 3): levels([], 6, 4),
        (0, 3, 1): levels([], 8, 2),
        (0, 4): levels([6], 4, 3),
        (0, 5): levels([2], 4, 1),
    }
    images[0, 3][0][1, 2, 0] = rng.choice([0.5, np.inf, np.nan])
    words = numbers.integers(1 << rng.choice([6, 32]), size=64, dtype=np.uint32)
    return spirvane.Inputs(
        workgroups=(groups, 1, 1),
        size=(rng.choice([8, 9]), rng.choice([5, 6])),
        vertices=50,
        subgroup_size=rng.choice([4, 8, 64]),
        buffers={(0, 0): words, (0, 1): bytes(4 * 96)},
        images=images,
        samplers={slot: sampler() for slot in [*images, (0, 6)]},
        seed=rng.randrange(5),
    )
