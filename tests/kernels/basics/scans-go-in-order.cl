/*!
[config]
clc_version_min: 20
require_device_extensions: __opencl_c_subgroups __opencl_c_work_group_collective_functions
cause: the driver's scans take the work-items in the wrong order
global_size: 128
local_size: 64
arg_out: 0 buffer int[128] repeat 0

[test]
name: sub-group
kernel_name: in_sub_group

[test]
name: work-group
kernel_name: in_work_group
!*/

/* Each kernel stores how far its scans are from the right ones. */
kernel void in_sub_group(global int *error)
{
	int own = get_sub_group_local_id();

	error[get_global_id(0)] = abs(sub_group_scan_inclusive_add(own) - own * (own + 1) / 2) +
				  abs(sub_group_scan_exclusive_add(1) - own);
}

kernel void in_work_group(global int *error)
{
	int own = get_local_id(0);

	error[get_global_id(0)] = abs(work_group_scan_inclusive_add(own) - own * (own + 1) / 2) +
				  abs(work_group_scan_inclusive_max(own) - own);
}
