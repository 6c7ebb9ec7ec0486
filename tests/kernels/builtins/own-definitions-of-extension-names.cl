/*!
[config]
require_device_extensions: cl_khr_integer_dot_product
build_options: -Werror -Dclock_read_hilo_sub_group()=5

[test]
kernel_name: k
arg_in: 1 uint 0x01010101
arg_out: 0 buffer int[7] 1 2 3 4 5 4 14
!*/
// Programs that are older than these extensions, or do without them, define their names.
static int dot_acc_sat_4x8packed_ss_int(uint a, uint b, int sum) { return 1; }
ulong clock_read_sub_group(void) { return 2; }
typedef struct { int length; } clk_matrix;
int clk_matrix_length(clk_matrix matrix) { return matrix.length; }
#define CLK_MATRIX_A 4
#define dot_4x8packed_uu_uint(a, b) 0

kernel void k(global int *out, uint ones)
{
	out[0] = dot_acc_sat_4x8packed_ss_int(ones, ones, 0);
	out[1] = clock_read_sub_group();
	out[2] = clk_matrix_length((clk_matrix){3});
	out[3] = CLK_MATRIX_A;
	out[4] = clock_read_hilo_sub_group();

	// The others are still there, whatever the variables are called.
	int dot = dot_4x8packed_su_int(ones, ones), add_sat = 10;
	out[5] = dot;
	out[6] = dot_acc_sat_4x8packed_uu_uint(ones, ones, add_sat);
}
