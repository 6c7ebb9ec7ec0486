/*!
[test]
kernel_name: spread
global_size: 5
arg_in: 1 buffer uint[5] 1 10 100 1000 10000
arg_out: 0 buffer uint[5] 10012 121 1210 12100 21001
!*/
// NVIDIA's driver has loaded both neighbours from one address.
kernel void spread(global uint *to, global const uint *from)
{
	size_t i = get_global_id(0), count = get_global_size(0);
	to[i] = from[(i + count - 1) % count] + 2 * from[i] + from[(i + 1) % count];
}
