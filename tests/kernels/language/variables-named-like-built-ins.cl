/*!
[test]
kernel_name: k
arg_out: 0 buffer int[3] 3 4 1
arg_in: 1 int 1
!*/

constant int barrier = 3;
typedef int mem_fence;
enum { min = 1, step };

kernel void k(global int *out, int one)
{
	mem_fence four = barrier + one;

	out[0] = barrier;
	out[1] = four;
	write_mem_fence(CLK_GLOBAL_MEM_FENCE);
	out[2] = max(step - min, 0);
}
