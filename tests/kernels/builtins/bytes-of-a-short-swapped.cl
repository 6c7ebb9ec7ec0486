/*!
[config]
name: bytes-of-a-short-swapped
arg_in: 1 buffer ushort[1] 0x1234
arg_out: 0 buffer ushort[1] 0x3412

[test]
name: by_rotate
kernel_name: by_rotate

[test]
name: by_shifts
kernel_name: by_shifts

[test]
name: by_swizzle
kernel_name: by_swizzle
!*/

// NVIDIA's Vulkan driver can turn this swap into zero.
kernel void by_rotate(global ushort *out, global const ushort *in) { *out = rotate(*in, (ushort)8); }

kernel void by_shifts(global ushort *out, global const ushort *in) { *out = *in << 8 | *in >> 8; }

kernel void by_swizzle(global uchar2 *out, global const uchar2 *in) { *out = in->yx; }
