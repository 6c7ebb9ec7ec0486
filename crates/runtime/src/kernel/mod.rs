//! Kernels and their arguments.

mod aliases;
mod capture;
mod checked;
mod encode;
mod format;
#[cfg(test)]
mod fuzz;
mod grid;
mod initializers;
mod launch;
mod plan;
mod printf;
mod range;
mod traced;

use std::{
    ffi::c_void,
    sync::{Arc, Weak},
};

use clinker_translator::{Arg, ArgKind, ImageAccess, ImageShape, KernelInfo};
use opencl_sys::*;
use parking_lot::Mutex;
use smallvec::SmallVec;

pub(crate) use self::launch::Upgrade;
use self::plan::Planner;
pub use self::{launch::Launch, range::NdRange};
use crate::{
    Context, Device, Error, Handle, Memory, Object, Program, Result, Sampler, bail, ensure,
    memory::{Allocation, HostPointer, KERNELS_ONLY_READ},
    object,
    program::Code,
    specialize::is_pointer,
};

/// A kernel object.
pub struct Kernel {
    handle: Handle<Kernel>,
    program: Arc<Program>,
    /// One for each device that the program was built for.
    codes: Vec<Arc<Code>>,
    state: Mutex<State>,
}
object!(Kernel, CL_INVALID_KERNEL, "kernel");

#[derive(Clone, Default)]
struct State {
    args: Vec<Value>,
    /// What `clSetKernelExecInfo` says that the kernel may reach, by [`AddressKind`].
    reachable: [Vec<u64>; AddressKind::ALL.len()],
    /// Whether it may reach all host, device and shared USM.
    indirect: [bool; 3],
    planner: Planner,
    /// Without its memory. A launch like it only fills in the arguments.
    last_launch: Option<Box<Launch>>,
}

#[derive(Clone)]
enum Value {
    Unset,
    Bytes(SmallVec<[u8; 16]>),
    LocalBytes(u64),
    /// Setting an argument does not retain it.
    Memory(Weak<Memory>),
    Address(AddressKind, u64),
}

/// The ways in which applications name memory without a handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressKind {
    /// A pointer into shared virtual memory.
    Svm,
    /// An address within a buffer that `cl_ext_buffer_device_address` has fixed.
    Device,
    /// Any pointer at all, but usually one into unified shared memory.
    Usm,
}

impl AddressKind {
    const ALL: [AddressKind; 3] = [AddressKind::Svm, AddressKind::Device, AddressKind::Usm];
}

/// What a kernel needs of a device, for `clGetKernelWorkGroupInfo` and `clGetKernelSubGroupInfo`.
#[derive(Clone, Copy)]
pub struct Needs<'a> {
    /// The device.
    pub device: &'static Device,
    /// The kernel as compiled for that device.
    pub info: &'a KernelInfo,
    /// The most work-items in a work-group.
    pub max_group_items: usize,
    /// Its local memory, with the `local` arguments set so far.
    pub local_bytes: u64,
    /// Each work-item's private memory.
    pub private_bytes: u64,
}

impl Kernel {
    /// Makes a kernel of a built program.
    pub fn new(program: Arc<Program>, name: &str) -> Result<Arc<Kernel>> {
        let codes = program.attach(name)?;
        let kernel = Kernel::attached(program, codes);
        initializers::run_pending(&kernel.program)?;
        Ok(Arc::new(kernel))
    }

    /// A kernel that its program has counted.
    fn attached(program: Arc<Program>, codes: Vec<Arc<Code>>) -> Kernel {
        let state = State { args: vec![Value::Unset; codes[0].source.info.args.len()], ..State::default() };
        Kernel { handle: Handle::default(), program, codes, state: Mutex::new(state) }
    }

    /// `clCloneKernel`.
    pub fn duplicate(&self) -> Result<Arc<Kernel>> {
        let copy = Kernel::new(self.program.clone(), &self.info().name)?;
        *copy.state.lock() = self.state.lock().clone();
        Ok(copy)
    }

    /// The kernel's program.
    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// The kernel's context.
    #[inline]
    pub fn context(&self) -> &Arc<Context> {
        self.program.context()
    }

    /// The kernel's declaration.
    #[inline]
    pub fn info(&self) -> &KernelInfo {
        &self.codes[0].source.info
    }

    #[inline]
    fn code(&self, device: &Device) -> Result<&Arc<Code>> {
        let code = self.codes.iter().find(|code| code.source.device == device);
        code.ok_or_else(|| {
            Error::new(CL_INVALID_PROGRAM_EXECUTABLE, "the program was not built for the device")
        })
    }

    /// What the kernel needs of a device, which may be left out if it has only one.
    pub fn needs(&self, device: Option<&Device>) -> Result<Needs<'_>> {
        let code = match (device, &self.codes[..]) {
            (Some(device), _) => self.code(device).map_err(|error| error.with_code(CL_INVALID_DEVICE))?,
            (None, [only]) => only,
            (None, _) => bail!(CL_INVALID_DEVICE, "the kernel has several devices, so one must be named"),
        };
        let most = code.source.device.properties().max_group_invocations;
        let required =
            code.source.info.required_group_size.map(|size| size.into_iter().fold(1, u32::saturating_mul));
        Ok(Needs {
            device: code.source.device,
            info: &code.source.info,
            max_group_items: required.unwrap_or(most).min(most) as usize,
            local_bytes: code
                .built
                .layout
                .specialize([1; 3], &local_sizes(&self.state.lock().args, &code.source.info))
                .local_bytes,
            private_bytes: code.built.layout.private_bytes.into(),
        })
    }

    /// The declaration of an argument, if the program was built to give it out.
    pub fn arg_info(&self, index: u32) -> Result<&Arg> {
        let arg = self.arg(index)?;
        ensure!(
            self.codes[0].has_arg_info,
            CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
            "build with -cl-kernel-arg-info"
        );
        Ok(arg)
    }

    #[inline]
    fn arg(&self, index: u32) -> Result<&Arg> {
        let KernelInfo { name, args, .. } = self.info();
        match args.get(index as usize) {
            Some(arg) => Ok(arg),
            None => {
                bail!(CL_INVALID_ARG_INDEX, "kernel {name} has {} arguments, so no index {index}", args.len())
            }
        }
    }

    /// `clSetKernelArg`. A refused value leaves the earlier one in place.
    ///
    /// # Safety
    /// `value` is null, or readable if `size` is the argument's.
    #[inline]
    pub unsafe fn set_arg(&self, index: u32, size: usize, value: *const c_void) -> Result<()> {
        let kind = self.arg(index)?.kind;
        let expected = match kind {
            ArgKind::Local => return self.set_local(index, size, value),
            ArgKind::Value { size } => size as usize,
            _ => size_of::<cl_mem>(),
        };
        ensure!(size == expected, CL_INVALID_ARG_SIZE, "argument {index} takes {expected} bytes, not {size}");
        // SAFETY: the caller's contract.
        let bytes =
            (!value.is_null()).then(|| unsafe { std::slice::from_raw_parts(value.cast::<u8>(), size) });
        let handle = || bytes.map_or(0, bytemuck::pod_read_unaligned::<usize>) as *mut c_void;
        let value = match (kind, bytes) {
            (ArgKind::Value { .. }, Some(bytes)) => {
                match &mut self.state.lock().args[index as usize] {
                    // A large value keeps its allocation.
                    Value::Bytes(earlier) => earlier.copy_from_slice(bytes),
                    unset => *unset = Value::Bytes(SmallVec::from_slice(bytes)),
                }
                return Ok(());
            }
            (ArgKind::Value { .. }, None) => {
                bail!(CL_INVALID_ARG_VALUE, "the value of argument {index} is null")
            }
            (ArgKind::Sampler, _) => {
                let sampler = Sampler::from_handle(handle())?;
                self.context()
                    .check_same(sampler.context(), "sampler")
                    .map_err(|e| e.with_code(CL_INVALID_SAMPLER))?;
                let bits = SmallVec::from_slice(&sampler.bits().to_le_bytes());
                self.state.lock().args[index as usize] = Value::Bytes(bits);
                return Ok(());
            }
            (ArgKind::Image(shape, access), _) => {
                let image = self.memory(handle())?;
                check_image(&image, shape, access)?;
                Value::Memory(Arc::downgrade(&image))
            }
            _ if handle().is_null() => Value::Address(AddressKind::Device, 0),
            _ => {
                let buffer = self.memory(handle())?;
                ensure!(
                    buffer.layout().is_none(),
                    CL_INVALID_MEM_OBJECT,
                    "argument {index} takes a buffer, not an image"
                );
                if buffer.flags() & CL_MEM_IMMUTABLE_EXT != 0 {
                    self.check_only_read(index)?;
                }
                Value::Memory(Arc::downgrade(&buffer))
            }
        };
        self.state.lock().set_memory(index, value);
        Ok(())
    }

    /// What a kernel does through a pointer that it casts cannot always be told, so `const` is believed here.
    #[cold]
    fn check_only_read(&self, index: u32) -> Result<()> {
        let arg = self.arg(index)?;
        let writes = self.codes.iter().any(|code| code.built.layout.args[index as usize].access.write);
        ensure!(
            !writes || arg.is_const || arg.kind == ArgKind::Constant,
            CL_INVALID_ARG_VALUE,
            "the kernel writes through argument {index}, and the buffer is immutable"
        );
        Ok(())
    }

    fn set_local(&self, index: u32, size: usize, value: *const c_void) -> Result<()> {
        ensure!(
            value.is_null(),
            CL_INVALID_ARG_VALUE,
            "argument {index} is local memory, which takes no value"
        );

        let State { args, planner, .. } = &mut *self.state.lock();
        if !matches!(args[index as usize], Value::LocalBytes(earlier) if earlier == size as u64) {
            args[index as usize] = Value::LocalBytes(size as u64);
            planner.note_new_local_size();
        }
        Ok(())
    }

    #[inline]
    fn memory(&self, handle: cl_mem) -> Result<Arc<Memory>> {
        let memory = Memory::from_handle(handle)?;
        self.context()
            .check_same(memory.context(), "memory object")
            .map_err(|e| e.with_code(CL_INVALID_MEM_OBJECT))?;
        Ok(memory)
    }

    /// `clSetKernelArgSVMPointer`, `clSetKernelArgDevicePointerEXT` and `clSetKernelArgMemPointerINTEL`.
    pub fn set_arg_address(&self, index: u32, kind: AddressKind, address: u64) -> Result<()> {
        self.check_supported(kind)?;
        let is_pointer = is_pointer(self.arg(index)?.kind);
        let code = if kind == AddressKind::Device { CL_INVALID_ARG_INDEX } else { CL_INVALID_ARG_VALUE };
        ensure!(is_pointer, code, "argument {index} is not a global or constant pointer");
        self.check_address(kind, address).map_err(|error| error.with_code(CL_INVALID_ARG_VALUE))?;
        self.state.lock().set_memory(index, Value::Address(kind, address));
        Ok(())
    }

    /// Names the memory that the kernel reaches through pointers stored in other memory.
    pub fn set_reachable(&self, kind: AddressKind, addresses: Vec<u64>) -> Result<()> {
        self.check_supported(kind)?;
        addresses.iter().try_for_each(|&address| self.check_address(kind, address))?;
        self.state.lock().reachable[kind as usize] = addresses;
        Ok(())
    }

    /// Says whether the kernel may reach all of host, device or shared USM, by its place in that list.
    pub fn set_indirect_access(&self, index: usize, allowed: bool) -> Result<()> {
        let is_supported =
            self.context().devices().iter().any(|device| device.usm_capabilities()[index] != 0);
        ensure!(is_supported, CL_INVALID_OPERATION, "no device has this kind of USM");
        self.state.lock().indirect[index] = allowed;
        Ok(())
    }

    /// Fails with `CL_INVALID_OPERATION` unless a device of the context has this kind of address.
    pub fn check_supported(&self, kind: AddressKind) -> Result<()> {
        let has_svm = || self.context().devices().iter().any(|device| device.svm_capabilities() != 0);
        ensure!(
            kind == AddressKind::Device || has_svm(),
            CL_INVALID_OPERATION,
            "no device has shared virtual memory"
        );
        Ok(())
    }

    fn check_address(&self, kind: AddressKind, address: u64) -> Result<()> {
        let is_known =
            (0..self.context().devices().len()).any(|device| self.owner(kind, address, device).is_some());
        ensure!(
            address == 0 || is_known,
            CL_INVALID_VALUE,
            "no allocation of the context holds address {address:#x}"
        );
        Ok(())
    }

    /// The allocation that an address is in, or just past, on the context's device at an index.
    fn owner(&self, kind: AddressKind, address: u64, device: usize) -> Option<Owner> {
        let addresses = self.context().addresses();
        let found = [address, address.checked_sub(1)?].into_iter().find_map(|address| match kind {
            AddressKind::Device => addresses.buffer_at(device, address).map(Owner::Memory),
            _ => addresses.allocation_at(HostPointer::new(address as *const u8)).map(Owner::Svm),
        });
        found.or((kind == AddressKind::Usm).then_some(Owner::Unknown))
    }
}

/// An allocation that a launch keeps alive.
#[derive(Clone)]
enum Owner {
    Memory(Arc<Memory>),
    /// SVM or USM.
    Svm(Arc<Allocation>),
    /// A pointer into no allocation. The kernel may only look at it, or add an offset that leads to one.
    Unknown,
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.detach();
    }
}

impl State {
    /// Sets an argument that names memory.
    #[inline]
    fn set_memory(&mut self, index: u32, value: Value) {
        let arg = &mut self.args[index as usize];
        if !matches!((&*arg, &value), (Value::Memory(old), Value::Memory(new)) if old.ptr_eq(new)) {
            self.planner.note_new_memory();
        }
        *arg = value;
    }
}

impl Value {
    /// The bits of a scalar, zero-extended.
    #[inline]
    fn bits(&self) -> Option<u64> {
        let Value::Bytes(bytes) = self else { return None };
        Some(match **bytes {
            [a] => a.into(),
            [a, b] => u16::from_le_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            _ => u64::from_le_bytes(bytes[..].try_into().ok()?),
        })
    }
}

/// The size of each `local` argument; zero until it is set.
fn local_sizes(args: &[Value], info: &KernelInfo) -> SmallVec<[u64; 4]> {
    let locals = args.iter().zip(&info.args).filter(|(_, arg)| arg.kind == ArgKind::Local);
    locals.map(|(value, _)| if let Value::LocalBytes(size) = value { *size } else { 0 }).collect()
}

fn check_image(image: &Memory, shape: ImageShape, access: ImageAccess) -> Result<()> {
    let Some(layout) = image.layout() else {
        bail!(CL_INVALID_MEM_OBJECT, "the argument takes an image, not a buffer")
    };
    ensure!(
        layout.shape == shape,
        CL_INVALID_ARG_VALUE,
        "the argument takes a {shape:?} image, not {:?}",
        layout.shape
    );
    let forbidden = match access {
        ImageAccess::Read => CL_MEM_WRITE_ONLY,
        ImageAccess::Write => KERNELS_ONLY_READ,
        ImageAccess::ReadWrite => KERNELS_ONLY_READ | CL_MEM_WRITE_ONLY,
    };
    ensure!(
        image.flags() & forbidden == 0,
        CL_INVALID_ARG_VALUE,
        "the image's flags forbid {access:?} access"
    );
    Ok(())
}
