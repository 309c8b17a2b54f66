kernel void negate(global int *numbers) {
    int i = get_global_id(0);
    numbers[i] = -numbers[i];
}
