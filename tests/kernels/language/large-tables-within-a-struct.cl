/*!
[test]
kernel_name: k
arg_out: 0 buffer int[4] 2 4 77 3
arg_in: 1 int 1
!*/

#define LIST 1, 2, 3, 4
#define OF16 LIST, LIST, LIST, LIST
#define OF256 OF16, OF16, OF16, OF16, OF16, OF16, OF16, OF16, OF16, OF16, OF16, OF16, OF16, OF16, OF16, OF16
#define OF2048 OF256, OF256, OF256, OF256, OF256, OF256, OF256, OF256
#define OF16384 OF2048, OF2048, OF2048, OF2048, OF2048, OF2048, OF2048, OF2048
#define OF65536 OF16384, OF16384, OF16384, OF16384

/* The table takes three instructions of SPIR-V. */
constant struct {
	short table[2 * 65536 + 4];
	int after;
} whole = { { OF65536, OF65536, LIST }, 77 };

kernel void k(global int *out, int one)
{
	out[0] = whole.table[65532 + one];
	out[1] = whole.table[2 * 65536 + 2 + one];
	out[2] = (&whole)[one - 1].after;
	out[3] = whole.table[100001 + one];
}
