// Declares every built-in function, except those that the prelude defines.
#define barrier __clinker_unused_barrier
#define mem_fence __clinker_unused_mem_fence
#define read_mem_fence __clinker_unused_read_mem_fence
#define write_mem_fence __clinker_unused_write_mem_fence
#define sub_group_barrier __clinker_unused_sub_group_barrier
#define work_group_barrier __clinker_unused_work_group_barrier
#define atomic_work_item_fence __clinker_unused_atomic_work_item_fence

// A built-in keeps this visibility if the program declares it again.
#pragma GCC visibility push(default)
#include <opencl-c.h>
#pragma GCC visibility pop

#undef barrier
#undef mem_fence
#undef read_mem_fence
#undef write_mem_fence
#undef sub_group_barrier
#undef work_group_barrier
#undef atomic_work_item_fence
