//! Lesser devices. Each takes away from the real one, adds at most dma-bufs and subnormal floats, and keeps its driver's identity, so that the
//! library still works around that driver's faults.

use std::{env, iter, slice, sync::LazyLock};

use ash::vk::{self, MemoryPropertyFlags as Flags, PhysicalDeviceType as Kind, StructureType as Type};

use crate::calls::{Next, Words};

/// A device to imitate.
pub struct Profile {
    /// Its name in `CLINKER_TEST_PROFILE`.
    pub name: &'static str,
    kind: Kind,
    /// Its version of Vulkan, if that is not the real one.
    version: Option<u32>,
    /// Nothing optional but what the library requires, and Vulkan 1.2's least limits.
    is_bare: bool,
    /// Whether it has doubles.
    pub float64: bool,
    /// Whether it has 64-bit atomics, sparse binding and explicit layout of local memory.
    pub is_desktop: bool,
    /// Whether it splits `Fma`, as on AMD before RDNA2.
    pub(crate) splits_fma: bool,
    /// Whether it divides doubles as roughly as Vulkan allows.
    pub(crate) has_rough_doubles: bool,
    /// Whether it has `shaderDenormPreserveFloat32`. That needs rough doubles too.
    pub(crate) preserves_floats: bool,
    /// Whether it imports dma-bufs, for which files stand in.
    pub(crate) imports_dma_bufs: bool,
    push_constant_bytes: u32,
    /// The most work-items in a work-group.
    pub group_items: u32,
    /// The most sampled and storage images in a shader.
    pub images: [u32; 2],
    timestamp_bits: u32,
    /// The memory types, each with its heap.
    pub(crate) memory: &'static [(Flags, u32)],
}

const fn both(one: Flags, other: Flags) -> Flags {
    Flags::from_raw(one.as_raw() | other.as_raw())
}

const LOCAL: Flags = Flags::DEVICE_LOCAL;
const COHERENT: Flags = both(Flags::HOST_VISIBLE, Flags::HOST_COHERENT);
/// Cached, and not coherent.
const CACHED: Flags = both(Flags::HOST_VISIBLE, Flags::HOST_CACHED);

const RADV: Profile = Profile {
    name: "radv",
    kind: Kind::DISCRETE_GPU,
    version: None,
    is_bare: false,
    float64: true,
    is_desktop: true,
    splits_fma: true,
    has_rough_doubles: true,
    preserves_floats: true,
    imports_dma_bufs: true,
    push_constant_bytes: 256,
    group_items: 1024,
    images: [128, 64],
    timestamp_bits: 64,
    memory: &[(LOCAL, 0), (COHERENT, 1), (both(LOCAL, COHERENT), 2), (both(COHERENT, CACHED), 1)],
};

const ANV: Profile = Profile {
    name: "anv",
    kind: Kind::INTEGRATED_GPU,
    version: None,
    is_bare: false,
    float64: false,
    is_desktop: true,
    splits_fma: false,
    has_rough_doubles: false,
    preserves_floats: false,
    imports_dma_bufs: false,
    push_constant_bytes: 128,
    group_items: 1024,
    images: [128, 64],
    timestamp_bits: 36,
    memory: &[(LOCAL, 0), (both(LOCAL, COHERENT), 0), (both(LOCAL, both(COHERENT, CACHED)), 0)],
};

/// The least device that the library accepts, and others in the manner of other drivers.
pub const PROFILES: &[Profile] = &[
    Profile {
        name: "minimal",
        kind: Kind::DISCRETE_GPU,
        version: Some(vk::API_VERSION_1_2),
        is_bare: true,
        float64: false,
        is_desktop: false,
        splits_fma: false,
        has_rough_doubles: false,
        preserves_floats: false,
        imports_dma_bufs: false,
        push_constant_bytes: 128,
        group_items: 128,
        images: [0, 0],
        timestamp_bits: 0,
        memory: &[(LOCAL, 0), (CACHED, 1), (COHERENT, 1)],
    },
    RADV,
    Profile { name: "rdna2", splits_fma: false, ..RADV },
    ANV,
    Profile { name: "vulkan-1.1", version: Some(vk::API_VERSION_1_1), ..ANV },
    Profile { name: "vulkan-1.0", version: Some(vk::API_VERSION_1_0), ..ANV },
    Profile {
        name: "mali",
        kind: Kind::INTEGRATED_GPU,
        version: None,
        is_bare: false,
        float64: false,
        is_desktop: false,
        splits_fma: false,
        has_rough_doubles: false,
        preserves_floats: false,
        imports_dma_bufs: false,
        push_constant_bytes: 128,
        group_items: 512,
        images: [16, 4],
        timestamp_bits: 64,
        memory: &[(both(LOCAL, CACHED), 0), (both(LOCAL, COHERENT), 0)],
    },
];

pub(crate) static PROFILE: LazyLock<Option<&Profile>> = LazyLock::new(|| {
    let name = env::var("CLINKER_TEST_PROFILE").ok()?;
    Some(PROFILES.iter().find(|profile| profile.name == name).expect("CLINKER_TEST_PROFILE names a profile"))
});

/// The answer to a query, which in the `2` form of the query follows a structure's header.
///
/// # Safety
/// The address is that of such an answer.
pub(crate) unsafe fn answer<'a, T, const CHAINED: bool>(address: usize) -> &'a mut T {
    let header = if CHAINED { size_of::<vk::BaseOutStructure<'_>>() } else { 0 };
    // SAFETY: the caller's contract.
    unsafe { &mut *((address + header) as *mut T) }
}

/// The type and address of each structure in a chain.
///
/// # Safety
/// The address is that of a chain's first structure.
pub(crate) unsafe fn chain(address: usize) -> impl Iterator<Item = (Type, usize)> {
    // SAFETY: the caller's contract.
    let header = |address: usize| unsafe { *(address as *const vk::BaseOutStructure<'_>) };
    iter::successors(Some(address), move |&address| {
        Some(header(address).p_next as usize).filter(|&next| next != 0)
    })
    .map(move |address| (header(address).s_type, address))
}

pub(crate) unsafe fn extensions(words: Words, next: Next<'_>) -> vk::Result {
    let Some(profile) = *PROFILE else { return next(words) };
    let mut all = vec![vk::ExtensionProperties::default(); 1024];
    let mut count = all.len() as u32;
    let result = next([words[0], words[1], &raw mut count as usize, all.as_mut_ptr() as usize, 0, 0, 0, 0]);
    all.truncate(if profile.is_bare { 0 } else { count as usize });
    if !profile.is_desktop {
        all.retain(|one| {
            one.extension_name_as_c_str() != Ok(ash::khr::workgroup_memory_explicit_layout::NAME)
        });
    }
    if profile.imports_dma_bufs {
        let name = ash::ext::external_memory_dma_buf::NAME;
        all.push(vk::ExtensionProperties::default().spec_version(1).extension_name(name).unwrap());
    }
    // SAFETY: these are the count and the list, which has the room that an earlier call asked for.
    unsafe {
        *(words[2] as *mut u32) = all.len() as u32;
        if words[3] != 0 {
            all.as_ptr().copy_to(words[3] as *mut _, all.len());
        }
    }
    result
}

pub(crate) unsafe fn properties<const CHAINED: bool>(words: Words, next: Next<'_>) -> vk::Result {
    let result = next(words);
    // SAFETY: this is the call's answer.
    let device = unsafe { answer::<vk::PhysicalDeviceProperties, CHAINED>(words[1]) };
    let count = &mut device.limits.max_memory_allocation_count;
    *count = crate::control::CLINKER_LAYER_CONTROL.most_allocations().min(*count);
    let Some(profile) = *PROFILE else { return result };
    device.device_type = profile.kind;
    // It is another compiler, so what a cache knows of the real one does not hold.
    device.pipeline_cache_uuid[0] ^= u8::from(profile.has_rough_doubles) | u8::from(profile.splits_fma) << 1;
    device.api_version = profile.version.unwrap_or(device.api_version);
    profile.lower(&mut device.limits);
    if CHAINED {
        // SAFETY: the answer starts a chain, in which each structure is of the type that it states.
        unsafe { chain(words[1]).for_each(|(kind, address)| change_properties(profile, kind, address)) };
    }
    result
}

/// # Safety
/// The address is that of a structure of this type.
unsafe fn change_properties(profile: &Profile, kind: Type, address: usize) {
    if kind == Type::PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES && profile.is_bare {
        // SAFETY: the caller's contract.
        let v11 = unsafe { answer::<vk::PhysicalDeviceVulkan11Properties<'_>, false>(address) };
        v11.subgroup_supported_operations = vk::SubgroupFeatureFlags::BASIC;
        v11.max_memory_allocation_size = 1 << 30;
    } else if kind == Type::PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES {
        // SAFETY: the caller's contract.
        let v12 = unsafe { answer::<vk::PhysicalDeviceVulkan12Properties<'_>, false>(address) };
        v12.shader_denorm_preserve_float32 = profile.preserves_floats.into();
    }
}

impl Profile {
    fn lower(&self, limits: &mut vk::PhysicalDeviceLimits) {
        limits.max_push_constants_size = self.push_constant_bytes;
        limits.max_compute_work_group_count = [65_535; 3];
        limits.max_compute_work_group_invocations = self.group_items;
        limits.max_compute_work_group_size = [self.group_items; 3];
        limits.max_per_stage_descriptor_sampled_images = self.images[0].max(16);
        limits.max_per_stage_descriptor_storage_images = self.images[1].max(4);
        if !self.is_desktop {
            limits.max_compute_work_group_size[2] = 64;
            limits.max_compute_shared_memory_size = 16 << 10;
            limits.max_per_stage_descriptor_storage_buffers = 4;
            limits.max_storage_buffer_range = 1 << 27;
            limits.max_memory_allocation_count = 4096;
            limits.max_texel_buffer_elements = 1 << 16;
            limits.min_storage_buffer_offset_alignment = 256;
            limits.min_texel_buffer_offset_alignment = 256;
            limits.non_coherent_atom_size = 256;
        }
    }
}

pub(crate) unsafe fn features<const CHAINED: bool>(words: Words, next: Next<'_>) -> vk::Result {
    let result = next(words);
    let Some(profile) = *PROFILE else { return result };
    // SAFETY: this is the call's answer.
    let core = unsafe { answer::<vk::PhysicalDeviceFeatures, CHAINED>(words[1]) };
    core.shader_float64 &= u32::from(profile.float64);
    core.sparse_binding &= u32::from(profile.is_desktop);
    if profile.is_bare {
        *core = vk::PhysicalDeviceFeatures::default().robust_buffer_access(true);
    }
    if CHAINED {
        // SAFETY: the answer starts a chain, in which each structure is of the type that it states.
        unsafe { chain(words[1]).for_each(|(kind, address)| hide_features(profile, kind, address)) };
    }
    result
}

/// # Safety
/// The address is that of a structure of this type.
unsafe fn hide_features(profile: &Profile, kind: Type, address: usize) {
    if kind == Type::PHYSICAL_DEVICE_VULKAN_1_1_FEATURES && profile.is_bare {
        // SAFETY: the caller's contract.
        let v11 = unsafe { answer::<vk::PhysicalDeviceVulkan11Features<'_>, false>(address) };
        *v11 =
            vk::PhysicalDeviceVulkan11Features { p_next: v11.p_next, ..Default::default() }.multiview(true);
    } else if kind == Type::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES {
        // SAFETY: the caller's contract.
        let v12 = unsafe { answer::<vk::PhysicalDeviceVulkan12Features<'_>, false>(address) };
        v12.shader_buffer_int64_atomics &= u32::from(profile.is_desktop);
        v12.shader_shared_int64_atomics &= u32::from(profile.is_desktop && profile.name != "anv");
        if profile.is_bare {
            *v12 = vk::PhysicalDeviceVulkan12Features { p_next: v12.p_next, ..Default::default() }
                .buffer_device_address(true)
                .timeline_semaphore(true)
                .host_query_reset(true)
                .shader_subgroup_extended_types(true)
                .subgroup_broadcast_dynamic_id(true);
        }
    }
}

pub(crate) unsafe fn queue_families(words: Words, next: Next<'_>) -> vk::Result {
    let result = next(words);
    if let Some(profile) = PROFILE.filter(|_| words[2] != 0) {
        // SAFETY: these are the list and its length.
        let families = unsafe {
            slice::from_raw_parts_mut(
                words[2] as *mut vk::QueueFamilyProperties,
                *(words[1] as *const u32) as usize,
            )
        };
        families.iter_mut().for_each(|family| family.timestamp_valid_bits = profile.timestamp_bits);
    }
    result
}
