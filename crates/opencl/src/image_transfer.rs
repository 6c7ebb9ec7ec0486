//! Images: reads, writes, copies, fills and maps.

use clinker_runtime::memory::{ImageLayout, Location, Part, Rect, copy, fill};
use clinker_translator::ImageShape;

use crate::{args::Triple, buffer::shared_starts, entry::Mapped, prelude::*};

/// A region that lies within an image which the queue's device can use.
struct Region {
    image: Arc<Memory>,
    layout: ImageLayout,
    origin: [usize; 3],
    size: [usize; 3],
}

impl Region {
    /// # Safety
    /// `origin` and `size` are null or readable.
    unsafe fn new(call: &Enqueue, image: cl_mem, origin: Triple, size: Triple) -> Result<Region> {
        let image = call.memory(image)?;
        let layout = *image.image_layout()?;
        // SAFETY: the caller's contract.
        let (origin, size) =
            unsafe { (args::required(origin, "an origin")?, args::required(size, "the region")?) };
        layout.check_region(origin, size)?;
        layout.check_device(call.queue.device())?;
        Ok(Region { image, layout, origin, size })
    }

    fn location(&self) -> Location {
        Location::object(self.image.clone(), Part::Pixels(self.origin))
    }

    fn extent(&self) -> [u64; 3] {
        self.layout.extent(self.size)
    }

    /// The same pixels in the application's memory.
    ///
    /// # Safety
    /// `host` is null or holds them until the command is complete.
    unsafe fn in_host(&self, host: *const c_void, pitch: [usize; 2]) -> Result<Location> {
        let pitch = self.layout.host_pitch(self.size, pitch)?;
        // SAFETY: the caller's contract.
        Ok(unsafe { Location::host(self.image.context(), args::host_pointer(host)?, pitch) })
    }

    /// The same pixels, packed in a buffer.
    fn in_buffer(&self, buffer: Arc<Memory>, offset: usize) -> Result<Location> {
        let is_own = self.layout.shape == ImageShape::D1Buffer
            && self.image.parent().is_some_and(|(parent, _)| Arc::ptr_eq(parent, &buffer));
        ensure!(!is_own, CL_INVALID_MEM_OBJECT, "the image was made from that very buffer");
        let pitch = self.layout.host_pitch(self.size, [0; 2])?;
        let bytes = pitch[1] * self.size[2];
        buffer.check_range(offset, bytes)?;
        self.check_apart(&buffer, || self.rect([offset, 0, 0], 0))?;
        Ok(Location::object(buffer, Part::Bytes(offset, pitch)))
    }

    /// An image of a buffer can share bytes with other objects.
    fn check_apart(&self, other: &Memory, other_rect: impl FnOnce() -> Result<Rect>) -> Result<()> {
        let starts = shared_starts(&self.image, other).filter(|_| self.image.parent().is_some());
        let Some([own_start, other_start]) = starts else { return Ok(()) };
        let overlap = self.own_rect()?.moved(own_start).overlaps(&other_rect()?.moved(other_start));
        ensure!(!overlap, CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
        Ok(())
    }

    /// The region's bytes in an image of a buffer.
    fn own_rect(&self) -> Result<Rect> {
        self.rect([self.origin[0] * self.layout.format.bytes(), self.origin[1], 0], self.layout.pitch[0])
    }

    fn rect(&self, origin: [usize; 3], row_pitch: usize) -> Result<Rect> {
        Rect::new(origin, self.extent().map(|count| count as usize), [row_pitch, 0])
    }
}

/// The work of filling part of an image.
///
/// # Safety
/// The pointers are null or readable. The colour of a depth image is one float.
pub(crate) unsafe fn fill_image(
    call: &Enqueue,
    (image, origin): (cl_mem, Triple),
    region: Triple,
    colour: *const [u32; 4],
) -> Result<impl Repeatable + use<>> {
    // SAFETY: the caller's contract.
    let to = unsafe { Region::new(call, image, origin, region) }?;
    to.image.check_mutable()?;
    // SAFETY: the caller's contract.
    let colour = unsafe {
        match to.layout.format.order {
            CL_DEPTH => [args::required(colour.cast::<u32>(), "the depth")?; 4],
            _ => args::required(colour, "the colour")?,
        }
    };
    Ok(fill(to.location(), to.extent(), &to.layout.format.pack(colour)?))
}

/// The work of a copy between images.
///
/// # Safety
/// The pointers are null or readable.
pub(crate) unsafe fn copy_image(
    call: &Enqueue,
    (source, source_origin): (cl_mem, Triple),
    (target, target_origin): (cl_mem, Triple),
    region: Triple,
) -> Result<impl Repeatable + use<>> {
    // SAFETY: the caller's contract.
    let (from, to) = unsafe {
        (Region::new(call, source, source_origin, region)?, Region::new(call, target, target_origin, region)?)
    };
    ensure!(from.layout.format == to.layout.format, CL_IMAGE_FORMAT_MISMATCH, "the images' formats differ");
    let overlap =
        source == target && (0..3).all(|axis| from.origin[axis].abs_diff(to.origin[axis]) < from.size[axis]);
    ensure!(!overlap, CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
    to.image.check_mutable()?;
    from.check_apart(&to.image, || to.own_rect())?;
    Ok(copy(from.location(), to.location(), from.extent()))
}

/// The work of a copy from an image to a buffer.
///
/// # Safety
/// The pointers are null or readable.
pub(crate) unsafe fn image_to_buffer(
    call: &Enqueue,
    (image, origin): (cl_mem, Triple),
    (buffer, offset): (cl_mem, usize),
    region: Triple,
) -> Result<impl Repeatable + use<>> {
    // SAFETY: the caller's contract.
    let from = unsafe { Region::new(call, image, origin, region) }?;
    let buffer = call.buffer(buffer)?;
    buffer.check_mutable()?;
    Ok(copy(from.location(), from.in_buffer(buffer, offset)?, from.extent()))
}

/// The work of a copy from a buffer to an image.
///
/// # Safety
/// The pointers are null or readable.
pub(crate) unsafe fn buffer_to_image(
    call: &Enqueue,
    (buffer, offset): (cl_mem, usize),
    (image, origin): (cl_mem, Triple),
    region: Triple,
) -> Result<impl Repeatable + use<>> {
    // SAFETY: the caller's contract.
    let to = unsafe { Region::new(call, image, origin, region) }?;
    to.image.check_mutable()?;
    Ok(copy(to.in_buffer(call.buffer(buffer)?, offset)?, to.location(), to.extent()))
}

entry!(
    #[version("1.0")]
    fn clEnqueueReadImage(
        queue: cl_command_queue,
        image: cl_mem,
        blocking: cl_bool,
        origin: Triple,
        region: Triple,
        row_pitch: usize,
        slice_pitch: usize,
        host: *mut c_void,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let mut call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        call.block_if(blocking, Blocking::UntilComplete);
        // SAFETY: the application's pointers are null or readable.
        let from = unsafe { Region::new(&call, image, origin, region) }?;
        from.image.check_host_access(true, false)?;
        // SAFETY: the application keeps its memory until the command is complete.
        let to = unsafe { from.in_host(host, [row_pitch, slice_pitch]) }?;
        call.run(CL_COMMAND_READ_IMAGE, copy(from.location(), to, from.extent()))
    }

    #[version("1.0")]
    fn clEnqueueWriteImage(
        queue: cl_command_queue,
        image: cl_mem,
        blocking: cl_bool,
        origin: Triple,
        region: Triple,
        row_pitch: usize,
        slice_pitch: usize,
        host: *const c_void,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let mut call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        // SAFETY: the application's pointers are null or readable.
        let to = unsafe { Region::new(&call, image, origin, region) }?;
        to.image.check_host_access(false, true)?;
        call.block_write_if(blocking, &to.image);
        // SAFETY: the application keeps its memory until the command is complete, or we have read it.
        let from = unsafe { to.in_host(host, [row_pitch, slice_pitch]) }?;
        call.run(CL_COMMAND_WRITE_IMAGE, copy(from, to.location(), to.extent()))
    }

    #[version("1.2")]
    fn clEnqueueFillImage(
        queue: cl_command_queue,
        image: cl_mem,
        colour: *const [u32; 4],
        origin: Triple,
        region: Triple,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        // SAFETY: the application's pointers are null or readable.
        call.run(CL_COMMAND_FILL_IMAGE, unsafe { fill_image(&call, (image, origin), region, colour) }?)
    }

    #[version("1.0")]
    fn clEnqueueCopyImage(
        queue: cl_command_queue,
        source: cl_mem,
        target: cl_mem,
        source_origin: Triple,
        target_origin: Triple,
        region: Triple,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        // SAFETY: the application's pointers are null or readable.
        let work = unsafe { copy_image(&call, (source, source_origin), (target, target_origin), region) }?;
        call.run(CL_COMMAND_COPY_IMAGE, work)
    }

    #[version("1.0")]
    fn clEnqueueCopyImageToBuffer(
        queue: cl_command_queue,
        image: cl_mem,
        buffer: cl_mem,
        origin: Triple,
        region: Triple,
        offset: usize,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        // SAFETY: the application's pointers are null or readable.
        let work = unsafe { image_to_buffer(&call, (image, origin), (buffer, offset), region) }?;
        call.run(CL_COMMAND_COPY_IMAGE_TO_BUFFER, work)
    }

    #[version("1.0")]
    fn clEnqueueCopyBufferToImage(
        queue: cl_command_queue,
        buffer: cl_mem,
        image: cl_mem,
        offset: usize,
        origin: Triple,
        region: Triple,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        // SAFETY: the application's pointers are null or readable.
        let work = unsafe { buffer_to_image(&call, (buffer, offset), (image, origin), region) }?;
        call.run(CL_COMMAND_COPY_BUFFER_TO_IMAGE, work)
    }

    #[version("1.0")]
    fn clEnqueueMapImage(
        queue: cl_command_queue,
        image: cl_mem,
        blocking: cl_bool,
        flags: cl_map_flags,
        origin: Triple,
        region: Triple,
        row_pitch_ret: *mut usize,
        slice_pitch_ret: *mut usize,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<Mapped> {
        // SAFETY: the application's wait list and event pointer are null or valid.
        let mut call = unsafe { Enqueue::new(queue, wait_count, wait_list, event) }?;
        call.block_if(blocking, Blocking::UntilComplete);
        // SAFETY: the application's pointers are null or readable.
        let Region { image, layout, origin, size } = unsafe { Region::new(&call, image, origin, region) }?;
        image.check_map(flags)?;
        let has_slices = layout.reported_pitch(layout.pitch)[1] != 0;
        let is_missing = row_pitch_ret.is_null() || (has_slices && slice_pitch_ret.is_null());
        ensure!(!is_missing, CL_INVALID_VALUE, "there is nowhere to return a pitch");
        let request = call.request(CL_COMMAND_MAP_IMAGE);
        let mapped = image.map(&call.queue, request, flags, Part::Pixels(origin), layout.extent(size))?;
        let [row_pitch, slice_pitch] = layout.reported_pitch(mapped.pitch);
        // SAFETY: the application's pointers are null or writable.
        unsafe {
            args::store(row_pitch_ret, row_pitch);
            args::store(slice_pitch_ret, slice_pitch);
        }
        call.deliver(mapped.event);
        Ok(mapped.pointer.get())
    }
);
