"""Long chains of `else if` stay chains while Tint takes them, and are laid flat beyond that."""

import pytest

import spirvane
from support import extremes
from support.running import glsl
from support.translating import accepted, check_on_wgpu, verify_each_lowering

# Each invocation takes another arm. A shape is an arm, what ends the chain, and the code around it.
SHAPES = {
    "stores": ("if (i < {n}u) d[i] = {value}u;", "d[i] = 1u;", "{chain}"),
    "results": ("if (i < {n}u) {{ r = d[{n}] ^ {value}u; d[i + 512u] = r; }}", "r = 1u;", "{chain} d[i + 256u] = r;"),
    "returns": ("if (i < {n}u) {{ d[i] = {value}u; return; }}", "{ d[i] = 1u; return; }", "{chain}"),
    "calls": ("if (count(i) < {n}u) d[i] += {value}u;", "d[i] += 1u;", "{chain}"),
    "shared variables": ("if (i < {n}u) {{ t[{n} % 2] = i; d[i] = t[{n} % 2] + {value}u; }}", "{}", "{chain}"),
    "jumps": (
        "if (i + k < {n}u) {{ if (k == {n}u % 4u) break; if (k == 1u) continue; d[i] += {value}u; }}",
        "break;",
        "for (uint k = 0u; k < 4u; k++) {{ {chain} d[i] += 3u; }}",
    ),
    "breaks of a switch": (
        "if (i < {n}u) {{ if (i % 3u == 0u) break; d[i] = {value}u; }}",
        "{}",
        "switch (i % 2u) {{ case 0u: {chain} d[i] += 3u; break; default: d[i] = 2u; }}",
    ),
}


def shader(shape, length, depth=0):
    """`depth` is of the switches around it all, which leave less room for the chain."""
    arm, last, around = SHAPES[shape]
    chain = " else ".join([*(arm.format(n=n + 1, value=7000 + n) for n in range(length)), last])
    body = "switch (0) { default: " * depth + around.format(chain=chain) + "}" * depth
    return glsl(f"""
        layout(local_size_x = 16) in;
        layout(binding = 0) buffer Data {{ uint d[1024]; }};
        uint count(uint i) {{ d[i + 256u]++; return i; }}
        void main() {{ uint i = gl_LocalInvocationIndex, r, t[2]; {body} }}""")


@pytest.mark.parametrize("flags", [[], ["--ssa-rewrite"]])
def test_a_chain_that_fits_is_printed_as_one(flags):
    assert accepted(spirvane.optimize(shader("results", 110), flags)).source.count("} else if") == 109


@pytest.mark.parametrize("has_phis", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_chain_that_is_laid_flat_does_what_it_did(shape, has_phis):
    """It is a short one with little room, since lavapipe runs no more than 80 nested branches correctly."""
    binary = spirvane.optimize(shader(shape, 14, depth=37), ["--ssa-rewrite"] * has_phis)
    verify_each_lowering(binary)
    assert "else if" not in accepted(binary).source
    check_on_wgpu(binary)


@pytest.mark.parametrize("length", [122, 123, 200])
def test_chains_around_the_limit(length):
    accepted(shader("stores", length))


def test_declarations_between_the_arms_count():
    """Each variable is declared just outside the two arms that use it, which breaks the `else if`."""
    names = ", ".join(f"v{n}" for n in range(101))
    arms = [f"if (d[0] < {n}u) {{ v{n} = d[1]; v{n + 1} = d[2]; d[3] = v{n} + v{n + 1}; }}" for n in range(100)]
    body = f"uint {names}; {' else '.join(arms)}"
    accepted(glsl(f"layout(binding = 0) buffer B {{ uint d[4]; }}; void main() {{ {body} }}"))


def test_switches_nest_as_deep_as_tint_takes_them():
    accepted(spirvane.assemble(extremes.switches(41), target_env="spv1.3"))
    with pytest.raises(spirvane.Unsupported, match="nested this deeply"):
        spirvane.to_wgsl(spirvane.assemble(extremes.switches(42), target_env="spv1.3"))


def test_a_phi_that_is_set_before_the_chain_keeps_its_own_variable():
    binary = glsl("""
        layout(local_size_x = 16) in;
        layout(binding = 0) buffer Data { uint d[64]; };
        void main() {
            uint i = gl_LocalInvocationIndex, early = 5u, late = 9u;
            if (i % 2u == 0u) { d[i + 16u] = 1u; early = 6u; }
            if (i % 3u != 0u) { if (i > 7u) d[i + 32u] = 2u; late = early; }
            d[i] = late;
        }""")
    check_on_wgpu(spirvane.optimize(binary, ["--ssa-rewrite"]))
