/*!
[config]
name: subnormal-doubles-combined
clc_version_min: 20
require_device_extensions: cl_khr_fp64 cl_khr_subgroup_non_uniform_arithmetic \
  cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_clustered_reduce

[test]
name: k
kernel_name: k
global_size: 70
local_size: 70
arg_out: 0 buffer uint[70] repeat 0
!*/

/* The bits of a subnormal double count its units, so these sums can be checked in integers. */
#define CHECK(bit, result, units) wrong |= (as_ulong(result) != (units)) << bit

kernel void k(global uint *out)
{
	ulong lane = get_sub_group_local_id(), lanes = get_sub_group_size();
	ulong item = get_local_id(0), items = get_local_size(0);
	double by_lane = as_double(lane + 1), by_item = as_double(item + 1);
	uint wrong = 0;

	CHECK(0, sub_group_reduce_add(by_lane), lanes * (lanes + 1) / 2);
	CHECK(1, sub_group_reduce_min(by_lane), 1);
	CHECK(2, sub_group_reduce_max(by_lane), lanes);
	CHECK(3, sub_group_scan_inclusive_add(by_lane), (lane + 1) * (lane + 2) / 2);
	CHECK(4, sub_group_scan_exclusive_add(by_lane), lane * (lane + 1) / 2);
	CHECK(5, sub_group_scan_exclusive_max(by_lane), lane ? lane : as_ulong(-(double)INFINITY));
	CHECK(6, sub_group_clustered_reduce_add(by_lane, 2), 2 * (lane | 1) + 1);
	CHECK(7, sub_group_non_uniform_reduce_mul(lane == 0 ? by_lane : lane == 1 ? 5 : 1), 5);
	wrong |= (sub_group_non_uniform_all_equal(by_lane) || !sub_group_non_uniform_all_equal(as_double(items))) << 8;
	if (lane % 2)
		CHECK(9, sub_group_non_uniform_reduce_add(by_lane), lanes / 2 * (lanes / 2 + 1));
	CHECK(10, work_group_reduce_add(by_item), items * (items + 1) / 2);
	CHECK(11, work_group_reduce_max(by_item), items);
	CHECK(12, work_group_scan_inclusive_add(by_item), (item + 1) * (item + 2) / 2);
	out[item] = wrong;
}
