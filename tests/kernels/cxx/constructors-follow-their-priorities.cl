/*!
[config]
build_options: -cl-std=CLC++

[test]
kernel_name: k
arg_out: 0 buffer int[4] 4 3 1 2
!*/
int count, by_function;
struct Numbered { int number = ++count; };

Numbered plain;
Numbered late __attribute__((init_priority(400)));
Numbered early __attribute__((init_priority(200)));
__attribute__((constructor(300))) void between() { by_function = ++count; }

kernel void k(global int *out) { vstore4((int4)(plain.number, late.number, early.number, by_function), 0, out); }
