//! Taking hold of a launch's arguments as they are now.

use std::sync::Arc;

use clinker_translator::{ArgKind, Layout};
use opencl_sys::*;
use smallvec::SmallVec;

use super::{AddressKind, Kernel, Owner, State, Value};
use crate::{Error, Result, bail, ensure, memory::HeldUsers, program::Code, specialize::is_pointer};

/// An allocation that the kernel may touch.
#[derive(Clone)]
pub(super) struct Bound {
    pub owner: Owner,
    /// The argument that names it; `None` if the kernel reaches it through other memory.
    pub arg: Option<u32>,
    /// The argument's value, if it was given as an address.
    pub pointer: Option<u64>,
}

/// The memory of a launch. It is the same whichever variant runs.
#[derive(Clone, Default)]
pub(super) struct Captured {
    pub bound: SmallVec<[Bound; 6]>,
    /// The pointer arguments that are null.
    pub null: SmallVec<[u32; 4]>,
    /// Those whose memory is gone, which is an error only if the variant uses them.
    gone: SmallVec<[u32; 4]>,
    /// An argument is an address, whose allocation can change while its value does not.
    pub has_addresses: bool,
    /// Present if the launch may use allocations that it does not name.
    indirect: Option<Arc<HeldUsers>>,
}

impl Kernel {
    #[inline]
    pub(super) fn capture(&self, code: &Code, state: &State, captured: &mut Captured) -> Result<()> {
        let (device, info) = (code.source.device, &code.source.info);
        for (index, (value, arg)) in (0..).zip(state.args.iter().zip(&info.args)) {
            let (owner, pointer) = match value {
                Value::Unset => {
                    bail!(CL_INVALID_KERNEL_ARGS, "argument {index} of kernel {} is not set", info.name)
                }
                Value::Bytes(_) | Value::LocalBytes(_) => continue,
                Value::Address(_, 0) => {
                    captured.null.push(index);
                    continue;
                }
                Value::Memory(memory) => (memory.upgrade().map(Owner::Memory), None),
                &Value::Address(kind, address) => {
                    captured.has_addresses = true;
                    (self.owner(kind, address, self.context().index_of(device)?), Some(address))
                }
            };
            if let (ArgKind::Image(_, qualifier), Some(Owner::Memory(image))) = (arg.kind, &owner) {
                ensure!(
                    image.image_layout()?.allows(device, qualifier),
                    CL_IMAGE_FORMAT_NOT_SUPPORTED,
                    "the format of argument {index} does not allow {qualifier:?} access on this device"
                );
            }
            match owner {
                Some(owner) => captured.bound.push(Bound { owner, arg: Some(index), pointer }),
                None if is_pointer(arg.kind) => captured.gone.push(index),
                None => return Err(gone(&info.name, index)),
            }
        }
        for (kind, addresses) in AddressKind::ALL.into_iter().zip(&state.reachable) {
            for &address in addresses {
                // Memory freed since it was listed is no longer the kernel's to reach.
                let owner = self.owner(kind, address, self.context().index_of(device)?);
                captured.bound.extend(owner.map(|owner| Bound { owner, arg: None, pointer: None }));
            }
        }
        let is_unknown = |bound: &Bound| matches!(bound.owner, Owner::Unknown);
        if state.indirect != [false; 3] || captured.has_addresses && captured.bound.iter().any(is_unknown) {
            captured.indirect = Some(self.context().addresses().allow_indirect_access());
        }
        Ok(())
    }
}

impl Captured {
    /// Where the launch is listed while it is held.
    pub fn held_users(&self) -> Vec<Arc<HeldUsers>> {
        let allocations = self.bound.iter().filter_map(|bound| match &bound.owner {
            Owner::Memory(memory) => memory.allocation(),
            Owner::Svm(allocation) => Some(allocation),
            Owner::Unknown => None,
        });
        allocations.map(|allocation| &allocation.held).chain(&self.indirect).cloned().collect()
    }

    /// Fails if a variant uses an argument whose memory is gone.
    #[inline]
    pub fn check_present(&self, kernel: &str, layout: &Layout) -> Result<()> {
        let used = self.gone.iter().find(|&&index| layout.args[index as usize].offset.is_some());
        used.map_or(Ok(()), |&index| Err(gone(kernel, index)))
    }

    /// Lets go of the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.bound.clear();
        self.null.clear();
        self.gone.clear();
        self.has_addresses = false;
        self.indirect = None;
    }
}

fn gone(kernel: &str, index: u32) -> Error {
    Error::new(CL_INVALID_KERNEL_ARGS, format!("argument {index} of kernel {kernel} has been released"))
}

/// Starts a variant's argument block, with the values that were given as bytes. Addresses follow at submission.
#[inline]
pub(super) fn fill_block(block: &mut SmallVec<[u8; 256]>, layout: &Layout, args: &[Value]) {
    // `resize` is a call even when it has nothing to do.
    if block.len() != layout.block_bytes as usize {
        block.resize(layout.block_bytes as usize, 0);
    }
    let block = &mut block[..];
    block.fill(0);
    for (value, place) in args.iter().zip(&layout.args) {
        if let (Value::Bytes(bytes), Some(offset)) = (value, place.offset) {
            block[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
    }
}
