/*!
[config]
arg_in: 1 buffer uint[1] 0x1234

[test]
kernel_name: by_or
arg_out: 0 buffer ushort[1] 0x2513

[test]
kernel_name: by_sum
arg_out: 0 buffer ushort[1] 0x2513

[test]
kernel_name: by_unaligned_store
arg_out: 0 buffer uchar[12] 0 0x35 0x13 0x25 0x92 0x35 0x12 0xb4 0x1d 0 0 0
arg_in: 0 buffer uchar[12] repeat 0
!*/

// A swap of two bytes behind constant masks.
kernel void by_or(global ushort *out, global const uint *in) { *out = (*in >> 8 & 255 ^ 1) | (*in & 255 ^ 17) << 8; }

kernel void by_sum(global ushort *out, global const uint *in) { *out = (*in >> 8 & 255 ^ 1) + (*in & 255 ^ 17) * 256; }

kernel void by_unaligned_store(global uint *out, global const uint *in) {
    vstore8((uchar8)(1, 1, 0x11, 0x80, 1, 0, 0x80, 0xf) ^ as_uchar8((short4)*in), 0, (global uchar *)out + 1);
}
