/*!
[config]
build_options: -DC='a'

[test]
kernel_name: k
arg_out: 0 buffer int[1] 97
arg_in: 1 buffer int[1] 5
!*/

/* Without its quotes, C would name the variable a. */
kernel void k(global int *out, global const int *in)
{
	int i = get_global_id(0);
	int a = in[i];

	out[i] = C;
}
