// IEEE 754's 64-bit floats as pairs of words, the low one first. Rounding is to the nearest, with ties to even, and
// subnormals are kept. Each paragraph is one routine, named for its operation.

// The magnitude is digits * 2^exponent. Unless it is zero, the highest bit of the digits is bit 62.
struct spv_Parts_f64 {
    digits: vec2u,
    exponent: i32,
}

fn spv_parts_f64(a: vec2u) -> spv_Parts_f64 {
    let field = i32(extractBits(a.y, 20, 11));
    let digits = vec2u(a.x, (a.y & 0xfffff) | (u32(field != 0) << 20));
    let by = spv_leadingZeros_u64(digits) - 1;
    return spv_Parts_f64(spv_shl_u64(digits, u32(by)), max(field, 1) - 1075 - by);
}

// The lowest bit records whether any that was dropped was set.
fn spv_shrSticky_u64(a: vec2u, count: i32) -> vec2u {
    let by = u32(min(count, 63));
    let kept = spv_shr_u64(a, by);
    return kept | vec2u(u32(any(spv_shl_u64(kept, by) != a)), 0);
}

// The bits of digits * 2^exponent, in a format with so many bits of fraction and this largest exponent.
fn spv_encode_f64(digits: vec2u, exponent: i32, fraction: i32, bias: i32) -> vec2u {
    let zeros = spv_leadingZeros_u64(digits);
    let least = 1 - bias - fraction;
    let unit = max(exponent - zeros + 63 - fraction, least);
    let quarters = spv_shrSticky_u64(spv_shl_u64(digits, u32(zeros)), unit - exponent + zeros - 2);
    let rounded = spv_shr_u64(spv_add_u64(quarters, vec2u(1 + ((quarters.x >> 2) & 1), 0)), 2);
    let field = spv_shl_u64(vec2u(u32(min(unit - least, 2 * bias + 1)), 0), u32(fraction));
    let infinity = spv_shl_u64(vec2u(u32(2 * bias + 1), 0), u32(fraction));
    return select(spv_min_u64(spv_add_u64(field, rounded), infinity), vec2u(), zeros == 64);
}

// The sign is the highest bit of its word.
fn spv_make_f64(signs: u32, digits: vec2u, exponent: i32) -> vec2u {
    return spv_encode_f64(digits, exponent, 52, 1023) | vec2u(0, signs & 0x80000000);
}

fn spv_isFinite_f64(a: vec2u) -> bool {
    return (a.y & 0x7ff00000) != 0x7ff00000;
}

fn spv_isZero_f64(a: vec2u) -> bool {
    return (a.x | (a.y << 1)) == 0;
}

fn spv_isInf_f64(a: vec2u) -> bool {
    return all(spv_abs_f64(a) == vec2u(0, 0x7ff00000));
}

fn spv_isNan_f64(a: vec2u) -> bool {
    return spv_lt_u64(vec2u(0, 0x7ff00000), spv_abs_f64(a));
}

// An infinity, or else NaN.
fn spv_special_f64(signs: u32, is_nan: bool) -> vec2u {
    return vec2u(0, select((signs & 0x80000000) | 0x7ff00000, 0x7ff80000u, is_nan));
}

fn spv_abs_f64(a: vec2u) -> vec2u {
    return vec2u(a.x, a.y & 0x7fffffff);
}

fn spv_neg_f64(a: vec2u) -> vec2u {
    return vec2u(a.x, a.y ^ 0x80000000);
}

fn spv_sign_f64(a: vec2u) -> vec2u {
    return select(vec2u(0, (a.y & 0x80000000) | 0x3ff00000), a, spv_isZero_f64(a));
}

fn spv_add_f64(a: vec2u, b: vec2u) -> vec2u {
    let is_swapped = spv_lt_u64(spv_abs_f64(a), spv_abs_f64(b));
    let larger = select(a, b, is_swapped);
    let is_difference = i32(a.y ^ b.y) < 0;
    if !spv_isFinite_f64(larger) {
        return spv_special_f64(larger.y, spv_isNan_f64(larger) || all(a == spv_neg_f64(b)));
    }
    let first = spv_parts_f64(larger);
    let second = spv_parts_f64(select(b, a, is_swapped));
    let aligned = spv_shrSticky_u64(second.digits, first.exponent - second.exponent);
    let sum = spv_add_u64(first.digits, spv_negateIf_i64(aligned, is_difference));
    return spv_make_f64(select(larger.y, a.y & b.y, all(sum == vec2u())), sum, first.exponent);
}

fn spv_sub_f64(a: vec2u, b: vec2u) -> vec2u {
    return spv_add_f64(a, spv_neg_f64(b));
}

fn spv_mul_f64(a: vec2u, b: vec2u) -> vec2u {
    if !spv_isFinite_f64(a) || !spv_isFinite_f64(b) {
        return spv_special_f64(a.y ^ b.y, spv_isNan_f64(a) || spv_isNan_f64(b) || spv_isZero_f64(a) || spv_isZero_f64(b));
    }
    let first = spv_parts_f64(a);
    let second = spv_parts_f64(b);
    let sticky = vec2u(u32(any(spv_mul_u64(first.digits, second.digits) != vec2u())), 0);
    let high = spv_highProduct_u64(first.digits, second.digits);
    return spv_make_f64(a.y ^ b.y, high | sticky, first.exponent + second.exponent + 64);
}

fn spv_div_f64(a: vec2u, b: vec2u) -> vec2u {
    if !spv_isFinite_f64(a) || spv_isNan_f64(b) || spv_isZero_f64(b) {
        let is_nan = spv_isNan_f64(a) || !spv_isFinite_f64(b) || spv_isZero_f64(a);
        return spv_special_f64(a.y ^ b.y, is_nan);
    }
    let first = spv_parts_f64(select(a, vec2u(), spv_isInf_f64(b)));
    let second = spv_parts_f64(b);
    var quotient = vec2u();
    var rest = first.digits;
    for (var place = 0; place <= 56; place++) {
        let fits = !spv_lt_u64(rest, second.digits);
        quotient = spv_shl_u64(quotient, 1) | vec2u(u32(fits), 0);
        rest = spv_shl_u64(select(rest, spv_sub_u64(rest, second.digits), fits), 1);
    }
    let sticky = vec2u(u32(any(rest != vec2u())), 0);
    return spv_make_f64(a.y ^ b.y, quotient | sticky, first.exponent - second.exponent - 56);
}

fn spv_sqrt_f64(a: vec2u) -> vec2u {
    if !spv_isZero_f64(a) && a.y >= 0x7ff00000 {
        return spv_special_f64(0, any(a != vec2u(0, 0x7ff00000)));
    }
    let parts = spv_parts_f64(a);
    var digits = spv_shl_u64(parts.digits, u32(parts.exponent & 1));
    var root = vec2u();
    var rest = vec2u();
    for (var place = 0; place <= 56; place++) {
        rest = spv_shl_u64(rest, 2) | vec2u(digits.y >> 30, 0);
        digits = spv_shl_u64(digits, 2);
        let trial = spv_shl_u64(root, 2) | vec2u(1, 0);
        let fits = !spv_lt_u64(rest, trial);
        root = spv_shl_u64(root, 1) | vec2u(u32(fits), 0);
        rest = select(rest, spv_sub_u64(rest, trial), fits);
    }
    return spv_make_f64(a.y, root | vec2u(u32(any(rest != vec2u())), 0), (parts.exponent >> 1) - 25);
}

fn spv_inverseSqrt_f64(a: vec2u) -> vec2u {
    return spv_div_f64(vec2u(0, 0x3ff00000), spv_sqrt_f64(a));
}

fn spv_fma_f64(a: vec2u, b: vec2u, c: vec2u) -> vec2u {
    return spv_add_f64(spv_mul_f64(a, b), c);
}

fn spv_mod_f64(a: vec2u, b: vec2u) -> vec2u {
    return spv_sub_f64(a, spv_mul_f64(b, spv_trunc_f64(spv_div_f64(a, b))));
}

fn spv_floorMod_f64(a: vec2u, b: vec2u) -> vec2u {
    return spv_sub_f64(a, spv_mul_f64(b, spv_floor_f64(spv_div_f64(a, b))));
}

// A signed integer that orders numbers as they are ordered, with one zero.
fn spv_rank_f64(a: vec2u) -> vec2u {
    return spv_negateIf_i64(spv_abs_f64(a), i32(a.y) < 0);
}

fn spv_eq_f64(a: vec2u, b: vec2u) -> bool {
    return !spv_isNan_f64(a) && all(spv_rank_f64(a) == spv_rank_f64(b));
}

fn spv_ne_f64(a: vec2u, b: vec2u) -> bool {
    return !spv_eq_f64(a, b);
}

fn spv_lt_f64(a: vec2u, b: vec2u) -> bool {
    return !spv_isNan_f64(a) && !spv_isNan_f64(b) && spv_lt_i64(spv_rank_f64(a), spv_rank_f64(b));
}

fn spv_le_f64(a: vec2u, b: vec2u) -> bool {
    return spv_lt_f64(a, b) || spv_eq_f64(a, b);
}

fn spv_gt_f64(a: vec2u, b: vec2u) -> bool {
    return spv_lt_f64(b, a);
}

fn spv_ge_f64(a: vec2u, b: vec2u) -> bool {
    return spv_le_f64(b, a);
}

fn spv_differs_f64(a: vec2u, b: vec2u) -> bool {
    return spv_lt_f64(a, b) || spv_lt_f64(b, a);
}

fn spv_min_f64(a: vec2u, b: vec2u) -> vec2u {
    return select(a, b, spv_lt_f64(b, a) || spv_isNan_f64(a));
}

fn spv_max_f64(a: vec2u, b: vec2u) -> vec2u {
    return select(a, b, spv_lt_f64(a, b) || spv_isNan_f64(a));
}

fn spv_clamp_f64(a: vec2u, low: vec2u, high: vec2u) -> vec2u {
    return spv_min_f64(spv_max_f64(a, low), high);
}

fn spv_trunc_f64(a: vec2u) -> vec2u {
    let exponent = i32(extractBits(a.y, 20, 11)) - 1023;
    return a & spv_shl_u64(vec2u(0xffffffff), u32(select(max(52 - exponent, 0), 63, exponent < 0)));
}

fn spv_floor_f64(a: vec2u) -> vec2u {
    let whole = spv_trunc_f64(a);
    return select(whole, spv_add_f64(whole, vec2u(0, 0xbff00000)), spv_lt_f64(a, whole));
}

fn spv_ceil_f64(a: vec2u) -> vec2u {
    return spv_neg_f64(spv_floor_f64(spv_neg_f64(a)));
}

// From 2^52 on there are only whole numbers.
fn spv_round_f64(a: vec2u) -> vec2u {
    let large = vec2u(0, 0x43300000);
    let whole = spv_sub_f64(spv_add_f64(spv_abs_f64(a), large), large);
    return select(a, whole | vec2u(0, a.y & 0x80000000), spv_abs_f64(a).y < large.y);
}

fn spv_fract_f64(a: vec2u) -> vec2u {
    return spv_sub_f64(a, spv_floor_f64(a));
}

fn spv_modfWhole_f64(a: vec2u) -> vec2u {
    return spv_trunc_f64(a);
}

fn spv_modfFract_f64(a: vec2u) -> vec2u {
    let rest = select(spv_sub_f64(a, spv_trunc_f64(a)), vec2u(), spv_isInf_f64(a));
    return rest | vec2u(0, a.y & 0x80000000);
}

fn spv_frexpFract_f64(a: vec2u) -> vec2u {
    return spv_make_f64(a.y, spv_parts_f64(a).digits, -63);
}

fn spv_frexpExp_f64(a: vec2u) -> i32 {
    return select(spv_parts_f64(a).exponent + 63, 0, spv_isZero_f64(a));
}

fn spv_ldexp_f64(a: vec2u, exponent: i32) -> vec2u {
    let parts = spv_parts_f64(a);
    return select(a, spv_make_f64(a.y, parts.digits, parts.exponent + clamp(exponent, -4096, 4096)), spv_isFinite_f64(a));
}

fn spv_mix_f64(a: vec2u, b: vec2u, share: vec2u) -> vec2u {
    return spv_add_f64(spv_mul_f64(a, spv_sub_f64(vec2u(0, 0x3ff00000), share)), spv_mul_f64(b, share));
}

fn spv_step_f64(edge: vec2u, a: vec2u) -> vec2u {
    return select(vec2u(0, 0x3ff00000), vec2u(), spv_lt_f64(a, edge));
}

fn spv_smoothstep_f64(low: vec2u, high: vec2u, a: vec2u) -> vec2u {
    let t = spv_clamp_f64(spv_div_f64(spv_sub_f64(a, low), spv_sub_f64(high, low)), vec2u(), vec2u(0, 0x3ff00000));
    return spv_mul_f64(spv_mul_f64(t, t), spv_sub_f64(vec2u(0, 0x40080000), spv_add_f64(t, t)));
}

fn spv_fromFloat_f64(a: f32) -> vec2u {
    let bits = bitcast<u32>(a);
    let field = i32(extractBits(bits, 23, 8));
    let finite = spv_make_f64(bits, vec2u((bits & 0x7fffff) | (u32(field != 0) << 23), 0), max(field, 1) - 150);
    return select(finite, spv_special_f64(bits, (bits & 0x7fffff) != 0), field == 255);
}

// The bits of the nearest magnitude in a narrower format.
fn spv_shorten_f64(a: vec2u, fraction: i32, bias: i32) -> u32 {
    let parts = spv_parts_f64(a);
    return spv_encode_f64(parts.digits, parts.exponent, fraction, bias).x | (u32(spv_isNan_f64(a)) << u32(fraction - 1));
}

fn spv_toFloat_f64(a: vec2u) -> f32 {
    return bitcast<f32>(spv_shorten_f64(a, 23, 127) | (a.y & 0x80000000));
}

fn spv_toHalf_f64(a: vec2u) -> u32 {
    return spv_shorten_f64(a, 10, 15) | ((a.y >> 16) & 0x8000);
}

fn spv_toInteger_f64(a: vec2u) -> vec2u {
    let parts = spv_parts_f64(a);
    let whole = spv_shr_u64(parts.digits, u32(clamp(-parts.exponent, 0, 63)));
    return spv_negateIf_i64(spv_shl_u64(whole, u32(parts.exponent > 0)), i32(a.y) < 0);
}

fn spv_toDouble_u64(a: vec2u) -> vec2u {
    return spv_make_f64(0, a, 0);
}

fn spv_toDouble_i64(a: vec2u) -> vec2u {
    return spv_make_f64(a.y, spv_abs_i64(a), 0);
}

fn spv_toFloat_u64(a: vec2u) -> f32 {
    return bitcast<f32>(spv_encode_f64(a, 0, 23, 127).x);
}

fn spv_toFloat_i64(a: vec2u) -> f32 {
    return bitcast<f32>(spv_encode_f64(spv_abs_i64(a), 0, 23, 127).x | (a.y & 0x80000000));
}
