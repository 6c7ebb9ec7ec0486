//! Empty `asm` statements, which programs use to hold an optimiser back.

use rspirv::spirv::{MemorySemantics, Op as Spv, Scope};

use super::{Reader, Result};
use crate::ir::{Op, Ty, Values};
use crate::refuse;
use crate::spirv::Instruction;

pub(super) fn read(r: &mut Reader, inst: Instruction) -> Result<Option<Values>> {
    if inst.op != Spv::AsmCallINTEL {
        return Ok(None);
    }
    let statement = r.unit.module.definition(inst.word(0)?)?;
    let code = statement.text(2);
    if statement.op != Spv::AsmINTEL || !code.trim().is_empty() {
        refuse!("inline assembly cannot run on a Vulkan device");
    }
    // LLVM's constraints: `=r` is a result, `=*m` an operand that is written, `0` an operand that shares the
    // first output's register, and `~{memory}` a clobber.
    let text = statement.text(3 + code.len() / 4);
    let constraints: Vec<&str> = text.split_terminator(',').collect();
    let is_result = |constraint: &str| constraint.starts_with('=') && !constraint.contains('*');
    let operands =
        constraints.iter().filter(|constraint| !is_result(constraint) && !constraint.starts_with('~'));
    let ties: Vec<Option<usize>> = operands.map(|constraint| constraint.parse().ok()).collect();
    let results: Vec<usize> = (0..constraints.len()).filter(|&index| is_result(constraints[index])).collect();

    let mut lanes = Values::new();
    for (&output, member) in results.iter().zip(0..) {
        let ty = if results.len() == 1 { inst.ty } else { r.unit.types.member(inst.ty, member)?.ty };
        let tied = ties.iter().position(|&tie| tie == Some(output));
        let given = tied.map(|operand| r.operand(inst, 1 + operand)).transpose()?.unwrap_or_default();
        for (index, &(ty, _)) in r.unit.types.lanes(ty)?.iter().enumerate() {
            lanes.push(match given.get(index) {
                Some(&lane) if ty.is_int() && r.b.ty(lane).is_int() => r.b.resize(lane, ty, false),
                Some(&lane) => r.b.bitcast(lane, ty),
                None => r.b.undef(ty),
            });
        }
    }
    // Only a fence keeps the driver, too, from moving accesses.
    if constraints.contains(&"~{memory}") {
        let semantics = MemorySemantics::ACQUIRE_RELEASE
            | MemorySemantics::WORKGROUP_MEMORY
            | MemorySemantics::CROSS_WORKGROUP_MEMORY;
        let args = [r.b.u32(Scope::Workgroup as u32), r.b.u32(semantics.bits())];
        r.b.emit(Op::Fence, Ty::VOID, &args);
    }
    Ok(Some(lanes))
}
