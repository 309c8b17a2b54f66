kernel void saxpy(global float *y, global const float *x, float a, int n) {
    int i = get_global_id(0);
    if (i < n)
        y[i] = a * x[i] + y[i];
}

kernel void sum(global const int *numbers, local int *partial, global int *total) {
    size_t i = get_local_id(0);
    partial[i] = numbers[get_global_id(0)];
    for (size_t step = get_local_size(0) / 2; step; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < step)
            partial[i] += partial[i + step];
    }
    if (i == 0)
        atomic_add(total, partial[0]);
}

kernel void places(global uint *out) {
    out[get_global_linear_id()] = get_work_dim() * 10000 + get_group_id(1) * 1000 + get_local_id(1) * 100
        + get_global_size(0) * 10 + get_num_groups(0) + get_global_offset(0);
}

kernel void speak(int n, float2 v) {
    printf("%d %5.1v2hlf %-4s|%hhx%c\n", n + (int)get_global_id(0), v, "hi", (char)n, '!');
}

kernel void together(global int *numbers, global float *staged) {
    local float tile[4];
    size_t i = get_global_id(0);
    event_t copied = async_work_group_copy(tile, staged + 4 * get_group_id(0), 4, 0);
    wait_group_events(1, &copied);
    int n = numbers[i];
    numbers[i] = work_group_scan_inclusive_add(n) + 100 * work_group_broadcast(n, 2) + (int)tile[3 - get_local_id(0)];
}
