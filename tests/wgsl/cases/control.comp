layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { int data[]; };
layout(binding = 1) readonly buffer Given { int given[]; };
#define ID gl_LocalInvocationIndex

// CASE: a counted loop is a for loop
// CHECK: var total = 0;
// CHECK-NEXT: for (var step_ = 0; step_ < 5; step_++) {
// CHECK-NEXT: total += given.given[step_];
void main() {
    int total = 0;
    for (int step = 0; step < 5; step++) total += given[step];
    data[ID] = total;
}

// CASE: a loop with a test alone is a while loop
// CHECK: while rest > 1 && rounds < 20 {
void main() {
    int rest = given[ID] & 255, rounds = 0;
    while (rest > 1 && rounds < 20) { rest /= 2; rounds++; }
    data[ID] = rounds;
}

// CASE: a test at the end
// CHECK: break if
void main() {
    int n = given[ID] & 7;
    do { data[ID] ^= n; if (n == 3) continue; data[ID] += 1; } while (--n > 0);
}

// CASE: fall-through, with the default in the middle
void main() {
    for (int round = 0; round < 6; round++) {
        switch (round + int(ID)) {
            case 0: data[ID] += 1;
            case 5: data[ID] *= 3; if (round == 2) break;
            default: data[ID] ^= 9; if (round == 3) continue;
            case 2: data[ID] -= 4; break;
            case 7: return;
        }
        data[ID] += 100;
    }
}

// CASE: else if
// CHECK: } else if
void main() {
    if (ID == 0) data[0] = 1; else if (ID == 1) data[1] = 2; else data[ID] = 3;
}

// CASE: a load does not move past a store or a call
int bump() { return ++data[ID]; }
void main() { data[ID + 4] = data[ID] * 7 + bump() * 3 + data[ID]; }

// CASE: the right of && runs only when it must
bool mark() { data[ID + 4] = 77; return given[ID] > 2; }
void main() { data[ID] = int(ID > 1 && mark()); }

// CASE: one variable as two parameters
void mixed(inout int a, inout int b) { a += 2; b *= 3; }
int kept;
void main() { kept = given[ID]; int own = 5; mixed(kept, own); mixed(own, kept); data[ID] = kept - own; }

// CASE: a barrier under a condition from workgroup memory
// CHECK: workgroupUniformLoad(&count)
shared int count;
shared int parts[4];
void main() {
    if (ID == 0) count = 2 + (given[0] & 1);
    barrier();
    for (int i = 0; i < count; i++) { parts[ID] = i + int(ID); barrier(); data[ID] += parts[3 - ID]; barrier(); }
}

// CASE: a built-in that a callee reads stays uniform
void wait() { if (gl_WorkGroupID.x == 0) barrier(); }
void main() { wait(); data[ID] = 1; }

// CASE: a memory barrier joins the control barrier
// CHECK: workgroupBarrier();
// CHECK-NEXT: storageBarrier();
// CHECK-NOT: Barrier
void main() { data[ID] = given[ID]; memoryBarrierBuffer(); barrier(); data[ID + 4] = data[3 - ID]; }

// CASE: subgroups
// CHECK: enable subgroups;
// NOT RUN: the two drivers may choose different subgroup sizes
void main() { data[ID] = subgroupAdd(given[ID]) + int(subgroupBallotBitCount(subgroupBallot(ID > 1))); }

// CASE: names that WGSL keeps for itself
// CHECK: fn loop_1(
int loop(int fn) { int let = fn + 1, var = 2; return let * var; }
void main() { data[ID] = loop(given[ID]); }
