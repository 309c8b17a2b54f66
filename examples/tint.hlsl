// Tints a texture. A struct holds resources, so a compiler's plain output needs legalizing.
struct Picture { Texture2D texels; SamplerState how; };
struct Look { float4 tint; };

[[vk::binding(0)]] Texture2D texels;
[[vk::binding(1)]] SamplerState how;
[[vk::push_constant]] ConstantBuffer<Look> look;

float4 fetch(Picture picture, float2 uv) { return picture.texels.Sample(picture.how, uv); }

float4 main(float2 uv : TEXCOORD0) : SV_Target0 {
    Picture picture;
    picture.texels = texels;
    picture.how = how;
    return fetch(picture, uv) * look.tint;
}
