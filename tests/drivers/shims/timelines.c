// Timeline semaphores for a kernel that executes nothing. Mesa's no-op shims give every object the same handle and no
// value. Here a point is reached as soon as anything waits for it, so the validation layer sees a lawful device.

#include <stdint.h>
#include <xf86drm.h>

// Handles are reused after this many, long after their objects are gone.
#define HANDLES (1 << 20)

static _Atomic uint64_t reached[HANDLES];
static _Atomic uint32_t made;

static void reach(const uint32_t *handles, const uint64_t *points, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        _Atomic uint64_t *value = &reached[handles[i] % HANDLES];
        uint64_t seen = *value;
        while (seen < points[i] && !__atomic_compare_exchange_n(value, &seen, points[i], 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            continue;
    }
}

int drmSyncobjCreate(int fd, uint32_t flags, uint32_t *handle)
{
    *handle = ++made;
    reached[*handle % HANDLES] = 0;
    return 0;
}

int drmSyncobjTimelineSignal(int fd, const uint32_t *handles, uint64_t *points, uint32_t count)
{
    reach(handles, points, count);
    return 0;
}

int drmSyncobjTimelineWait(int fd, uint32_t *handles, uint64_t *points, unsigned count, int64_t timeout,
                           unsigned flags, uint32_t *first)
{
    if (!(flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_AVAILABLE))
        reach(handles, points, count);
    if (first)
        *first = 0;
    return 0;
}

int drmSyncobjQuery2(int fd, uint32_t *handles, uint64_t *points, uint32_t count, uint32_t flags)
{
    for (uint32_t i = 0; i < count; i++)
        points[i] = reached[handles[i] % HANDLES];
    return 0;
}
