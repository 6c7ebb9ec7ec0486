//! Arithmetic, conversions and sub-group operations.

use rspirv::spirv::{
    Capability, Decoration, GlslStd450Op, GroupOperation, Op as Spv, PackedVectorFormat, Scope,
};

use super::writer::Id;
use super::{Emitter, Result};
use crate::ir::{BinOp, CastOp, CmpOp, Inst, Op, Ty, Value};
use crate::refuse;

impl Emitter<'_> {
    /// Writes an instruction, and yields its id if it has one.
    pub(super) fn instruction(&mut self, value: Value) -> Result<Id> {
        let inst @ &Inst { op, ty, .. } = &self.func[value];
        match op {
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Barrier | Op::Fence => {
                return Ok(self.access(value));
            }
            Op::ImageRead(texel) | Op::ImageWrite(texel) => return Ok(self.image_access(texel, inst)),
            Op::Subgroup(op, operation) => return self.subgroup(op, operation, inst),
            Op::Clock(scope) => {
                self.w.require(Capability::ShaderClockKHR);
                self.w.extensions.insert("SPV_KHR_shader_clock");
                let scope = self.w.u32(scope as u32);
                return Ok(self.put(Spv::ReadClockKHR, ty, &[scope]));
            }
            _ if op.is_matrix() => return self.matrix_operation(inst),
            _ => {}
        }
        let args = self.operands(&inst.args);
        let from = self.func[inst.args[0]].ty;
        Ok(match op {
            // Vulkan leaves `OpSRem` undefined for negative operands.
            Op::Bin(BinOp::SRem) => {
                let quotient = self.put(Spv::SDiv, ty, &args);
                let product = self.put(Spv::IMul, ty, &[quotient, args[1]]);
                self.put(Spv::ISub, ty, &[args[0], product])
            }
            Op::Bin(BinOp::Xor) if self.func.constant(inst.args[1]) == Some(ty.mask()) => {
                self.put(if ty == Ty::BOOL { Spv::LogicalNot } else { Spv::Not }, ty, &args[..1])
            }
            Op::Bin(op) => {
                let id = self.put(binary(op, ty), ty, &args);
                if ty.is_float() { self.precise(id) } else { id }
            }
            Op::Relaxed(op) => self.put(binary(op, ty), ty, &args),
            Op::Cmp(op) => self.put(comparison(op, from), ty, &args),
            Op::Cast(_) if from == ty => args[0],
            Op::Cast(CastOp::UToF)
                if self.target.rounds_unsigned_twice && (from, ty) == (Ty::I32, Ty::F32) =>
            {
                self.unsigned_to_float(args[0])
            }
            Op::Cast(op) => {
                let id = self.put(conversion(op), ty, &args);
                // Otherwise Mesa makes `(float)(int)x` a `trunc`, which can give -0, and merges roundings.
                if matches!(op, CastOp::SToF | CastOp::UToF | CastOp::FConvert) {
                    self.precise(id)
                } else {
                    id
                }
            }
            Op::Slice(offset) => {
                let shifted = self.shift(Spv::ShiftRightLogical, from, args[0], offset.into());
                self.put(Spv::UConvert, ty, &[shifted])
            }
            Op::Join => self.join(inst, &args),
            Op::Select if ty.lanes > 1 && !self.target.vulkan.has_spirv_1_4() => {
                let lanes = usize::from(ty.lanes);
                let each =
                    self.put(Spv::CompositeConstruct, Ty::BOOL.with_lanes(lanes), &vec![args[0]; lanes]);
                self.put(Spv::Select, ty, &[each, args[1], args[2]])
            }
            Op::Select => self.put(Spv::Select, ty, &args),
            Op::Pack => self.put(Spv::CompositeConstruct, ty, &args),
            Op::Lane(lane) => self.put(Spv::CompositeExtract, ty, &[args[0], lane]),
            Op::Core(op @ (Spv::SDot | Spv::UDot | Spv::SUDot)) => {
                self.w.require(Capability::DotProduct);
                self.w.require(Capability::DotProductInput4x8BitPacked);
                self.w.extensions.insert("SPV_KHR_integer_dot_product");
                self.put(op, ty, &[args[0], args[1], PackedVectorFormat::PackedVectorFormat4x8Bit as u32])
            }
            // Under OpenCL's float modes NVIDIA subtracts from zero instead, on the scarce double-precision units.
            Op::Core(Spv::FNegate) if ty == Ty::F64 => {
                let (bits, sign) =
                    (self.put(Spv::Bitcast, Ty::I64, &args), self.w.constant(Ty::I64, 1 << 63));
                let flipped = self.put(Spv::BitwiseXor, Ty::I64, &[bits, sign]);
                self.put(Spv::Bitcast, ty, &[flipped])
            }
            Op::Core(Spv::UMulExtended) => {
                let half = self.w.ty(ty);
                let halves = self.w.shared(Spv::TypeStruct, &[half, half]);
                let product = self.put_typed(Spv::UMulExtended, halves, &args);
                self.put(Spv::CompositeExtract, ty, &[product, 1])
            }
            Op::Core(op @ (Spv::FMul | Spv::FDiv)) => {
                let id = self.put(op, ty, &args);
                self.precise(id)
            }
            Op::Core(op) => self.put(op, ty, &args),
            Op::Glsl(GlslStd450Op::Fma) if self.target.shader_fma[ty.float_index()] => {
                self.w.require(Capability::FMAKHR);
                self.w.extensions.insert("SPV_KHR_fma");
                let id = self.put(Spv::FmaKHR, ty, &args);
                self.precise(id)
            }
            Op::Glsl(op) => {
                let id = self.put(Spv::ExtInst, ty, &[&[self.glsl, op as u32], &args[..]].concat());
                if op == GlslStd450Op::Fma { self.precise(id) } else { id }
            }
            _ => unreachable!("{inst} is lowered before it is emitted"),
        })
    }

    /// Forbids the driver to fuse, split or reassociate an operation.
    fn precise(&mut self, id: Id) -> Id {
        self.w.decorate(id, Decoration::NoContraction, &[]);
        id
    }

    /// Converts each half of a word exactly, so that only their sum rounds.
    fn unsigned_to_float(&mut self, word: Id) -> Id {
        let [high, low] = [0xffff_0000, 0xffff].map(|mask| {
            let operands = [word, self.w.u32(mask)];
            let half = self.put(Spv::BitwiseAnd, Ty::I32, &operands);
            self.put(Spv::ConvertUToF, Ty::F32, &[half])
        });
        let sum = self.put(Spv::FAdd, Ty::F32, &[high, low]);
        self.precise(sum)
    }

    fn shift(&mut self, op: Spv, ty: Ty, value: Id, bytes: u32) -> Id {
        if bytes == 0 {
            return value;
        }
        let bits = self.w.u32(8 * bytes);
        self.put(op, ty, &[value, bits])
    }

    fn join(&mut self, inst: &Inst, parts: &[Id]) -> Id {
        if inst.args.iter().all(|&part| self.func[part].ty == Ty::I32) {
            let halves = self.put(Spv::CompositeConstruct, Ty::I32.with_lanes(2), parts);
            return self.put(Spv::Bitcast, inst.ty, &[halves]);
        }
        let (mut whole, mut offset) = (None, 0);
        for (&part, &value) in parts.iter().zip(&inst.args) {
            let wide = self.put(Spv::UConvert, inst.ty, &[part]);
            let placed = self.shift(Spv::ShiftLeftLogical, inst.ty, wide, offset);
            whole = Some(whole.map_or(placed, |low| self.put(Spv::BitwiseOr, inst.ty, &[low, placed])));
            offset += self.func[value].ty.size();
        }
        whole.expect("a join has parts")
    }

    fn subgroup(&mut self, op: Spv, mut operation: Option<GroupOperation>, inst: &Inst) -> Result<Id> {
        let mut args = &inst.args[..];
        if operation == Some(GroupOperation::ClusteredReduce) {
            match self.func.constant(args[1]) {
                Some(size) if size >= self.target.subgroup_size.into() => {
                    (operation, args) = (Some(GroupOperation::Reduce), &args[..1])
                }
                Some(size) if size.is_power_of_two() => self.w.require(Capability::GroupNonUniformClustered),
                _ => refuse!("a cluster size must be a constant power of two"),
            }
        }
        self.w.require(Capability::GroupNonUniform);
        self.w.require(match op {
            Spv::GroupNonUniformElect => Capability::GroupNonUniform,
            Spv::GroupNonUniformAll | Spv::GroupNonUniformAny | Spv::GroupNonUniformAllEqual => {
                Capability::GroupNonUniformVote
            }
            Spv::GroupNonUniformShuffle | Spv::GroupNonUniformShuffleXor => {
                Capability::GroupNonUniformShuffle
            }
            Spv::GroupNonUniformShuffleUp | Spv::GroupNonUniformShuffleDown => {
                Capability::GroupNonUniformShuffleRelative
            }
            _ if operation.is_some() && op != Spv::GroupNonUniformBallotBitCount => {
                Capability::GroupNonUniformArithmetic
            }
            _ => Capability::GroupNonUniformBallot,
        });
        let mut operands = vec![self.w.u32(Scope::Subgroup as u32)];
        operands.extend(operation.map(|operation| operation as u32));
        operands.extend(self.operands(args));
        Ok(self.put(op, inst.ty, &operands))
    }
}

fn binary(op: BinOp, ty: Ty) -> Spv {
    match op {
        BinOp::And if ty == Ty::BOOL => Spv::LogicalAnd,
        BinOp::Or if ty == Ty::BOOL => Spv::LogicalOr,
        BinOp::Xor if ty == Ty::BOOL => Spv::LogicalNotEqual,
        BinOp::Add | BinOp::SignedAdd => Spv::IAdd,
        BinOp::Sub => Spv::ISub,
        BinOp::Mul => Spv::IMul,
        BinOp::UDiv => Spv::UDiv,
        BinOp::SDiv => Spv::SDiv,
        BinOp::URem => Spv::UMod,
        BinOp::SRem => Spv::SRem,
        BinOp::And => Spv::BitwiseAnd,
        BinOp::Or => Spv::BitwiseOr,
        BinOp::Xor => Spv::BitwiseXor,
        BinOp::Shl => Spv::ShiftLeftLogical,
        BinOp::LShr => Spv::ShiftRightLogical,
        BinOp::AShr => Spv::ShiftRightArithmetic,
        BinOp::FAdd => Spv::FAdd,
        BinOp::FSub => Spv::FSub,
        BinOp::FMul => Spv::FMul,
        BinOp::FDiv => Spv::FDiv,
    }
}

fn comparison(op: CmpOp, ty: Ty) -> Spv {
    match op {
        CmpOp::Eq if ty == Ty::BOOL => Spv::LogicalEqual,
        CmpOp::Ne if ty == Ty::BOOL => Spv::LogicalNotEqual,
        CmpOp::Eq => Spv::IEqual,
        CmpOp::Ne => Spv::INotEqual,
        CmpOp::ULt => Spv::ULessThan,
        CmpOp::ULe => Spv::ULessThanEqual,
        CmpOp::SLt => Spv::SLessThan,
        CmpOp::SLe => Spv::SLessThanEqual,
        CmpOp::FEq => Spv::FOrdEqual,
        CmpOp::FNe => Spv::FUnordNotEqual,
        CmpOp::FLt => Spv::FOrdLessThan,
        CmpOp::FLe => Spv::FOrdLessThanEqual,
    }
}

fn conversion(op: CastOp) -> Spv {
    match op {
        CastOp::ZExt => Spv::UConvert,
        CastOp::SExt => Spv::SConvert,
        CastOp::Bitcast => Spv::Bitcast,
        CastOp::FConvert => Spv::FConvert,
        CastOp::FToU => Spv::ConvertFToU,
        CastOp::FToS => Spv::ConvertFToS,
        CastOp::UToF => Spv::ConvertUToF,
        CastOp::SToF => Spv::ConvertSToF,
    }
}
