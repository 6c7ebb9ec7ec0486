//! Runs a compiled kernel: one group after another, and each work-item in turn up to the next barrier.

use std::array;

use super::{
    Undefined,
    arithmetic::{Conversion, Operation, decode, encode},
    memory::{Access, Memory, PRIVATE},
};
use crate::{
    launch::{Argument, Launch, Trial},
    number::{Number, lane_bits},
};

pub type Register = usize;
/// An index into [`Program::labels`].
pub type Label = usize;

/// The first registers hold these functions' results, for three dimensions each.
pub const WORK_ITEM_FUNCTIONS: [&str; 7] = [
    "get_global_id",
    "get_local_id",
    "get_group_id",
    "get_global_size",
    "get_local_size",
    "get_num_groups",
    "get_global_offset",
];

/// Keeps a launch to some tens of milliseconds, and ends endless loops.
const MOST_STEPS: u32 = 5_000_000;

pub enum Instruction {
    Compute {
        operation: Operation,
        ty: Number,
        result: Register,
        operands: [Register; 3],
    },
    Convert {
        conversion: Conversion,
        result: Register,
        operand: Register,
    },
    Load {
        ty: Number,
        result: Register,
        base: Register,
        offset: u64,
    },
    Store {
        ty: Number,
        value: Register,
        base: Register,
        offset: u64,
    },
    /// The old value is not given, since it depends on the order of work-items.
    Atomic {
        operation: Operation,
        ty: Number,
        value: Register,
        address: Register,
    },
    Jump(Label),
    JumpIfEqual(Register, Register, Label),
    Call {
        target: Label,
        link: Register,
    },
    Return {
        link: Register,
    },
    Barrier {
        fences: Register,
    },
}

#[derive(Default)]
pub struct Program {
    pub(super) instructions: Vec<Instruction>,
    pub(super) labels: Vec<Option<usize>>,
    /// The first values, which constants keep.
    pub(super) registers: Vec<u64>,
    pub(super) parameters: Vec<Register>,
    pub(super) private_bytes: usize,
    pub(super) local_bytes: usize,
}

struct WorkItem {
    /// Its place in the group.
    index: u32,
    next: usize,
    registers: Vec<u64>,
    private: Vec<u8>,
}

/// The coordinates of a place in a box.
fn coordinates(index: usize, size: [usize; 3]) -> [usize; 3] {
    [index % size[0], index / size[0] % size[1], index / (size[0] * size[1])]
}

impl Program {
    /// Finds a launch's result. Where the library chooses the groups, they are single work-items.
    pub fn run(&self, launch: &Launch) -> Result<Trial, Undefined> {
        let padded = |sizes: &[usize], rest| array::from_fn(|d| sizes.get(d).copied().unwrap_or(rest));
        let (offset, global, local) =
            (padded(&launch.offset, 0), padded(&launch.global, 1), padded(&launch.local, 1));
        let groups = array::from_fn(|d| global[d] / local[d]);
        let group_size = local.iter().product();

        let (mut registers, mut steps) = (self.registers.clone(), MOST_STEPS);
        let mut memory = Memory::new(launch, self.local_bytes, group_size);
        for (index, (&register, argument)) in self.parameters.iter().zip(&launch.arguments).enumerate() {
            registers[register] = match argument {
                Argument::Scalar { ty, bits } => decode(ty, *bits),
                _ => memory.pointer(index),
            };
        }
        let item = |index| WorkItem {
            index,
            next: 0,
            registers: registers.clone(),
            private: vec![0; self.private_bytes],
        };
        let mut items: Vec<_> = (0..group_size as u32).map(item).collect();
        for group in (0..groups.iter().product()).map(|index| coordinates(index, groups)) {
            for item in &mut items {
                let place = coordinates(item.index as usize, local);
                let id = array::from_fn(|d| offset[d] + group[d] * local[d] + place[d]);
                let answers = [id, place, group, global, local, groups, offset];
                item.registers
                    .iter_mut()
                    .zip(answers.as_flattened())
                    .for_each(|(r, &answer)| *r = answer as u64);
                item.next = 0;
            }
            self.run_group(&mut items, &mut memory, &mut steps)?;
        }
        Ok(memory.into_trial(launch))
    }

    fn run_group(
        &self,
        items: &mut [WorkItem],
        memory: &mut Memory,
        steps: &mut u32,
    ) -> Result<(), Undefined> {
        memory.start_group();
        loop {
            let mut fences = None;
            for item in &mut *items {
                fences = self.resume(item, memory, steps)?;
            }
            if items.iter().any(|item| item.next != items[0].next) {
                return Err("a barrier that some work-items miss");
            }
            match fences {
                Some(fences) => memory.barrier(fences),
                None => return Ok(()),
            }
        }
    }

    /// Runs to the end, or to a barrier, whose fences it gives.
    fn resume(
        &self,
        item: &mut WorkItem,
        memory: &mut Memory,
        steps: &mut u32,
    ) -> Result<Option<u64>, Undefined> {
        let target = |label: Label| self.labels[label].expect("compiling checks that every label is placed");
        while let Some(instruction) = self.instructions.get(item.next) {
            item.next += 1;
            *steps = steps.checked_sub(1).ok_or("too many steps")?;
            let r = &mut item.registers;
            match instruction {
                Instruction::Compute { operation, ty, result, operands: [a, b, c] } => {
                    r[*result] = operation(ty, r[*a], r[*b], r[*c])?;
                }
                Instruction::Convert { conversion, result, operand } => {
                    r[*result] = conversion.apply(r[*operand])?
                }
                Instruction::Load { ty, result, base, offset } => {
                    let address = r[*base].wrapping_add(*offset);
                    item.registers[*result] =
                        decode(ty, lane_bits(item.bytes(memory, address, ty, Access::Read)?));
                }
                Instruction::Store { ty, value, base, offset } => {
                    let (address, bits) = (r[*base].wrapping_add(*offset), encode(ty, r[*value]));
                    item.bytes(memory, address, ty, Access::Write)?
                        .copy_from_slice(&bits.to_le_bytes()[..ty.bytes]);
                }
                Instruction::Atomic { operation, ty, value, address } => {
                    let (address, value) = (r[*address], r[*value]);
                    let bytes = item.bytes(memory, address, ty, Access::Atomic)?;
                    let new = operation(ty, decode(ty, lane_bits(bytes)), value, 0)?;
                    bytes.copy_from_slice(&new.to_le_bytes()[..ty.bytes]);
                }
                Instruction::Jump(label) => item.next = target(*label),
                Instruction::JumpIfEqual(a, b, label) if r[*a] == r[*b] => item.next = target(*label),
                Instruction::JumpIfEqual(..) => {}
                Instruction::Call { target: label, link } => {
                    (r[*link], item.next) = (item.next as u64, target(*label))
                }
                Instruction::Return { link } => item.next = r[*link] as usize,
                Instruction::Barrier { fences } => return Ok(Some(r[*fences])),
            }
        }
        Ok(None)
    }
}

impl WorkItem {
    #[inline]
    fn bytes<'a>(
        &'a mut self,
        memory: &'a mut Memory,
        address: u64,
        ty: &Number,
        kind: Access,
    ) -> Result<&'a mut [u8], Undefined> {
        let offset = address.wrapping_sub(PRIVATE) as usize;
        match self.private.get_mut(offset..offset.wrapping_add(ty.bytes)) {
            Some(bytes) => Ok(bytes),
            None => memory.access(self.index, address, ty.bytes, kind),
        }
    }
}
