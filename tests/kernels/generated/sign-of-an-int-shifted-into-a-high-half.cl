/*!
[config]
build_options: -w -cl-std=CL3.0
require_device_extensions: __opencl_c_generic_address_space
kernel_name: k4116897

[test]
dimensions: 1
global_offset: 0
global_size: 80
local_size: 40
arg_in: 0 buffer ulong[80] repeat 0
arg_out: 0 buffer ulong[80] \
  0 0 0 0 0 0 0 0 \
  0 0 0 0 0 0 0 0 \
  0 0 0 0 0 0 0 0 \
  0 0 0 0 0 0 0 0 \
  0 0 0 0 0 0 0 0 \
  12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 \
  12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 \
  12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 \
  12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 \
  12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435 12924618581234127435
arg_in: 1 buffer uchar[9024] repeat 0
arg_in: 2 buffer uchar[9472] repeat 0
arg_in: 3 uint 777882790
!*/

/* Generated. NVIDIA's driver masks the int in place of shifting it, and so finds it positive. */
typedef union __attribute__((aligned(32))) {
	ulong of_ulong[4];
	uint of_uint[8];
	ushort of_ushort[16];
	uchar of_uchar[32];
} Blob;
typedef char __attribute__((may_alias)) any_char;
typedef int __attribute__((may_alias)) any_int;
typedef uint __attribute__((may_alias)) any_uint;
typedef uint2 __attribute__((may_alias)) any_uint2;
#pragma OPENCL FP_CONTRACT OFF
typedef struct {
	Blob f0;
	ulong f1[1][2];
	long3 f2;
} S4116897_0;
typedef struct __attribute__((packed)) {
	ulong f0;
	float f1;
	long f2;
} S4116897_2;
constant char table4116897_1 = (char)0xab;
S4116897_0 helper4116897_0(uint me, global uint *total, global uchar *scratch, global uchar *spare, local uchar *shared, global Blob *a0, generic Blob *a1) {
	uint i0 = 0, i1 = 0, i2 = 0, i3 = 0, i4 = 0;
	S4116897_0 v9 = {};
	for (i0 = 0; i0 <= (0); i0++) {
		if ((((int)1) < ((int)1))) {
		} else {
			if ((((long)0x0) < ((long)((ulong)(convert_long(((global any_uint2 *)&((global Blob *)spare)[me])[2].s1)) << (ulong)((long)0xf6c8f43368bf596a))))) break;
			(*a1).of_uchar[0] ^= ((uchar)1);
		}
	}
	return v9;
}
kernel void k4116897(global ulong *out, global uchar *all_scratch, global uchar *all_spare, uint salt) {
	local ulong16 shared_words[128];
	local uchar *shared = (local uchar *)shared_words;
	global uchar *scratch = all_scratch + get_group_id(0) * 8192;
	global uchar *spare = all_spare + get_group_id(0) * 8192;
	global uint *total = (global uint *)&out[80];
	uint me = get_local_id(0);
	ulong hash = 0;
	uint i0 = 0, i1 = 0, i2 = 0, i3 = 0, i4 = 0;
	uint x = get_global_id(0) * 0x9e3779b9u + salt;
	{
		Blob first = {{((ulong)1), ((ulong)1), ((ulong)1), ((ulong)1)}};
		((global Blob *)spare)[me] = first;
	}
	{
		Blob first = {};
		((local Blob *)(shared + 8192))[me] = first;
	}
	Blob v7 = {};
	constant any_char *p9[2] = {((me & 1) ? (constant any_char *)&table4116897_1 : (constant any_char *)&table4116897_1), ((me & 1) ? (constant any_char *)&table4116897_1 : (constant any_char *)&table4116897_1)};
	for (i0 = 0; i0 < get_num_groups(0) + get_group_id(0); i0++) {
		switch ((((ulong)(((global any_uint *)&((global Blob *)spare)[me])[0])) + me) % 6) {
			case 2:;
			((global any_int *)&((global Blob *)spare)[me])[(x) % 8ul] = ((int)convert_int_sat((*p9[0])));
		}
		{
			S4116897_0 result = helper4116897_0(me, total, scratch, spare, shared, ((me & 1) ? (global Blob *)&((global Blob *)spare)[me] : (global Blob *)&((global Blob *)spare)[me]), ((((float)convert_float_rtp(((global S4116897_2 *)scratch)[me].f2)) >= ((float)1)) ? (generic Blob *)&v7 : (generic Blob *)&((local Blob *)(shared + 8192))[me]));
			((local S4116897_0 *)(shared + 0))[me] = result;
		}
	}
	for (int h0 = 0; h0 < 8; h0++) {
		hash = hash * 1000003 + ((local Blob *)(shared + 8192))[me].of_uint[h0];
	}
	out[get_global_id(0) - get_global_offset(0)] = hash;
}
