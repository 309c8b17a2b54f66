// CASE: the unused members of gl_PerVertex are dropped in silence
// CHECK-NOT: PointSize
// CHECK: @builtin(position)
layout(location = 0) in vec4 place;
void main() { gl_Position = place; }

// CASE: a point size
// REFUSED: PointSize
void main() { gl_Position = vec4(gl_VertexIndex); gl_PointSize = 4.0; }

// CASE: no position
// CHECK: @builtin(position)
layout(location = 0) out float height;
void main() { height = 1.0; }

// CASE: a matrix attribute takes a location for each column
// CHECK: @location(2)
// CHECK: @location(5)
layout(location = 2) in mat4 model;
void main() { gl_Position = model[gl_InstanceIndex]; }

// CASE: a vertex shader that writes memory
// REFUSED: writes to memory in a vertex shader
layout(binding = 0) buffer Out { int results[]; };
void main() { results[gl_VertexIndex] = 1; gl_Position = vec4(0); }
