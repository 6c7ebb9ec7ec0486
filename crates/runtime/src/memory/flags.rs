//! The rules for `cl_mem_flags`.

use opencl_sys::*;

use super::HostPointer;
use crate::{Result, ensure};

const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
/// Either forbids kernels to write.
pub(crate) const KERNELS_ONLY_READ: cl_mem_flags = CL_MEM_READ_ONLY | CL_MEM_IMMUTABLE_EXT;
pub(super) const PLACEMENT: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// Fails with `CL_INVALID_VALUE` on flags that are unknown or contradict each other.
pub fn check_access_flags(flags: cl_mem_flags) -> Result<()> {
    let unknown = flags
        & !(KERNEL_ACCESS | HOST_ACCESS | PLACEMENT | CL_MEM_KERNEL_READ_AND_WRITE | CL_MEM_IMMUTABLE_EXT);
    ensure!(unknown == 0, CL_INVALID_VALUE, "unknown memory flags {unknown:#x}");
    let exclusive = [
        KERNEL_ACCESS,
        HOST_ACCESS,
        CL_MEM_IMMUTABLE_EXT | CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY,
        CL_MEM_IMMUTABLE_EXT | CL_MEM_HOST_WRITE_ONLY,
        CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
        CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
    ];
    for given in exclusive.map(|group| flags & group) {
        ensure!(given.count_ones() <= 1, CL_INVALID_VALUE, "memory flags {given:#x} exclude each other");
    }
    Ok(())
}

/// Checks the flags of an object that has memory of its own.
pub(super) fn for_new_object(flags: cl_mem_flags, host: HostPointer) -> Result<cl_mem_flags> {
    let flags = with_host_pointer(flags, host)?;
    let is_blank = flags & CL_MEM_IMMUTABLE_EXT != 0 && host.0.is_null();
    ensure!(!is_blank, CL_INVALID_VALUE, "an immutable object must be given its contents");
    Ok(flags)
}

/// Checks the flags of an object in external memory.
pub(super) fn for_import(flags: cl_mem_flags, host: HostPointer) -> Result<cl_mem_flags> {
    ensure!(flags & PLACEMENT == 0, CL_INVALID_VALUE, "external memory takes no host pointer flags");
    with_host_pointer(flags, host)
}

fn with_host_pointer(flags: cl_mem_flags, host: HostPointer) -> Result<cl_mem_flags> {
    check_access_flags(flags)?;
    let (needed, given) = (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0, !host.0.is_null());
    ensure!(given || !needed, CL_INVALID_HOST_PTR, "the flags call for host_ptr, which is null");
    ensure!(needed || !given, CL_INVALID_HOST_PTR, "host_ptr is given, but no flag says to use or copy it");
    Ok(if flags == 0 { CL_MEM_READ_WRITE } else { flags })
}

/// The flags of a part of a buffer, which may narrow the buffer's access but not widen it.
pub(super) fn inherit(parent: cl_mem_flags, own: cl_mem_flags) -> Result<cl_mem_flags> {
    let mut flags = own | parent & CL_MEM_IMMUTABLE_EXT;
    check_access_flags(flags)?;
    ensure!(flags & PLACEMENT == 0, CL_INVALID_VALUE, "part of a buffer takes no host pointer flags");
    for (group, widest, narrowest) in
        [(KERNEL_ACCESS, CL_MEM_READ_WRITE, 0), (HOST_ACCESS, 0, CL_MEM_HOST_NO_ACCESS)]
    {
        let (allowed, asked) = (parent & group, flags & group);
        if asked == 0 {
            flags |= allowed;
        } else {
            let fits = [0, widest, asked].contains(&allowed) || asked == narrowest;
            ensure!(fits, CL_INVALID_VALUE, "access {asked:#x} exceeds the buffer's {allowed:#x}");
        }
    }
    if flags & CL_MEM_IMMUTABLE_EXT != 0 {
        flags &= !CL_MEM_READ_WRITE;
    }
    check_access_flags(flags)?;
    Ok(flags | parent & PLACEMENT)
}
