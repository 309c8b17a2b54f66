#version 450
// Nested structs, copied whole through calls.
layout(local_size_x = 4) in;
layout(binding = 0) uniform Settings { ivec2 margin; };
layout(binding = 1) readonly buffer Source { ivec2 points[6]; };
layout(binding = 2) buffer Target { ivec4 bounds[4]; };

struct Range { int low, high; };
struct Box { Range axes[2]; bool is_empty; };

Box grow(Box box, ivec2 point) {
    for (int axis = 0; axis < 2; axis++) {
        Range old = box.is_empty ? Range(point[axis], point[axis]) : box.axes[axis];
        box.axes[axis] = Range(min(old.low, point[axis]), max(old.high, point[axis]));
    }
    box.is_empty = false;
    return box;
}

void main() {
    Box box = Box(Range[2](Range(0, 0), Range(0, 0)), true);
    for (uint i = 0u; i < 3u; i++) box = grow(box, points[gl_LocalInvocationIndex + i]);
    ivec4 found = ivec4(box.axes[0].low, box.axes[1].low, box.axes[0].high, box.axes[1].high);
    bounds[gl_LocalInvocationIndex] = found + ivec4(-margin, margin);
}
