/*!
[config]
build_options: -w -cl-std=CL3.0
kernel_name: k3018529

[test]
dimensions: 1
global_offset: 77
global_size: 80
local_size: 40
arg_in: 0 buffer ulong[80] repeat 0
arg_out: 0 buffer ulong[80] \
  3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 \
  3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 \
  3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 \
  3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 \
  3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 \
  3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 \
  3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 \
  3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 \
  3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 \
  3212836864 2147483648 3212836864 2147483648 3212836864 2147483648 3212836864 2147483648
arg_in: 1 buffer uchar[9472] repeat 0
arg_in: 2 buffer uchar[9472] repeat 0
arg_in: 3 uint 2083346744
!*/

/* Generated. NVIDIA's driver negates the integer here, and loses the zero's sign. */
uint float_bits(float x) {
	return isnan(x) ? 1 : as_uint(x);
}
typedef union __attribute__((aligned(32))) {
	ulong of_ulong[4];
	uint of_uint[8];
	ushort of_ushort[16];
	uchar of_uchar[32];
} Blob;
#pragma OPENCL FP_CONTRACT OFF
kernel void k3018529(global ulong *out, global uchar *all_scratch, global uchar *all_spare, uint salt) {
	local ulong16 shared_words[128];
	local uchar *shared = (local uchar *)shared_words;
	global uchar *scratch = all_scratch + get_group_id(0) * 8192;
	global uchar *spare = all_spare + get_group_id(0) * 8192;
	global uint *total = (global uint *)&out[80];
	uint me = get_local_id(0);
	ulong hash = 0;
	{
		Blob first = {{((ulong)1), ((ulong)1), ((ulong)(me & 1)), ((ulong)1)}};
		((global Blob *)spare)[me] = first;
	}
	if ((((int)(((uint)(((global Blob *)scratch)[me].of_ulong[0])))) < ((int)1))) {
		((local float *)(shared + 0))[me] = (-((float)((((uint)1) + me & 1) != 0)));
	}
	hash = hash * 1000003 + float_bits(((local float *)(shared + 0))[me]);
	out[get_global_id(0) - get_global_offset(0)] = hash;
}
