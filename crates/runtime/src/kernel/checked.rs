//! Launching a kernel with checks: giving them their memory and their sizes, and reporting what they found.

mod cells;
mod report;

use std::{slice, sync::Arc};

use clinker_executor::{self as executor, Buffer, Command, Place};
use clinker_translator::{Access, CheckInput, Checks, Declared, Fault, Implicit};

pub(super) use self::cells::groups_per_turn;
use self::{cells::Cells, report::Reporter};
use super::{AddressKind, Kernel, Owner, State, Value, capture::Bound, encode::put_u64, plan::Plan};
use crate::{
    Device, Memory, Program, Result, Stream,
    check::Check,
    memory::{self, Visit, Watch},
    program::Code,
};

/// Where the records are in a launch's scratch memory: after the spare bytes, and before the pools and the votes.
const RECORDS_AT: u64 = CheckInput::SPARE_BYTES;

/// What a checked launch needs beyond its arguments.
#[derive(Clone)]
pub(super) struct Checked {
    program: Arc<Program>,
    code: Arc<Code>,
    /// One for each argument.
    extents: Vec<Extent>,
    reachable: Option<Buffer>,
}

/// One submission of a checked launch.
///
/// It comes boxed, because unchecked launches move an `Option` of it.
pub(super) struct Run {
    reporter: Reporter,
    scratch: Buffer,
    /// The marks of its arguments: each one's index, its buffer, and the offset there.
    marks: Vec<(u32, Buffer, u64)>,
    /// The host's memory that it may write in place.
    visits: Vec<Arc<Visit>>,
}

/// The memory that a pointer argument points into.
#[derive(Clone, Copy, Default)]
struct Extent {
    address: u64,
    size: u64,
    /// How far into it the argument points.
    start: u64,
}

impl Kernel {
    /// Takes from the arguments what a launch's checks need.
    #[cold]
    pub(super) fn prepare_checks(&self, code: &Arc<Code>, state: &State) -> Result<Box<Checked>> {
        let extents =
            state.args.iter().map(|value| self.extent(code.source.device, value)).collect::<Result<_>>()?;
        let mut inputs = code.built.layout.implicit.iter();
        let searches = inputs.any(|&(implicit, _)| implicit == Implicit::Check(CheckInput::Reachable));
        let reachable = searches.then(|| self.reachable(code, state)).transpose()?;
        Ok(Box::new(Checked { program: self.program.clone(), code: code.clone(), extents, reachable }))
    }

    fn extent(&self, device: &'static Device, value: &Value) -> Result<Extent> {
        let (owner, pointer) = match value {
            &Value::LocalBytes(size) => return Ok(Extent { size, ..Extent::default() }),
            Value::Memory(memory) => (memory.upgrade().map(Owner::Memory), None),
            &Value::Address(kind, address) => {
                (self.owner(kind, address, self.context().index_of(device)?), Some(address))
            }
            _ => (None, None),
        };
        let (address, size) = match owner {
            Some(Owner::Svm(allocation)) => (allocation.address(), allocation.size()),
            Some(Owner::Memory(memory)) if memory.layout().is_none() => {
                (memory.device_address(device)?, memory.size() as u64)
            }
            _ => return Ok(Extent::default()),
        };
        Ok(Extent { address, size, start: pointer.map_or(0, |pointer| pointer - address) })
    }

    /// The table for [`CheckInput::Reachable`].
    fn reachable(&self, code: &Code, state: &State) -> Result<Buffer> {
        let kinds = AddressKind::ALL.into_iter().zip(&state.reachable);
        let listed = kinds.flat_map(|(kind, list)| list.iter().map(move |&at| Value::Address(kind, at)));
        let mut ranges = vec![[0, 0]];
        ranges.extend(code.data.iter().map(|data| [data.address, data.bytes.len() as u64]));
        for value in state.args.iter().cloned().chain(listed) {
            let Extent { address, size, .. } = self.extent(code.source.device, &value)?;
            ranges.extend((address != 0).then_some([address, size]));
        }
        ranges.extend(self.context().addresses().usm_extents(state.indirect));
        ranges.sort_unstable();
        // Sub-buffers may overlap.
        ranges.dedup_by(|&mut [address, size], [earlier, earlier_size]| {
            let overlaps = address - *earlier < *earlier_size;
            if overlaps {
                *earlier_size = (address - *earlier + size).max(*earlier_size);
            }
            overlaps
        });
        buffer_of(code.source.device, &[&[ranges.len() as u64], ranges.as_flattened()].concat())
    }
}

fn allocate(device: &Device, size: u64) -> Result<Buffer> {
    Ok(device.executor().create_buffer(size, executor::Memory::Device)?)
}

fn zeroed(buffer: Buffer, stream: &mut Stream) -> Result<Buffer> {
    let clear = Command::Fill { to: Place::buffer(&buffer, 0), extent: [buffer.size(), 1, 1], pattern: &[0] };
    // SAFETY: no host memory is used.
    unsafe { stream.submit(&clear) }?;
    Ok(buffer)
}

fn buffer_of(device: &Device, words: &[u64]) -> Result<Buffer> {
    let size = size_of_val(words) as u64;
    let buffer = allocate(device, size)?;
    let from = Place::host(words.as_ptr().cast::<u8>());
    // SAFETY: `words` has `size` bytes.
    unsafe { memory::upload(device, from, Place::buffer(&buffer, 0), [size, 1, 1]) }?;
    Ok(buffer)
}

impl Checked {
    fn checks(&self) -> &Checks {
        self.code.built.layout.checks.as_ref().expect("a checked kernel has checks")
    }

    fn record_bytes(&self) -> u64 {
        (self.checks().sites.len() * size_of::<[u64; Fault::WORDS]>()) as u64
    }

    /// Clears the memory that the checks need for one submission, and writes their inputs in its block.
    #[cold]
    pub fn begin(
        &self,
        plan: &Plan,
        bound: &[Bound],
        block: &mut [u8],
        stream: &mut Stream,
    ) -> Result<Box<Run>> {
        let (checks, layout) = (self.checks(), &self.code.built.layout);
        checks.left_out.iter().for_each(|(check, why)| self.tell_left_out(*check, why));
        let pools_at = RECORDS_AT + self.record_bytes();
        let votes_at = pools_at + u64::from(checks.pools_filters) * CheckInput::POOL_BYTES;
        let vote_bytes = u64::from(checks.votes) * cells::groups_at_once(plan) * CheckInput::VOTE_BYTES;
        let scratch = zeroed(allocate(stream.device(), votes_at + vote_bytes)?, stream)?;
        let cells = Cells::new(self, plan, stream)?;
        let reporter = Reporter { checked: self.clone(), cells, range: plan.range, tiling: plan.tiling };
        let mut run = Run { reporter, scratch, marks: Vec::new(), visits: Vec::new() };

        let arguments = || {
            bound.iter().filter_map(|bound| match (&bound.owner, bound.arg) {
                (Owner::Memory(memory), Some(arg)) => Some((arg, memory, layout.args[arg as usize].access)),
                _ => None,
            })
        };
        // All are compared before any is visited, since they may be one buffer.
        arguments()
            .filter(|(.., access)| access.read)
            .for_each(|(arg, memory, _)| self.look_at_watch(arg, memory));
        for (arg, memory, access) in arguments() {
            run.watch(arg, memory, access, stream)?;
        }

        for &(implicit, offset) in &layout.implicit {
            let Implicit::Check(input) = implicit else { continue };
            let value = match input {
                CheckInput::ArgBytes(index) => self.extents[index as usize].size,
                CheckInput::ArgStart(index) => self.extents[index as usize].start,
                CheckInput::Spare => run.scratch.address(),
                CheckInput::Faults => run.scratch.address() + RECORDS_AT,
                CheckInput::Pools => run.scratch.address() + pools_at,
                CheckInput::Votes => run.scratch.address() + votes_at,
                CheckInput::Reachable => self.reachable.as_ref().map_or(0, Buffer::address),
                CheckInput::Marks(object) => run.marks_of(object).unwrap_or(0),
                _ => run.reporter.cells.input(input, run.scratch.address()),
            };
            put_u64(block, offset, value);
        }
        Ok(Box::new(run))
    }

    /// Reports what is known before the launch of an argument that it reads.
    fn look_at_watch(&self, arg: u32, memory: &Memory) {
        let name = || self.code.source.info.describe_arg(arg);
        if let Some((Watch::LeftOut(check, why), _)) = memory.watch() {
            self.tell_left_out(*check, &format!("for {}, {why}", name()));
        }
        if let Some(text) = memory.unmapped_changes(memory.whole(), 0, name) {
            self.tell_fault(Check::HostPointers, &name(), &text);
        }
    }
}

impl Run {
    /// Brings an argument's watch into the launch.
    fn watch(&mut self, arg: u32, memory: &Memory, access: Access, stream: &mut Stream) -> Result<()> {
        let checked = &self.reporter.checked;
        if let Some((Watch::Marks { buffer, .. }, start)) = memory.watch() {
            self.marks.push((arg, buffer.clone(), start as u64));
        }
        if access.write || checked.code.built.layout.other_memory.write {
            // What the host left in a buffer that a kernel only writes is taken to be overwritten.
            let is_visited = memory.is_at_host_pointer() || access.write && !access.read;
            self.visits.extend(is_visited.then(|| memory.visit(memory.whole())).flatten());
            if checked.checks().has_unmarked_writes || memory.layout().is_some() {
                memory.mark(stream, memory.whole(), None)?;
            }
        }
        Ok(())
    }

    fn marks_of(&self, object: u32) -> Option<u64> {
        let shared = self.reporter.checked.checks().shared.iter().find(|shared| shared.object == object)?;
        let (_, buffer, start) =
            self.marks.iter().find(|(arg, ..)| shared.declared == Declared::Argument(*arg))?;
        Some(buffer.address() + start)
    }

    /// The buffers that the checks read and write.
    pub fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        let marks = self.marks.iter().map(|(_, buffer, _)| buffer);
        marks
            .chain([&self.scratch])
            .chain(&self.reporter.checked.reachable)
            .chain(self.reporter.cells.buffers())
    }

    /// Follows the launch with a look at its records. The command is not complete until any report is
    /// out, since an application that sees a wrong result may not live long.
    #[cold]
    pub fn report_after(self, stream: &mut Stream) -> Result<()> {
        let Run { reporter, scratch, visits, .. } = self;
        visits.into_iter().for_each(|visit| visit.end_after(stream));
        let size = RECORDS_AT + reporter.checked.record_bytes();
        let copy = stream.device().executor().create_buffer(size, executor::Memory::Host)?;
        let (from, to) = (Place::buffer(&scratch, 0), Place::buffer(&copy, 0));
        // SAFETY: the copy is between buffers that hold `size` bytes.
        unsafe { stream.submit(&Command::Copy { from, to, extent: [size, 1, 1] }) }?;
        stream.then(move || {
            let (start, sites) = (
                copy.host_pointer().expect("host memory has a host address"),
                &reporter.checked.checks().sites,
            );
            // SAFETY: the aligned buffer holds a record for each site, and the device is done with it.
            let records =
                unsafe { slice::from_raw_parts(start.as_ptr().add(RECORDS_AT as usize).cast(), sites.len()) };
            for (site, record) in sites.iter().zip(records) {
                if let Some(fault) = Fault::read(record) {
                    reporter.report(site, fault);
                }
            }
        });
        Ok(())
    }
}
