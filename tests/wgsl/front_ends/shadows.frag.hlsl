// NOT RUN: a job has no depth textures or cube maps
[[vk::binding(0)]] Texture2DArray<float> cascades;
[[vk::binding(1)]] SamplerComparisonState nearer;
[[vk::binding(2)]] TextureCube sky;
[[vk::binding(3)]] SamplerState smooth;
[[vk::binding(4)]] Texture2DMS<float4> samples;

float4 main(float4 pixel : SV_Position, float4 probe : PROBE) : SV_Target {
    float lit = cascades.SampleCmpLevelZero(nearer, probe.xyz, probe.w) + cascades.SampleCmp(nearer, probe.yxz, probe.w);
    return lit * sky.SampleLevel(smooth, probe.xyz, 2) + samples.Load(int2(pixel.xy), 1);
}
