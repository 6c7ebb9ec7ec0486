/*!
[test]
kernel_name: forty_choices
global_size: 4
arg_in: 0 buffer uint[8] 0 0 0 0 0 0 0 0
arg_in: 1 int 3
arg_out: 0 buffer uint[8] 4273116023 4253598494 4293641243 4148823346 3996578318 426794115 2322445987 1660343974
!*/
// There are 2^40 paths through the loop, and a compiler must not walk them all.
#define ONE if (x & 16) atomic_max(out + id, x); else atomic_xor(out + id + 4, x); x = x * 1103515245 + 12345;
#define FIVE ONE ONE ONE ONE ONE

kernel void forty_choices(global uint *out, int trips)
{
	uint id = get_global_id(0), x = id + 1;
	for (int trip = 0; trip < trips; trip++) {
		FIVE FIVE FIVE FIVE FIVE FIVE FIVE FIVE
	}
}
