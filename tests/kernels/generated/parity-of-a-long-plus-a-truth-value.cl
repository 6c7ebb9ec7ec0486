/*!
[config]
build_options: -w -cl-std=CL3.0
require_device_extensions: cl_khr_fp64 cl_khr_subgroup_ballot cl_khr_subgroup_non_uniform_vote
kernel_name: k4100445

[test]
dimensions: 1
global_offset: 0
global_size: 80
local_size: 40
arg_in: 0 buffer ulong[88] repeat 0
arg_out: 0 buffer ulong[88] \
  0 0 0 0 0 0 0 0 \
  0 0 0 0 0 0 0 0 \
  0 0 0 0 0 0 0 0 \
  0 0 0 0 0 0 0 0 \
  0 0 0 0 0 0 0 0 \
  0 0 0 0 0 0 0 0 \
  0 0 0 0 0 0 0 0 \
  0 0 0 0 0 0 0 0 \
  0 0 0 0 0 0 0 0 \
  0 0 0 0 0 0 0 0 \
  200 0 0 0 0 0 0 0
arg_in: 1 buffer uchar[9472] repeat 0
arg_in: 2 buffer uchar[9472] repeat 0
arg_in: 3 uint 3400222934
!*/

/* Generated. NVIDIA's driver tests the sum's lowest bit with a mask whose high half is junk. */
typedef union __attribute__((aligned(32))) {
	ulong of_ulong[4];
	uint of_uint[8];
	ushort of_ushort[16];
	uchar of_uchar[32];
} Blob;
typedef ushort2 __attribute__((may_alias)) any_ushort2;
#pragma OPENCL FP_CONTRACT OFF
typedef struct __attribute__((packed)) {
	double f0;
	int f1;
	char f2;
} S4100445_0;
typedef struct {
	S4100445_0 f0;
	Blob f1;
	Blob f2;
} S4100445_1;
ulong2 helper4100445_0(uint me, global uint *total, global uchar *scratch, global uchar *spare, local uchar *shared, S4100445_1 a0) {
	ulong2 v8 = ((ulong2)convert_ulong_sat_rtn(((float)(a0.f0.f2))));
	{
		uint lane = get_sub_group_local_id(), lanes = get_sub_group_size();
		uint own = ((uint)((uint)(convert_uint(((global long3 *)scratch)[me].s0)) + (uint)((uint)((convert_uint(((global any_ushort2 *)&((global Blob *)spare)[me])[1].s1)) < ((uint)1)))));
		uint count = sub_group_ballot_bit_count(sub_group_ballot(own & 1));
		if (sub_group_elect()) atomic_add(total, count);
	}
	return v8;
}
kernel void k4100445(global ulong *out, global uchar *all_scratch, global uchar *all_spare, uint salt) {
	local ulong16 shared_words[128];
	local uchar *shared = (local uchar *)shared_words;
	global uchar *scratch = all_scratch + get_group_id(0) * 8192;
	global uchar *spare = all_spare + get_group_id(0) * 8192;
	global uint *total = (global uint *)&out[80];
	uint me = get_local_id(0);
	ulong hash = 0;
	uint i0 = 0, i1 = 0, i2 = 0, i3 = 0, i4 = 0;
	{
		S4100445_0 first = {};
		((local S4100445_0 *)(shared + 0))[me] = first;
	}
	{
		S4100445_1 first = {};
		((local S4100445_1 *)(shared + 8192))[me] = first;
	}
	for (i0 = 0; i0 < get_num_groups(0) + get_group_id(0); i0++) {
		{
			ulong2 result = helper4100445_0(me, total, scratch, spare, shared, ((local S4100445_1 *)(shared + 8192))[me]);
			((local S4100445_0 *)(shared + 0))[me].f0 -= convert_double(result.s1);
		}
	}
	out[get_global_id(0) - get_global_offset(0)] = hash;
}
