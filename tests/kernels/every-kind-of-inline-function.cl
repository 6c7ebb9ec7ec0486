/*!
[config]
build_options: -Wall -Werror

[test]
kernel_name: k
arg_in: 1 int 10
arg_out: 0 buffer int[7] 11 12 13 14 15 16 17
!*/
inline int plain(int x) { return x + 1; }
extern inline int external(int x) { return x + 2; }
static inline int internal(int x) { return x + 3; }
static inline int never_called(int x) { return x; }
int __inline declared_later(int x) { return x + 4; }
extern int declared_later(int x);
__inline__ __attribute__((always_inline)) int always(int x) { return x + 5; }
inline __attribute__((noinline)) int never(int x) { return x + 6; }
inline int defined_later(int x);

kernel void k(global int *out, int x)
{
	out[0] = plain(x);
	out[1] = external(x);
	out[2] = internal(x);
	out[3] = declared_later(x);
	out[4] = always(x);
	out[5] = never(x);
	out[6] = defined_later(x);
}

inline int defined_later(int x) { return x + 7; }
