/*!
[config]
build_options: -w -cl-std=CL1.2
kernel_name: k3015644

[test]
dimensions: 1
global_offset: 1
global_size: 80
local_size: 40
arg_in: 0 buffer ulong[80] repeat 0
arg_out: 0 buffer ulong[80] repeat 14120630346670894421
arg_in: 1 buffer uchar[13248] repeat 0
arg_in: 2 buffer uchar[9472] repeat 0
arg_in: 3 uint 4209258604
!*/

/* Generated. NVIDIA's driver takes two of these bytes for a swap, and stores zeros. */
typedef union __attribute__((aligned(32))) {
	ulong of_ulong[4];
	uint of_uint[8];
	ushort of_ushort[16];
	uchar of_uchar[32];
} Blob;
#pragma OPENCL FP_CONTRACT OFF
typedef struct {
	Blob f0;
	int f1;
	Blob f2;
	long4 f3;
} S3015644_1;
kernel void k3015644(global ulong *out, global uchar *all_scratch, global uchar *all_spare, uint salt) {
	local ulong16 shared_words[128];
	local uchar *shared = (local uchar *)shared_words;
	global uchar *scratch = all_scratch + get_group_id(0) * 8192;
	global uchar *spare = all_spare + get_group_id(0) * 8192;
	global uint *total = (global uint *)&out[80];
	uint me = get_local_id(0);
	ulong hash = 0;
	{
		S3015644_1 first = {};
		((local S3015644_1 *)(shared + 0))[me] = first;
	}
	{
		ulong first = (convert_ulong_sat(((float3)(((global S3015644_1 *)scratch)[me].f1)).s0));
		((local ulong *)(shared + 8192))[me] = first;
	}
	int v7 = (((local S3015644_1 *)(shared + 0))[me].f1);
	vstore8((((uchar8)((uchar)0x1, (uchar)0x1, (uchar)0x11, (uchar)0x80, (uchar)0x1, (uchar)0x0, (uchar)0x80, (uchar)0xf)) ^ (as_uchar8((short4)(v7)))), 0, (((global Blob *)spare)[me].of_uchar + 1 * (9)));
	for (int h0 = 0; h0 < 8; h0++) {
		hash = hash * 1000003 + ((global Blob *)spare)[me].of_uint[h0];
	}
	out[get_global_id(0) - get_global_offset(0)] = hash;
}
