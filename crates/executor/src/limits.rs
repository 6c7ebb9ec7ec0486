//! Keeps from the driver what a device cannot do. Drivers need not check, and many crash.

use ash::vk::DescriptorType;

use crate::{Error, Properties, Result, physical::Physical};

const HEADER_WORDS: usize = 5;
/// The largest id bound that every consumer of SPIR-V must accept.
const MAX_ID_BOUND: u32 = (1 << 22) - 1;
/// The first word of an `OpCapability`.
const OP_CAPABILITY: u32 = 2 << 16 | 17;

impl Properties {
    /// Fails if a shader is too large, or declares an optional operation that the device lacks. SPIR-V
    /// programs can use what OpenCL C would not offer.
    pub fn check_shader(&self, spirv: &[u32]) -> Result<()> {
        let Some(([.., id_bound, _], rest)) = spirv.split_first_chunk::<HEADER_WORDS>() else {
            return Err(Error::Invalid("a shader has no header"));
        };
        if *id_bound > MAX_ID_BOUND {
            return Err(Error::Unsupported("shaders with 2^22 or more ids"));
        }
        let subgroup = self.features.subgroup;
        for [_, capability] in rest.as_chunks().0.iter().take_while(|[first, _]| *first == OP_CAPABILITY) {
            let (present, what) = match capability {
                12 => (self.features.int64_atomics, "64-bit atomics"),
                55 => (self.images.is_some_and(|images| images.read_write), "read-write images"),
                56 => (self.images.is_some(), "images"),
                62 => (subgroup.vote, "sub-group votes"),
                63 => (subgroup.arithmetic, "sub-group arithmetic"),
                64 => (subgroup.ballot, "sub-group ballots"),
                65 => (subgroup.shuffle, "sub-group shuffles"),
                66 => (subgroup.shuffle_relative, "relative sub-group shuffles"),
                67 => (subgroup.clustered, "clustered sub-group operations"),
                _ => continue,
            };
            if !present {
                return Err(Error::Unsupported(what));
            }
        }
        Ok(())
    }
}

impl Physical {
    /// Fails if a pipeline has more images than the device offers.
    pub fn check_bindings(&self, bindings: &[DescriptorType]) -> Result<()> {
        let count = |kinds: [DescriptorType; 2]| bindings.iter().filter(|kind| kinds.contains(kind)).count();
        let sampled = count([DescriptorType::SAMPLED_IMAGE, DescriptorType::UNIFORM_TEXEL_BUFFER]);
        let storage = count([DescriptorType::STORAGE_IMAGE, DescriptorType::STORAGE_TEXEL_BUFFER]);
        let fits = self.properties.images.is_none_or(|images| {
            sampled <= images.max_sampled as usize && storage <= images.max_storage as usize
        });
        if fits && bindings.len() <= self.limits.max_per_stage_resources as usize {
            Ok(())
        } else {
            Err(Error::Unsupported("so many images in one kernel"))
        }
    }
}
