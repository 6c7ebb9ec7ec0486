//! Checks that a function is well formed.
//!
//! Each function is verified once as it is read, which refuses ill-typed input before any pass relies
//! on it. Debug builds verify after every pass as well. The invariants:
//! - operands have the types that their operation needs, and edges those of their target's parameters;
//! - every use is dominated by its definition;
//! - no edge leads to the entry block, and all returns have the same types.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::*;
use crate::{Diagnostic, refuse};

/// Whether an instruction's operands and result have types that suit its operation.
pub(super) fn types_fit(func: &Function, op: Op, ty: Ty, args: &[Value]) -> bool {
    use BinOp::*;
    let arg = |index: usize| func[args[index]].ty;
    let int = |ty: Ty| ty.is_int() && ty.lanes == 1;
    let stored = |ty: Ty| !matches!(ty.kind, Kind::Void | Kind::Bool);
    let address = |ty: Ty| ty == Ty::PTR || ty == Ty::PAIR || int(ty);
    match (op, args.len()) {
        (Op::Bin(Shl | LShr | AShr), 2) => int(ty) && arg(0) == ty && int(arg(1)),
        (Op::Bin(op) | Op::Relaxed(op), 2) => {
            let kind_fits = match op {
                FAdd | FSub | FMul | FDiv => ty.is_float(),
                And | Or | Xor => ty.is_int() || ty == Ty::BOOL,
                _ => ty.is_int(),
            };
            kind_fits && arg(0) == ty && arg(1) == ty
        }
        (Op::Cmp(op), 2) => {
            let kind_fits = match op {
                CmpOp::FEq | CmpOp::FNe | CmpOp::FLt | CmpOp::FLe => arg(0).is_float(),
                CmpOp::Eq | CmpOp::Ne => address(arg(0)) || arg(0) == Ty::BOOL,
                _ => address(arg(0)),
            };
            kind_fits && arg(0) == arg(1) && arg(0) != Ty::PAIR && ty == Ty::BOOL
        }
        (Op::Cast(op), 1) => match op {
            CastOp::ZExt | CastOp::SExt => int(arg(0)) && int(ty) && arg(0).bytes <= ty.bytes,
            CastOp::Bitcast => arg(0) == ty || stored(ty) && stored(arg(0)) && arg(0).size() == ty.size(),
            CastOp::FConvert => arg(0).is_float() && ty.is_float(),
            CastOp::FToU | CastOp::FToS => arg(0).is_float() && ty.is_int(),
            CastOp::UToF | CastOp::SToF => arg(0).is_int() && ty.is_float(),
        },
        (Op::Slice(offset), 1) => int(arg(0)) && int(ty) && u32::from(offset) + ty.size() <= arg(0).size(),
        (Op::Join, 1..) => {
            let parts = (0..args.len()).map(arg);
            int(ty) && parts.clone().all(int) && parts.map(Ty::size).sum::<u32>() == ty.size()
        }
        (Op::Select, 3) => arg(0) == Ty::BOOL && arg(1) == ty && arg(2) == ty,
        (Op::PtrAdd, 2) => arg(0) == Ty::PTR && arg(1) == Ty::I64 && ty == Ty::PTR,
        (Op::PointsInto(_), 1) => arg(0) == Ty::PTR && ty == Ty::BOOL,
        (Op::Pack, lanes) => lanes == ty.lanes.into() && (0..lanes).all(|lane| arg(lane) == ty.lane()),
        (Op::Lane(lane), 1) => arg(0) == Ty::VOID || arg(0).lane() == ty && lane < arg(0).lanes.into(),
        (Op::Core(Spv::FNegate), 1) => ty.is_float() && arg(0) == ty,
        (Op::Load(_), 1) => address(arg(0)) && stored(ty),
        (Op::Store(_), 2) => address(arg(0)) && stored(arg(1)),
        (Op::Atomic(..), 3..) => {
            address(arg(0))
                && int(arg(1))
                && int(arg(2))
                && (3..args.len()).all(|index| ty == Ty::VOID || arg(index) == ty)
        }
        (Op::MatrixLoad(..), 3) | (Op::MatrixStore(..), 4..) => address(arg(0)) && int(arg(1)) && int(arg(2)),
        (Op::MatrixProduct { .. } | Op::MatrixConvert(..), 1..) | (Op::Clock(_), 0) => true,
        (Op::Barrier, 3 | 4) | (Op::Fence, 2) => (0..args.len()).map(arg).all(int),
        (Op::ImageQuery(_), 1) => arg(0) == Ty::I32 && ty == Ty::I64,
        (Op::ImageRead(_), 2) => arg(0) == Ty::I32 && arg(1).lane() == Ty::I32 && ty.size() == 16,
        (Op::ImageWrite(_), 3) => arg(0) == Ty::I32 && arg(1).lane() == Ty::I32 && arg(2).size() == 16,
        (Op::Printf, 1..) => arg(0) == Ty::PTR && (0..args.len()).map(arg).all(stored),
        (Op::Glsl(op), _) => {
            glsl_kind(op).is_none_or(|kind| ty.kind == kind && (0..args.len()).all(|at| arg(at) == ty))
        }
        (Op::Subgroup(op, _), 1..) => {
            subgroup_types_fit(op, ty, arg(0)) && (1..args.len()).all(|at| arg(at) == Ty::I32)
        }
        (Op::Core(_) | Op::Subgroup(..) | Op::Call(_), _) => true,
        (op, 0) => op.is_floating() || matches!(op, Op::Param | Op::Alloca { .. }),
        _ => false,
    }
}

/// The kind of all operands and the result, for the functions that the reader applies to unchecked input.
fn glsl_kind(op: Glsl) -> Option<Kind> {
    match op {
        Glsl::UMin | Glsl::UMax | Glsl::SMin | Glsl::SMax | Glsl::SClamp => Some(Kind::Int),
        Glsl::NMin | Glsl::NMax | Glsl::NClamp | Glsl::Floor | Glsl::RoundEven | Glsl::FAbs => {
            Some(Kind::Float)
        }
        _ => None,
    }
}

fn subgroup_types_fit(op: Spv, ty: Ty, value: Ty) -> bool {
    use Spv::*;
    let kind = match op {
        GroupNonUniformAllEqual | GroupNonUniformBallot | GroupNonUniformBallotBitExtract => return true,
        GroupNonUniformBallotBitCount | GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => {
            return true;
        }
        GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformFMin | GroupNonUniformFMax => Kind::Float,
        GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor => Kind::Bool,
        _ if (GroupNonUniformIAdd as u32..=GroupNonUniformBitwiseXor as u32).contains(&(op as u32)) => {
            Kind::Int
        }
        _ => value.kind,
    };
    ty == value && ty.kind == kind
}

/// Checks the invariants, and empties unreachable blocks.
pub(crate) fn verify(func: &mut Function) -> Result<(), Diagnostic> {
    let preds = Preds::new(func);
    if !preds.of(Block::ENTRY).is_empty() {
        refuse!("a branch leads to the entry block");
    }
    let dominators = Dominators::new(func, &preds);
    let func = &*func;
    let mut home = vec![None; func.values.len()];
    let mut returns = None;
    let types = |values: &[Value]| values.iter().map(|&value| func[value].ty).collect::<SmallVec<[Ty; 8]>>();
    for &block in &dominators.preorder {
        let data = &func[block];
        let check_use = |home: &[Option<Block>], value: Value| {
            let defined = home[value.index()].is_some_and(|home| dominators.dominates(home, block));
            if !defined && !func[value].op.is_floating() {
                refuse!("{value} ({}) is used where it is not defined", func[value]);
            }
            Ok(())
        };
        data.params.iter().for_each(|param| home[param.index()] = Some(block));
        for &value in &data.insts {
            let inst = &func[value];
            inst.args.iter().try_for_each(|&arg| check_use(&home, arg))?;
            if !types_fit(func, inst.op, inst.ty, &inst.args) {
                let types: Vec<_> = types(&inst.args).iter().map(Ty::to_string).collect();
                refuse!("operands of types ({}) do not suit `{inst}`", types.join(", "));
            }
            home[value.index()] = Some(block);
        }
        data.outputs().try_for_each(|value| check_use(&home, value))?;
        let exit_fits = match &data.exit {
            Exit::Branch(condition) => func[*condition].ty == Ty::BOOL,
            Exit::Switch(selector, _) => func[*selector].ty.is_int(),
            Exit::Return(values) => *returns.get_or_insert_with(|| types(values)) == types(values),
            Exit::Jump | Exit::Unreachable => true,
        };
        if !exit_fits || data.edges.iter().any(|edge| types(&edge.args) != types(&func[edge.to].params)) {
            refuse!("a branch, phi or return has values of the wrong type");
        }
    }
    Ok(())
}
