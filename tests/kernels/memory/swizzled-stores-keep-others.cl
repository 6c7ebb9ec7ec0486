/*!
[config]
build_options: -cl-std=CL3.0

[test]
kernel_name: k
global_size: 4
local_size: 4
arg_in: 0 buffer int[16] repeat 0
arg_out: 0 buffer int[16] 1 2 3 4 20 40 10 30 5 6 7 8 100 101 102 103
arg_in: 1 buffer uchar[4] 0 0 0 0
arg_out: 1 buffer uchar[4] 1 2 3 4
!*/

/*
 * Neighbouring work-items run in step, so each would load the whole vector
 * before any stores it.
 */
void set(int4 *v, int id)
{
	(*v)[id] = 100 + id;
}

kernel void k(global int4 *out, volatile global uchar4 *bytes)
{
	local int4 shared;
	int id = get_local_id(0);

	out[0][id] = 1 + id;
	(*bytes)[id] = 1 + id;
	if (id == 0)
		out[1].zx = (int2)(10, 20);
	else if (id == 1)
		out[1].odd = (int2)(40, 30);
	shared[id] = 5 + id;
	barrier(CLK_LOCAL_MEM_FENCE);
	if (id == 0)
		out[2] = shared;
	set(out + 3, id);
}
