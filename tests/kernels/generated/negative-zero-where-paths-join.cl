/*!
[config]
build_options: -w -cl-std=CL1.2
require_device_extensions: cl_khr_fp16
kernel_name: k4105864

[test]
dimensions: 1
global_offset: 0
global_size: 80
local_size: 40
arg_in: 0 buffer ulong[80] repeat 0
arg_out: 0 buffer ulong[80] \
  1065353216 1065353216 1065353216 1065353216 1065353216 1065353216 1065353216 1065353216 \
  1065353216 1065353216 1065353216 1065353216 1065353216 1065353216 1065353216 1065353216 \
  1065353216 1065353216 1065353216 1065353216 1065353216 1065353216 1065353216 1065353216 \
  1065353216 1065353216 1065353216 1065353216 1065353216 1065353216 1065353216 1065353216 \
  1065353216 1065353216 1065353216 1065353216 1065353216 1065353216 1065353216 1065353216 \
  2147483648 2147483648 2147483648 2147483648 2147483648 2147483648 2147483648 2147483648 \
  2147483648 2147483648 2147483648 2147483648 2147483648 2147483648 2147483648 2147483648 \
  2147483648 2147483648 2147483648 2147483648 2147483648 2147483648 2147483648 2147483648 \
  2147483648 2147483648 2147483648 2147483648 2147483648 2147483648 2147483648 2147483648 \
  2147483648 2147483648 2147483648 2147483648 2147483648 2147483648 2147483648 2147483648
arg_in: 1 buffer uchar[64] repeat 0
arg_in: 2 buffer uchar[64] repeat 0
arg_in: 3 uint 75561327
!*/

/* Generated. NVIDIA's driver takes the -0 that comes from the branch for +0. */
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#endif
uint float_bits(float x) {
	return isnan(x) ? 1 : as_uint(x);
}
#pragma OPENCL FP_CONTRACT OFF
typedef struct {
	short f0;
	uint f1;
} S4105864_0;
typedef struct __attribute__((packed)) {
	float f0;
	float f1;
	uint f2;
} S4105864_1;
constant S4105864_0 table4105864_1[5] = {};
kernel void k4105864(global ulong *out, global uchar *all_scratch, global uchar *all_spare, uint salt) {
	local ulong16 shared_words[128];
	local uchar *shared = (local uchar *)shared_words;
	global uchar *scratch = all_scratch + get_group_id(0) * 8192;
	global uchar *spare = all_spare + get_group_id(0) * 8192;
	global uint *total = (global uint *)&out[80];
	uint me = get_local_id(0);
	ulong hash = 0;
	{
		half first = ((half)1);
		((local half *)(shared + 8192))[me] = first;
	}
	S4105864_1 v8 = {(convert_float_rtz(((uint3)1).s2)), ((float)1), ((uint)1)};
	constant S4105864_0 *p10 = (constant S4105864_0 *)&table4105864_1[0];
	if (get_group_id(0) == 1) {
		{
			barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
			half seen = ((local half *)(shared + 8192))[(me + 28) % 40];
			barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
			v8.f0 -= (float)(seen);
		}
		v8.f0 = (copysign(((float)(((ushort)((*p10).f1)))), as_float((uint)((as_uint((ushort2)((ushort)0xcfa8, (ushort)0xffff))) & (uint)0x81ffffff | (uint)0x40000000))));
	}
	hash = hash * 1000003 + float_bits(v8.f0);
	out[get_global_id(0) - get_global_offset(0)] = hash;
}
