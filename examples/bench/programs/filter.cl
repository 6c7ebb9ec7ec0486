// A filter of TAPS weights, in work-groups of GROUP work-items that compute EACH outputs apiece.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void smooth(global float *out, global const float *in)
{
	local float tile[GROUP * EACH + TAPS];
	int item = get_local_id(0), first = get_group_id(0) * GROUP * EACH;
	for (int i = item; i < GROUP * EACH + TAPS; i += GROUP)
		tile[i] = in[first + i];
	barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
	for (int turn = 0; turn < EACH; turn++) {
		int at = turn * GROUP + item;
		float sum = 0;
#pragma unroll
		for (int tap = 0; tap < TAPS; tap++)
			sum += tile[at + tap] * (1.0f / (tap + 1));
		out[first + at] = sum;
	}
}
