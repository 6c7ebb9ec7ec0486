/*!
[config]
name: scans-go-by-local-id
clc_version_min: 20
require_device_extensions: cl_khr_subgroup_ballot
kernel_name: k
dimensions: 3
arg_in: 0 buffer uint[1] 0
arg_out: 0 buffer uint[1] 0

[test]
name: 1x1x1
global_size: 1 1 1
local_size: 1 1 1

[test]
name: 7x5x3
global_size: 7 5 3
local_size: 7 5 3

[test]
name: 16x16x1
global_size: 16 16 1
local_size: 16 16 1

[test]
name: 300x1x1
global_size: 300 1 1
local_size: 300 1 1
!*/

/* Groups of any shape, some larger than the scratch memory through which a scan sorts its values. */
kernel void k(global uint *wrong)
{
	uint own = get_local_linear_id(), items = get_local_size(0) * get_local_size(1) * get_local_size(2);

	atomic_or(wrong, (work_group_scan_inclusive_add(own) != own * (own + 1) / 2) |
			 (work_group_scan_exclusive_add(1.0f) != own) << 1 |
			 (work_group_scan_exclusive_max((long)own) != (own ? own - 1L : LONG_MIN)) << 2 |
			 (work_group_scan_inclusive_min(items - own) != items - own) << 3 |
			 (work_group_reduce_add(own) != items * (items - 1) / 2) << 4);
}
