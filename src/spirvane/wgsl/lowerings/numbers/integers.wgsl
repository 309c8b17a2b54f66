// 64-bit integers as pairs of words, the low one first. Each paragraph is one routine, named for its operation.

fn spv_add_u64(a: vec2u, b: vec2u) -> vec2u {
    let low = a.x + b.x;
    return vec2u(low, a.y + b.y + u32(low < a.x));
}

fn spv_sub_u64(a: vec2u, b: vec2u) -> vec2u {
    return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn spv_neg_i64(a: vec2u) -> vec2u {
    return spv_sub_u64(vec2u(), a);
}

fn spv_negateIf_i64(a: vec2u, condition: bool) -> vec2u {
    return select(a, spv_neg_i64(a), condition);
}

fn spv_abs_i64(a: vec2u) -> vec2u {
    return spv_negateIf_i64(a, i32(a.y) < 0);
}

fn spv_sign_i64(a: vec2u) -> vec2u {
    return select(vec2u(u32(any(a != vec2u())), 0), vec2u(0xffffffff), i32(a.y) < 0);
}

fn spv_product_u64(a: u32, b: u32) -> vec2u {
    let low = (a & 0xffff) * (b & 0xffff);
    let middle = (a >> 16) * (b & 0xffff) + (low >> 16);
    let carried = (a & 0xffff) * (b >> 16) + (middle & 0xffff);
    return vec2u(a * b, (a >> 16) * (b >> 16) + (middle >> 16) + (carried >> 16));
}

fn spv_mul_u64(a: vec2u, b: vec2u) -> vec2u {
    return spv_product_u64(a.x, b.x) + vec2u(0, a.x * b.y + a.y * b.x);
}

fn spv_highProduct_u64(a: vec2u, b: vec2u) -> vec2u {
    let middle = spv_add_u64(spv_product_u64(a.y, b.x), vec2u(spv_product_u64(a.x, b.x).y, 0));
    let carried = spv_add_u64(spv_product_u64(a.x, b.y), vec2u(middle.x, 0));
    return spv_add_u64(spv_add_u64(spv_product_u64(a.y, b.y), vec2u(middle.y, 0)), vec2u(carried.y, 0));
}

// The quotient, then the remainder.
fn spv_divide_u64(a: vec2u, b: vec2u) -> vec4u {
    if (a.y | b.y) == 0 {
        return vec4u(a.x / b.x, 0, a.x % b.x, 0);
    }
    var quotient = vec2u();
    var rest = a;
    for (var place = spv_leadingZeros_u64(b) - spv_leadingZeros_u64(a); place >= 0; place--) {
        let part = spv_shl_u64(b, u32(place));
        let fits = !spv_lt_u64(rest, part);
        quotient = spv_shl_u64(quotient, 1) | vec2u(u32(fits), 0);
        rest = select(rest, spv_sub_u64(rest, part), fits);
    }
    return vec4u(quotient, rest);
}

fn spv_div_u64(a: vec2u, b: vec2u) -> vec2u {
    return spv_divide_u64(a, b).xy;
}

fn spv_mod_u64(a: vec2u, b: vec2u) -> vec2u {
    return spv_divide_u64(a, b).zw;
}

fn spv_div_i64(a: vec2u, b: vec2u) -> vec2u {
    return spv_negateIf_i64(spv_div_u64(spv_abs_i64(a), spv_abs_i64(b)), i32(a.y ^ b.y) < 0);
}

fn spv_mod_i64(a: vec2u, b: vec2u) -> vec2u {
    return spv_negateIf_i64(spv_mod_u64(spv_abs_i64(a), spv_abs_i64(b)), i32(a.y) < 0);
}

fn spv_signedMod_i64(a: vec2u, b: vec2u) -> vec2u {
    let rest = spv_mod_i64(a, b);
    return select(rest, spv_add_u64(rest, b), any(rest != vec2u()) && i32(rest.y ^ b.y) < 0);
}

fn spv_addUnsignedSaturated_u64(a: vec2u, b: vec2u) -> vec2u {
    return spv_add_u64(a, spv_min_u64(b, ~a));
}

fn spv_addSaturated_i64(a: vec2u, b: vec2u) -> vec2u {
    let sum = spv_add_u64(a, b);
    let limit = vec2u(0xffffffff, 0x7fffffff) ^ spv_shr_i64(a, 63);
    return select(sum, limit, i32((a.y ^ sum.y) & (b.y ^ sum.y)) < 0);
}

fn spv_shl_u64(a: vec2u, count: u32) -> vec2u {
    let by = count & 31;
    return select(vec2u(a.x << by, (a.y << by) | ((a.x >> 1) >> (31 - by))), vec2u(0, a.x << by), count >= 32);
}

fn spv_shr_u64(a: vec2u, count: u32) -> vec2u {
    let by = count & 31;
    return select(vec2u((a.x >> by) | ((a.y << 1) << (31 - by)), a.y >> by), vec2u(a.y >> by, 0), count >= 32);
}

fn spv_shr_i64(a: vec2u, count: u32) -> vec2u {
    let signs = vec2u(u32(i32(a.y) >> 31));
    return spv_shr_u64(a ^ signs, count) ^ signs;
}

fn spv_leadingZeros_u64(a: vec2u) -> i32 {
    return i32(select(countLeadingZeros(a.y), 32 + countLeadingZeros(a.x), a.y == 0));
}

fn spv_countOneBits_u64(a: vec2u) -> u32 {
    return countOneBits(a.x) + countOneBits(a.y);
}

fn spv_reverseBits_u64(a: vec2u) -> vec2u {
    return reverseBits(a.yx);
}

fn spv_extractBits_u64(a: vec2u, offset: u32, count: u32) -> vec2u {
    return select(spv_shr_u64(spv_shl_u64(a, 64 - offset - count), 64 - count), vec2u(), count == 0);
}

fn spv_extractBits_i64(a: vec2u, offset: u32, count: u32) -> vec2u {
    return select(spv_shr_i64(spv_shl_u64(a, 64 - offset - count), 64 - count), vec2u(), count == 0);
}

fn spv_insertBits_u64(a: vec2u, b: vec2u, offset: u32, count: u32) -> vec2u {
    let mask = spv_shl_u64(spv_extractBits_u64(vec2u(0xffffffff), 0, count), offset);
    return (a & ~mask) | (spv_shl_u64(b, offset) & mask);
}

fn spv_eq_u64(a: vec2u, b: vec2u) -> bool {
    return all(a == b);
}

fn spv_ne_u64(a: vec2u, b: vec2u) -> bool {
    return any(a != b);
}

fn spv_lt_u64(a: vec2u, b: vec2u) -> bool {
    return a.y < b.y || (a.y == b.y && a.x < b.x);
}

fn spv_le_u64(a: vec2u, b: vec2u) -> bool {
    return !spv_lt_u64(b, a);
}

fn spv_gt_u64(a: vec2u, b: vec2u) -> bool {
    return spv_lt_u64(b, a);
}

fn spv_ge_u64(a: vec2u, b: vec2u) -> bool {
    return !spv_lt_u64(a, b);
}

fn spv_min_u64(a: vec2u, b: vec2u) -> vec2u {
    return select(a, b, spv_lt_u64(b, a));
}

fn spv_max_u64(a: vec2u, b: vec2u) -> vec2u {
    return select(a, b, spv_lt_u64(a, b));
}

fn spv_clamp_u64(a: vec2u, low: vec2u, high: vec2u) -> vec2u {
    return spv_min_u64(spv_max_u64(a, low), high);
}

fn spv_lt_i64(a: vec2u, b: vec2u) -> bool {
    return i32(a.y) < i32(b.y) || (a.y == b.y && a.x < b.x);
}

fn spv_le_i64(a: vec2u, b: vec2u) -> bool {
    return !spv_lt_i64(b, a);
}

fn spv_gt_i64(a: vec2u, b: vec2u) -> bool {
    return spv_lt_i64(b, a);
}

fn spv_ge_i64(a: vec2u, b: vec2u) -> bool {
    return !spv_lt_i64(a, b);
}

fn spv_min_i64(a: vec2u, b: vec2u) -> vec2u {
    return select(a, b, spv_lt_i64(b, a));
}

fn spv_max_i64(a: vec2u, b: vec2u) -> vec2u {
    return select(a, b, spv_lt_i64(a, b));
}

fn spv_clamp_i64(a: vec2u, low: vec2u, high: vec2u) -> vec2u {
    return spv_min_i64(spv_max_i64(a, low), high);
}

// The nearest 32-bit integer.
fn spv_saturate_i64(a: vec2u) -> i32 {
    return i32(spv_clamp_i64(a, vec2u(0x80000000, 0xffffffff), vec2u(0x7fffffff, 0)).x);
}
