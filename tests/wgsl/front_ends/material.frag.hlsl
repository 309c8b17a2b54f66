[[vk::binding(0)]] Texture2D albedo;
[[vk::binding(1)]] SamplerState wrap;
struct Light { float3 toward; float power; };
[[vk::binding(2)]] cbuffer Scene { Light lights[2]; uint mode; };
struct Surface { float4 pixel : SV_Position; float3 normal : NORMAL; nointerpolation uint id : ID; };
struct Targets { float4 color : SV_Target0; uint2 ids : SV_Target1; };

Targets main(Surface surface) {
    float4 texel = albedo.Sample(wrap, surface.pixel.xy / 9);
    clip(surface.pixel.x - 1);
    float lit = 0;
    [unroll] for (int i = 0; i < 2; i++) lit += lights[i].power * dot(lights[i].toward, surface.normal);
    switch (mode % 3) {
        case 0: texel.rgb = texel.bgr; break;
        default: texel.a = lerp(texel.a, 1, 0.5); break;
    }
    Targets targets;
    targets.color = texel * lit;
    albedo.GetDimensions(targets.ids.x, targets.ids.y);
    targets.ids += surface.id;
    return targets;
}
