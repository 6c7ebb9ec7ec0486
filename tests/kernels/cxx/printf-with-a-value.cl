/*!
[config]
build_options: -cl-std=CLC++2021

[test]
kernel_name: k
arg_in: 0 buffer int[1] 5
arg_out: 0 buffer int[1] 6
!*/
kernel void k(global int *io)
{
	if (io[0]++ < 0)
		printf("%d\n", io[0]);
}
