[[vk::binding(0)]] StructuredBuffer<float4x4> bones;
struct Camera { float4x4 view; };
[[vk::push_constant]] ConstantBuffer<Camera> camera;
struct Vertex { float3 place : POSITION; uint4 joints : JOINTS; float4 weights : WEIGHTS; };
struct Skinned { float4 place : SV_Position; float3x3 frame : FRAME; float shade : SHADE; };

Skinned main(Vertex vertex, uint instance : SV_InstanceID, uint index : SV_VertexID) {
    float4x4 skin = bones[vertex.joints.x + instance] * vertex.weights.x + bones[vertex.joints.y] * vertex.weights.y;
    Skinned skinned;
    skinned.place = mul(camera.view, mul(skin, float4(vertex.place, 1)));
    skinned.frame = (float3x3)skin;
    skinned.shade = index;
    return skinned;
}
