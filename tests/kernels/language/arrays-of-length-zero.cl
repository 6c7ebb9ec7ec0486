/*!
[test]
kernel_name: k
arg_out: 0 buffer int[4] 4 7 9 8
arg_in: 1 int 1
!*/

/* The strings only look like LLVM's types and names. */
struct packet {
	int length;
	int data[0];
};

constant char text[] = "[0 x i8] @text";
constant int words[] = { 2, 5, 7 };
extern constant int rows[][2];

kernel void k(global int *out, int one)
{
	constant struct packet *packet = (constant struct packet *)words;

	out[0] = (constant char *)(packet + one) - (constant char *)packet;
	out[1] = packet->data[one];
	out[2] = rows[one][one];
	out[3] = text[one] - '0' + text[one + 5] - '0';
}

constant int rows[][2] = { { 1, 2 }, { 3, 9 } };
