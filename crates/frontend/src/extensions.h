// The built-in functions that clang and llvm-spirv 15 lack. The translator defines what is only declared here.
// A program may define any of the macros' names for itself: see `Compiler::run_with_own_names`.
#line 4 "<extensions>"
#pragma clang system_header

#ifdef cl_khr_kernel_clock
// The argument is SPIR-V's scope.
ulong __clinker_clock(int) __asm__("__clinker_clock");
#endif
#ifdef __opencl_c_kernel_clock_scope_device
#define clock_read_device() __clinker_clock(1)
#define clock_read_hilo_device() as_uint2(__clinker_clock(1))
#endif
#ifdef __opencl_c_kernel_clock_scope_work_group
#define clock_read_work_group() __clinker_clock(2)
#define clock_read_hilo_work_group() as_uint2(__clinker_clock(2))
#endif
#ifdef __opencl_c_kernel_clock_scope_sub_group
#define clock_read_sub_group() __clinker_clock(3)
#define clock_read_hilo_sub_group() as_uint2(__clinker_clock(3))
#endif

#ifdef cl_khr_integer_dot_product
// `dot` and `add_sat` under other names, since a program's variables may have those.
uint __clinker_dot_uu(uchar4, uchar4) __asm__("_Z3dotDv4_hS_");
int __clinker_dot_ss(char4, char4) __asm__("_Z3dotDv4_cS_");
int __clinker_dot_us(uchar4, char4) __asm__("_Z3dotDv4_hDv4_c");
int __clinker_dot_su(char4, uchar4) __asm__("_Z3dotDv4_cDv4_h");
uint __clinker_add_sat_uint(uint, uint) __asm__("_Z7add_satjj");
int __clinker_add_sat_int(int, int) __asm__("_Z7add_satii");
#define __CLINKER_DOT(name, left, right, a, b) name(as_##left((uint)(a)), as_##right((uint)(b)))
#define dot_4x8packed_uu_uint(a, b) __CLINKER_DOT(__clinker_dot_uu, uchar4, uchar4, a, b)
#define dot_acc_sat_4x8packed_uu_uint(a, b, sum) \
  __clinker_add_sat_uint(__CLINKER_DOT(__clinker_dot_uu, uchar4, uchar4, a, b), sum)
#define dot_4x8packed_ss_int(a, b) __CLINKER_DOT(__clinker_dot_ss, char4, char4, a, b)
#define dot_acc_sat_4x8packed_ss_int(a, b, sum) \
  __clinker_add_sat_int(__CLINKER_DOT(__clinker_dot_ss, char4, char4, a, b), sum)
#define dot_4x8packed_us_int(a, b) __CLINKER_DOT(__clinker_dot_us, uchar4, char4, a, b)
#define dot_acc_sat_4x8packed_us_int(a, b, sum) \
  __clinker_add_sat_int(__CLINKER_DOT(__clinker_dot_us, uchar4, char4, a, b), sum)
#define dot_4x8packed_su_int(a, b) __CLINKER_DOT(__clinker_dot_su, char4, uchar4, a, b)
#define dot_acc_sat_4x8packed_su_int(a, b, sum) \
  __clinker_add_sat_int(__CLINKER_DOT(__clinker_dot_su, char4, uchar4, a, b), sum)
#endif

#ifdef cl_clinker_cooperative_matrix
#define CLK_MATRIX_A 0
#define CLK_MATRIX_B 1
#define CLK_MATRIX_ACCUMULATOR 2
#define CLK_MATRIX_ROW_MAJOR 0
#define CLK_MATRIX_COLUMN_MAJOR 1

// A work-item's share of the elements. The pointers are never used: their types carry the shape.
#define clk_matrix(type, rows, columns, use)                          \
    union __attribute__((__packed__, __aligned__(4))) {               \
        type elements[(rows) * (columns) / __CLINKER_SUB_GROUP_SIZE]; \
        char (*__rows)[rows], (*__columns)[columns], (*__use)[(use) + 1]; \
    }
#define clk_matrix_length(matrix) (int)(sizeof((matrix).elements) / sizeof((matrix).elements[0]))

// Where a matrix is, then its rows, columns and use, and whether its elements are floats (2) or signed (1).
#define __CLINKER_MATRIX_PARAMETERS __private void *, int, int, int, int, int
#define __CLINKER_MATRIX(m)                                                             \
    &m, sizeof(*m.__rows), sizeof(*m.__columns), sizeof(*m.__use) - 1, sizeof(m.elements[0]), \
        (__typeof__(m.elements[0]))0.5f != 0 ? 2 : (__typeof__(m.elements[0]))-1 < 0
#define __CLINKER_MATRIX_ACCESS(name, pointer) \
    __attribute__((overloadable, __convergent__)) void name(__CLINKER_MATRIX_PARAMETERS, pointer, uint, int);
__CLINKER_MATRIX_ACCESS(__clinker_matrix_load, const __global void *)
__CLINKER_MATRIX_ACCESS(__clinker_matrix_load, const __local void *)
__CLINKER_MATRIX_ACCESS(__clinker_matrix_load, __constant void *)
__CLINKER_MATRIX_ACCESS(__clinker_matrix_store, __global void *)
__CLINKER_MATRIX_ACCESS(__clinker_matrix_store, __local void *)
#ifdef __opencl_c_generic_address_space
__CLINKER_MATRIX_ACCESS(__clinker_matrix_load, const __generic void *)
__CLINKER_MATRIX_ACCESS(__clinker_matrix_store, __generic void *)
#endif
__attribute__((__convergent__)) void __clinker_matrix_mad(__CLINKER_MATRIX_PARAMETERS, __CLINKER_MATRIX_PARAMETERS,
                                                      __CLINKER_MATRIX_PARAMETERS);

#define clk_matrix_load(type, pointer, stride, layout) ({                       \
    type __loaded;                                                              \
    __clinker_matrix_load(__CLINKER_MATRIX(__loaded), pointer, stride, layout); \
    __loaded;                                                                   \
})
#define clk_matrix_store(matrix, pointer, stride, layout) ({                     \
    __auto_type __stored = (matrix);                                             \
    __clinker_matrix_store(__CLINKER_MATRIX(__stored), pointer, stride, layout); \
})
#define clk_matrix_mad(a, b, c) ({                                                                   \
    __auto_type __left = (a);                                                                        \
    __auto_type __right = (b);                                                                       \
    __auto_type __sum = (c);                                                                         \
    __clinker_matrix_mad(__CLINKER_MATRIX(__left), __CLINKER_MATRIX(__right), __CLINKER_MATRIX(__sum)); \
    __sum;                                                                                           \
})
#endif
