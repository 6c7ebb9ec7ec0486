// An i915 kernel driver for ANV that answers queries and executes nothing. Debian ships none of Mesa's own for Intel.
// I915_PCI_ID is the device's PCI id, in hexadecimal.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <i915_drm.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <xf86drm.h>

// Mapping this gives fresh memory, which is all that a buffer object needs to be.
#define NODE "/dev/zero"
#define INTEL 0x8086
#define DMA_BUF_IOCTL_BASE 'b'
#define REGION_BYTES (8ull << 30)

static int pci_id(void) { return strtol(getenv("I915_PCI_ID"), NULL, 16); }

// The first generation of Arc cards.
static int is_discrete(void) { return pci_id() >> 8 == 0x56; }

static drmDevicePtr device(void)
{
    static char *nodes[DRM_NODE_MAX] = {[DRM_NODE_PRIMARY] = NODE, [DRM_NODE_RENDER] = NODE};
    static drmPciBusInfo bus = {.dev = 2};
    static drmPciDeviceInfo model = {.vendor_id = INTEL};
    static drmDevice device = {.nodes = nodes, .available_nodes = 1 << DRM_NODE_RENDER, .bustype = DRM_BUS_PCI,
                               .businfo.pci = &bus, .deviceinfo.pci = &model};
    model.device_id = pci_id();
    return &device;
}

int drmGetDevices2(uint32_t flags, drmDevicePtr devices[], int room)
{
    if (devices)
        devices[0] = device();
    return 1;
}

int drmGetDevice2(int fd, uint32_t flags, drmDevicePtr *found)
{
    *found = device();
    return 0;
}

void drmFreeDevice(drmDevicePtr *device) {}
void drmFreeDevices(drmDevicePtr devices[], int count) {}

// Gives a query the length of its answer. Yields the zeroed answer, unless only the length was asked for.
static void *answer(struct drm_i915_query_item *item, size_t length)
{
    int has_room = item->length != 0;
    item->length = length;
    return has_room ? memset((void *)item->data_ptr, 0, length) : NULL;
}

static void query(struct drm_i915_query_item *item)
{
    switch (item->query_id) {
    case DRM_I915_QUERY_TOPOLOGY_INFO:
    case DRM_I915_QUERY_GEOMETRY_SUBSLICES: {
        // One slice, with three sub-slices of eight execution units.
        static const unsigned char masks[] = {0x01, 0x07, 0xff, 0xff, 0xff};
        struct drm_i915_query_topology_info *topology = answer(item, sizeof *topology + sizeof masks);
        if (topology) {
            *topology = (struct drm_i915_query_topology_info){.max_slices = 1, .max_subslices = 3,
                .max_eus_per_subslice = 8, .subslice_offset = 1, .subslice_stride = 1, .eu_offset = 2, .eu_stride = 1};
            memcpy(topology->data, masks, sizeof masks);
        }
        break;
    }
    case DRM_I915_QUERY_ENGINE_INFO: {
        struct drm_i915_query_engine_info *info = answer(item, sizeof *info + sizeof info->engines[0]);
        if (info)
            info->num_engines = 1;
        break;
    }
    case DRM_I915_QUERY_MEMORY_REGIONS: {
        int count = 1 + is_discrete();
        struct drm_i915_query_memory_regions *all = answer(item, sizeof *all + count * sizeof all->regions[0]);
        for (int i = 0; all && i < count; i++) {
            all->num_regions = count;
            all->regions[i].region.memory_class = i ? I915_MEMORY_CLASS_DEVICE : I915_MEMORY_CLASS_SYSTEM;
            all->regions[i].probed_size = all->regions[i].unallocated_size = REGION_BYTES;
        }
        break;
    }
    default:
        item->length = -EINVAL;
    }
}

// Any other parameter is a feature, and is present.
static int parameter(int name)
{
    switch (name) {
    case I915_PARAM_CHIPSET_ID: return pci_id();
    case I915_PARAM_CS_TIMESTAMP_FREQUENCY: return 19200000;
    case I915_PARAM_MMAP_GTT_VERSION: return 4;
    case I915_PARAM_REVISION: return 8;
    case I915_PARAM_SUBSLICE_TOTAL: return 3;
    default: return 1;
    }
}

static void name_driver(struct drm_version *version)
{
    if (version->name)
        memcpy(version->name, "i915", 4);
    if (version->date)
        *version->date = '0';
    if (version->desc)
        *version->desc = '0';
    version->name_len = 4;
    version->date_len = version->desc_len = 1;
}

// Any other request succeeds, and does nothing.
static void serve(unsigned request, void *argument)
{
    static _Atomic uint32_t handles;
    switch (request) {
    case DRM_IOCTL_VERSION:
        name_driver(argument);
        break;
    case DRM_IOCTL_GET_CAP:
        ((struct drm_get_cap *)argument)->value = 1;
        break;
    case DRM_IOCTL_SYNCOBJ_CREATE:
    case DRM_IOCTL_I915_GEM_CONTEXT_CREATE:
    case DRM_IOCTL_I915_GEM_CONTEXT_CREATE_EXT:
        *(uint32_t *)argument = ++handles;
        break;
    case DRM_IOCTL_I915_GEM_CREATE:
    case DRM_IOCTL_I915_GEM_CREATE_EXT:
        ((struct drm_i915_gem_create *)argument)->handle = ++handles;
        break;
    case DRM_IOCTL_I915_GEM_USERPTR:
        ((struct drm_i915_gem_userptr *)argument)->handle = ++handles;
        break;
    case DRM_IOCTL_PRIME_HANDLE_TO_FD:
        ((struct drm_prime_handle *)argument)->fd = open(NODE, O_RDWR);
        break;
    case DRM_IOCTL_I915_GETPARAM: {
        drm_i915_getparam_t *asked = argument;
        *asked->value = parameter(asked->param);
        break;
    }
    case DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM: {
        struct drm_i915_gem_context_param *asked = argument;
        asked->value = asked->param == I915_CONTEXT_PARAM_GTT_SIZE ? 1ull << 48 : 0;
        break;
    }
    case DRM_IOCTL_I915_QUERY: {
        struct drm_i915_query *asked = argument;
        for (unsigned i = 0; i < asked->num_items; i++)
            query((struct drm_i915_query_item *)asked->items_ptr + i);
        break;
    }
    }
}

// Clinker opens the render node by its usual name.
int open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    return openat(AT_FDCWD, strstr(path, "/dev/dri/renderD") == path ? NODE : path, flags, mode);
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (_IOC_TYPE(request) == DRM_IOCTL_BASE)
        serve(request, argument);
    else if (_IOC_TYPE(request) != DMA_BUF_IOCTL_BASE)
        return ((int (*)(int, unsigned long, void *))dlsym(RTLD_NEXT, "ioctl"))(fd, request, argument);
    return 0;
}
