/*!
[test]
name: contended
cause: atomic operations lose updates when work-items compete
kernel_name: k
global_size: 65536
local_size: 64
arg_in: 0 buffer uint[3] 0 0 0
arg_out: 0 buffer uint[3] 65536 65535 65536
!*/

kernel void k(global uint *totals)
{
	local uint in_group;

	if (get_local_id(0) == 0)
		atomic_xchg(&in_group, 0);
	barrier(CLK_LOCAL_MEM_FENCE);
	atomic_max(&totals[1], atomic_inc(&totals[0]));
	atomic_inc(&in_group);
	barrier(CLK_LOCAL_MEM_FENCE);
	if (get_local_id(0) == 0)
		atomic_add(&totals[2], in_group);
}
