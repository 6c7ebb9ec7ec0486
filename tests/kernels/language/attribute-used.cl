/*!
[test]
kernel_name: k
arg_out: 0 buffer int[1] 6
arg_in: 1 buffer int[1] 5
!*/

/* clang lists such functions in an array, whose pointers llvm-spirv refuses. */
__attribute__((used)) int f(int x) { return x + 1; }

kernel void k(global int *out, global const int *in)
{
	int i = get_global_id(0);
	out[i] = f(in[i]);
}
