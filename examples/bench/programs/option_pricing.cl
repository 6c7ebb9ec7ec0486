// A random number in (0, 1].
float uniform(ulong *state)
{
	ulong bits = *state += 0x9e3779b97f4a7c15ul;
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ul;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebul;
	return ((uint)(bits >> 40) + 1) * 0x1p-24f;
}

// Follows one path of a year for each work-item, and sums the payoffs of each work-group of 256.
kernel void payoffs(global float *sums, float strike, float volatility, uint steps, uint seed)
{
	local float partial[256];
	ulong state = (ulong)seed << 32 | get_global_id(0);
	float spread = volatility * rsqrt((float)steps), price = 1;
	for (uint step = 0; step < steps; step++) {
		float radius = sqrt(-2 * log(uniform(&state)));
		float normal = radius * cos(2 * M_PI_F * uniform(&state));
		price *= exp(spread * (normal - spread / 2));
	}
	uint item = get_local_id(0);
	partial[item] = fmax(price - strike, 0.0f);
	for (uint width = 128; width > 0; width /= 2) {
		barrier(CLK_LOCAL_MEM_FENCE);
		if (item < width)
			partial[item] += partial[item + width];
	}
	if (item == 0)
		sums[get_group_id(0)] = partial[0];
}
