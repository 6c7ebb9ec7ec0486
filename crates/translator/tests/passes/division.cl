// The divisors that a driver is given.

// case: an unsigned divisor is kept from zero
// pass: guard_divisors
// check: 1 Select
kernel void remainder_of(global uint *out, uint a, uint b) { *out = a % b; }

// case: a signed quotient by -1 is a negation
// pass: guard_divisors
// check: 2 Select
kernel void quotient(global int *out, int a, int b) { *out = a / b; }

// case: a signed remainder by -1 is one by 1
// pass: guard_divisors
// check: 1 Select.i64
// check: 2 Eq
kernel void long_remainder(global long *out, long a, long b) { *out = a % b; }

// case: a constant or a shifted one needs no guard
// pass: guard_divisors
// check: 0 Select
kernel void safe(global int *out, int a, int b) { *out = a / 7 + a % -7 + a / (1 << b); }

// case: a constant 0 or -1 leaves no division
// pass: guard_divisors
// check: 0 Div
kernel void constants(global int *out, int a) { int zero = 0; *out = a / zero + a / -1; }
