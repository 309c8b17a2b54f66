layout(local_size_x = 16) in;
#define ID int(gl_LocalInvocationIndex)
layout(binding = 7) buffer Out { int results[16]; };

// CASE: no addition is lost, and reads see them after a barrier
// CHECK: @binding(0) var<storage, read_write> heat:
// CHECK: atomicAdd(
// CHECK: storageBarrier();
layout(binding = 0, r32ui) uniform uimage2D heat;
void main() {
    ivec2 at = ivec2(ID % 3, ID % 2);
    imageAtomicAdd(heat, at, uint(ID));
    memoryBarrierImage();
    barrier();
    results[ID] = int(imageLoad(heat, at).x + imageLoad(heat, at).w) + imageSize(heat).y;
}

// CASE: every dimension
layout(binding = 0, r32i) uniform iimage3D volume;
layout(binding = 1, r32i) uniform iimage2DArray layers;
layout(binding = 2, r32ui) uniform uimageBuffer line;
layout(binding = 3, r32i) uniform iimageCube cube;
layout(binding = 4, r32f) uniform image1D floats;
void main() {
    imageAtomicMin(volume, ivec3(ID % 2, ID / 2 % 2, ID / 8), -ID);
    imageAtomicXor(layers, ivec3(1, ID % 2, imageSize(layers).z - 1), ID << 27);
    imageAtomicMax(line, imageSize(line) - 1 - ID % 2, 0x80000000u + ID);
    imageStore(cube, ivec3(ID % 2, ID / 2 % 2, 2 + ID / 4), ivec4(ID));
    if (ID == 0) {
        results[0] = imageAtomicCompSwap(cube, ivec3(1, 0, 1), imageLoad(cube, ivec3(1, 0, 1)).x, 77);
        results[1] = floatBitsToInt(imageAtomicExchange(floats, 1, 2.5));
    }
}

// CASE: an array of images
layout(binding = 0, r32ui) uniform uimage2D counts[2];
void count(int which) { imageAtomicAdd(counts[which], ivec2(ID & 1, 1), 1u); }
void main() { count(0); count(int(gl_NumWorkGroups.x) & 1); }

// CASE: a write beyond a row does not reach the next
// CHECK: if all(
// CHECK-NEXT: atomicStore(
// NOT RUN: the interpreter takes it as undefined
layout(binding = 0, r32ui) uniform uimage2D heat;
void main() { imageStore(heat, ivec2(imageSize(heat).x, ID), uvec4(1)); imageAtomicOr(heat, ivec2(0), 1u); }
