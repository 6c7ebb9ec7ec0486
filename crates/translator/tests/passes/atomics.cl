// Atomic additions that may be of zero.

// case: a count is merged only if it is not zero
// pass: skip_zero_adds
// check: 1 Ne
kernel void merge(global uint *bins, local uint *own)
{
	atomic_add(&bins[get_local_id(0)], own[get_local_id(0)]);
}

// case: an addition whose result is used is always made
// pass: skip_zero_adds
// check: 0 Ne
kernel void reserve(global uint *next, global uint *places, uint count)
{
	places[get_global_id(0)] = atomic_add(next, count);
}
