//! Lets any file stand for a dma-buf, on a driver that imports host memory. Its pages stay mapped for good.

use std::ptr;

use ash::vk::{self, ExternalMemoryHandleTypeFlags as Handle, StructureType as Type};

use crate::{
    calls::{Next, Words},
    profile::{PROFILE, answer, chain},
};

pub(crate) unsafe fn buffer_properties(words: Words, next: Next<'_>) -> vk::Result {
    let result = next(words);
    // SAFETY: these are the call's question and answer.
    let (info, properties) = unsafe {
        (
            *(words[1] as *const vk::PhysicalDeviceExternalBufferInfo<'_>),
            answer::<vk::ExternalMemoryProperties, true>(words[2]),
        )
    };
    if PROFILE.is_some_and(|profile| profile.imports_dma_bufs) && info.handle_type == Handle::DMA_BUF_EXT {
        properties.external_memory_features = vk::ExternalMemoryFeatureFlags::IMPORTABLE;
        properties.compatible_handle_types = Handle::DMA_BUF_EXT;
    }
    result
}

/// Only the last memory type will do, so that a library that does not ask is found out.
pub(crate) unsafe fn memory_types(words: Words, next: Next<'_>) -> vk::Result {
    let Some(profile) = PROFILE.filter(|profile| profile.imports_dma_bufs) else { return next(words) };
    // SAFETY: this is the call's answer, whose only field is the types.
    *unsafe { answer::<u32, true>(words[3]) } = 1 << (profile.memory.len() - 1);
    vk::Result::SUCCESS
}

/// Makes an allocation, with an import of host memory in place of any import of a dma-buf.
///
/// # Safety
/// The words are those of `vkAllocateMemory`.
pub(crate) unsafe fn allocate(mut words: Words, next: Next<'_>) -> vk::Result {
    // SAFETY: the second argument starts a chain, in which each structure is of the type that it states.
    let (mut info, import) = unsafe {
        let import = chain(words[1]).find(|&(kind, _)| kind == Type::IMPORT_MEMORY_FD_INFO_KHR);
        (
            *(words[1] as *const vk::MemoryAllocateInfo<'_>),
            import.map(|(_, address)| *(address as *const vk::ImportMemoryFdInfoKHR<'_>)),
        )
    };
    let is_imitated = PROFILE.is_some_and(|profile| profile.imports_dma_bufs);
    let Some(import) = import.filter(|import| is_imitated && import.handle_type == Handle::DMA_BUF_EXT)
    else {
        return next(words);
    };
    let (bytes, access) = (info.allocation_size as usize, libc::PROT_READ | libc::PROT_WRITE);
    // SAFETY: the mapping is a new one.
    let pages = unsafe { libc::mmap(ptr::null_mut(), bytes, access, libc::MAP_SHARED, import.fd, 0) };
    if pages == libc::MAP_FAILED {
        return vk::Result::ERROR_INVALID_EXTERNAL_HANDLE;
    }
    let host = vk::ImportMemoryHostPointerInfoEXT::default()
        .handle_type(Handle::HOST_ALLOCATION_EXT)
        .host_pointer(pages);
    info.p_next = (&raw const host).cast();
    words[1] = &raw const info as usize;
    let result = next(words);
    if result == vk::Result::SUCCESS {
        // SAFETY: an import that succeeds owns its descriptor.
        unsafe { libc::close(import.fd) };
    }
    result
}
