#version 450
// Vector comparisons, selections, swizzles and dynamic lanes.
layout(local_size_x = 4) in;
layout(binding = 0) uniform Settings { ivec4 limits; };
layout(binding = 1) readonly buffer Source { ivec4 rows[4]; };
layout(binding = 2) buffer Target { ivec4 results[4]; };

void main() {
    ivec4 row = rows[gl_LocalInvocationIndex];
    bvec4 is_low = lessThan(row, limits);
    ivec4 chosen = mix(row.wzyx - 3, abs(row) * 2, is_low);
    if (any(is_low) && !all(is_low)) chosen.yw = chosen.xz & row.ww;
    chosen[row.x & 3] += sign(row.y - limits.z);
    results[gl_LocalInvocationIndex] = clamp(chosen, -1000, 1000);
}
