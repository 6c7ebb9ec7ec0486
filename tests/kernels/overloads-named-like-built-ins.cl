/*!
[test]
kernel_name: k
arg_in: 1 uint 5
arg_out: 0 buffer uint[10] 105 8 8 23 6 15 7 5 2 5
!*/
#define OVERLOAD __attribute__((overloadable))
typedef struct { uint a, b; } Pair;

OVERLOAD uint convert_rgb(uint a) { return a + 100; }
OVERLOAD uint length(Pair p) { return p.a + p.b; }
OVERLOAD uint mix(uint a, uint b, uint c) { return a + b + c; }
OVERLOAD uint dot(uint2 a, uint2 b) { return a.x * b.x + a.y * b.y; }
static OVERLOAD uint vload_next(uint a) { return a + 1; }
inline OVERLOAD uint atomic_triple(uint a) { return 3 * a; }
OVERLOAD uint read_image_size(uint a);

// This is the built-in function, declared again.
OVERLOAD float sqrt(float);

kernel void k(global uint *out, uint five)
{
	Pair pair = { five, 3 };
	out[0] = convert_rgb(five);
	out[1] = length(pair);
	out[2] = mix(five, 1u, 2u);
	out[3] = dot((uint2)(five, 2), (uint2)(3, 4));
	out[4] = vload_next(five);
	out[5] = atomic_triple(five);
	out[6] = read_image_size(five);
	out[7] = mix(0.0f, 2.0f * five, 0.5f);
	out[8] = sqrt((float)five);
	barrier(CLK_GLOBAL_MEM_FENCE);
	out[9] = length((float2)(3, 4)) + 0.5f;
}

OVERLOAD uint read_image_size(uint a) { return a + 2; }
