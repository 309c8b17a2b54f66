struct Particle { float3 place; float age; float3 speed; uint kind; };
[[vk::binding(0)]] RWStructuredBuffer<Particle> particles;
[[vk::binding(1)]] cbuffer Step { float3x3 turn; row_major float2x4 wind; float lapse; float drag[3]; };
[[vk::binding(2)]] RWByteAddressBuffer counts;
groupshared float ages[4];

[numthreads(4, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uint lane : SV_GroupIndex) {
    Particle own = particles[id.x];
    own.speed = mul(turn, own.speed) * drag[own.kind % 3] + wind[lane & 1].xyz;
    own.place += own.speed * lapse;
    ages[lane] = own.age;
    GroupMemoryBarrierWithGroupSync();
    own.age = max(ages[(lane + 1) % 4], saturate(own.age));
    particles[id.x] = own;
    uint before;
    counts.InterlockedAdd(4 * lane, own.kind & 3, before);
    counts.Store2(32 + 8 * lane, uint2(before, firstbithigh(own.kind | 1)));
}
