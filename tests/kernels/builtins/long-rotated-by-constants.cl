/*!
[config]
name: long-rotated-by-constants

[test]
name: turn
kernel_name: turn
arg_in: 1 ulong 0x0123456789abcdef
arg_out: 0 buffer ulong4[1] 0x123456789abcdef0 0x89abcdef01234567 0xf0123456789abcde 0x0123456789abcdef
!*/

// Constant counts take a path of their own, word by word.
kernel void turn(global ulong4 *out, ulong x) { *out = rotate((ulong4)x, (ulong4)(4, 32, 60, 64)); }
