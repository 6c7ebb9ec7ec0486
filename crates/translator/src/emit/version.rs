//! The SPIR-V of each version of Vulkan. Much that 1.5 has built in is an extension before it.

use rspirv::spirv::{Capability, StorageClass};

use crate::Vulkan;

impl Vulkan {
    /// The minor version of the newest SPIR-V that it takes.
    fn spirv_minor(self) -> u32 {
        match self {
            Vulkan::V1_0 => 0,
            Vulkan::V1_1 => 3,
            Vulkan::V1_2 => 5,
        }
    }

    /// The word for a module's header.
    pub(super) fn spirv_version(self) -> u32 {
        1 << 16 | self.spirv_minor() << 8
    }

    /// The extension that a capability needs, if it has since been built in.
    pub(super) fn extension_for(self, capability: Capability) -> Option<&'static str> {
        use Capability::*;
        let (name, built_in_since) = match capability {
            StorageBuffer16BitAccess => ("SPV_KHR_16bit_storage", 3),
            DenormPreserve | RoundingModeRTE | SignedZeroInfNanPreserve => ("SPV_KHR_float_controls", 4),
            StorageBuffer8BitAccess => ("SPV_KHR_8bit_storage", 5),
            PhysicalStorageBufferAddresses => ("SPV_KHR_physical_storage_buffer", 5),
            VulkanMemoryModel => ("SPV_KHR_vulkan_memory_model", 5),
            _ => return None,
        };
        (self.spirv_minor() < built_in_since).then_some(name)
    }

    /// Whether an entry point lists its variables of this class.
    pub(super) fn lists(self, class: StorageClass) -> bool {
        class == StorageClass::Input || self.has_spirv_1_4()
    }

    /// That version lets one condition choose between vectors, and a loop say how far to unroll it.
    pub(super) fn has_spirv_1_4(self) -> bool {
        self.spirv_minor() >= 4
    }
}
