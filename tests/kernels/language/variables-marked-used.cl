/*!
[test]
kernel_name: k
arg_out: 0 buffer int[2] 8 2
arg_in: 1 int 1
!*/

__attribute__((used)) static constant int table[] = { 7, 8 };
__attribute__((used)) static int never_called(int x) { return x; }

__attribute__((__used__)) kernel void k(global int *out, int used)
{
	out[0] = table[used];
	out[1] = used + 1;
}
