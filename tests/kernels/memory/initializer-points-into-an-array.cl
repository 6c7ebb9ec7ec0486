/*!
[test]
kernel_name: k
global_size: 2
arg_out: 0 buffer uint[2] 2 4
!*/

constant uint values[4] = { 1, 2, 3, 4 };
constant uint *constant picks[2] = { &values[1], values + 3 };

kernel void k(global uint *out)
{
	out[get_global_id(0)] = *picks[get_global_id(0)];
}
