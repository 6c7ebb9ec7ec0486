//! Lays out the argument block and the image bindings, for only what the kernel uses.
//!
//! Needs: every other pass done, so that nothing unused is left.
//! Refuses: an image that is used against its declaration.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::spirv::Scope;
use rustc_hash::FxHashMap;

use super::{Context, Kernel, Result, images};
use crate::ir::{Function, Input, Op, Space, Value};
use crate::{Access, ArgKind, Implicit, refuse};

/// Where in the block each argument part and implicit value is.
#[derive(Default)]
pub(crate) struct Places(pub FxHashMap<Op, u32>);

/// Something to place. Smaller things come first, so that only large structs miss the push constants.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Item {
    Implicit(Implicit),
    Argument { size: u32, index: u32 },
}

pub(super) fn place(cx: Context, kernel: &mut Kernel) -> Result<()> {
    bind_images(kernel)?;
    let (func, layout, args) = (&kernel.func, &mut kernel.layout, &kernel.env.info.args);
    let mut items = BTreeMap::<Item, u32>::new();
    let mut parts = BTreeSet::new();
    for inst in func.uses().map(|value| &func[value]) {
        match inst.op {
            Op::Implicit(implicit) => {
                if matches!(implicit, Implicit::Image(index, _) if !matches!(args.get(index as usize).map(|arg| arg.kind), Some(ArgKind::Image(..))))
                {
                    refuse!("an image query names something that is not an image argument");
                }
                items.insert(Item::Implicit(implicit), 8);
            }
            Op::Argument { index, offset } => {
                let size = match args[index as usize].kind {
                    ArgKind::Value { size } => size,
                    _ => inst.ty.size(),
                };
                items.insert(Item::Argument { size, index }, inst.ty.size());
                parts.insert((index, offset));
            }
            _ => {}
        }
    }
    layout.uses_groups |= uses_groups(func);
    layout.synchronizes = func.insts().any(|(_, inst)| {
        matches!(inst.op, Op::Atomic(..) | Op::Fence) || inst.op.mem().is_some_and(|mem| mem.volatile)
    });
    layout.full_subgroups = func.insts().any(|(_, inst)| inst.op.is_matrix());
    let is_fixed = kernel.env.info.required_subgroup_size.is_some() || observes_subgroups(func);
    layout.subgroup_size = is_fixed.then_some(cx.target.subgroup_size);

    let limit = cx.target.push_constant_bytes & !15;
    let mut offsets = assign(items.iter().map(|(&item, &align)| (item, align)));
    if offsets.end > limit {
        let overflow = (Item::Implicit(Implicit::Overflow), 8);
        offsets = assign([overflow].into_iter().chain(items));
    }
    (layout.block_bytes, layout.push_bytes) = (offsets.end, offsets.end.min(limit));
    for (item, offset) in offsets.items {
        match item {
            Item::Implicit(implicit) => {
                layout.implicit.push((implicit, offset));
                kernel.places.0.insert(Op::Implicit(implicit), offset);
            }
            Item::Argument { index, .. } => layout.args[index as usize].offset = Some(offset),
        }
    }
    for (index, offset) in parts {
        let start = layout.args[index as usize].offset.expect("each used argument was placed");
        kernel.places.0.insert(Op::Argument { index, offset }, start + offset);
    }
    Ok(())
}

/// Whether a kernel could tell how its work-items are grouped.
pub(super) fn uses_groups(func: &Function) -> bool {
    let asks = |op: Op| match op {
        Op::Input(input) => !matches!(input, Input::GlobalId(_)),
        Op::Implicit(implicit) => {
            matches!(implicit, Implicit::GroupCount(_) | Implicit::EnqueuedGroupSize(_))
        }
        _ => false,
    };
    let cooperates = |op: Op| {
        matches!(op, Op::Barrier | Op::Subgroup(..))
            || op.is_matrix()
            || op.mem().is_some_and(|mem| mem.space == Space::Local)
    };
    func.uses().any(|value| asks(func[value].op)) || func.insts().any(|(_, inst)| cooperates(inst.op))
}

struct Offsets {
    items: Vec<(Item, u32)>,
    end: u32,
}

/// Places items, each given with its alignment, one after another.
fn assign(items: impl Iterator<Item = (Item, u32)>) -> Offsets {
    let mut end = 0u32;
    let place = |(item, align): (Item, u32)| {
        let size = if let Item::Argument { size, .. } = item { size } else { 8 };
        // Parts of one argument differ in size only when the source passes a struct as a value.
        let start = end.next_multiple_of(if size >= 8 { 8 } else { align });
        end = start + size.next_multiple_of(align);
        (item, start)
    };
    Offsets { items: items.map(place).collect(), end }
}

fn bind_images(kernel: &mut Kernel) -> Result<()> {
    let (func, layout) = (&kernel.func, &mut kernel.layout);
    for (_, inst) in func.insts() {
        let write = matches!(inst.op, Op::ImageWrite(_));
        if !write && !matches!(inst.op, Op::ImageRead(_)) {
            continue;
        }
        let index = func.constant(inst.args[0]).expect("images are resolved");
        if !kernel.env.info.args.get(index as usize).is_some_and(|arg| images::suits(inst.op, arg.kind)) {
            refuse!("argument {index} is not an image that allows this access");
        }
        layout.args[index as usize].access.include(Access { read: !write, write });
        layout.images.push(index as u32);
    }
    layout.images.sort_unstable();
    layout.images.dedup();
    Ok(())
}

/// Whether results may depend on the size of sub-groups.
fn observes_subgroups(func: &Function) -> bool {
    let asks = |value: Value| {
        matches!(func[value].op, Op::Input(Input::SubgroupId | Input::SubgroupLane | Input::SubgroupCount))
    };
    func.uses().any(asks)
        || func.insts().any(|(_, inst)| match inst.op {
            Op::Subgroup(..) => true,
            Op::Barrier => func.constant(inst.args[0]) != Some(Scope::Workgroup as u64),
            op => op.is_matrix() || op.assumes_lockstep(),
        })
}
