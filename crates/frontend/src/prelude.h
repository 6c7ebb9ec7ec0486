// Read before every program.
#line 3 "<prelude>"
#pragma clang system_header

// Allows `static` in OpenCL C 1.1.
#pragma OPENCL EXTENSION cl_clang_storage_class_specifiers : enable

// SPIR-V's own hint cannot tell `uint` from `int`, and CL_KERNEL_ATTRIBUTES must.
#define vec_type_hint(type) vec_type_hint(type), annotate("vec_type_hint(" #type ")")

// clang folds `as_uint2(1ul)` through a vector of one lane, which aborts llvm-spirv. A variable hides the constant.
#ifdef __cplusplus
template <class __To, class __From> static __To __clinker_astype(__From __bits) { return __builtin_astype(__bits, __To); }
#define __builtin_astype(value, type) __clinker_astype<type>(value)
#elif defined(__CLINKER_CASTS_AT_FILE_SCOPE)
// This form repeats its operand, so nested casts grow exponentially.
#define __builtin_astype(value, type) __builtin_astype((__typeof__((void)0, (value))){value}, type)
#else
#define __builtin_astype(value, type) ({ __auto_type __bits = value; __builtin_astype(__bits, type); })
#endif

// With a line table, the definitions below are inlined and have no lines, so that a barrier gets its caller's.
#ifdef __CLINKER_LINE_TABLES
#define __CLINKER_WRAPPER overloadable, __always_inline__, __nodebug__
#else
#define __CLINKER_WRAPPER overloadable
#endif

// llvm-spirv takes only literal flags and scopes for barriers and fences. These definitions hide the
// built-in ones and call the SPIR-V instructions, whose operands may be any value.
#define __CLINKER_DEFINE(name, label, parameters) \
  static inline __attribute__((__CLINKER_WRAPPER)) void name parameters __asm__("clinker." label); \
  static inline __attribute__((__CLINKER_WRAPPER)) void name parameters

__attribute__((overloadable, __convergent__)) void __spirv_ControlBarrier(int, int, int);
__attribute__((overloadable, __convergent__)) void __spirv_MemoryBarrier(int, int);

// SPIR-V's scopes and memory semantics.
#define __CLINKER_WORK_GROUP 2
#define __CLINKER_SUB_GROUP 3
#define __CLINKER_ACQUIRE 0x2
#define __CLINKER_RELEASE 0x4
#define __CLINKER_ACQ_REL 0x8
#define __CLINKER_SEQ_CST 0x10
#define __CLINKER_MEMORY(flags) (int)((flags & 3) << 8 | (flags & 4) << 9)

// A hexadecimal digit for each `memory_scope`: work-item, work-group, device, all devices, sub-group.
#define __CLINKER_SCOPE(scope) (0x30124 >> 4 * (int)scope & 0xf)

// A byte for each `memory_order`: relaxed, unused, acquire, release, acq_rel, seq_cst.
#define __CLINKER_ORDER(order) (int)(0x100804020000L >> 8 * (int)order & 0xff)

// In C++, a definition outside any namespace would clash with the built-in function.
#ifdef __cplusplus
inline namespace __clinker {
#endif

__CLINKER_DEFINE(barrier, "barrier", (cl_mem_fence_flags __flags)) {
  __spirv_ControlBarrier(__CLINKER_WORK_GROUP, __CLINKER_WORK_GROUP, __CLINKER_MEMORY(__flags) | __CLINKER_SEQ_CST);
}

__CLINKER_DEFINE(mem_fence, "mem_fence", (cl_mem_fence_flags __flags)) {
  __spirv_MemoryBarrier(__CLINKER_WORK_GROUP, __CLINKER_MEMORY(__flags) | __CLINKER_ACQ_REL);
}

__CLINKER_DEFINE(read_mem_fence, "read_mem_fence", (cl_mem_fence_flags __flags)) {
  __spirv_MemoryBarrier(__CLINKER_WORK_GROUP, __CLINKER_MEMORY(__flags) | __CLINKER_ACQUIRE);
}

__CLINKER_DEFINE(write_mem_fence, "write_mem_fence", (cl_mem_fence_flags __flags)) {
  __spirv_MemoryBarrier(__CLINKER_WORK_GROUP, __CLINKER_MEMORY(__flags) | __CLINKER_RELEASE);
}

#ifdef __opencl_subgroup_builtins
__CLINKER_DEFINE(sub_group_barrier, "sub_group_barrier", (cl_mem_fence_flags __flags)) {
  __spirv_ControlBarrier(__CLINKER_SUB_GROUP, __CLINKER_SUB_GROUP, __CLINKER_MEMORY(__flags) | __CLINKER_SEQ_CST);
}
#endif

#if defined(__cplusplus) || __OPENCL_C_VERSION__ >= 200
__CLINKER_DEFINE(work_group_barrier, "work_group_barrier", (cl_mem_fence_flags __flags)) {
  barrier(__flags);
}

__CLINKER_DEFINE(work_group_barrier, "work_group_barrier.scoped", (cl_mem_fence_flags __flags, memory_scope __scope)) {
  __spirv_ControlBarrier(__CLINKER_WORK_GROUP, __CLINKER_SCOPE(__scope), __CLINKER_MEMORY(__flags) | __CLINKER_SEQ_CST);
}

#ifdef __opencl_subgroup_builtins
__CLINKER_DEFINE(sub_group_barrier, "sub_group_barrier.scoped", (cl_mem_fence_flags __flags, memory_scope __scope)) {
  __spirv_ControlBarrier(__CLINKER_SUB_GROUP, __CLINKER_SCOPE(__scope), __CLINKER_MEMORY(__flags) | __CLINKER_SEQ_CST);
}
#endif

__CLINKER_DEFINE(atomic_work_item_fence, "atomic_work_item_fence",
                 (cl_mem_fence_flags __flags, memory_order __order, memory_scope __scope)) {
  __spirv_MemoryBarrier(__CLINKER_SCOPE(__scope), __CLINKER_MEMORY(__flags) | __CLINKER_ORDER(__order));
}
#endif

#ifdef __cplusplus
}
#endif

#if (defined(__cplusplus) || __OPENCL_C_VERSION__ >= 200) && __clang_major__ < 19
// llvm-spirv aborts on a compare-exchange of floating-point values, so these exchange the same bits as integers.
#ifdef __opencl_c_generic_address_space
#define __CLINKER_EACH_SPACE(from, to) __CLINKER_NAMED_SPACES(from, to) __CLINKER_CASE(__generic, from, to)
#else
#define __CLINKER_EACH_SPACE __CLINKER_NAMED_SPACES
#endif
#define __CLINKER_NAMED_SPACES(from, to) \
  __CLINKER_CASE(__global, from, to) __CLINKER_CASE(__local, from, to) __CLINKER_CASE(__private, from, to)
#define __CLINKER_CASE(space, from, to) space from *: (space to *)0, volatile space from *: (volatile space to *)0,

#if defined(cl_khr_fp64) && defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)
#define __CLINKER_DOUBLES __CLINKER_EACH_SPACE(double, ulong) __CLINKER_EACH_SPACE(atomic_double, atomic_ulong)
#else
#define __CLINKER_DOUBLES
#endif

#define __CLINKER_TO_INTEGERS(pointer) \
  ((__typeof__(_Generic(pointer, __CLINKER_EACH_SPACE(float, uint) __CLINKER_EACH_SPACE(atomic_float, atomic_uint) \
                        __CLINKER_DOUBLES default: pointer + 0)))pointer)

#define __CLINKER_EXCHANGE(name, object, expected, desired, ...) ({ \
  __auto_type __object = (object); \
  __auto_type __expected = (expected); \
  __auto_type __expected_bits = __CLINKER_TO_INTEGERS(__expected); \
  __typeof__(+*__expected) __desired = (desired); \
  name(__CLINKER_TO_INTEGERS(__object), __expected_bits, \
       __builtin_astype(__desired, __typeof__(+*__expected_bits)), ##__VA_ARGS__); \
})

#define atomic_compare_exchange_strong(...) __CLINKER_EXCHANGE((atomic_compare_exchange_strong), __VA_ARGS__)
#define atomic_compare_exchange_weak(...) __CLINKER_EXCHANGE((atomic_compare_exchange_weak), __VA_ARGS__)
#define atomic_compare_exchange_strong_explicit(...) \
  __CLINKER_EXCHANGE((atomic_compare_exchange_strong_explicit), __VA_ARGS__)
#define atomic_compare_exchange_weak_explicit(...) \
  __CLINKER_EXCHANGE((atomic_compare_exchange_weak_explicit), __VA_ARGS__)
#endif

#pragma OPENCL EXTENSION cl_clang_storage_class_specifiers : disable

// Unoptimised, clang drops the body of a C99 inline definition. These make it an ordinary function, with an
// alignment by which symbols.rs knows it.
#ifndef __cplusplus
#define __CLINKER_INLINE __attribute__((__aligned__(4096), __unused__))
#ifndef inline
#define inline __CLINKER_INLINE
#endif
#ifndef __inline
#define __inline __CLINKER_INLINE
#endif
#ifndef __inline__
#define __inline__ __CLINKER_INLINE
#endif
#endif

// This tells the functions that the program declares from the built-in ones.
#pragma GCC visibility push(protected)

// clang's own is no constant expression, so it could not start a program-scope variable.
#undef NAN
#define NAN __builtin_nanf("0x3fffff")
