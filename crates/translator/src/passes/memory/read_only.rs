//! Marks the global loads of memory that the kernel never writes, which drivers can then serve from a faster cache.

use rspirv::spirv::Op as Spv;
use rustc_hash::FxHashSet;

use crate::analysis::{Aliases, Region};
use crate::ir::{Mem, Op, Space, Value};
use crate::passes::{Context, Kernel, Result};

pub(in crate::passes) fn mark(_: Context, kernel: &mut Kernel) -> Result<()> {
    let (aliases, func) = (Aliases::new(kernel.env, &kernel.func), &mut kernel.func);
    let (mut written, mut loads) = (FxHashSet::default(), Vec::<(Value, Mem)>::new());
    for (value, inst) in func.insts() {
        match inst.op {
            _ if inst.op.mem().is_some_and(|mem| mem.space != Space::Global) => {}
            // The kernel may be waiting for what the host or another launch writes.
            Op::Fence | Op::Load(Mem { volatile: true, .. }) | Op::Atomic(Spv::AtomicLoad, _) => {
                return Ok(());
            }
            Op::Atomic(..) if func.uses_ordering(value) => return Ok(()),
            Op::Load(mem) => loads.push((value, mem)),
            Op::Store(_) | Op::Atomic(..) | Op::MatrixStore(..) | Op::ImageWrite(_) => {
                written.insert(aliases.location(value).region);
            }
            _ => {}
        }
    }
    let most_shared = Region::most_shared(written.iter().copied());
    for (load, mem) in loads {
        let region = aliases.location(load).region;
        let is_written =
            written.contains(&region) || most_shared.is_some_and(|other| other.may_overlap(region));
        func[load].op = Op::Load(Mem { read_only: !is_written, ..mem });
    }
    Ok(())
}
