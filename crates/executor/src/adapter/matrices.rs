//! The matrix products that a device's sub-groups can compute together.

use ash::{khr, vk};

use super::{features::Enabled, format::Channel, instance::PhysicalDevice};

/// `A * B + C`, where `A` is `m` by `k`, `B` is `k` by `n`, and the result is like `C`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixProduct {
    /// `m`, `n` and `k`.
    pub size: [u32; 3],
    /// The elements of `A`, `B` and `C`.
    pub elements: [Channel; 3],
}

pub(super) fn products(physical: PhysicalDevice, enabled: &Enabled) -> Vec<MatrixProduct> {
    if enabled.matrix.cooperative_matrix == 0 {
        return Vec::new();
    }
    let functions = khr::cooperative_matrix::Instance::new(physical.entry(), physical.instance());
    // SAFETY: the device has the extension.
    let offered = unsafe { functions.get_physical_device_cooperative_matrix_properties(physical.raw()) };
    let product = |offer: &vk::CooperativeMatrixPropertiesKHR<'_>| {
        let elements = [element(offer.a_type)?, element(offer.b_type)?, element(offer.c_type)?];
        let is_plain = offer.scope == vk::ScopeKHR::SUBGROUP
            && offer.saturating_accumulation == 0
            && offer.c_type == offer.result_type;
        is_plain.then_some(MatrixProduct { size: [offer.m_size, offer.n_size, offer.k_size], elements })
    };
    offered.iter().flatten().filter_map(product).collect()
}

fn element(component: vk::ComponentTypeKHR) -> Option<Channel> {
    Some(match component {
        vk::ComponentTypeKHR::FLOAT16 => Channel::Float16,
        vk::ComponentTypeKHR::FLOAT32 => Channel::Float32,
        vk::ComponentTypeKHR::SINT8 => Channel::Sint8,
        vk::ComponentTypeKHR::UINT8 => Channel::Uint8,
        vk::ComponentTypeKHR::SINT32 => Channel::Sint32,
        vk::ComponentTypeKHR::UINT32 => Channel::Uint32,
        _ => return None,
    })
}
