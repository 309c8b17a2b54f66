#version 450
#extension GL_EXT_debug_printf : enable
layout(local_size_x = 2) in;
layout(binding = 0) buffer Data { int numbers[]; };

void main() {
    uint id = gl_GlobalInvocationID.x;
    int square = numbers[id] * numbers[id];
    if (square > 10)
        debugPrintfEXT("%d is large", square);
    numbers[id] = square;
}
