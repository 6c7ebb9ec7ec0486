// Accesses that leave their loops, and loops that are unrolled.

// case: a sum in memory is kept in a variable
// pass: hoist_accesses
// facts: likely
// check: 0 Store in loops
// check: 1 Load in loops
kernel void sum(global float *out, global const float *in, int n)
{
	for (int k = 0; k < n; k++)
		out[get_global_id(0)] += in[k];
}

// case: not if the buffers may overlap
// pass: hoist_accesses
// check: 1 Store in loops
kernel void overlapping(global float *out, global const float *in, int n)
{
	for (int k = 0; k < n; k++)
		out[get_global_id(0)] += in[k];
}

// case: restrict is enough
// pass: hoist_accesses
// check: 0 Store in loops
kernel void restricted(global float *restrict out, global const float *in, int n)
{
	for (int k = 0; k < n; k++)
		out[get_global_id(0)] += in[k];
}

// case: but not where the launch shows it to be false
// pass: hoist_accesses
// facts: aligned
// check: 1 Store in loops
kernel void falsely_restricted(global float *restrict out, global const float *in, int n)
{
	for (int k = 0; k < n; k++)
		out[get_global_id(0)] += in[k];
}

// case: members of a struct, beside local memory
// pass: hoist_accesses
// facts: likely
// check: 0 (Global in loops
// check: 1 Load(Local in loops
typedef struct { float x, y; } Pair;
kernel void members(global Pair *out, local float *near, int n)
{
	int i = get_local_id(0);
	for (int k = 0; k < n; k++) {
		out[i].x += near[i] * near[k];
		out[i].y -= near[k];
	}
}

// case: a load that no trip is sure to make stays
// pass: hoist_accesses
// facts: likely
// check: 0 Load in no loop
kernel void guarded(global int *out, global const int *flags, global const int *perhaps_null, int n)
{
	for (int k = 0; k < n; k++)
		if (flags[k])
			out[k] = *perhaps_null;
}

// case: a conditional store is made after the loop, under a flag
// pass: hoist_accesses
// facts: likely
// check: 0 Store in loops
// check: 1 Ne in no loop
kernel void greatest(global int *best, global const int *in, int n)
{
	for (int k = 0; k < n; k++)
		if (in[k] > *best)
			*best = in[k];
}

// case: nothing leaves a loop with a barrier
// pass: hoist_accesses
// facts: likely
// check: 1 Store in loops
kernel void fenced(global int *out, int n)
{
	for (int k = 0; k < n; k++) {
		out[get_local_id(0)] += k;
		barrier(CLK_GLOBAL_MEM_FENCE);
	}
}

// case: a row is read in wide loads, with no trips left over
// pass: vectorize
// facts: likely group=32 range=4096 arg3=4096
// check: 32 Load(Global 16 read_only).f32x4 in one block
// check: 32 Load in loops
// check: 1 SLt
kernel void rows(global float *out, global const float *a, global const float *x, int n)
{
	int i = get_global_id(0);
	if (i < n)
		for (int j = 0; j < n; j++)
			out[i] += a[i * n + j] * x[j];
}

// case: a column's addresses step from one another
// pass: rebase_addresses
// facts: likely
// check: 16 Load in one block
// check: 5 Mul.i32 in loops
kernel void column(global float *out, global const float *a, uint n)
{
	float sum = 0;
	for (uint k = 0; k < n; k++)
		sum += a[k * n + (uint)get_global_id(0)];
	out[get_global_id(0)] = sum;
}

// case: gathers are issued together across the branches between them
// pass: schedule_loads
// facts: likely
// check: 16 Load in one block
kernel void gather(global float *out, global const int *index, global const float *in, int n)
{
	float sum = 0;
	for (int k = 0; k < n; k++) {
		float x = in[index[k]];
		if (x > 0)
			sum += native_sqrt(x);
	}
	*out = sum;
}

// case: a search reads ahead within an aligned block
// pass: vectorize
// facts: likely group=64 range=65536
// check: 8 Load(Global 16 read_only).f32x4 in one block
// check: 32 FLt in one block
kernel void search(global int *out, global const float *in, float wanted, int n)
{
	int k = 0;
	while (k < n && in[k] < wanted)
		k++;
	out[get_global_id(0)] = k;
}

// case: but not where it could fault
// pass: vectorize
// facts: plain exclusive small group=64 range=65536
// check: 1 Load in one block
kernel void unaligned_search(global int *out, global const float *in, float wanted, int n)
{
	int k = 0;
	for (; k < n; k++)
		if (in[k] >= wanted)
			break;
	out[get_global_id(0)] = k;
}

// case: a trip takes what the last one stored
// pass: forward_across_trips
// facts: likely
// check: 9 Load in one block
kernel void running_sum(global float *out, global const float *in, int n)
{
	for (int k = 1; k < n; k++)
		out[k] = out[k - 1] + in[k];
}

// case: a loop of wide vectors stays a loop
// pass: vectorize
// facts: likely
// check: 0 Load in no loop
// check: 4 Load in loops
kernel void wide(global float16 *out, global const float16 *in)
{
	float16 sum = 0;
	for (int k = 0; k < 8; k++)
		sum += in[k * get_global_size(0) + get_global_id(0)];
	out[get_global_id(0)] = sum;
}

// case: many loops share one budget
// pass: unroll_partly
// facts: likely group=32 range=32
// check: <2000 Load
kernel void many(global float *out, global const float *in, global const int *ends)
{
	float sum = 0;
#pragma unroll
	for (int i = 0; i < 100; i++)
		for (int k = 0; k < ends[i]; k++)
			sum += in[k];
	*out = sum;
}

// case: a loop of many invariant branches is too large to copy
// pass: unroll_partly
// facts: likely
// check: 1 Load in loops
#define FOUR(part, i) part(4 * (i)) part(4 * (i) + 1) part(4 * (i) + 2) part(4 * (i) + 3)
#define STOP(i) if (m == (i) * n) { out[i] = sum; return; }
#define STOP4(i) FOUR(STOP, i)
#define STOP16(i) STOP4(4 * (i)) STOP4(4 * (i) + 1) STOP4(4 * (i) + 2) STOP4(4 * (i) + 3)
#define STOP64(i) STOP16(4 * (i)) STOP16(4 * (i) + 1) STOP16(4 * (i) + 2) STOP16(4 * (i) + 3)
kernel void branchy(global int *out, global const int *in, int m, int n)
{
	int sum = 0;
	for (int k = 0; k < n; k++) {
		sum += in[k];
		STOP64(0) STOP64(1) STOP64(2)
	}
	*out = sum;
}

// case: a loop is unrolled no further than the range lets it run
// pass: unroll_partly
// facts: likely group=64 range=1024 arg2=5000
// check: 5 Load
kernel void strides(global float *out, global const float *in, uint n)
{
	for (uint i = get_global_id(0); i < n; i += get_global_size(0))
		out[i] = in[i];
}
