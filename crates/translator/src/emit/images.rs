//! Image variables, and texel reads and writes.

use rspirv::spirv::{Capability, Decoration, Dim, ImageFormat, ImageOperands, Op as Spv, StorageClass};
use rustc_hash::FxHashMap;

use super::Emitter;
use super::writer::Id;
use crate::ir::{Inst, Texel, Ty};
use crate::{ArgKind, ImageAccess, ImageShape};

/// The variable and its type, for each argument and texel type. An image that is read as two types
/// has two variables on one binding.
#[derive(Default)]
pub(super) struct Images(FxHashMap<(u32, Id), (Id, Id)>);

impl Emitter<'_> {
    pub(super) fn image_access(&mut self, texel: Texel, inst: &Inst) -> Id {
        let index = self.func.constant(inst.args[0]).expect("images were bound") as u32;
        let ArgKind::Image(_, access) = self.kernel.env.info.args[index as usize].kind else {
            unreachable!("images were bound")
        };
        let color = inst.args.get(2).map_or(inst.ty, |&written| self.func[written].ty);
        let lane = if texel.signed { self.w.shared(Spv::TypeInt, &[32, 1]) } else { self.w.ty(color.lane()) };
        let vector = self.w.shared(Spv::TypeVector, &[lane, 4]);
        let known = self.images.0.get(&(index, lane)).copied();
        let (variable, ty) = known.unwrap_or_else(|| self.declare_image(index, texel.shape, access, lane));
        let mut operands = vec![self.put_typed(Spv::Load, ty, &[variable])];
        operands.extend(self.operands(&inst.args[1..]));

        if access == ImageAccess::ReadWrite && self.target.memory_model && self.memory.shared {
            operands.push(ImageOperands::NON_PRIVATE_TEXEL.bits());
        }
        if inst.ty == Ty::VOID {
            self.w.require(Capability::StorageImageWriteWithoutFormat);
            if texel.signed {
                operands[2] = self.put_typed(Spv::Bitcast, vector, &[operands[2]]);
            }
            self.body.put(Spv::ImageWrite, &operands);
            return 0;
        }
        let read = if access == ImageAccess::Read {
            if texel.shape != ImageShape::D1Buffer {
                operands.extend([ImageOperands::LOD.bits(), self.w.u32(0)]);
            }
            self.put_typed(Spv::ImageFetch, vector, &operands)
        } else {
            self.w.require(Capability::StorageImageReadWithoutFormat);
            self.put_typed(Spv::ImageRead, vector, &operands)
        };
        if texel.signed { self.put(Spv::Bitcast, color, &[read]) } else { read }
    }

    fn declare_image(&mut self, index: u32, shape: ImageShape, access: ImageAccess, lane: Id) -> (Id, Id) {
        let (dim, sampled, storage) = match shape {
            ImageShape::D1 | ImageShape::D1Array => (Dim::Dim1D, Capability::Sampled1D, Capability::Image1D),
            ImageShape::D1Buffer => (Dim::DimBuffer, Capability::SampledBuffer, Capability::ImageBuffer),
            ImageShape::D2 | ImageShape::D2Array => (Dim::Dim2D, Capability::Shader, Capability::Shader),
            ImageShape::D3 => (Dim::Dim3D, Capability::Shader, Capability::Shader),
        };
        let (capability, usage) = if access == ImageAccess::Read { (sampled, 1) } else { (storage, 2) };
        let (w, arrayed) = (&mut self.w, matches!(shape, ImageShape::D1Array | ImageShape::D2Array));
        w.require(capability);
        let ty = w.shared(
            Spv::TypeImage,
            &[lane, dim as u32, 0, arrayed.into(), 0, usage, ImageFormat::Unknown as u32],
        );
        let variable = w.variable(StorageClass::UniformConstant, ty);
        let binding = self.kernel.layout.images.binary_search(&index).expect("images were bound");
        w.decorate(variable, Decoration::DescriptorSet, &[0]);
        w.decorate(variable, Decoration::Binding, &[binding as u32]);
        if access == ImageAccess::Write {
            w.decorate(variable, Decoration::NonReadable, &[]);
        }
        self.images.0.insert((index, lane), (variable, ty));
        (variable, ty)
    }
}
