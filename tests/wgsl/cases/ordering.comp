layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint data[16]; };
shared uint held[4];
#define ID gl_LocalInvocationIndex

// CASE: coherent members are atomics, and their neighbours are not
// CHECK: plain: u32
// CHECK: parts: array<array<atomic<u32>, 2>, 4>
// CHECK: atomicStore
// CHECK: atomicLoad
layout(binding = 1) buffer Parts { uint plain; coherent vec2 parts[4]; };
void main() { parts[ID] = vec2(ID, plain); memoryBarrierBuffer(); barrier(); data[ID] = uint(parts[3 - ID].x); }

// CASE: Vulkan's memory model makes each access coherent
// CHECK: atomicStore
#pragma use_vulkan_memory_model
layout(binding = 1) buffer Parts { devicecoherent float parts[4]; };
void main() { parts[ID] += 1.0; }

// CASE: a volatile buffer of structs and halves
// CHECK: array<atomic<u32>>
struct Pair { float16_t half_value; mat2 matrix; };
layout(binding = 1) volatile buffer Pairs { Pair pairs[4]; };
void main() { pairs[ID].half_value = float16_t(ID); pairs[ID].matrix[1] = pairs[ID].matrix[0]; }

// CASE: a coherent buffer that is only read
// CHECK-NOT: atomic
layout(binding = 1) coherent buffer Parts { uint parts[4]; };
void main() { data[ID] = parts[ID]; }

// CASE: a coherent image with atomics to take turns by
// REFUSED: coherent image
layout(binding = 1, r32ui) coherent uniform uimage2D image;
void main() { imageStore(image, ivec2(ID), uvec4(1)); data[atomicAdd(data[9], 1)] = imageLoad(image, ivec2(0)).x; }

// CASE: such an image in Vulkan's memory model
// REFUSED: coherent image
#pragma use_vulkan_memory_model
layout(binding = 1, r32ui) devicecoherent uniform uimage2D image;
void main() { imageStore(image, ivec2(ID), uvec4(1)); data[atomicAdd(data[9], 1)] = imageLoad(image, ivec2(0)).x; }

// CASE: a control barrier does the work of a memory barrier in divergent code
// CHECK-NOT: skip
// CHECK: workgroupBarrier();
// CHECK-NEXT: storageBarrier();
void main() { if (ID == 0) { data[8] = 5; memoryBarrierBuffer(); } barrier(); data[ID] = data[8]; }

// CASE: a memory barrier before an atomic in divergent code
// CHECK: [8] = 5
// CHECK: storageBarrier();
// CHECK: atomicAdd
layout(binding = 1) buffer Flag { uint flag; };
void main() { if (ID == 1) { data[8] = 5; memoryBarrierBuffer(); atomicAdd(flag, 1); } }

// CASE: a subgroup barrier in divergent code
// CHECK: workgroupBarrier();
// NOT RUN: the two drivers may choose different subgroup sizes
void main() { if (ID < 2) { held[ID] = data[ID]; subgroupBarrier(); data[ID] = held[1 - ID]; } }

// CASE: barriers under conditions from a buffer that is written
// CHECK: any_in_workgroup
uint rotated(uint value) { held[ID] = value; barrier(); value = held[(ID + 1) % 4]; barrier(); return value; }
void main() {
    uint value = data[ID];
    for (uint turn = 0; turn < data[8] % 3 + 2; turn++) {
        if ((data[9] + turn) % 2 == 0) value += rotated(value);
        if (value % 2 == 0) continue;
        value *= 3;
    }
    data[ID] = value;
}
