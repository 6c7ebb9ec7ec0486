//! Sets [`Target::address_tag`](crate::Target::address_tag) in the addresses that may be the host's.
//!
//! A kernel must see a shared pointer as the host does, without the tag, wherever it can tell: when it stores one,
//! loads one or takes it for an integer. Those are the wild pointers, and an access through one sets the tag itself.
//! Every other argument is given with the tag, so most kernels are as they would be without one.

use rustc_hash::FxHashSet;

use super::{Context, Kernel, Provenance, accesses_to};
use crate::ir::{BinOp, Builder, LOCAL_TAG, Op, PRIVATE_TAG, Space, Ty, Value};

/// An offset up to this size cannot carry into the tag, and stays outside it for the driver to fold.
const MAX_FOLDED_OFFSET: u64 = 1 << 20;

/// Notes which arguments are given with the tag, and returns the accesses that must set it.
pub(super) fn plan(cx: Context, kernel: &mut Kernel, provenance: &Provenance) -> FxHashSet<Value> {
    let (func, tag) = (&kernel.func, cx.target.address_tag);
    if tag == 0 {
        return FxHashSet::default();
    }
    let is_wild = |pointer: Value| provenance.class(pointer) == provenance.wild();
    let is_address = |value: Value| {
        func[value].ty == Ty::PTR && !matches!(func.constant(value), Some(0 | LOCAL_TAG | PRIVATE_TAG))
    };
    // A comparison needs both pointers in one form.
    let compares_forms = func.insts().any(|(_, inst)| match (inst.op, &inst.args[..]) {
        (Op::Cmp(_), &[a, b]) => is_address(a) && is_address(b) && is_wild(a) != is_wild(b),
        _ => false,
    });
    let lacks_tag = |pointer: Value| compares_forms || is_wild(pointer);

    for &(object, space) in &provenance.objects {
        if let (Op::Argument { index, .. }, Space::Global, false) =
            (func[object].op, space, lacks_tag(object))
        {
            kernel.layout.args[index as usize].address_tag = tag;
        }
    }
    accesses_to(func, Space::Global).filter(|&access| lacks_tag(func[access].args[0])).collect()
}

/// Sets the tag in an access's address, which is an integer by now.
pub(super) fn set(cx: Context, b: &mut Builder, access: Value) {
    let address = b.func[access].args[0];
    let sum = &b.func[address];
    let (base, offset) = match (sum.op, sum.args.get(1).and_then(|&offset| b.func.constant(offset))) {
        (Op::Bin(BinOp::Add), Some(offset @ ..=MAX_FOLDED_OFFSET)) => (sum.args[0], offset),
        _ => (address, 0),
    };
    let tagged = b.bin_imm(BinOp::Or, base, cx.target.address_tag);
    b.func[access].args[0] = b.bin_imm(BinOp::Add, tagged, offset);
}
