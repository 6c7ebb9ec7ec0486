/*!
[config]
name: integers-that-look-like-signalling-nans

[test]
name: beside_floats
kernel_name: beside_floats
global_size: 4
arg_out: 0 buffer uint[8] repeat 0xffbe606d 0x7f800001
arg_in: 1 buffer float[4] 0 1 2 3

[test]
name: copied
kernel_name: copied
global_size: 4
arg_out: 0 buffer uint[8] 0xffbe606d 0x7f800001 0x3f800000 0x7f800001 0x40000000 0x7f800001 0x40400000 0x7f800001
arg_in: 1 buffer float[4] 0 1 2 3
!*/

/* NVIDIA's driver sets the quiet bit of a float constant. */
kernel void beside_floats(global uint *out, global const float *in)
{
	size_t id = get_global_id(0);
	struct {
		float x[5];
		uint n[2];
	} s = {{0}, {0xffbe606d, 0x7f800001}};

	s.x[(uint)in[id]] -= in[3 - id];
	out[2 * id] = s.n[0];
	out[2 * id + 1] = s.n[1];
}

kernel void copied(global float *out, global const float *in)
{
	size_t id = get_global_id(0);

	out[2 * id] = id == 0 ? as_float(0xffbe606d) : in[id];
	out[2 * id + 1] = as_float(0x7f800001);
}
