// No CPU driver parts the work-items of one arm, so only the IR can show that they are kept together.

// case: a default arm with a barrier is chosen by its number
// pass: number_arms
// check: 2 Select
kernel void by_default(global int *out, int n)
{
	switch (n) {
	case 5: out[1] = 1; break;
	case 9: out[2] = 2; break;
	default: if (out[0]) barrier(CLK_GLOBAL_MEM_FENCE);
	}
}

// case: so is one with several cases, which starts with a loop
// pass: number_arms
// check: 3 Select
kernel void several(global int *out, int n)
{
	switch (n) {
	case 5: case 6: do barrier(CLK_GLOBAL_MEM_FENCE); while (out[0]--); break;
	case 9: out[2] = 2; break;
	default: out[1] = 1;
	}
}

// case: a barrier in a single case, or after the switch, costs nothing
// pass: number_arms
// check: 0 Select
kernel void single(global int *out, int n)
{
	switch (n) {
	case 5: barrier(CLK_GLOBAL_MEM_FENCE); out[1] = 1; break;
	case 9: out[2] = 2;
	}
	barrier(CLK_GLOBAL_MEM_FENCE);
}
