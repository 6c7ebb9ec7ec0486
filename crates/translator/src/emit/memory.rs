//! Loads, stores, atomic operations and barriers, in the terms of Vulkan's memory model.

use rspirv::spirv::{
    Capability, Decoration, MemoryAccess, MemorySemantics as Semantics, Op as Spv, Scope, StorageClass,
};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::writer::Id;
use super::{Emitter, inputs};
use crate::interface::{LOCAL_BYTES_ID, LOCAL_GRANULE, Vulkan};
use crate::ir::{Function, Input, Inst, Mem, Op, Space, Ty, Value};

const ORDERS: Semantics = Semantics::ACQUIRE
    .union(Semantics::RELEASE)
    .union(Semantics::ACQUIRE_RELEASE)
    .union(Semantics::SEQUENTIALLY_CONSISTENT);
const BUFFERS_AND_LOCAL: Semantics = Semantics::UNIFORM_MEMORY.union(Semantics::WORKGROUP_MEMORY);

pub(super) struct Memory {
    /// The kernel synchronizes, so its plain accesses must obey its barriers and fences.
    pub shared: bool,
    local_bytes: Option<Id>,
    /// The variable for each view of local memory and each private array.
    arrays: FxHashMap<(Space, Ty), Id>,
    /// The struct through which each type is loaded from memory that nothing writes.
    read_only: FxHashMap<Ty, Id>,
}

impl Memory {
    pub fn new(func: &Function) -> Memory {
        let synchronizes = |(value, inst): (Value, &Inst)| match inst.op {
            Op::Atomic(..) => func.uses_ordering(value),
            op => matches!(op, Op::Barrier | Op::Fence),
        };
        let shared = func.insts().any(synchronizes);
        Memory { shared, local_bytes: None, arrays: FxHashMap::default(), read_only: FxHashMap::default() }
    }
}

/// The source's semantics; everything, if they are computed at run time.
fn semantics(func: &Function, operand: Value) -> Semantics {
    Semantics::from_bits_retain(func.constant(operand).map_or(u32::MAX, |bits| bits as u32))
}

/// The storage that OpenCL's semantics name, as Vulkan names it.
fn storage(source: Semantics) -> Semantics {
    let mut storage = source & (Semantics::WORKGROUP_MEMORY | Semantics::IMAGE_MEMORY);
    storage.set(Semantics::UNIFORM_MEMORY, source.contains(Semantics::CROSS_WORKGROUP_MEMORY));
    storage
}

/// The widest scope at which memory is shared. llvm-spirv gives OpenCL 1.x atomics and fences
/// work-group scope, yet programs use them between groups, so the source's scope is not trusted.
fn scope_of(space: Space) -> Scope {
    if space == Space::Local { Scope::Workgroup } else { Scope::Device }
}

impl Emitter<'_> {
    /// Writes a load, store, atomic operation, barrier or fence.
    pub(super) fn access(&mut self, value: Value) -> Id {
        let inst = &self.func[value];
        let Some(mem) = inst.op.mem() else {
            self.synchronize(inst);
            return 0;
        };
        let ty = self.func.accessed(value);
        let mut address = self.operand(inst.args[0]);
        let may_be_wild = matches!(inst.op, Op::Load(_) | Op::Atomic(Spv::AtomicLoad, _))
            && (mem.space == Space::Global
                || mem.space == Space::Local && self.func.constant(inst.args[0]).is_none());
        if self.target.unguarded_uniform_loads && self.scopes.has_branched() && may_be_wild {
            address = self.vary_by_lane(address, self.func[inst.args[0]].ty);
        }
        let pointer = match inst.op {
            Op::Load(_) if mem.read_only => self.read_only_pointer(address, ty),
            _ => self.pointer(mem.space, address, ty),
        };
        match inst.op {
            Op::Atomic(op, _) => self.atomic(op, mem, pointer, inst, ty),
            Op::Load(_) => {
                let flags = self.access_flags(mem, ty, MemoryAccess::MAKE_POINTER_VISIBLE);
                self.put(Spv::Load, ty, &[&[pointer], &flags[..]].concat())
            }
            _ => {
                let stored = self.operand(inst.args[1]);
                let flags = self.access_flags(mem, ty, MemoryAccess::MAKE_POINTER_AVAILABLE);
                self.body.put_all(Spv::Store, &[pointer, stored], &flags);
                0
            }
        }
    }

    /// Adds a zero that the driver must compute for each lane.
    ///
    /// lavapipe runs the code of a branch that no lane took, with every lane masked, and does not mask a
    /// load whose address is the same in all lanes. Without this, `if (p) x = *p;` crashes on null.
    fn vary_by_lane(&mut self, address: Id, ty: Ty) -> Id {
        let (lane, count) = match self.target.vulkan {
            Vulkan::V1_0 => (Input::LocalIndex, self.target.max_group_items),
            _ => (Input::SubgroupLane, 128),
        };
        let (lane, group, count) = (self.input(lane), self.input(Input::GroupId(0)), self.w.u32(count));
        let bound = self.put(Spv::BitwiseOr, Ty::I32, &[group, count]);
        let never = self.put(Spv::UGreaterThan, Ty::BOOL, &[lane, bound]);
        let choices = [never, self.w.constant(ty, 16), self.w.constant(ty, 0)];
        let zero = self.put(Spv::Select, ty, &choices);
        self.put(Spv::IAdd, ty, &[address, zero])
    }

    /// `publish` is the flag that makes a volatile access reach other work-items.
    pub(super) fn access_flags(&mut self, mem: Mem, ty: Ty, publish: MemoryAccess) -> SmallVec<[u32; 3]> {
        let (mut flags, mut operands) = (MemoryAccess::empty(), smallvec![0]);
        if mem.space == Space::Global {
            flags |= MemoryAccess::ALIGNED;
            operands.push(mem.align.max(ty.size()).min(16));
        }
        if matches!(mem.space, Space::Global | Space::Local) {
            flags.set(MemoryAccess::VOLATILE, mem.volatile);
            flags.set(
                MemoryAccess::NON_PRIVATE_POINTER,
                self.target.memory_model && (self.memory.shared && !mem.read_only || mem.volatile),
            );
            if self.target.memory_model && mem.volatile {
                flags |= publish;
                operands.push(self.w.u32(scope_of(mem.space) as u32));
            }
        }
        operands[0] = flags.bits();
        operands
    }

    /// A pointer to a `ty` within a variable: `indices` starts with the variable.
    pub(super) fn element(&mut self, class: StorageClass, ty: Ty, indices: &[Id]) -> Id {
        let ty = self.w.ty(ty);
        let pointer = self.w.pointer(class, ty);
        self.put_typed(Spv::AccessChain, pointer, indices)
    }

    fn buffer_type(&mut self, ty: Ty) -> Id {
        match ty.bytes {
            1 => self.w.require(Capability::StorageBuffer8BitAccess),
            2 => self.w.require(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
        self.w.ty(ty)
    }

    fn pointer_to(&mut self, address: Id, pointee: Id) -> Id {
        let pointer = self.w.pointer(StorageClass::PhysicalStorageBuffer, pointee);
        self.put_typed(if self.target.int64 { Spv::ConvertUToPtr } else { Spv::Bitcast }, pointer, &[address])
    }

    pub(super) fn global_pointer(&mut self, address: Id, ty: Ty) -> Id {
        let pointee = self.buffer_type(ty);
        self.pointer_to(address, pointee)
    }

    /// A pointer to the `ty` that lies `offset` bytes past an address.
    pub(super) fn global_pointer_past(&mut self, address: Id, offset: u32, ty: Ty) -> Id {
        if self.target.int64 {
            let offset = self.w.constant(Ty::I64, offset.into());
            let address = self.put(Spv::IAdd, Ty::I64, &[address, offset]);
            return self.global_pointer(address, ty);
        }
        // The driver does the addition, for a member at that offset.
        let member = self.buffer_type(ty);
        let wrapper = self.w.block(&[(offset, member)]);
        let indices = [self.pointer_to(address, wrapper), self.w.u32(0)];
        self.element(StorageClass::PhysicalStorageBuffer, ty, &indices)
    }

    /// Only a member of a struct can be marked as never written.
    fn read_only_pointer(&mut self, address: Id, ty: Ty) -> Id {
        let (member, w) = (self.buffer_type(ty), &mut self.w);
        let wrapper = *self.memory.read_only.entry(ty).or_insert_with(|| {
            let wrapper = w.block(&[(0, member)]);
            w.decorate_member(wrapper, 0, Decoration::NonWritable, &[]);
            w.decorate_member(wrapper, 0, Decoration::Restrict, &[]);
            wrapper
        });
        let indices = [self.pointer_to(address, wrapper), self.w.u32(0)];
        self.element(StorageClass::PhysicalStorageBuffer, ty, &indices)
    }

    pub(super) fn pointer(&mut self, space: Space, address: Id, ty: Ty) -> Id {
        if space == Space::Global {
            return self.global_pointer(address, ty);
        }
        let array =
            self.memory.arrays.get(&(space, ty)).copied().unwrap_or_else(|| self.declare_array(space, ty));
        match space {
            Space::Local if self.target.explicit_local_layout => {
                let member = self.w.u32(0);
                self.element(StorageClass::Workgroup, ty, &[array, member, address])
            }
            Space::Local => self.element(StorageClass::Workgroup, ty, &[array, address]),
            _ => self.element(StorageClass::Function, ty, &[array, address]),
        }
    }

    fn declare_array(&mut self, space: Space, ty: Ty) -> Id {
        let element = self.w.ty(ty);
        let variable = match space {
            Space::Array(index) => {
                let length = self.w.u32(self.kernel.arrays.private[index as usize].bytes / ty.size());
                let array = self.w.shared(Spv::TypeArray, &[element, length]);
                self.variable(array)
            }
            _ => self.declare_local_view(ty),
        };
        self.memory.arrays.insert((space, ty), variable);
        variable
    }

    fn declare_local_view(&mut self, ty: Ty) -> Id {
        let w = &mut self.w;
        let least = self.kernel.layout.local_bytes.max(1).next_multiple_of(LOCAL_GRANULE);
        let bytes =
            *self.memory.local_bytes.get_or_insert_with(|| inputs::specialized(w, LOCAL_BYTES_ID, least));
        let (word, element, size) = (w.ty(Ty::I32), w.ty(ty), w.u32(ty.size()));
        let length = w.global(Spv::SpecConstantOp, word, &[Spv::UDiv as u32, bytes, size]);
        let array = w.distinct_type(Spv::TypeArray, &[element, length]);
        if !self.target.explicit_local_layout {
            return w.variable(StorageClass::Workgroup, array);
        }
        w.extensions.insert("SPV_KHR_workgroup_memory_explicit_layout");
        w.require(Capability::WorkgroupMemoryExplicitLayoutKHR);
        match ty.bytes {
            1 => w.require(Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR),
            2 => w.require(Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR),
            _ => {}
        }
        w.decorate(array, Decoration::ArrayStride, &[ty.size()]);
        let block = w.block(&[(0, array)]);
        let variable = w.variable(StorageClass::Workgroup, block);
        w.decorate(variable, Decoration::Aliased, &[]);
        variable
    }

    /// The id of Vulkan semantics that acquire and release `storage`, as asked.
    fn ordering(&mut self, acquire: bool, release: bool, storage: Semantics) -> Id {
        let mut semantics = match (acquire, release) {
            (true, true) => Semantics::ACQUIRE_RELEASE | storage,
            (true, false) => Semantics::ACQUIRE | storage,
            (false, true) => Semantics::RELEASE | storage,
            (false, false) => Semantics::empty(),
        };
        semantics.set(Semantics::MAKE_VISIBLE, acquire && self.target.memory_model);
        semantics.set(Semantics::MAKE_AVAILABLE, release && self.target.memory_model);
        self.w.u32(semantics.bits())
    }

    fn atomic(&mut self, op: Spv, mem: Mem, pointer: Id, inst: &Inst, ty: Ty) -> Id {
        if ty.is_float() {
            self.w.extensions.insert("SPV_EXT_shader_atomic_float_add");
        }
        self.w.require(match ty {
            Ty::F32 => Capability::AtomicFloat32AddEXT,
            Ty::F64 => Capability::AtomicFloat64AddEXT,
            Ty::I64 => Capability::Int64Atomics,
            _ => Capability::Shader,
        });
        let (order, scope) = (
            semantics(self.func, inst.args[2]) & ORDERS,
            self.w.u32(mem.shadow.unwrap_or(scope_of(mem.space)) as u32),
        );
        // Vulkan has no sequential consistency. A full fence before each such operation gives it.
        if order.contains(Semantics::SEQUENTIALLY_CONSISTENT) {
            let full = self.ordering(true, true, BUFFERS_AND_LOCAL);
            self.body.put(Spv::MemoryBarrier, &[scope, full]);
        }
        let acquire = op != Spv::AtomicStore && !(order - Semantics::RELEASE).is_empty();
        let release = op != Spv::AtomicLoad && !(order - Semantics::ACQUIRE).is_empty();
        let mut operands = vec![pointer, scope, self.ordering(acquire, release, BUFFERS_AND_LOCAL)];
        if op == Spv::AtomicCompareExchange {
            operands.push(self.ordering(acquire, false, BUFFERS_AND_LOCAL));
        }
        operands.extend(self.operands(&inst.args[3..]));
        if op == Spv::AtomicStore {
            self.body.put(op, &operands);
            return 0;
        }
        self.put(op, ty, &operands)
    }

    /// The cheapest fence that there is. Nothing relies on the order that it gives.
    pub(super) fn idle_fence(&mut self) {
        let scope = if self.target.vulkan == Vulkan::V1_0 { Scope::Workgroup } else { Scope::Subgroup };
        self.has_subgroup_fence |= scope == Scope::Subgroup;
        let semantics = Semantics::ACQUIRE_RELEASE | Semantics::UNIFORM_MEMORY;
        let operands = [self.w.u32(scope as u32), self.w.u32(semantics.bits())];
        self.body.put(Spv::MemoryBarrier, &operands);
    }

    fn synchronize(&mut self, inst: &Inst) {
        let func = self.func;
        let is = |operand: Value, scope: Scope| func.constant(operand) == Some(scope as u64);
        match inst.args[..] {
            [execution, memory, source] => {
                let within = if is(execution, Scope::Subgroup) { Scope::Subgroup } else { Scope::Workgroup };
                let storage = storage(semantics(func, source)) | Semantics::WORKGROUP_MEMORY;
                let is_narrow = [Scope::Workgroup, Scope::Subgroup, Scope::Invocation]
                    .iter()
                    .any(|&scope| is(memory, scope));
                let reach = if is_narrow || storage == Semantics::WORKGROUP_MEMORY {
                    Scope::Workgroup
                } else {
                    Scope::Device
                };
                if within == Scope::Subgroup && self.target.widens_subgroup_barriers {
                    let operands = [self.w.u32(reach as u32), self.ordering(true, true, storage)];
                    return self.body.put(Spv::MemoryBarrier, &operands);
                }
                if within == Scope::Subgroup {
                    self.w.require(Capability::GroupNonUniform);
                }
                let operands =
                    [self.w.u32(within as u32), self.w.u32(reach as u32), self.ordering(true, true, storage)];
                self.body.put(Spv::ControlBarrier, &operands);
            }
            [_, source] => {
                let storage = storage(semantics(func, source));
                let reach = if storage.contains(Semantics::UNIFORM_MEMORY) {
                    Scope::Device
                } else {
                    Scope::Workgroup
                };
                if !storage.is_empty() {
                    let operands = [self.w.u32(reach as u32), self.ordering(true, true, storage)];
                    self.body.put(Spv::MemoryBarrier, &operands);
                }
            }
            _ => unreachable!("barriers have three operands and fences two"),
        }
    }
}
