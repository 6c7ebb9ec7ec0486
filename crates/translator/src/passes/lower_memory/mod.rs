//! Turns pointers into integers, and local and private accesses into array indices.
//!
//! OpenCL C may recast any pointer, so memory is bytes and a pointee type says nothing about it.
//! A global access keeps its 64-bit address. Local memory is one block, seen through a view for each
//! type where the device allows. Private objects get an array for each class of pointers, which keeps
//! unrelated arrays apart for the driver to put in registers.
//!
//! Needs: generic pointers resolved, and accesses aligned to their size.
//! Leaves: no pointer; `layout` knows the local and private sizes and what each buffer is used for.
//! Refuses: too much private memory.

mod elements;
mod spill;
mod tag;
mod usage;

use rustc_hash::FxHashMap;

use super::{Context, Kernel, Result};
use crate::analysis::{Class, Provenance};
use crate::ir::{
    self, BinOp, Block, Builder, Function, Input, LOCAL_TAG, Op, PRIVATE_TAG, Rewrite, Space, Ty, Value,
};
use crate::link::{GENEROUS_ALIGN, Storage, generous_align};
use crate::{ArgKind, Implicit, limits, refuse};

/// A private array.
#[derive(Clone, Copy)]
pub(crate) struct Array {
    pub element: Ty,
    pub bytes: u32,
    /// The private address of its first byte.
    start: u32,
    spilled: Option<spill::Spilled>,
}

/// The arrays that stand for a kernel's local and private memory.
#[derive(Default)]
pub(crate) struct Arrays {
    pub private: Vec<Array>,
    /// The one element type of local memory, on a device that cannot alias views of it.
    pub local_element: Option<Ty>,
}

pub(super) fn lower(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let provenance = Provenance::new(kernel.env, &kernel.func);
    usage::record(cx, kernel, &provenance);
    let untagged = tag::plan(cx, kernel, &provenance);
    let mut addresses = FxHashMap::default();
    let array_of = place_private(cx, kernel, &provenance, &mut addresses)?;
    place_local(cx, kernel, &provenance, &mut addresses)?;

    let func = &mut kernel.func;
    let mut private_accesses = FxHashMap::default();
    for (value, inst) in
        func.insts().filter(|(_, inst)| inst.op.mem().is_some_and(|mem| mem.space == Space::Private))
    {
        private_accesses.insert(value, array_of.get(&provenance.class(inst.args[0])).copied());
    }
    func.retype(Ty::PTR, Ty::I64);
    func.values
        .iter_mut()
        .filter(|inst| inst.op == Op::Bin(BinOp::SignedAdd))
        .for_each(|inst| inst.op = Op::Bin(BinOp::Add));
    let body = std::mem::take(&mut func[Block::ENTRY].insts);
    let mut b = Builder::new(func);
    kernel.layout.spilled_bytes = spill::choose(&mut b, &mut kernel.arrays.private);
    for &(object, _) in &provenance.objects {
        if let Some(address) =
            object_address(cx, kernel.env.info, &mut b, object, addresses.get(&object).copied())
        {
            b.func.replace(object, address);
        }
    }
    func[Block::ENTRY].insts.extend(body);

    let arrays = &kernel.arrays;
    let lower = |b: &mut Builder, value: Value| match b.func[value].op {
        Op::Alias(_) => Ok(Rewrite::Remove),
        Op::PtrAdd => Ok(Rewrite::Replace(b.bin(BinOp::Add, b.func[value].args[0], b.func[value].args[1]))),
        op => match (op.mem().map(|mem| mem.space), private_accesses.get(&value)) {
            (Some(Space::Private), _) if op.is_matrix() => {
                refuse!("a matrix is loaded from or stored to private memory")
            }
            (Some(Space::Local), _) => Ok(elements::access_local(b, value, arrays.local_element)),
            (Some(Space::Global), _)
                if cx.target.lacks(b.func.accessed(value)) || elements::is_narrow_atomic(b.func, value) =>
            {
                Ok(elements::access_global(b, value))
            }
            (_, Some(&Some(index))) => {
                Ok(elements::access_private(b, value, index, arrays.private[index as usize]))
            }
            // The pointer can reach no private object, so the program has no defined result.
            (_, Some(None)) => Ok(Rewrite::Replace(b.undef(b.ty(value)))),
            _ => Ok(Rewrite::Keep),
        },
    };
    ir::rewrite(func, |b, value| {
        if untagged.contains(&value) {
            tag::set(cx, b, value);
        }
        lower(b, value)
    })
}

/// An object's address as an integer, unless it already is one. `fixed` is known at translation.
fn object_address(
    cx: Context,
    info: &crate::KernelInfo,
    b: &mut Builder,
    object: Value,
    fixed: Option<u64>,
) -> Option<Value> {
    match b.func[object].op {
        _ if fixed.is_some() => fixed.map(|address| b.u64(address)),
        Op::Variable(id) => {
            let data = if id.library { Implicit::LibraryData } else { Implicit::ProgramData };
            let data = b.emit(Op::Implicit(data), Ty::I64, &[]);
            Some(b.bin_imm(BinOp::Add, data, cx.linked.variable(id).offset.into()))
        }
        Op::Argument { index, .. } if info.args[index as usize].kind == ArgKind::Local => {
            let earlier = info.args[..index as usize].iter().filter(|arg| arg.kind == ArgKind::Local).count();
            let offset = b.input(Input::LocalOffset(earlier as u32));
            let offset = b.resize(offset, Ty::I64, false);
            Some(b.bin_imm(BinOp::Add, offset, LOCAL_TAG))
        }
        _ => None,
    }
}

/// Places an object at or after `end`, and moves `end` past it.
fn allocate(end: &mut u64, size: u32, align: u32) -> u64 {
    let start = end.next_multiple_of(align.max(generous_align(size)).into());
    *end = start + u64::from(size.max(1));
    start
}

/// Gives each class with private objects an array, and each object its address.
fn place_private(
    cx: Context,
    kernel: &mut Kernel,
    provenance: &Provenance,
    addresses: &mut FxHashMap<Value, u64>,
) -> Result<FxHashMap<Class, u32>> {
    let func = &kernel.func;
    let mut accesses = FxHashMap::<Class, Vec<Value>>::default();
    for value in accesses_to(func, Space::Private) {
        accesses.entry(provenance.class(func[value].args[0])).or_default().push(value);
    }
    let alloca = |&(object, _): &(Value, Space)| match func[object].op {
        Op::Alloca { size, align, origin, .. } => {
            Some((provenance.class(object), object, size, align, origin))
        }
        _ => None,
    };
    let mut objects: Vec<_> = provenance.objects.iter().filter_map(alloca).collect();
    objects.sort_unstable();

    let (mut end, mut array_of) = (0u64, FxHashMap::default());
    for objects in objects.chunk_by(|a, b| a.0 == b.0) {
        let class = objects[0].0;
        let element = elements::choose(func, accesses.get(&class).map_or(&[], Vec::as_slice));
        let element = if cx.target.lacks(element) { Ty::I32 } else { element };
        end = end.next_multiple_of(GENEROUS_ALIGN.into());
        let start = end;
        let mut shared = FxHashMap::default();
        for &(_, object, size, align, origin) in objects {
            let offset = shared.get(&origin).copied().unwrap_or_else(|| allocate(&mut end, size, align));
            shared.extend((origin != 0).then_some((origin, offset)));
            addresses.insert(object, PRIVATE_TAG + offset);
        }
        end = end.next_multiple_of(element.size().into());
        if end > limits::PRIVATE_BYTES {
            refuse!("a work-item needs more than {} bytes of private memory", limits::PRIVATE_BYTES);
        }
        array_of.insert(class, kernel.arrays.private.len() as u32);
        kernel.arrays.private.push(Array {
            element,
            bytes: (end - start) as u32,
            start: start as u32,
            spilled: None,
        });
    }
    kernel.layout.private_bytes = end as u32;

    Ok(array_of)
}

fn place_local(
    cx: Context,
    kernel: &mut Kernel,
    provenance: &Provenance,
    addresses: &mut FxHashMap<Value, u64>,
) -> Result<()> {
    let func = &kernel.func;
    let local = |&(object, _): &(Value, Space)| match func[object].op {
        Op::Lock => Some((object, 4, 4)),
        Op::Scratch => Some((object, 8 * cx.target.scratch_slots(), 8)),
        Op::Variable(id) => {
            let variable = cx.linked.variable(id);
            (variable.storage == Storage::Local).then_some((object, variable.size, variable.align))
        }
        _ => None,
    };
    // Round sizes first, so that a kernel which fills local memory exactly loses none to padding.
    let mut objects: Vec<_> = provenance.objects.iter().filter_map(local).collect();
    objects.sort_by_key(|&(_, size, _)| std::cmp::Reverse(size.trailing_zeros()));
    let mut end = 0;
    for (object, size, align) in objects {
        addresses.insert(object, LOCAL_TAG + allocate(&mut end, size, align));
    }
    if end > limits::DATA_BYTES {
        refuse!("local variables need more than {} bytes", limits::DATA_BYTES);
    }
    kernel.layout.local_bytes = end as u32;
    if !cx.target.explicit_local_layout {
        let is_wide_atomic =
            |value: Value| matches!(func[value].op, Op::Atomic(..)) && func.accessed(value) == Ty::I64;
        kernel.arrays.local_element =
            Some(if accesses_to(func, Space::Local).any(is_wide_atomic) { Ty::I64 } else { Ty::I32 });
    }
    Ok(())
}

fn accesses_to(func: &Function, space: Space) -> impl Iterator<Item = Value> {
    func.insts()
        .filter(move |(_, inst)| inst.op.mem().is_some_and(|mem| mem.space == space))
        .map(|(value, _)| value)
}
