// Sums carry between words, and the high word alone does not decide an extreme.
/*!
[config]
clc_version_min: 20
require_device_extensions: __opencl_c_work_group_collective_functions

[test]
kernel_name: combine
global_size: 9
local_size: 9
arg_in: 1 buffer ulong[9] 0xffffffff 0xffffff000001 0xfffffffffffffffb 0x8000000000000000 0x100000000 \
	0x7fffffffffffffff 0xffffffffffffff 3 0xfffffffe
arg_out: 0 buffer ulong[36] 0xffffffff 0xffffffffffffffff 0xffffffff 0x7ffffffffffffffb 0x10000ff000000 \
	0xffffffff 0xffffff000001 0x7ffffffffffffffb 0x10000fefffffb 0xffffffff 0xffffff000001 0x7ffffffffffffffb \
	0x80010000fefffffb 0xffffffff 0xffffff000001 0x7ffffffffffffffb 0x80010001fefffffb 0xffffffff 0xffffff000001 \
	0x7ffffffffffffffb 0x10001fefffffa 0xffffffff 0x7fffffffffffffff 0x7ffffffffffffffb 0x1010001fefffff9 0xffffffff \
	0x7fffffffffffffff 0x7ffffffffffffffb 0x1010001fefffffc 0xffffffff 0x7fffffffffffffff 0x7ffffffffffffffb \
	0x1010002fefffffa 3 0x7fffffffffffffff 0x7ffffffffffffffb
!*/
kernel void combine(global ulong4 *out, global const ulong *in)
{
	ulong x = in[get_global_id(0)];
	out[get_global_id(0)] = (ulong4)(work_group_scan_inclusive_add(x), work_group_scan_exclusive_min(x),
		work_group_scan_inclusive_max((long)x), work_group_reduce_min((long)x) + work_group_reduce_max(x));
}
