interface IShape { float area(); }
struct Circle : IShape { float radius; float area() { return 3.14159 * radius * radius; } }
struct Box : IShape { float2 sides; float area() { return sides.x * sides.y; } }
struct Scene { StructuredBuffer<Circle> circles; StructuredBuffer<Box> boxes; float scale; };
ParameterBlock<Scene> scene;
RWStructuredBuffer<float> areas;
RWStructuredBuffer<Atomic<uint>> large;

Optional<float> measure<Shape : IShape>(Shape shape, bool counts) {
    if (!counts) return none;
    return shape.area() * scene.scale;
}

[numthreads(4, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    float total = 0;
    for (uint i = 0; i < 5; i++) {
        let found = (i & 1) == 0 ? measure(scene.circles[i], i != id.x) : measure(scene.boxes[i], i > id.x);
        if (!found.hasValue) continue;
        total += found.value;
        switch (i + id.x) { case 6: large[id.x].add(1); case 5: total *= 2; break; case 7: return; }
    }
    areas[id.x] = total;
}
