/*!
[config]
clc_version_min: 30
require_device_extensions: cl_khr_fp64 cl_khr_int64_extended_atomics

[test]
kernel_name: doubles
global_size: 256
arg_in: 0 buffer ulong[2] 1 0
arg_out: 0 buffer ulong[2] 32641 255
!*/
// The operands are subnormal numbers, whose bits add like integers.
kernel void doubles(global ulong *all)
{
	atomic_fetch_add((global atomic_double *)&all[0], as_double(get_global_id(0)));
	atomic_fetch_max((global atomic_double *)&all[1], as_double(get_global_id(0)));
}
