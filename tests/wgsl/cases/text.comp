layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { int data[]; };
layout(binding = 1) readonly buffer Given { int given[]; };
#define ID gl_LocalInvocationIndex

// CASE: names come from the source, and leave the source's own alone
// CHECK: let old_cursor = cursor;
// CHECK: let weight_value = weights[
// CHECK: let weight =
// CHECK: let data_index =
void main() {
    int cursor = given[ID] & 1, weights[2] = int[](given[1], given[2]);
    int first = given[cursor++], second = weights[cursor & 1]++;
    int weight = first + second * 3 + weights[0];
    data[ID ^ 1u] += weight;
}

// CASE: a call with effects is written in its statement, unless something there could tell
// CHECK: let first = base + next() * 2;
// CHECK-NEXT: let next_result = next();
// CHECK-NEXT: let second = next_result - next();
// CHECK-NEXT: let [[BEFORE:[a-z_]+]] = count;
// CHECK-NEXT: let third = [[BEFORE]] * next();
// CHECK-NEXT: let [[CALL:[a-z_0-9]+]] = next();
// CHECK-NEXT: let fourth = [[CALL]] * count;
int count;
int next() { return ++count; }
void main() {
    count = given[ID] & 7;
    int base = given[0] & 7;
    int first = base + next() * 2, second = next() - next(), third = count * next(), fourth = next() * count;
    data[ID] = first + 3 * second + 5 * third + 7 * fourth;
}

// CASE: only a harmless call goes on the right of &&
// CHECK: if n > 2 && is_odd(n) {
// CHECK-NOT: && counts(
// CHECK-NOT: && spins(
bool is_odd(int n) { return (n & 1) == 1; }
bool counts(int n) { return ++data[ID] > n; }
bool spins(int n) { while (n != 3) n--; return true; }
void main() {
    int n = given[ID] & 7;
    if (n > 2 && is_odd(n)) data[ID] = 1;
    if (n > 2 && counts(n)) data[ID] ^= 2;
    if (n > 2 && spins(n)) data[ID] ^= 4;
}

// CASE: a choice needs no variable of its own
// CHECK: return given.given[n];
// CHECK: let size = select(n + 1, -n, n < 0);
// CHECK: picked = given.given[1];
// CHECK-NEXT: } else if size == 2 {
int lookup(int n) { return n < 4 ? given[n] : 0; }
void main() {
    int n = (given[ID] & 7) - 3;
    int size = n < 0 ? -n : n + 1;
    int picked = size == 1 ? given[1] : size == 2 ? given[2] : lookup(size);
    data[ID] = picked;
}

// CASE: a variable is passed itself, unless the call would see it twice
// CHECK: bump(&a, &b);
// CHECK: split(a, &c);
// CHECK-NOT: bump(&b, &b)
void bump(inout int x, inout int y) { x += 1; y += x; }
void split(int whole, out int low) { low = 0; low += whole & 3; }
void main() {
    int a = given[ID] & 63, b = 2, c;
    bump(a, b);
    split(a, c);
    bump(b, b);
    split(a, a);
    data[ID] = a + 8 * b + 1024 * c;
}

// CASE: a struct is declared once and copied whole
// CHECK-NOT: Item_1
// CHECK: var item = items.items[gl_LocalInvocationIndex];
// CHECK: items.items[gl_LocalInvocationIndex] = item;
struct Item { ivec3 size; int tags[2]; };
layout(binding = 2) buffer Items { Item items[]; };
void main() {
    Item item = items[ID];
    item.tags[1] ^= item.size.y;
    items[ID] = item;
}

// CASE: matrices are matrices, and scalars stay scalars
// CHECK: turn: mat2x4f,
// CHECK: let turn = mat2x2f(look.turn[0].xy, look.turn[1].xy);
// CHECK: let both = turn + other;
// CHECK: both[1] / 2.0
layout(binding = 2) uniform Look { float shift; mat2 turn; float last; } look;
layout(binding = 3) buffer Points { vec2 points[4]; };
void main() {
    mat2 turn = look.turn, other = mat2(look.shift, 1.0, 2.0, look.last), both = turn + other;
    points[ID] = both[1] / 2.0 + both[0] + look.turn[ID & 1u][ID >> 1];
}

// CASE: a variable that was just updated is read again, until it changes
// CHECK: n--;
// CHECK-NEXT: break if n <= 0;
// CHECK: let [[KEPT:[a-z_]+]] = m + 1;
void main() {
    int n = given[ID] & 7, m = n;
    do { data[ID] ^= n; } while (--n > 0);
    data[ID] += ++m * (m *= 3);
}

// CASE: lanes are not put together only to be taken apart
// CHECK: let low = pair;
// CHECK-NEXT: let mixed = vec3i(pair, 7).yz;
void main() {
    ivec2 pair = ivec2(given[ID], given[0]);
    ivec2 low = ivec3(pair, 7).xy, mixed = ivec3(pair, 7).yz;
    data[ID] = low.x ^ mixed.x ^ mixed.y;
}

// CASE: a parameter that changes is a value, unless a caller reads it back
// CHECK: fn halved(initial_x: i32) -> i32 {
// CHECK-NEXT: var x = initial_x;
// CHECK: fn grown(x: ptr<function, i32>) -> i32 {
// CHECK: total += halved(total + i);
int halved(int x) { x >>= 1; return x; }
int grown(inout int x) { x += 3; return x; }
void main() {
    int total = given[ID] & 255;
    for (int i = 0; i < 3; i++) total += halved(total + i);
    int last = grown(total);
    data[ID] = halved(last) + total;
}
