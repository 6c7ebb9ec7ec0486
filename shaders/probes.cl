// The kernels of `crates/translator/src/probe.rs`. Memory holds the number of cases, which becomes 1 at the end,
// and then eight words for each case: three operands, and room for results.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define WORD(real, index) (*(global real *)&words[index])

#define PROBE(real, results)                                                                   \
    kernel void probe_##real(global ulong *memory) {                                           \
        for (global ulong *words = memory + 1; words < memory + 1 + 8 * *memory; words += 8) { \
            real a = WORD(real, 0), b = WORD(real, 1);                                         \
            WORD(real, 3) = fma(a, b, WORD(real, 2));                                          \
            results;                                                                           \
        }                                                                                      \
        *memory = 1;                                                                           \
    }

PROBE(half, )

PROBE(float, {
    WORD(float, 4) = native_exp2(a - b);
    float tiny = a * FLT_MIN * 0x1p-6f;
    float least = b * FLT_MIN * 0x1p-26f;
    WORD(float, 5) = sqrt(tiny);
    WORD(float, 6) = rsqrt(least);
    WORD(float, 7) = ceil(least) - floor(-tiny);
})

PROBE(double, {
    WORD(double, 4) = a / b;
    double tiny = a * DBL_MIN * 0x1p-6;
    WORD(double, 5) = tiny;
    WORD(double, 6) = (tiny + tiny) * b;
    // This takes the driver's own root, where `sqrt` would use the library's.
    WORD(double, 7) = length((double2)(a, b));
})
