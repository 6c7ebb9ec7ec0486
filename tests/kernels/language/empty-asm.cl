/*!
[test]
kernel_name: k
arg_out: 0 buffer int[2] 5 6
arg_in: 1 int 5
!*/

/*
 * An empty asm statement serves as a barrier to the optimiser. It holds no
 * instruction, so it can run anywhere.
 */
kernel void k(global int *out, int v)
{
	out[0] = v;
	__asm__ volatile("" ::: "memory");
	out[1] = v + 1;
}
