/*!
[test]
kernel_name: k
arg_out: 0 buffer ulong[2] 2 7
arg_in: 1 int 1
!*/

/* Only one member needs computing, so clang copies the array from a hidden private variable. */
typedef struct {
	short3 first;
	ulong values[3];
	uint4 last;
} Mixed;

kernel void k(global ulong *out, int index)
{
	Mixed mixed = { (short3)(index + 6), { 1, 2, 3 }, (uint4)1 };

	out[0] = mixed.values[index];
	out[1] = mixed.first.y;
}
