/*!
[config]
name: half-storage-without-the-extension

[test]
name: store
kernel_name: store
global_size: 7 0 0
arg_in: 1 buffer float[7] 0x1.002p+0 -0x1.006p+0 65520 -0x1p+100 0x1p-25 -0x1.8p-24 0x1p-100
arg_out: 0 buffer ushort[28] 0x3c00 0x3c00 0x3c01 0x3c00 0xbc02 0xbc01 0xbc01 0xbc02 0x7c00 0x7bff \
  0x7c00 0x7bff 0xfc00 0xfbff 0xfbff 0xfc00 0x0 0x0 0x1 0x0 0x8002 0x8001 0x8001 0x8002 0x0 0x0 0x1 0x0

[test]
name: load
kernel_name: load
global_size: 2 0 0
arg_in: 1 buffer ushort[6] 0x1 0x83ff 0x400 0x7bff 0xfc00 0x7e00
arg_out: 0 buffer float[6] 0x1p-24 -0x1.ff8p-15 0x1p-14 65504 -inf nan
!*/

// Subnormal halves count, and every rounding mode works, whatever the device does with halves.
kernel void store(global half *out, global const float *in) {
    size_t i = get_global_id(0);
    vstore_half_rte(in[i], 4 * i + 0, out);
    vstore_half_rtz(in[i], 4 * i + 1, out);
    vstore_half_rtp(in[i], 4 * i + 2, out);
    vstore_half_rtn(in[i], 4 * i + 3, out);
}

kernel void load(global float *out, global const half *in) {
    vstore3(vload_half3(get_global_id(0), in), get_global_id(0), out);
}
