/*!
[test]
kernel_name: größe_核
arg_out: 0 buffer int[4] 1 2 3 4
!*/

/* llvm-spirv garbles such names where they are exported. */
int aaα(void) { return 1; }
int aaβ(void) { return 2; }
constant int a一 = 3, a丁 = 4;

kernel void größe_核(global int *out)
{
	out[0] = aaα();
	out[1] = aaβ();
	out[2] = a一;
	out[3] = a丁;
}
