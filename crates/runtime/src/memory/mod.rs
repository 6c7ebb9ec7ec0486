//! Buffers, images and shared virtual memory.

mod address_space;
mod allocation;
mod flags;
mod footprint;
mod foreign;
mod format;
mod gl;
mod held;
mod image;
mod map;
mod rect;
mod replicas;
mod transfer;
mod watch;

use std::{
    mem, ptr,
    sync::{Arc, OnceLock},
};

use clinker_executor::{self as executor, Buffer, Image};
use opencl_sys::*;
use parking_lot::Mutex;

pub use self::{
    address_space::AddressSpace,
    allocation::{Allocation, AllocationKind},
    flags::check_access_flags,
    foreign::{Direction, Import, hand_over},
    format::{PixelFormat, supported_formats},
    image::{ImageDescription, ImageLayout, ImageSource},
    map::{Mapped, check_map_flags},
    rect::Rect,
    transfer::{Location, Part, copy, fill},
};
pub(crate) use self::{
    flags::KERNELS_ONLY_READ,
    footprint::Footprint,
    foreign::refused_import,
    held::HeldUsers,
    transfer::upload,
    watch::{Visit, Watch},
};
use self::{foreign::Foreign, map::Mapping, replicas::Replicas};
use crate::{Context, Destructors, Device, Handle, Result, bail, ensure, object};

/// The property of `cl_ext_buffer_device_address` that fixes a buffer's address on each device.
pub const CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT: cl_mem_properties = 0x5000;

/// A pointer to the application's memory, which OpenCL lets any thread use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostPointer(*mut u8);

// SAFETY: this is only an address; whoever reads through it answers for the memory.
unsafe impl Send for HostPointer {}
// SAFETY: as above.
unsafe impl Sync for HostPointer {}

impl HostPointer {
    /// Wraps a pointer.
    pub fn new<T>(pointer: *const T) -> HostPointer {
        HostPointer(pointer.cast_mut().cast())
    }

    /// The pointer.
    pub fn get<T>(self) -> *mut T {
        self.0.cast()
    }

    /// Its address.
    #[inline]
    pub fn address(self) -> u64 {
        self.0.addr() as u64
    }

    /// The pointer so many bytes further on.
    pub fn plus(self, bytes: usize) -> HostPointer {
        HostPointer(self.0.wrapping_add(bytes))
    }

    fn of(buffer: &Buffer) -> Option<HostPointer> {
        buffer.host_pointer().map(|pointer| HostPointer(pointer.as_ptr()))
    }
}

/// A buffer, sub-buffer or image.
pub struct Memory {
    handle: Handle<Memory>,
    context: Arc<Context>,
    flags: cl_mem_flags,
    size: usize,
    properties: Vec<cl_mem_properties>,
    /// The memory given with `CL_MEM_USE_HOST_PTR`.
    host_pointer: Option<HostPointer>,
    layout: Option<ImageLayout>,
    storage: Storage,
    /// It was made with [`CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT`].
    fixed_address: bool,
    /// Its ties to memory that another API has.
    foreign: Option<Box<Foreign>>,
    /// The OpenGL object that it was made from.
    gl_name: Option<crate::gl::Name>,
    maps: Mutex<Vec<Mapping>>,
    /// What the checks know of a buffer that has memory of its own.
    watch: Option<Box<Watch>>,
    destructors: Destructors,
}
object!(Memory, CL_INVALID_MEM_OBJECT, "memory object");

enum Storage {
    /// A buffer that the host maps in place: on a device with unified memory, or in an allocation of SVM or USM. With
    /// `CL_MEM_USE_HOST_PTR` it is the application's own memory.
    Visible {
        buffer: Buffer,
        offset: u64,
        allocation: Option<Arc<Allocation>>,
    },
    /// A buffer in the devices' own memory. With `CL_MEM_ALLOC_HOST_PTR`, maps go through `pinned`.
    Buffer {
        replicas: Replicas<Buffer>,
        pinned: OnceLock<(&'static Device, Buffer)>,
    },
    Image(Replicas<Image>),
    /// A sub-buffer, or an image of a buffer with what kernels use on each device: a view, or for a 2D image a copy.
    Alias {
        parent: Arc<Memory>,
        offset: usize,
        views: Replicas<Image>,
    },
}

impl Memory {
    fn new(context: Arc<Context>, flags: cl_mem_flags, size: usize, storage: Storage) -> Memory {
        Memory {
            handle: Handle::default(),
            context,
            flags,
            size,
            properties: Vec::new(),
            host_pointer: None,
            layout: None,
            storage,
            fixed_address: false,
            foreign: None,
            gl_name: None,
            maps: Mutex::default(),
            watch: None,
            destructors: Destructors::default(),
        }
    }

    /// Makes a buffer. `properties` holds no unknown name.
    ///
    /// # Safety
    /// `host` is null or has `size` bytes, which with `CL_MEM_USE_HOST_PTR` outlast the buffer.
    pub unsafe fn new_buffer(
        context: Arc<Context>,
        properties: Vec<cl_mem_properties>,
        flags: cl_mem_flags,
        size: usize,
        host: HostPointer,
    ) -> Result<Arc<Memory>> {
        let flags = flags::for_new_object(flags, host)?;
        check_buffer_size(&context, size)?;
        let fixed_address =
            properties.as_chunks().0.contains(&[CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE.into()]);
        // SAFETY: the caller's contract.
        let storage = unsafe { buffer_storage(&context, flags, size as u64, host, fixed_address) }?;
        let mut memory = Memory::new(context, flags, size, storage);
        memory.fixed_address = fixed_address;
        memory.properties = properties;
        memory.host_pointer = (flags & CL_MEM_USE_HOST_PTR != 0).then_some(host);
        if crate::check::is_on() {
            memory.watch = Watch::new(&memory, !host.0.is_null())?;
        }
        let memory = memory.publish()?;
        let first = memory.context.devices()[0];
        match &memory.storage {
            _ if memory.is_at_host_pointer() => {}
            // A command would wait for the device's earlier ones.
            Storage::Visible { buffer, .. }
                if !host.0.is_null()
                    && memory.context.addresses().allocation_at(host).is_none()
                    && let Some(to) = HostPointer::of(buffer) =>
            {
                // SAFETY: both have `size` bytes, and no command uses a new buffer.
                unsafe { ptr::copy_nonoverlapping(host.0, to.0, size) };
            }
            _ if !host.0.is_null() => {
                let (part, extent) = memory.whole();
                // SAFETY: the caller's contract.
                unsafe { transfer::initialize(first, (host, [0; 2]), (&memory, part), extent) }?;
            }
            // Allocating now reports a lack of memory where programs look for it. A staging buffer may
            // never reach a device, and with several devices there is no telling which will use it.
            Storage::Buffer { replicas, .. }
                if flags & CL_MEM_ALLOC_HOST_PTR == 0 && replicas.is_single() =>
            {
                memory.device_address(first)?;
            }
            _ => {}
        }
        Ok(memory)
    }

    /// Completes a buffer that has memory of its own.
    fn publish(self) -> Result<Arc<Memory>> {
        let memory = Arc::new(self);
        if memory.fixed_address {
            memory.context.addresses().add_buffer(&memory)?;
        }
        Ok(memory)
    }

    /// Makes a sub-buffer.
    pub fn sub_buffer(
        self: &Arc<Self>,
        flags: cl_mem_flags,
        offset: usize,
        size: usize,
    ) -> Result<Arc<Memory>> {
        let is_whole_buffer = self.layout.is_none() && self.parent().is_none();
        ensure!(is_whole_buffer, CL_INVALID_MEM_OBJECT, "images and sub-buffers have no sub-buffers");
        let flags = flags::inherit(self.flags, flags)?;
        ensure!(size != 0, CL_INVALID_BUFFER_SIZE, "the sub-buffer is empty");
        self.check_range(offset, size)?;
        let alignment = Device::BASE_ALIGNMENT;
        ensure!(
            offset.is_multiple_of(alignment),
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
            "origin {offset} is not a multiple of {alignment}"
        );
        Ok(Arc::new(self.alias(flags, offset, size)))
    }

    fn alias(self: &Arc<Self>, flags: cl_mem_flags, offset: usize, size: usize) -> Memory {
        let storage = Storage::Alias { parent: self.clone(), offset, views: Replicas::new(&self.context) };
        let mut memory = Memory::new(self.context.clone(), flags, size, storage);
        memory.host_pointer = self.host_pointer.map(|pointer| pointer.plus(offset));
        memory
    }

    /// The object's context.
    #[inline]
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// `CL_MEM_FLAGS`.
    pub fn flags(&self) -> cl_mem_flags {
        self.flags
    }

    /// `CL_MEM_SIZE`.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The property list as it was given.
    pub fn properties(&self) -> &[cl_mem_properties] {
        &self.properties
    }

    /// `CL_MEM_HOST_PTR`.
    pub fn host_pointer(&self) -> Option<HostPointer> {
        self.host_pointer
    }

    /// An image's shape and format; `None` for a buffer.
    #[inline]
    pub fn layout(&self) -> Option<&ImageLayout> {
        self.layout.as_ref()
    }

    /// The buffer that a sub-buffer or an image is part of, and the offset in it.
    pub fn parent(&self) -> Option<(&Arc<Memory>, usize)> {
        match &self.storage {
            Storage::Alias { parent, offset, .. } => Some((parent, *offset)),
            _ => None,
        }
    }

    /// The object that owns this one's bytes, and their offset in it.
    pub fn root(&self) -> (&Memory, usize) {
        self.parent().map_or((self, 0), |(parent, offset)| {
            let (root, base) = parent.root();
            (root, base + offset)
        })
    }

    /// `CL_MEM_USES_SVM_POINTER`.
    pub fn uses_svm(&self) -> bool {
        self.allocation().is_some_and(|allocation| allocation.kind.usm_index().is_none())
    }

    /// The SVM or USM that the object was made in.
    #[inline]
    pub(crate) fn allocation(&self) -> Option<&Arc<Allocation>> {
        match &self.root().0.storage {
            Storage::Visible { allocation, .. } => allocation.as_ref(),
            _ => None,
        }
    }

    /// The pointer to a buffer in SVM or USM, which kernels see as the host does.
    #[inline]
    pub(crate) fn shared_pointer(&self) -> Option<u64> {
        self.host_pointer.filter(|_| self.allocation().is_some()).map(HostPointer::address)
    }

    /// Whether `CL_MEM_HOST_PTR` points to the object's own bytes, and not to a copy of them.
    #[inline]
    pub fn is_at_host_pointer(&self) -> bool {
        self.host_pointer.is_some() && matches!(self.root().0.storage, Storage::Visible { .. })
    }

    /// Whether the buffer was made with [`CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT`].
    pub fn has_fixed_address(&self) -> bool {
        self.root().0.fixed_address
    }

    /// The callbacks to run when the object is destroyed.
    pub fn destructors(&self) -> &Destructors {
        &self.destructors
    }

    /// Fails with `CL_INVALID_VALUE` unless a range of bytes lies within the object.
    #[inline]
    pub fn check_range(&self, offset: usize, size: usize) -> Result<()> {
        let fits = offset.checked_add(size).is_some_and(|end| end <= self.size);
        ensure!(fits, CL_INVALID_VALUE, "{size} bytes at {offset} do not fit in a buffer of {}", self.size);
        Ok(())
    }

    /// Fails with `CL_INVALID_OPERATION` if the object's flags forbid the host this access.
    #[inline]
    pub fn check_host_access(&self, read: bool, write: bool) -> Result<()> {
        let unreadable = self.flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY) != 0;
        let unwritable = self.flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY) != 0;
        ensure!(!(read && unreadable), CL_INVALID_OPERATION, "the object's flags forbid the host to read it");
        ensure!(
            !(write && unwritable),
            CL_INVALID_OPERATION,
            "the object's flags forbid the host to write it"
        );
        if write { self.check_mutable() } else { Ok(()) }
    }

    /// Fails with `CL_INVALID_OPERATION` if no command may write the object.
    #[inline]
    pub fn check_mutable(&self) -> Result<()> {
        ensure!(self.flags & CL_MEM_IMMUTABLE_EXT == 0, CL_INVALID_OPERATION, "the object is immutable");
        Ok(())
    }

    /// A buffer's address on a device, which never changes. In SVM or USM it is the host's. This moves no contents.
    pub fn device_address(&self, device: &'static Device) -> Result<u64> {
        if let Some(pointer) = self.shared_pointer() {
            return Ok(pointer);
        }
        let (root, start) = self.root();
        let base = match &root.storage {
            Storage::Visible { buffer, offset, .. } => buffer.address() + offset,
            Storage::Buffer { replicas, .. } => {
                replicas.on(&self.context, device, || root.allocate(device))?.address()
            }
            _ => bail!(CL_INVALID_MEM_OBJECT, "an image has no address"),
        };
        Ok(base + start as u64)
    }

    /// A buffer's memory on a device, and the offset of its first byte there. Call this from a command's
    /// [`Work`](crate::Work): it brings the contents from another device if need be, and `write` says that
    /// other devices' copies go out of date.
    #[inline]
    pub fn buffer(&self, device: &'static Device, write: bool) -> Result<(&Buffer, u64)> {
        let (root, start) = self.root();
        match &root.storage {
            Storage::Visible { buffer, offset, allocation } => {
                if allocation.is_some() {
                    device.check_svm()?;
                }
                Ok((buffer, offset + start as u64))
            }
            Storage::Buffer { replicas, .. } => {
                Ok((replicas.claim(root, device, write, || root.allocate(device))?, start as u64))
            }
            _ => bail!(CL_INVALID_MEM_OBJECT, "the memory object is an image, not a buffer"),
        }
    }

    /// Brings the contents to a device, as [`Memory::buffer`] and [`Memory::image`] do.
    pub fn migrate(&self, device: &'static Device) -> Result<()> {
        match self.storage {
            Storage::Image(_) => self.image(device, false).map(drop),
            _ => self.buffer(device, false).map(drop),
        }
    }

    fn allocate(&self, device: &Device) -> Result<Buffer> {
        create_buffer(device, self.size as u64, executor::Memory::Device, self.fixed_address)
    }

    /// Whether nothing can have been written yet, so that there is nothing to read.
    fn is_blank(&self) -> bool {
        match &self.root().0.storage {
            Storage::Buffer { replicas, .. } => replicas.is_blank() && !self.has_fixed_address(),
            _ => false,
        }
    }
}

fn check_buffer_size(context: &Context, size: usize) -> Result<()> {
    let largest = context.devices().iter().map(|device| device.max_allocation()).max().unwrap_or(0);
    ensure!(
        (1..=largest).contains(&(size as u64)),
        CL_INVALID_BUFFER_SIZE,
        "a buffer has 1 to {largest} bytes, not {size}"
    );
    Ok(())
}

fn create_buffer(
    device: &Device,
    size: u64,
    memory: executor::Memory,
    fixed_address: bool,
) -> Result<Buffer> {
    if fixed_address {
        device.addressed_buffer(size, memory)
    } else {
        Ok(device.executor().create_buffer(size, memory)?)
    }
}

/// # Safety
/// As for [`Memory::new_buffer`].
unsafe fn buffer_storage(
    context: &Context,
    flags: cl_mem_flags,
    size: u64,
    host: HostPointer,
    fixed_address: bool,
) -> Result<Storage> {
    if flags & CL_MEM_USE_HOST_PTR != 0 {
        if let Some(allocation) = context.addresses().allocation_at(host) {
            allocation
                .check_room(host, size as usize)
                .map_err(|error| error.with_code(CL_INVALID_BUFFER_SIZE))?;
            let (buffer, offset) = allocation.buffer_at(host.address());
            return Ok(Storage::Visible { buffer: buffer.clone(), offset, allocation: Some(allocation) });
        }
        // Imports may overlap, and a fixed address must name one buffer.
        if let [device] = context.devices()
            && device.properties().unified_memory
            && host.0.addr().is_multiple_of(Device::BASE_ALIGNMENT)
            && device
                .properties()
                .images
                .is_none_or(|images| (host.0 as u64).is_multiple_of(images.buffer_alignment))
            && !fixed_address
        {
            // SAFETY: the caller's contract.
            match unsafe { device.executor().import_host_memory(host.0, size) } {
                Ok((buffer, offset)) => return Ok(Storage::Visible { buffer, offset, allocation: None }),
                Err(error) => log::info!("a buffer with CL_MEM_USE_HOST_PTR is a copy: {error}"),
            }
        }
    } else if let [device] = context.devices()
        && device.properties().unified_memory
        && size <= device.properties().max_host_buffer_bytes
    {
        let buffer = create_buffer(device, size, executor::Memory::Host, fixed_address)?;
        return Ok(Storage::Visible { buffer, offset: 0, allocation: None });
    }
    Ok(Storage::Buffer { replicas: Replicas::new(context), pinned: OnceLock::new() })
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.parent().is_none() && self.has_fixed_address() {
            self.context.addresses().remove_buffer(self);
        }
        if !self.destructors.is_empty() {
            // Programs free their host memory in these callbacks, so commands must be done with it. The
            // parent's callbacks and the context's come afterwards.
            let parent = self.parent().map(|(parent, _)| parent.clone());
            if self.parent().is_none() && self.is_at_host_pointer() {
                // The driver must let go of imported memory first, too.
                self.storage =
                    Storage::Buffer { replicas: Replicas::new(&self.context), pinned: OnceLock::new() };
            }
            self.context.drop_when_idle((mem::take(&mut self.destructors), parent, self.context.clone()));
        }
    }
}
