#extension GL_EXT_null_initializer : enable
layout(local_size_x = 2) in;
#define ID gl_LocalInvocationIndex

// CASE: std140 arrays and small matrices
// CHECK: @size(16) value: f32
layout(binding = 0, std140) uniform Given { float weights[3]; mat2 skew; vec2 pairs[2]; float bias; };
layout(binding = 1) buffer Out { vec2 results[]; };
void main() { float own[3] = weights; results[ID] = skew * pairs[ID] * own[ID + 1] + bias + skew[ID]; }

// CASE: row-major matrices, whole and in parts
layout(binding = 0, row_major) buffer Data { mat3x2 a; mat2x4 b[2]; mat3x2 c[2]; vec4 results[2]; };
void main() { c[ID] = a * 2.0; c[ID][2] = a[ID]; c[ID][ID].y = 9.0; results[ID] = b[ID][1] + b[1 - ID] * vec2(1, 2); }

// CASE: scalar layout
struct Vertex { vec3 place; float weight; vec3 normal; };
layout(binding = 0, scalar) buffer Data { float first; vec3 shift; Vertex vertices[]; };
void main() { Vertex own = vertices[ID]; own.place += shift; own.normal.y = first; vertices[ID + 2] = own; }

// CASE: a layout that no type has is read as words
// CHECK: array<vec4u, 3>
layout(binding = 0, scalar) uniform Given { float first; float rest[5]; vec3 pairs[2]; };
layout(binding = 1) buffer Out { float results[]; };
void main() { results[ID] = first + rest[ID + 2] + pairs[ID].z; }

// CASE: a storage buffer needs no bytes after its last member
// CHECK: color: array<f32, 4>,
layout(binding = 0) buffer Data { vec4 color; float total; };
void main() { if (ID == 0) total = dot(color, color); }

// CASE: atomics and plain uses of one array
// CHECK: counts: array<atomic<u32>, 4>,
// CHECK-NEXT: plain: u32,
layout(binding = 0) buffer Data { uint counts[4]; uint plain; int signed_ones[2]; };
void main() {
    counts[ID] = plain;
    counts[ID + 2] = atomicAdd(counts[ID], 3u) + atomicCompSwap(counts[ID], plain + 3u, 8u);
    atomicMin(signed_ones[ID], -5);
}

// CASE: two views of one buffer
// CHECK: * 2u + 1u] = arrayLength(
layout(binding = 0) buffer Words { uint words[]; };
layout(binding = 0) buffer Pairs { uvec2 pairs[]; };
void main() { pairs[ID + 4] = uvec2(words[ID], words.length()); }

// CASE: write-only buffers
// CHECK: var<storage, read_write>
layout(binding = 0) writeonly buffer Out { uint results[]; };
void main() { results[ID] = ID + 7; }

// CASE: 16-bit storage
layout(binding = 0) buffer Data { float16_t halves[8]; };
void main() { halves[ID + 3] = float16_t(float(ID) + 0.5); }

// CASE: push constants go above their group's bindings
// CHECK: @group(0) @binding(4) var<uniform> pushed
layout(push_constant) uniform Pushed { int gain; int table[2]; } pushed;
layout(binding = 3) buffer Out { int results[]; };
void main() { results[ID] = pushed.gain + pushed.table[ID]; }

// CASE: or where they are told to
// OPTIONS: {"push_constant_slot": (1, 6)}
// CHECK: @group(1) @binding(6) var<uniform> pushed
layout(push_constant) uniform Pushed { int gain; } pushed;
layout(binding = 3) buffer Out { int results[]; };
void main() { results[ID] = pushed.gain; }

// CASE: workgroup memory with an initializer
// CHECK: cleared = 0;
shared int cleared = {};
layout(binding = 0) buffer Out { int results[]; };
void main() { results[ID] = cleared; barrier(); if (ID == 0) cleared = 5; }

// CASE: storage images
layout(binding = 0, rgba8) writeonly uniform image2D target;
layout(binding = 1, r32f) readonly uniform image2D source;
void main() { imageStore(target, ivec2(ID, 1), imageLoad(source, ivec2(1, ID)).xxxw * 0.25); }

// CASE: a swizzle of what a parameter points to
// CHECK: (*body).zw
layout(binding = 0) buffer Out { vec2 results[]; };
vec2 advance(inout vec4 body) { body.x += 1.0; return body.zw; }
void main() { vec4 body = vec4(ID, 1, ID + 2, 3); results[ID] = advance(body); }
