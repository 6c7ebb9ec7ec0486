// What the range and the scalars allow.

// case: a guard that every work-item passes, and a division by a known size
// pass: narrow_integers
// facts: likely group=64 range=1024 arg1=1024 arg2=16
// check: 0 Lt
// check: 0 Div
kernel void guard(global int *out, int n, int width)
{
	int i = get_global_id(0);
	if (i < n)
		out[i] = i / width;
}

// case: a guard that some fail
// pass: narrow_integers
// facts: likely group=64 range=1024 arg1=1023
// check: 1 SLt
kernel void short_guard(global int *out, int n)
{
	int i = get_global_id(0);
	if (i < n)
		out[i] = i;
}

// case: size_t indices into a small buffer
// pass: narrow_integers
// facts: likely
// check: 0 Add.i64
// check: 0 Div.i64
kernel void indices(global int *out, ulong pitch)
{
	out[get_global_id(1) * pitch + get_global_id(0)] = get_global_id(0) / get_global_size(1);
}

// case: but not into a large one
// pass: narrow_integers
// facts: plain exclusive aligned
// check: 1 Add.i64
kernel void wide_indices(global int *out, ulong pitch)
{
	out[get_global_id(1) * pitch + get_global_id(0)] = 1;
}

// case: a reduction over a known group is unrolled
// pass: unroll
// facts: likely group=64 range=1024
// check: 0 Barrier in loops
// check: 6 Barrier
kernel void reduce(local int *part)
{
	for (int s = get_local_size(0) / 2; s > 0; s /= 2) {
		if (get_local_id(0) < s)
			part[get_local_id(0)] += part[get_local_id(0) + s];
		barrier(CLK_LOCAL_MEM_FENCE);
	}
}

// case: four work-items' elements are one vector
// pass: vectorize
// facts: likely group=256 range=1048576
// check: 2 Load
// check: 2 Load(Global 16 read_only).f32x4
// check: 1 Store
kernel void add(global float *out, global const float *a, global const float *b)
{
	size_t i = get_global_id(0);
	out[i] = a[i] + b[i];
}

// case: not if the kernel can see its group
// pass: vectorize
// facts: likely group=256 range=1048576
// check: 0 x4
kernel void grouped(global float *out, global const float *a)
{
	out[get_global_id(0)] = a[get_global_id(0)] * get_local_size(0);
}

// case: four rows of a stencil share their loads, and those at its edges run alone
// pass: forward_across_trips
// facts: likely group=32,8 range=1024,1024 arg2=1024
// check: 6 Load in no loop
// check: 3 Load in loops
kernel void stencil(global float *out, global const float *in, int n)
{
	int x = get_global_id(0), y = get_global_id(1);
	if (y > 0 && y < n - 1)
		out[y * n + x] = in[(y - 1) * n + x] + in[y * n + x] + in[(y + 1) * n + x];
}

// case: dimensions that run across memory are exchanged
// pass: interchange
// facts: likely group=16,16 range=96,48
// check: 1 URem
kernel void crosswise(global float *a, int n)
{
	a[get_global_id(0) * n + get_global_id(1)] *= 2;
}

// case: others are not
// pass: interchange
// facts: likely group=16,16 range=96,48
// check: 0 URem
kernel void lengthwise(global float *a, int n)
{
	a[get_global_id(1) * n + get_global_id(0)] *= 2;
}

// case: a heavy filter is coarsened, as its rows share their conversions
// pass: coarsen
// facts: likely group=32,8 range=1024,1024 arg2=1024
// check: <200 UToF
kernel void blur(global float4 *out, global const uchar4 *in, int n)
{
	int x = get_global_id(0), y = get_global_id(1);
	float4 sum = 0;
	for (int dy = -2; dy <= 2; dy++)
		for (int dx = -2; dx <= 2; dx++)
			sum += convert_float4(in[clamp(y + dy, 0, n - 1) * n + clamp(x + dx, 0, n - 1)]);
	out[y * n + x] = sum;
}

// case: an index that leads into another buffer keeps its width
// pass: narrow_integers
// facts: likely
// check: 1 Add.i64
kernel void across(global int *p, global int *q)
{
	p[(q - p) + get_global_id(0)] = 1;
}

// case: a size_t counter that stays small is counted in 32 bits
// pass: narrow_integers
// facts: likely arg2=1000
// check: 0 Add.i64
kernel void small_counter(global int *out, global int *in, ulong n)
{
	int sum = 0;
	for (size_t k = get_local_id(0); k < n; k += 3)
		sum += k + 1 < 700 ? in[k] : 0;
	*out = sum;
}

// case: but not one whose bound is unknown
// pass: narrow_integers
// facts: likely
// check: 1 Lt.bool
// check: 1 Add.i64
kernel void large_counter(global int *out, ulong n)
{
	for (size_t k = 0; k < n; k++)
		*out *= 3;
}

// case: an angle made from a small integer needs no table for its reduction
// pass: narrow_integers
// facts: likely group=256
// check: 0 Load
kernel void twiddle(global float *out) { out[get_global_id(0)] = sin(-M_PI_F * get_local_id(0) / 256); }

// case: nor does one made from random bits
// pass: narrow_integers
// check: 0 Load
kernel void direction(global float *out, uint bits) { *out = cos(bits * 0x1p-32f * 2 * M_PI_F); }

// case: one that may be large keeps it
// pass: narrow_integers
// check: 6 Load
kernel void far(global float *out, uint bits) { *out = cos(bits * 0x1p-15f); }

// case: an unsigned countdown stays small too
// pass: narrow_integers
// check: 0 Div.i64
kernel void countdown(global uint *out)
{
#pragma nounroll
	for (size_t k = 100; k > 0; k--)
		*out = *out * 3 + k / 3;
}

// case: four work-items share a loop over a table, though their own points do not merge
// pass: coarsen
// facts: likely group=256 range=1048576
// check: 2 Load in loops
// check: 8 Load in no loop
kernel void nearest(global float *out, global const float2 *points, global const float2 *table, int n)
{
	float2 own = points[get_global_id(0)];
	float best = 1;
	for (int k = 0; k < n; k++)
		best = fmin(best, dot(own, table[k]));
	out[get_global_id(0)] = best;
}

// case: not if the loop has such accesses too
// pass: coarsen
// facts: likely group=256 range=1048576
// check: 4 Load
kernel void weighted(global float *out, global const float2 *points, global const float2 *table, int n)
{
	float best = 1;
	for (int k = 0; k < n; k++)
		best = fmin(best, dot(points[k * 1048576 + get_global_id(0)], table[k]));
	out[get_global_id(0)] = best;
}

// case: four rows of a filter share their texels
// pass: coarsen
// facts: likely group=16,16 range=1024,1024
// check: 18 ImageRead
// check: 4 ImageWrite
kernel void box(write_only image2d_t out, read_only image2d_t in)
{
	int2 at = (int2)(get_global_id(0), get_global_id(1));
	float4 sum = 0;
	for (int i = 0; i < 9; i++)
		sum += read_imagef(in, CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST, at + (int2)(i % 3 - 1, i / 3 - 1));
	write_imagef(out, at, sum);
}

// case: rows that share nothing still write an image one by one
// pass: coarsen
// facts: likely group=16,16 range=1024,1024
// check: 1 ImageWrite
kernel void copy(write_only image2d_t out, read_only image2d_t in)
{
	int2 at = (int2)(get_global_id(0), get_global_id(1));
	write_imagef(out, at, read_imagef(in, at));
}

// case: the dimensions of a kernel with images stay as they are
// pass: interchange
// facts: likely group=16,16 range=96,48
// check: 0 URem
kernel void scatter(global float *out, read_only image2d_t in, int n)
{
	int x = get_global_id(0), y = get_global_id(1);
	out[x * n + y] = read_imagef(in, (int2)(x, y)).x;
}

// case: a float saturates to a byte without a conversion, and a constant without any instruction
// pass: optimize
// check: 0 FToS
// check: 1 FAdd
// check: 2 Select
kernel void to_bytes(global uchar2 *out, float x) { *out = convert_uchar2_sat_rte((float2)(x, 2.5f)); }
