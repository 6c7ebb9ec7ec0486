// Work that extensions make shorter. Without one, a kernel does the same in plain OpenCL C.

// Adds each value to one of 256 sums.
kernel void sums(global float *sums, global const uint *values)
{
    uint value = values[get_global_id(0)];
    volatile global float *sum = &sums[value % 256];
    float term = value >> 30;
#ifdef __opencl_c_ext_fp32_global_atomic_add
    atomic_fetch_add_explicit((volatile global atomic_float *)sum, term, memory_order_relaxed);
#else
    uint seen = as_uint(*sum), old;
    do {
        old = seen;
        seen = atomic_cmpxchg((volatile global uint *)sum, old, as_uint(as_float(old) + term));
    } while (seen != old);
#endif
}

// Products of signed bytes, as in a quantised neural network.
kernel void dots(global int *out, global const uint *values, int rounds)
{
    uint weights = values[get_global_id(0)], inputs = weights;
    int sum = 0;
    for (int i = 0; i < rounds; i++, inputs += 0x01020305) {
#ifdef __opencl_c_integer_dot_product_input_4x8bit
        sum += dot(as_char4(weights), as_char4(inputs));
#else
        int4 products = convert_int4(as_char4(weights)) * convert_int4(as_char4(inputs));
        sum += products.x + products.y + products.z + products.w;
#endif
    }
    out[get_global_id(0)] = sum;
}

// Reverses bits, as a low-discrepancy sequence or an FFT's permutation does.
kernel void reversals(global uint *out, global const uint *values, int rounds)
{
    uint x = values[get_global_id(0)];
    for (int i = 0; i < rounds; i++) {
#ifdef cl_khr_extended_bit_ops
        x = bit_reverse(x);
#else
        x = bitselect(x << 1, x >> 1, 0x55555555u);
        x = bitselect(x << 2, x >> 2, 0x33333333u);
        x = bitselect(x << 4, x >> 4, 0x0f0f0f0fu);
        x = rotate(bitselect(x << 8, x >> 8, 0x00ff00ffu), 16u);
#endif
        x += i;
    }
    out[get_global_id(0)] = x;
}

#ifdef __opencl_c_kernel_clock_scope_sub_group
// The ticks that a chain of dependent loads takes.
kernel void latency(global uint *out, global const uint *values, int rounds)
{
    uint at = get_global_id(0);
    ulong start = clock_read_sub_group();
    for (int i = 0; i < rounds; i++)
        at = ((volatile global const uint *)values)[at] % get_global_size(0);
    out[get_global_id(0)] = clock_read_sub_group() - start;
}
#endif
