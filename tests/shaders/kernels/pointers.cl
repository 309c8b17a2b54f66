typedef struct { char tag; float3 place; short count; } Item;
typedef struct __attribute__((packed)) { char tag; int number; } Packed;
constant int table[4] = {3, -1, 4, 1};

void bump(Item item, int *out) { *out += ++item.count; }

kernel void structs(global Item *items, Item by, global Packed *packed) {
    int total = 0;
    bump(by, &total);
    bump(by, &total);
    items[1] = by;
    items[1].count = total;
    packed[1].number = table[by.tag] + sizeof(Item);
}

kernel void walk(global int *numbers, int n) {
    int own[4] = {0};
    int *ends[2] = {numbers, own};
    for (int *p = ends[0] + n; p-- != ends[0];)
        ends[1][*p & 3] += *p;
    ((global uchar *)((size_t)numbers + 4))[1] = 1;
    numbers[0] = own[1] + 100 * (to_global(ends[0]) != 0) + 1000 * (to_global(ends[1]) != 0);
}

kernel void tangle(global int *out, int n) {
    int steps = 0;
    if (n & 1) goto odd;
even:
    n /= 2, steps++;
odd:
    if (n > 1) { if (n & 1) n = 3 * n + 1, steps++; goto even; }
    *out = steps;
}

kernel void vectors(global float *numbers, global half *halves) {
    float3 whole, part = fract(vload3(1, numbers), &whole);
    vstore3(part + 10 * whole.zyx, 0, numbers);
    vstore_half2_rtz(part.xy + 2048.9f, 1, halves);
    numbers[3] = vload_half(0, halves) + convert_uchar_sat_rte(numbers[4] * 1000);
}

typedef struct { int number; char tag; } Pair;

kernel void padded(global float3 *places, global Pair *pairs, Pair by) {
    Pair own;
    own.number = by.number;
    if (by.number) own.tag = by.tag;
    *pairs = own;
    *places = (float3)(by.number, 2, 3);
}

kernel void stray(global int *first, global int *second, int n) {
    global int *p = n == 99 ? 0 : first + 1000;
    p[n - 1000] = second[0];
}
