/*!
[test]
kernel_name: k
dimensions: 2
global_size: 64 48 0
local_size: 8 4 0
arg_in: 0 buffer uint[1] 0
arg_out: 0 buffer uint[1] 3072
arg_in: 1 buffer uint[2] 5 49999
!*/

/* The work-items need 650 MB between them, more than one dispatch is given. Each counts itself if its values held. */
kernel void k(global uint *right, global const uint *at)
{
	uint id = get_global_id(1) * 64 + get_global_id(0), words[50000];
	uchar bytes[13001];

	words[at[0]] = id;
	words[at[1]] = ~id;
	bytes[at[0]] = id;
	((ushort *)words)[2 * at[1]] = 7;
	barrier(CLK_GLOBAL_MEM_FENCE);
	if (words[at[0]] == id && words[at[1]] == (~id & 0xffff0000 | 7) && bytes[at[0]] == (uchar)id)
		atomic_inc(right);
}
