//! Constants, specialization constants and the addresses of module-level variables.
//!
//! `OpSpecConstantOp` is decoded like the instruction it wraps, and the builder folds it.

use rspirv::spirv::{Decoration, Op as Spv, StorageClass};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::{Reader, Result, images};
use crate::ir::{BinOp, CastOp, Function, Op, Value, Values, VarId};
use crate::link::Unit;
use crate::spirv::Instruction;
use crate::{Target, refuse};

/// A literal number of one or two words.
pub(super) fn literal(words: &[u32]) -> u64 {
    words.iter().take(2).rev().fold(0, |high, &low| high << 32 | u64::from(low))
}

impl Reader<'_> {
    /// The lanes of an id that is defined outside functions. Its operands are decoded first, each once.
    pub(super) fn constant(&mut self, id: u32) -> Result<Values> {
        if std::mem::replace(&mut self.in_constant, true) {
            refuse!("%{id} is used where it is not defined");
        }
        let mut pending: SmallVec<[(u32, bool); 8]> = smallvec![(id, false)];
        let (mut started, mut placed) = (FxHashSet::default(), Vec::new());
        while let Some((id, has_operands)) = pending.pop() {
            if self.values.contains_key(&id) {
                continue;
            }
            let inst = self.unit.module.definition(id)?;
            let operands = if has_operands { Vec::new() } else { self.constant_operands(inst) };
            if operands.is_empty() {
                let lanes = self.decode_constant(inst)?;
                placed.extend(lanes.iter().any(|&lane| !self.b.func[lane].op.is_floating()).then_some(id));
                self.values.insert(id, lanes);
            } else if started.insert(id) {
                pending.push((id, true));
                pending.extend(operands.into_iter().rev().map(|operand| (operand, false)));
            } else {
                refuse!("constant %{id} is defined by itself");
            }
        }
        self.in_constant = false;
        let lanes = self.values[&id].clone();
        // What does not float sits in the current block, and is built again where it is next used.
        placed.iter().for_each(|id| drop(self.values.remove(id)));
        Ok(lanes)
    }

    /// The ids that decoding a constant reads.
    fn constant_operands(&self, inst: Instruction) -> Vec<u32> {
        let count = match inst.op {
            Spv::ConstantComposite | Spv::SpecConstantComposite => {
                return self.unit.module.members(inst).collect();
            }
            Spv::SpecConstantOp => match inst.operands.first().and_then(|&op| Spv::from_u32(op)) {
                Some(Spv::CompositeExtract) => 1,
                Some(Spv::CompositeInsert | Spv::VectorShuffle) => 2,
                _ => usize::MAX,
            },
            Spv::Variable if inst.operands.first() == Some(&(StorageClass::Function as u32)) => 1,
            _ => 0,
        };
        inst.rest(1).iter().take(count).copied().collect()
    }

    fn decode_constant(&mut self, inst: Instruction) -> Result<Values> {
        let unit = self.unit;
        let given = || unit.spec_values.get(&unit.module.decoration(inst.id, Decoration::SpecId)?).copied();
        let bits = match inst.op {
            Spv::Constant if unit.types.get(inst.ty)?.lanes > 1 => {
                let lanes = unit.types.lanes(inst.ty)?.into_iter().zip((0..).step_by(2));
                return Ok(lanes
                    .map(|((ty, _), word)| self.b.constant(ty, literal(inst.rest(word))))
                    .collect());
            }
            Spv::Constant => literal(inst.operands),
            Spv::SpecConstant if unit.types.get(inst.ty)?.lanes > 1 => {
                refuse!("specialization constant %{} has more than 64 bits", inst.id)
            }
            Spv::SpecConstant => given().unwrap_or(literal(inst.operands)),
            Spv::ConstantTrue | Spv::ConstantFalse | Spv::SpecConstantTrue | Spv::SpecConstantFalse => {
                let default = matches!(inst.op, Spv::ConstantTrue | Spv::SpecConstantTrue);
                given().map_or(default, |bits| bits != 0).into()
            }
            Spv::ConstantNull => 0,
            Spv::ConstantSampler => images::sampler_bits(inst)?,
            Spv::Undef => return self.instruction(inst),
            Spv::ConstantComposite | Spv::SpecConstantComposite => {
                let operands: Vec<u32> = unit.module.members(inst).collect();
                return self.instruction(Instruction {
                    op: Spv::CompositeConstruct,
                    operands: &operands,
                    ..inst
                });
            }
            Spv::SpecConstantOp => match Spv::from_u32(inst.word(0)?) {
                Some(op) if op != Spv::FunctionCall && op != Spv::Variable => {
                    return self.instruction(Instruction { op, operands: inst.rest(1), ..inst });
                }
                _ => refuse!("constant %{} wraps an unsupported operation", inst.id),
            },
            Spv::Variable => match unit.variables.get(&inst.id) {
                Some(&variable) => {
                    return Ok(smallvec![self.b.emit(Op::Variable(variable), crate::ir::Ty::PTR, &[])]);
                }
                // clang keeps the constant parts of some initializers in a private variable outside any function.
                None if inst.word(0)? == StorageClass::Function as u32 && inst.operands.len() > 1 => {
                    return self.instruction(inst);
                }
                None => return Ok(smallvec![self.built_in_copy(inst)?]),
            },
            _ => refuse!("%{} is used where it is not defined", inst.id),
        };
        Ok(unit.types.lanes(inst.ty)?.iter().map(|&(ty, _)| self.b.constant(ty, bits)).collect())
    }
}

/// The value of a scalar constant.
pub(crate) fn evaluate(unit: &Unit, id: u32) -> Result<u64> {
    let mut func = Function::new();
    let lanes = Reader::new(&mut func, unit, &Target::default()).constant(id)?;
    match lanes[..] {
        [lane] if let Some(bits) = func.constant(lane) => Ok(bits),
        _ => refuse!("%{id} is not a scalar constant"),
    }
}

/// One scalar of a variable's initializer.
pub(crate) enum Initial {
    /// A number, and its size.
    Bits(u64, u32),
    /// The address of a variable, and the bytes added to it.
    Address(VarId, u64),
}

/// Gives `store` each scalar of an initializer that may not be zero, with its byte offset.
pub(crate) fn initial_values(
    unit: &Unit,
    id: u32,
    mut store: impl FnMut(u64, Initial) -> Result<()>,
) -> Result<()> {
    let (mut func, target) = (Function::new(), Target::default());
    let mut reader = Reader::new(&mut func, unit, &target);
    let mut pending = vec![(id, 0)];
    while let Some((id, start)) = pending.pop() {
        let inst = unit.module.definition(id)?;
        match inst.op {
            Spv::ConstantNull | Spv::Undef => {}
            _ if unit.types.get(inst.ty)?.size == 0 => {}
            Spv::ConstantComposite | Spv::SpecConstantComposite => {
                for (part, index) in unit.module.members(inst).zip(0..) {
                    let member = unit.types.member(inst.ty, index)?;
                    if unit.module.definition(part)?.ty != member.ty {
                        refuse!("member {index} of constant %{id} has the wrong type");
                    }
                    pending.push((part, start + member.offset));
                }
            }
            _ => {
                for (lane, (_, offset)) in reader.value(id)?.into_iter().zip(unit.types.lanes(inst.ty)?) {
                    store(start + offset, initial(reader.b.func, lane)?)?;
                }
            }
        }
    }
    Ok(())
}

fn initial(func: &Function, mut value: Value) -> Result<Initial> {
    let (size, mut added) = (func[value].ty.size(), 0u64);
    loop {
        let inst = &func[value];
        match inst.op {
            Op::Const(bits) => return Ok(Initial::Bits(bits.wrapping_add(added), size)),
            Op::Undef => return Ok(Initial::Bits(0, size)),
            Op::Variable(variable) if size == 8 => return Ok(Initial::Address(variable, added)),
            Op::Cast(CastOp::Bitcast) => {}
            Op::PtrAdd | Op::Bin(BinOp::Add) if let Some(bytes) = func.constant(inst.args[1]) => {
                added = added.wrapping_add(bytes);
            }
            _ => refuse!("an initializer is not a number or an address"),
        }
        value = inst.args[0];
    }
}
