//! Function bodies: parameters, blocks, phi nodes and branches.

use rspirv::spirv::{LoopControl, Op as Spv};
use rustc_hash::FxHashMap;

use super::{Reader, Result};
use crate::ir::{Block, Edge, Edges, Exit, LoopHint, Values};
use crate::refuse;
use crate::spirv::Instruction;

impl<'a> Reader<'a> {
    /// Decodes blocks in the order that edges discover them, which puts dominators first.
    pub(super) fn body(&mut self, function: u32) -> Result<()> {
        let module = &self.unit.module;
        for param in module.params(function)? {
            self.add_params(Block::ENTRY, param)?;
        }
        let Some(first) = module.first_label(function)? else { refuse!("it has no body") };
        self.blocks.insert(first, Block::ENTRY);
        self.pending.push(first);
        while let Some(label) = self.pending.pop() {
            self.block(label)?;
        }
        Ok(())
    }

    fn add_params(&mut self, block: Block, inst: Instruction) -> Result<()> {
        let types = self.unit.types.lanes(inst.ty)?;
        let lanes = types.iter().map(|&(ty, _)| self.b.func.add_param(block, ty)).collect();
        self.values.insert(inst.id, lanes);
        Ok(())
    }

    fn block(&mut self, label: u32) -> Result<()> {
        self.b.block = self.blocks[&label];
        for inst in self.unit.module.after(label, Spv::Label)? {
            self.current = Some(inst);
            let (exit, targets) = match inst.op {
                Spv::Phi | Spv::SelectionMerge => continue,
                Spv::LoopMerge => {
                    self.b.func[self.b.block].hint = loop_hint(inst)?;
                    continue;
                }
                Spv::Branch => (Exit::Jump, vec![inst.word(0)?]),
                Spv::BranchConditional => {
                    (Exit::Branch(self.scalar(inst, 0)?), vec![inst.word(1)?, inst.word(2)?])
                }
                Spv::Switch => self.switch(inst)?,
                Spv::Return => (Exit::Return(Values::new()), Vec::new()),
                Spv::ReturnValue => (Exit::Return(self.operand(inst, 0)?), Vec::new()),
                Spv::Unreachable => (Exit::Unreachable, Vec::new()),
                _ => {
                    let lanes = self.instruction(inst)?;
                    if inst.id != 0 {
                        self.values.insert(inst.id, lanes);
                    }
                    continue;
                }
            };
            let edges = targets.into_iter().map(|to| self.edge(label, to)).collect::<Result<Edges>>()?;
            self.b.end(exit, edges);
            return Ok(());
        }
        refuse!("block %{label} has no terminator")
    }

    /// The exit of an `OpSwitch`, and its distinct targets, the default first.
    fn switch(&mut self, inst: Instruction) -> Result<(Exit, Vec<u32>)> {
        let selector = self.scalar(inst, 0)?;
        let ty = self.b.ty(selector);
        let mut targets = vec![inst.word(1)?];
        let mut edge_of = FxHashMap::from_iter([(targets[0], 0)]);
        let mut cases = Vec::new();
        for case in inst.rest(2).chunks_exact(if ty.bytes == 8 { 3 } else { 2 }) {
            let (&label, literal) = case.split_last().expect("chunks are not empty");
            let edge = *edge_of.entry(label).or_insert_with(|| {
                targets.push(label);
                targets.len() as u32 - 1
            });
            cases.push((super::constants::literal(literal) & ty.mask(), edge));
        }
        cases.sort_unstable();
        if cases.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            refuse!("a switch has the same case twice");
        }
        cases.retain(|&(_, edge)| edge != 0);
        Ok((Exit::Switch(selector, cases), targets))
    }

    fn edge(&mut self, from: u32, to: u32) -> Result<Edge> {
        let unit = self.unit;
        let phis = || -> Result<_> {
            let insts = unit.module.after(to, Spv::Label)?;
            let leading = insts.take_while(|inst| matches!(inst.op, Spv::Phi | Spv::ExtInst));
            Ok(leading.filter(|inst| inst.op == Spv::Phi))
        };
        if !self.blocks.contains_key(&to) {
            let block = self.b.func.add_block();
            self.blocks.insert(to, block);
            self.pending.push(to);
            phis()?.try_for_each(|phi| self.add_params(block, phi))?;
        }
        let mut args = Values::new();
        for phi in phis()? {
            let Some(pair) = phi.operands.chunks_exact(2).find(|pair| pair[1] == from) else {
                refuse!("phi %{} has no value for block %{from}", phi.id)
            };
            args.extend(self.value(pair[0])?);
        }
        Ok(Edge { to: self.blocks[&to], args })
    }
}

fn loop_hint(inst: Instruction) -> Result<Option<LoopHint>> {
    let control = LoopControl::from_bits_retain(inst.word(2)?);
    Ok(if control.contains(LoopControl::DONT_UNROLL) {
        Some(LoopHint::Keep)
    } else if control.contains(LoopControl::PARTIAL_COUNT) {
        // Its parameter is the last that core SPIR-V defines.
        inst.rest(3).last().map(|&count| LoopHint::Partial(count))
    } else {
        control.contains(LoopControl::UNROLL).then_some(LoopHint::Unroll)
    })
}
