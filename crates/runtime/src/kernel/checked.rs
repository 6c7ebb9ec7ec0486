//! Launching a kernel that checks its bounds: telling it the sizes, and reporting where it strayed.

use std::{fmt::Write, slice, sync::Arc};

use clinker_executor::{self as executor, Buffer, Command, Place};
use clinker_frontend::with_source_names;
use clinker_translator::{Access, Checks, Fault, Implicit, Site};

use super::{AddressKind, Kernel, Owner, State, Value};
use crate::{
    Device, Program, Result, Stream,
    check::{self, Notice},
    memory,
    process::printable,
    program::Code,
};

/// A quoted line of the source is cut to this many characters.
const QUOTE_LENGTH: usize = 160;

/// What a checked launch needs beyond its arguments.
#[derive(Clone)]
pub(super) struct Checked {
    program: Arc<Program>,
    code: Arc<Code>,
    reachable: Option<Buffer>,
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
    /// Writes into a launch's block what its checks need. `None` if it has none.
    #[cold]
    pub(super) fn prepare_checks(
        &self,
        code: &Arc<Code>,
        state: &State,
        block: &mut [u8],
    ) -> Result<Option<Box<Checked>>> {
        let Some(faults) = &code.faults else { return Ok(None) };
        let mut reachable = None;
        for &(implicit, offset) in &code.built.layout.implicit {
            let value = match implicit {
                Implicit::ArgBytes(index) => {
                    self.extent(code.source.device, &state.args[index as usize])?.size
                }
                Implicit::ArgStart(index) => {
                    self.extent(code.source.device, &state.args[index as usize])?.start
                }
                Implicit::Faults => faults.address(),
                Implicit::Reachable => reachable.insert(self.reachable(code, state)?).address(),
                _ => continue,
            };
            block[offset as usize..][..8].copy_from_slice(&value.to_le_bytes());
        }
        Ok(Some(Box::new(Checked { program: self.program.clone(), code: code.clone(), reachable })))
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
            Some(Owner::Memory(memory)) if memory.layout().is_none() => (
                memory.shared_pointer().map_or_else(|| memory.device_address(device), Ok)?,
                memory.size() as u64,
            ),
            _ => return Ok(Extent::default()),
        };
        Ok(Extent { address, size, start: pointer.map_or(0, |pointer| pointer - address) })
    }

    /// The table for [`Implicit::Reachable`].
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

/// A kernel's empty records, if it needs any. They are never cleared, so each site is described once.
pub(crate) fn fault_records(device: &Device, checks: Option<&Checks>) -> Result<Option<Buffer>> {
    let words = checks.map_or(0, |checks| checks.sites.len() * Fault::WORDS);
    (words != 0).then(|| buffer_of(device, &vec![0; words])).transpose()
}

fn buffer_of(device: &Device, words: &[u64]) -> Result<Buffer> {
    let size = size_of_val(words) as u64;
    let buffer = device.executor().create_buffer(size, executor::Memory::Device)?;
    let from = Place::host(words.as_ptr().cast::<u8>());
    // SAFETY: `words` has `size` bytes.
    unsafe { memory::upload(device, from, Place::buffer(&buffer, 0), [size, 1, 1]) }?;
    Ok(buffer)
}

impl Checked {
    /// The buffers that the checks read and write.
    pub fn buffers(&self) -> impl Iterator<Item = &Buffer> {
        self.code.faults.iter().chain(&self.reachable)
    }

    /// Follows the launch with a look at its records. The command is not complete until any report is
    /// out, since an application that sees a wrong result may not live long.
    #[cold]
    pub fn report_after(&self, stream: &mut Stream) -> Result<()> {
        let faults = self.code.faults.as_ref().expect("a kernel with checks has records");
        let count = self.checks().sites.len();
        let size = (count * size_of::<[u64; Fault::WORDS]>()) as u64;
        let copy = stream.device().executor().create_buffer(size, executor::Memory::Host)?;
        let (from, to) = (Place::buffer(faults, 0), Place::buffer(&copy, 0));
        // SAFETY: the copy is between buffers that hold `size` bytes.
        unsafe { stream.submit(&Command::Copy { from, to, extent: [size, 1, 1] }) }?;
        let this = self.clone();
        stream.then(move || {
            let start = copy.host_pointer().expect("host memory has a host address").as_ptr();
            // SAFETY: the aligned buffer holds `count` records, and the device is done with it.
            let records = unsafe { slice::from_raw_parts(start.cast(), count) };
            for (site, record) in this.checks().sites.iter().zip(records) {
                if let Some(fault) = Fault::read(record) {
                    check::tell(&this.describe(site, fault));
                }
            }
        });
        Ok(())
    }

    fn checks(&self) -> &Checks {
        self.code.built.layout.checks.as_ref().expect("a kernel with records has checks")
    }

    fn describe(&self, site: &Site, fault: Fault) -> Notice {
        let Fault { count, offset, size, work_item: [x, y, z], .. } = fault;
        let line = site.line.as_ref().map(|(file, number)| (with_source_names(file), *number));
        let place = match &line {
            Some((file, number)) => format!("kernel `{}` at {file}:{number}", self.code.source.info.name),
            None => format!("kernel `{}` (no line table)", self.code.source.info.name),
        };
        let verb = match site.access {
            Access { write: false, .. } => "reads",
            Access { read: false, .. } => "writes",
            _ => "updates",
        };
        let object = fault.object.and_then(|index| self.checks().objects.get(index));
        let target = match object {
            Some(object) if size == 0 => format!("offset {offset} of {object}, which is null or empty"),
            Some(object) => format!("offset {offset} of {object}, which has {}", bytes(size)),
            None => format!("address {offset:#x}, which is in no memory that the kernel may reach"),
        };
        let quote = line.and_then(|(file, number)| self.quote(&file, number));
        let mut text =
            format!("{place}: work-item ({x}, {y}, {z}) {verb} {} at {target}", bytes(site.bytes.into()));
        if count > 1 {
            write!(text, "; {count} such accesses in this launch").expect("strings grow");
        }
        let key = format!("{place} {verb} {object:?} {quote:?}");
        text.extend(quote.map(|quote| format!("\n    {quote}")));
        Notice::Stray { key, text: printable(&text) }
    }

    /// A line of the program's own text, which is often pieced together and so in no file.
    fn quote(&self, file: &str, number: u32) -> Option<String> {
        let source = self.program.source().filter(|_| file == clinker_frontend::SOURCE_NAME)?.concat();
        let source = String::from_utf8_lossy(&source);
        let renumbers = |line: &str| {
            let directive = line.trim_start().strip_prefix('#').unwrap_or_default().trim_start();
            directive.starts_with("line") || directive.starts_with(|c: char| c.is_ascii_digit())
        };
        let line = source.lines().nth(number as usize - 1).filter(|_| !source.lines().any(renumbers))?;
        Some(line.trim().chars().take(QUOTE_LENGTH).collect())
    }
}

fn bytes(count: u64) -> String {
    if count == 1 { "1 byte".into() } else { format!("{count} bytes") }
}
