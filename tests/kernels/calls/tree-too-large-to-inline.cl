/*!
[test]
kernel_name: k
global_size: 16
arg_out: 0 buffer uint[16] 352 256 326 461 220 256 260 352 596073 257 7446482 439 366 397 10328 318
!*/
// Each level calls the one below from two places, of which one runs.
uint f0(uint x) { return x * 3 + 1; }
#define LEVEL(n, m) uint f##n(uint x) { return x & 1 ? f##m(x >> 1) + n : f##m(x * 5 + 3) ^ n; }
LEVEL(1, 0) LEVEL(2, 1) LEVEL(3, 2) LEVEL(4, 3) LEVEL(5, 4) LEVEL(6, 5) LEVEL(7, 6) LEVEL(8, 7)
LEVEL(9, 8) LEVEL(10, 9) LEVEL(11, 10) LEVEL(12, 11) LEVEL(13, 12) LEVEL(14, 13) LEVEL(15, 14) LEVEL(16, 15)
LEVEL(17, 16) LEVEL(18, 17) LEVEL(19, 18) LEVEL(20, 19) LEVEL(21, 20) LEVEL(22, 21) LEVEL(23, 22) LEVEL(24, 23)
LEVEL(25, 24) LEVEL(26, 25) LEVEL(27, 26) LEVEL(28, 27) LEVEL(29, 28) LEVEL(30, 29) LEVEL(31, 30) LEVEL(32, 31)

kernel void k(global uint *out) { out[get_global_id(0)] = f32(get_global_id(0)); }
