// Cases that share a low word, and selectors that share one with a case.
/*!
[test]
kernel_name: choose
global_size: 12
arg_in: 1 buffer ulong[12] 0 1 2 3 4 5 0xffffffff 0xffffffffffffffff 0x100000001 0x100000000 0x200000001 \
	0x100000002
arg_out: 0 buffer int[12] -1 10 -1 -1 -1 -1 20 30 40 50 -1 -1
!*/
kernel void choose(global int *out, global const ulong *in)
{
	global int *own = out + get_global_id(0);
	switch (in[get_global_id(0)]) {
	case 0x1: *own = 10; break;
	case 0xffffffff: *own = 20; break;
	case 0xffffffffffffffff: *own = 30; break;
	case 0x100000001: *own = 40; break;
	case 0x100000000: *own = 50; break;
	default: *own = -1;
	}
}
