/*!
[test]
kernel_name: negate
arg_in: 1 buffer char[1] -128
arg_in: 2 buffer short[1] -32768
arg_in: 3 buffer uint[2] 0x80 0x8000
arg_out: 0 buffer int[8] -128 -128 -32768 -32768 -128 -128 -32768 -32768
!*/
kernel void negate(global int *out, global const char *chars, global const short *shorts, global const uint *words)
{
	out[0] = (char)(chars[0] * -1);
	out[1] = (char)abs(chars[0]);
	out[2] = (short)-shorts[0];
	out[3] = (short)abs(shorts[0]);
	out[4] = (char)((char)words[0] * -1);
	out[5] = (char)abs((char)words[0]);
	out[6] = (short)-(short)words[1];
	out[7] = (short)abs((short)words[1]);
}
