"""The passes that copy, split and join loops: generated programs, and what each must and must not do to a shader."""

import operator
import random
from collections import Counter
from functools import partial
from itertools import product

import pytest

import spirvane
from spirvane.grammar import op
from spirvane.ir.constants import to_signed
from spirvane.optimizer.passes.loops.counting import ENDLESS, Comparison, Linear, most_laps
from spirvane.optimizer.passes.loops.dependence import EARLIER, LATER, SAME_LAP, equal_in
from support.commands import spirvane_command
from support.fragments import module_of
from support.programs.checking import find_fault, run
from support.programs.loops import generate_loops
from support.running import glsl

UNSWITCH, PEEL, SPLIT, FUSE = FLAGS = ["--loop-unswitch", "--loop-peeling", "--loop-fission=1", "--loop-fusion=99"]
_SHADER = """layout(local_size_x = 4) in;
layout(binding = 0) buffer Data {{ int rows[4][16]; }};
layout(binding = 1) uniform Given {{ int count; int flag; int table[4]; }};
layout(binding = 5) uniform Rare {{ int rare; }};
layout(binding = 2) buffer Other {{ int others[4][16]; }};
layout(binding = 3) restrict buffer Apart {{ int aparts[4][16]; }};
layout(binding = 4) coherent buffer Seen {{ int seen[4][16]; }};
layout(push_constant) uniform Pushed {{ int pushed; }};
layout(binding = 6) volatile buffer Shaky {{ int shaky[4][16]; }};
layout(binding = 7) buffer Many {{ int cells[64]; }} many[2];
layout(binding = 8, r32i) uniform iimageBuffer texels;
layout(binding = 9) readonly buffer Wide {{ int first; int second; }};
layout(binding = 10, r32i) uniform coherent iimageBuffer seenTexels;
layout(binding = 11) uniform Sets {{ int number; }} sets[2];
shared int tile;
int p[16];
void bump() {{ p[0]++; }}
void work(int id, inout int x[16], inout int y[16]) {{
    int a[16] = x, b[16] = y, n = count & 7, own = id + (count & 3), s = 0, t = 1;
    p = a;
    {}
    for (int k = 0; k < 16; k++) {{ barrier(); x[k] += a[k] + 3 * b[k] + 5 * p[k] + s + 7 * t; }}
}}
void main() {{
    int id = int(gl_LocalInvocationIndex), x[16] = rows[id], y[16] = others[id];
    work(id, x, y);
    rows[id] = x;
}}"""
UP, TO_N = "for (int i = 0; i < 6; i++)", "for (int i = 0; i < n; i++)"


def test_generated_programs_keep_their_results():
    acted = Counter()
    for seed in range(9, 14):
        program, binary = generate_loops(seed)
        expected = run(program, binary)
        assert expected.is_comparable
        for flags in [*[[flag] for flag in FLAGS], FLAGS[seed % 4 :] + FLAGS[: seed % 4]]:
            if spirvane.optimize(binary, flags, skip_validation=True) != binary:
                acted[flags[0]] += len(flags) == 1
                assert find_fault(program, binary, expected, flags) is None, (seed, flags)
    assert all(acted[flag] for flag in FLAGS)


def promoted(code):
    return spirvane.optimize(glsl(_SHADER.format(code)), ["--ssa-rewrite"], skip_validation=True)


def counts(binary):
    """Of the loops under test, and of selections."""
    module = spirvane.load(binary)
    return len(module.find_all(op.LOOP_MERGE)) - 1, len(module.find_all(op.SELECTION_MERGE))


@pytest.mark.parametrize(
    ("flag", "code", "loops", "selections"),
    [
        (UNSWITCH, f"{TO_N} if (pushed > 0) a[i]++; else b[i]++;", 2, 1),
        (UNSWITCH, f"{UP} {{ if (rare > 0) a[i]++; if (rare > 0) b[i]++; }}", 2, 1),
        (UNSWITCH, f"{TO_N} if (flag > 3) a[i] = subgroupAdd(i);", 2, None),
        (UNSWITCH, f"{UP} if (own > 2) a[i]++;", 2, 1),
        (UNSWITCH, f"{UP} {{ if (n > 2) a[i]++; s += subgroupAdd(i); }}", 2, 1),
        (UNSWITCH, f"{UP} switch (n) {{ case 0: case 1: s++; case 2: t++; break; default: a[i]++; }}", 3, None),
        (UNSWITCH, f"{UP} {{ if (pushed > 0) a[i]++; if (a[i] == 77) return; }}", 2, None),
        (UNSWITCH, f"for (int j = 0; j < 2; j++) {{ {UP} if (pushed > 0) a[i]++; if (pushed > 0) s++; }}", 4, None),
        (PEEL, f"{UP} {{ if (i == 0) s++; if (a[i] == 77) return; }}", 1, None),
        (PEEL, f"{TO_N} if (i == 0) s = a[i]; else s += a[i - 1];", 1, None),
        (PEEL, f"{TO_N} if (i == n - 1) s += a[i]; else t += a[i];", 2, 1),
        (PEEL, f"{TO_N} if (i < n - 2) rows[id][i]++;", 2, 1),
        (PEEL, f"{UP} if (i >= 4) s++;", 2, None),
        (PEEL, f"{UP} if (i < own) s += i;", 2, 1),
        (PEEL, f"bool first = true; {TO_N} {{ if (first) s = a[i]; first = false; s++; }}", 1, None),
        (PEEL, "for (int i = 0; i < 1; i++) s += a[i];", 0, None),
        (SPLIT, f"{TO_N} {{ a[i + 1] = i; b[i] = a[i]; }}", 2, 0),
        (SPLIT, f"{TO_N} {{ s += a[i]; if (i > 3) break; t *= b[i]; }}", 2, 2),
        (SPLIT, f"{TO_N} {{ a[2 * i] = i; b[i] = a[2 * i + 3]; }}", 2, 0),
        (SPLIT, f"{TO_N} {{ others[id][i] = i; aparts[id][i] = 2; }}", 2, 0),
        (SPLIT, "int m = subgroupMax(n); for (int i = 0; i < m; i++) { a[i] = i; b[i] = i; }", 2, 0),
        (FUSE, f"if (n > 2) n = 3; {TO_N} s++; {TO_N} t++;", 1, 1),
        (FUSE, f"{TO_N} a[i + 1] = i; {TO_N} b[i] = a[i];", 1, 0),
        (FUSE, f"{UP} a[i] = i; {UP} b[i] = a[i + 6];", 1, 0),
        (FUSE, f"{UP} s += a[i]; b[0] = 1; for (int j = 7; j > 1; j--) t += b[j];", 1, 0),
        (FUSE, f"{UP} {{ if (a[i] > 0) continue; s++; }} {UP} t++; {UP} b[i]++;", 1, None),
        (FUSE, "int i = 0, j = 0; do s += a[i]; while (++i < n); do t += j; while (++j < n);", 1, 0),
    ],
)
def test_changed(flag, code, loops, selections):
    before = promoted(code)
    after = spirvane.optimize(before, [flag])
    assert after != before
    assert counts(after)[0] == loops
    assert selections in (None, counts(after)[1])
    assert spirvane.validate(after) == []
    assert spirvane.equiv(before, after, runs=1)


@pytest.mark.parametrize(
    ("flag", "code"),
    [
        (UNSWITCH, f"{UP} {{ if (own > 2) a[i]++; s += subgroupAdd(i); }}"),
        (UNSWITCH, f"{UP} {{ if (own > 2) a[i]++; bump(); }}"),
        (UNSWITCH, "do if (id == 0) seen[0][0] = 1; while (seen[0][0] == 0);"),
        (UNSWITCH, f"s = others[0][0]; {UP} {{ if (s > 2) a[i]++; barrier(); }}"),  # Others may be writing it.
        (UNSWITCH, f"{TO_N} if (rare > 0) a[i]++;"),  # Its buffer need not be bound.
        (UNSWITCH, f"{TO_N} if (table[n - 1] > 0) a[i]++;"),
        (UNSWITCH, f"{UP} {{ if (a[i] > 0) break; if (100 / n > 3) s++; }}"),
        (UNSWITCH, f"bool c; if (n > 0) c = own > 1; {TO_N} if (c) s++;"),
        (UNSWITCH, f"s = 1 << count; {TO_N} if (s > 4) t++;"),
        (UNSWITCH, f"{UP} if (a[0] > 0) a[i]--;"),
        (UNSWITCH, f"{UP} if (a[i] > 0) {{ if (rare > 0) s++; }}"),
        (UNSWITCH, f"{UP} {{ if (a[i] > 0) return; if (rare > 0) s++; }}"),
        (UNSWITCH, f"{UP} {{ bump(); if (rare > 0) s++; }}"),
        (UNSWITCH, f"{UP} {{ while (a[i] > 0) a[i]--; if (rare > 0) s++; }}"),
        (UNSWITCH, "for (int i = 3; i < 2; i++) if (rare > 0) s++;"),
        (UNSWITCH, f"s = a[n]; {TO_N} if (s > 4) t++;"),
        (UNSWITCH, f"s = tile; {TO_N} if (s > 4) t++;"),
        (UNSWITCH, f"s = int(sqrt(float(count))); {TO_N} if (s > 4) t++;"),
        (UNSWITCH, f"s = first; {TO_N} if (second > 4) t++;"),
        (UNSWITCH, f"s = sets[0].number; {TO_N} if (sets[1].number > 4) t++;"),
        (UNSWITCH, f"s = n; {'s += n; ' * 50} {TO_N} if (s > 4) t++;"),
        (UNSWITCH, f"{UP} switch (n) {{ {' '.join(f'case {number}: s++; break;' for number in range(40))} }}"),
        (PEEL, f"{UP} if (i == 2) s++;"),
        (PEEL, f"{UP} {{ if (i == n) s++; if (a[i] + i == 0) t++; }}"),
        (PEEL, f"{UP} {{ if (i << n == 0) s++; if (i << -1 == 0) t++; if ((n + 1) * i == 0) t--; }}"),
        (PEEL, "for (int i; i < 6; i++) if (i == 0) s++;"),
        (PEEL, "for (int i = 0; i < 99; i += n + 1) if (i == 0) s++;"),
        (PEEL, "for (int i = 0; i < 99; i = 2 * i + 1) if (i == 0) s++;"),
        (PEEL, "for (int i = n; i == 0; i++) if (i == n) s++;"),
        (PEEL, f"{UP} {{ int u = n, v = own; {'u ^= 5; v ^= 3; ' * 60} if (i < u + v) s++; }}"),
        (PEEL, f"{UP} if (i < 9) s++;"),
        (PEEL, f"{UP} if (i == a[i]) s++;"),
        (PEEL, f"{UP} if (i + n < 3) s++;"),
        (PEEL, f"{UP} if (i * n == 0 || n << i == 0) s++;"),
        (PEEL, f"{UP} if (n << i == n) s++;"),
        (PEEL, f"{UP} if (i < 2 * i) s++;"),
        (PEEL, f"{UP} if (i * 1073741824 > 0) s++;"),
        (PEEL, f"{UP} switch (i) {{ case 0: s++; }}"),
        (PEEL, "for (int i = 1; i < 99; i = 2 * i + 1) if (i == 3) s++;"),
        (PEEL, "for (int i = 1; i < 99; i = 3 * i - 1) if (i == 1) s++;"),
        (PEEL, "for (int i = 0; a[i & 7] > s; i++) { s++; if (i == 0) t++; if (i < n) t--; }"),
        (PEEL, "for (int i = 0; i != 6; i++) if (i < n) s++;"),
        (PEEL, "for (int i = 0; i <= 5; i++) if (i == 4) s++;"),
        (PEEL, "int i = 0; do if (i == n - 1) s++; while (i++ < n);"),
        (PEEL, f"{UP} if (i + 2147483645 > 0) s++;"),
        (PEEL, f"{UP} if (i * 1073741824 == 0) s++;"),
        (PEEL, "for (int i = 0; i <= count; i++) if (i < n) s++;"),  # The counter may wrap.
        (PEEL, "for (int i = -3; i < n; i++) if (uint(i) < uint(own)) s++;"),
        (PEEL, "for (int i = 0; i <= n; i++) if (i == n - 1) s++;"),
        (PEEL, f"{UP} if (i < own) s += subgroupAdd(i);"),
        (PEEL, f"{TO_N} if (i < rare) s++;"),
        (SPLIT, f"{TO_N} {{ a[i] = i; b[i] = a[i + 1]; }}"),
        (SPLIT, f"{TO_N} {{ s += a[i]; a[i + 1] = i; }}"),
        (SPLIT, f"{TO_N} {{ s += a[i]; b[i] = s; }}"),
        (SPLIT, f"{TO_N} {{ a[i] = i; barrier(); b[i] = i; }}"),
        (SPLIT, f"{TO_N} {{ a[i] = i; seen[id][i] = i; }}"),
        (SPLIT, f"{TO_N} {{ rows[id][i] = i; others[id][i] = 2; }}"),
        (SPLIT, f"{TO_N} {{ x[i] = i; y[i] = 2; }}"),
        (SPLIT, f"{TO_N} {{ a[i] = i; if (i == own) return; b[i] = i; }}"),
        (SPLIT, "for (int i = 0; i < 6 && a[i] > 0; i++) { b[i] = i; a[i + 1] = 0; }"),
        (SPLIT, f"{TO_N} {{ a[i] = i; shaky[id][i] = i; }}"),
        (SPLIT, f"{TO_N} {{ s += seen[0][i]; t += seen[1][i]; }}"),
        (SPLIT, f"{TO_N} {{ many[0].cells[i] = i; many[1].cells[i + 1] = 2; }}"),
        (SPLIT, f"{TO_N} {{ imageStore(texels, i, ivec4(i)); s += rows[id][i]; }}"),
        (SPLIT, f"{TO_N} {{ a[i] = i; atomicStore(others[id][i], 1, gl_ScopeDevice, 0, 0); }}"),
        (SPLIT, f"{TO_N} {{ a[i] = i; while (b[i] > 9) b[i]--; }}"),
        (SPLIT, f"{TO_N} {{ a[i] = i; if (subgroupElect()) b[i] = i; }}"),
        (SPLIT, f"{TO_N} {{ a[i] = i; {'b[i]++; ' * 64} }}"),
        (SPLIT, f"{TO_N} {{ a[i] = i; s += imageLoad(seenTexels, i).x; }}"),
        (SPLIT, f"{TO_N} {{ a[i] = i; for (int j = 0; j < 2; j++) b[j] = i; }}"),
        (SPLIT, f"{TO_N} {{ a[i] = i; int unused = b[i]; }}"),
        ("--loop-fission=50", f"{TO_N} {{ a[i] = i; b[i] = i; }}"),
        (FUSE, f"{TO_N} a[i] = i; {TO_N} b[i] = a[i + 1];"),
        (FUSE, f"{TO_N} b[i] = a[i]; {TO_N} a[i + 1] = i;"),
        (FUSE, f"{TO_N} a[i] = i; {TO_N} b[i] = a[own];"),
        (FUSE, f"{TO_N} s += a[i]; {TO_N} b[i] = s;"),
        (FUSE, f"{TO_N} a[i] = i; t = a[1]; {TO_N} b[i] = 1;"),
        (FUSE, f"{TO_N} a[i] = i; {UP} b[i] = 1;"),
        (FUSE, f"{TO_N} {{ if (a[i] > 0) break; s++; }} {TO_N} t++;"),
        (FUSE, f"{TO_N} s++; for (int i = 0; b[i]++, i < n; i++) t++;"),
        (FUSE, f"{TO_N} s++; for (int i = 0; t = b[i], i < n; i++) a[i] = 1;"),
        (FUSE, f"{TO_N} s++; int j = 0; do t++; while (j++ < n);"),
        (FUSE, f"{TO_N} bump(); {TO_N} s += p[0];"),
        (FUSE, f"{UP} if (i % 4 == 0) a[i * 1073741824] = i; {UP} if (i == 0) s = a[i * 1073741824];"),
        (FUSE, f"{UP} {{ switch (a[i]) {{ case 1: continue; }} s++; }} {UP} t++;"),
        (FUSE, f"{TO_N} s++; {TO_N} bump();"),
        (FUSE, f"{TO_N} s++; barrier(); {TO_N} t++;"),
        (FUSE, f"{TO_N} s++; {TO_N} {{ if (a[i] > 0) break; t++; }}"),
        (FUSE, f"if (n > 2) {TO_N} s++; {TO_N} t++;"),
        (FUSE, f"{TO_N} s++; while (a[t & 7] > t) t++; {TO_N} b[i]++;"),
        (FUSE, f"switch (n) {{ case 0: {TO_N} s++; case 1: {TO_N} t++; }}"),
        (FUSE, f"{TO_N} s++; for (int i = 0, u; u = subgroupAdd(i), i < n; i++) t += u;"),
        (FUSE, f"{UP} rows[id][i * 1073741824] = i; {UP} s += rows[id][i * 1073741824];"),
        (FUSE, "while (n > 9) s++; while (n > 9) t++;"),
        (FUSE, "int u; for (int i = 0; i < u; i++) s++; for (int i = 0; i < u; i++) t++;"),
        (FUSE, f"{UP} a[b[i] & 7] = i; {UP} s += a[i];"),
        (FUSE, f"{UP} a[i] = i; {UP} s += a[b[i] & 7];"),
        ("--loop-fusion=3", f"{TO_N} s += a[i]; {TO_N} t += b[i];"),
    ],
)
def test_unchanged(flag, code):
    before = promoted(code)
    assert spirvane.optimize(before, [flag], skip_validation=True) == before


def test_the_threshold_holds_for_the_whole_run():
    before = promoted(f"{TO_N} if (i == 0) s++;")
    assert spirvane.optimize(before, [PEEL, "--loop-peeling-threshold", "10"]) == before
    assert spirvane.optimize(before, [PEEL], loop_peeling_threshold=10) == before
    done = spirvane_command("opt", "--loop-peeling-threshold", "100", PEEL, "-", "-o", "-", data=before)
    assert done.output == spirvane.optimize(before, [PEEL]) != before


@pytest.mark.parametrize("flag", ["--loop-fission=0", "--loop-fusion=x", "--loop-fusion", "--loop-peeling-threshold=0"])
def test_wrong_values_are_refused(flag):
    with pytest.raises(spirvane.UsageError, match=flag.split("=")[0]):
        spirvane.optimize(b"", [flag])


def test_unswitching_stops_doubling():
    branches = " ".join(f"if (n == {number}) s += a[i];" for number in range(8))
    assert counts(spirvane.optimize(promoted(f"{UP} {{ {branches} }}"), [UNSWITCH]))[0] == 16


@pytest.mark.parametrize("turn", ["i == 0", "i < n - 2"])
def test_nothing_is_copied_without_room(turn):
    before = promoted(f"{TO_N} {{ if (flag > 0) a[i]++; if ({turn}) b[i]++; }}")
    for flag in (UNSWITCH, PEEL, SPLIT):
        after = spirvane.optimize(before, [flag], max_id_bound=spirvane.load(before).bound + 20)
        assert counts(after) == counts(before)


def looping(choice):
    """A loop of a fragment, which starts a selection with this branch."""
    return f"""OpBranch %head\n%head = OpLabel\nOpLoopMerge %exit %latch None\nOpBranch %body\n%body = OpLabel
        OpSelectionMerge %join None\n{choice}\n%then = OpLabel\nOpStore %out %a\nOpBranch %join\n%join = OpLabel
        OpBranch %latch\n%latch = OpLabel\n%r = OpLoad %uint %out\n%more = OpULessThan %bool %r %a
        OpBranchConditional %more %head %exit\n%exit = OpLabel\n"""


def test_a_switch_with_no_number_left_for_its_default_stays():
    cases = " ".join(f"{number} %then" for number in range(256))
    before = module_of("OpCapability Int8\n%byte = OpUConvert %uchar %a\n" + looping(f"OpSwitch %byte %join {cases}"))
    assert spirvane.optimize(before, [UNSWITCH])[20:] == before[20:]


def test_no_copy_is_nested_too_deeply():
    opening = "OpSelectionMerge %end{0} None\nOpBranchConditional %d %in{0} %end{0}\n%in{0} = OpLabel\n"
    closing, levels = "OpBranch %end{0}\n%end{0} = OpLabel\n", range(1020)
    code = [*map(opening.format, levels), looping("OpBranchConditional %c %then %join")]
    before = module_of("".join([*code, *map(closing.format, reversed(levels))]))
    assert spirvane.optimize(before, [UNSWITCH], skip_validation=True)[20:] == before[20:]


def linear(step, constant):
    """Of four bits, so that all its laps can be tried."""
    return Linear(4, {}).plus(Linear(4, {"lap": step, "one": constant}))


def test_no_loop_runs_more_laps_than_its_limit_says():
    rng = random.Random(0)
    relations = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]
    unknown = Linear(4, {"unknown": 1})
    for _ in range(3000):
        start, end, step = rng.randrange(16), rng.randrange(16), rng.choice([-3, -2, -1, 1, 2, 3])
        relation, is_signed, hides_start, hides_end = rng.choice(relations), *rng.choices([False, True], k=3)
        counter = linear(step, 0).plus(unknown) if hides_start else linear(step, start)
        said = most_laps(Comparison(counter, relation, unknown if hides_end else linear(0, end), is_signed))
        number = partial(to_signed, width=4 * is_signed)
        laps = next((lap for lap in range(17) if not relation(number((start + step * lap) % 16), number(end))), ENDLESS)
        assert laps <= said if hides_start or hides_end or said == ENDLESS else laps == said


def test_no_meeting_of_indices_is_missed():
    rng = random.Random(0)
    for _ in range(2000):
        one, other = (linear(rng.randint(-4, 4), rng.randrange(16)) for _ in range(2))
        last, other_last = rng.randrange(7), rng.randrange(7)
        said = equal_in(one, other, last, other_last, False)
        for lap, other_lap in product(range(last + 1), range(other_last + 1)):
            if (one.constant + one.step * lap - other.constant - other.step * other_lap) % 16 == 0:
                assert said & (EARLIER if lap < other_lap else SAME_LAP if lap == other_lap else LATER)
