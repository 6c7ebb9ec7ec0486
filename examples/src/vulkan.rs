//! A Vulkan program that passes a buffer or an image to OpenCL and back, with no wait on the host between.

use std::os::fd::RawFd;

use ash::{khr, vk};
use opencl_sys::*;

use crate::{Device, Fallible, Memory, Semaphore, Session};

/// What is shared. Each element is a `uint`.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// A buffer of this length.
    Buffer(usize),
    /// A 2D image of this width and height.
    Image([usize; 2]),
}

impl Shape {
    fn len(self) -> usize {
        match self {
            Shape::Buffer(length) => length,
            Shape::Image([width, height]) => width * height,
        }
    }
}

/// The types of semaphore that a device can share, if it can share memory too.
pub fn semaphore_types(device: Device) -> crate::Result<Vec<cl_external_semaphore_handle_type_khr>> {
    if !device.has_extension("cl_khr_external_memory_opaque_fd")?
        || !device.has_extension("cl_khr_external_semaphore")?
    {
        return Ok(Vec::new());
    }
    Ok(device.info(CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR)?.values())
}

const COLOUR: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};
const OPAQUE: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// Vulkan's side: a device of its own on the same hardware, and one thing that it shares.
pub struct Peer {
    _entry: ash::Entry,
    instance: ash::Instance,
    physical: vk::PhysicalDevice,
    device: ash::Device,
    shape: Shape,
    pool: vk::CommandPool,
    /// For filling, and for reading.
    commands: Vec<vk::CommandBuffer>,
    /// One of these two is null.
    buffer: vk::Buffer,
    image: vk::Image,
    memory: vk::DeviceMemory,
    readback: (vk::Buffer, vk::DeviceMemory),
    /// Vulkan signals the first, and waits for the second.
    semaphores: [vk::Semaphore; 2],
}

impl Peer {
    /// Starts Vulkan on the hardware of an OpenCL device, and makes the thing to share.
    pub fn new(beside: Device, shape: Shape) -> Fallible<Peer> {
        let uuid: [u8; 16] = beside.info(CL_DEVICE_UUID_KHR)?.value();
        // SAFETY: every structure is whole, and each handle is used with the parent that made it. The first queue family of any device can copy.
        unsafe {
            let entry = ash::Entry::load()?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
            let instance = entry
                .create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let is_same = |&physical: &vk::PhysicalDevice| {
                let mut identity = vk::PhysicalDeviceIDProperties::default();
                instance.get_physical_device_properties2(
                    physical,
                    &mut vk::PhysicalDeviceProperties2::default().push_next(&mut identity),
                );
                identity.device_uuid == uuid
            };
            let physical = instance
                .enumerate_physical_devices()?
                .into_iter()
                .find(is_same)
                .ok_or("Vulkan does not have the OpenCL device")?;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let extensions =
                [khr::external_memory_fd::NAME.as_ptr(), khr::external_semaphore_fd::NAME.as_ptr()];
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions);
            let device = instance.create_device(physical, &info, None)?;
            let (pool, commands, buffer, image, memory, readback, semaphores) = Default::default();
            let mut peer = Peer {
                _entry: entry,
                instance,
                physical,
                device,
                shape,
                pool,
                commands,
                buffer,
                image,
                memory,
                readback,
                semaphores,
            };
            peer.make_resources()?;
            Ok(peer)
        }
    }

    fn make_resources(&mut self) -> Fallible {
        use vk::{BufferUsageFlags as ForBuffer, ImageUsageFlags as ForImage, MemoryPropertyFlags as Placed};
        let device = self.device.clone();
        let buffer = vk::BufferCreateInfo::default()
            .size(4 * self.shape.len() as u64)
            .usage(ForBuffer::TRANSFER_SRC | ForBuffer::TRANSFER_DST);
        // SAFETY: every structure is whole, and memory is bound to what it was allocated for.
        unsafe {
            self.pool = device.create_command_pool(
                &vk::CommandPoolCreateInfo::default().flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER),
                None,
            )?;
            self.commands = device.allocate_command_buffers(
                &vk::CommandBufferAllocateInfo::default().command_pool(self.pool).command_buffer_count(2),
            )?;
            self.readback.0 = device.create_buffer(&buffer, None)?;
            self.readback.1 = self.allocate(
                device.get_buffer_memory_requirements(self.readback.0),
                Placed::HOST_VISIBLE | Placed::HOST_COHERENT | Placed::HOST_CACHED,
                Default::default(),
            )?;
            device.bind_buffer_memory(self.readback.0, self.readback.1, 0)?;
            if let Shape::Image(_) = self.shape {
                let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(OPAQUE);
                let usage =
                    ForImage::SAMPLED | ForImage::STORAGE | ForImage::TRANSFER_SRC | ForImage::TRANSFER_DST;
                let info = vk::ImageCreateInfo::default()
                    .image_type(vk::ImageType::TYPE_2D)
                    .format(vk::Format::R32_UINT)
                    .extent(self.extent())
                    .mip_levels(1)
                    .array_layers(1)
                    .samples(vk::SampleCountFlags::TYPE_1)
                    .usage(usage);
                self.image = device.create_image(&info.push_next(&mut external), None)?;
                self.memory = self.allocate(
                    device.get_image_memory_requirements(self.image),
                    Placed::DEVICE_LOCAL,
                    OPAQUE,
                )?;
                Ok(device.bind_image_memory(self.image, self.memory, 0)?)
            } else {
                let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(OPAQUE);
                self.buffer = device.create_buffer(&buffer.push_next(&mut external), None)?;
                self.memory = self.allocate(
                    device.get_buffer_memory_requirements(self.buffer),
                    Placed::DEVICE_LOCAL,
                    OPAQUE,
                )?;
                Ok(device.bind_buffer_memory(self.buffer, self.memory, 0)?)
            }
        }
    }

    fn extent(&self) -> vk::Extent3D {
        let Shape::Image([width, height]) = self.shape else { return vk::Extent3D::default() };
        vk::Extent3D { width: width as u32, height: height as u32, depth: 1 }
    }

    fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
        export: vk::ExternalMemoryHandleTypeFlags,
    ) -> Fallible<vk::DeviceMemory> {
        // SAFETY: the device is the instance's.
        let kinds =
            unsafe { self.instance.get_physical_device_memory_properties(self.physical) }.memory_types;
        let suits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 != 0 && kinds[index as usize].property_flags.contains(flags)
        };
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index((0..32).find(suits).ok_or("no memory type suits")?);
        let mut export_info = vk::ExportMemoryAllocateInfo::default().handle_types(export);
        let info = if export.is_empty() { info } else { info.push_next(&mut export_info) };
        // SAFETY: the memory type exists.
        Ok(unsafe { self.device.allocate_memory(&info, None) }?)
    }

    /// A new opaque descriptor of the shared memory, for the caller to close or give away.
    pub fn export_memory(&self) -> Fallible<RawFd> {
        let info = vk::MemoryGetFdInfoKHR::default().memory(self.memory).handle_type(OPAQUE);
        // SAFETY: the memory was allocated for export.
        Ok(unsafe {
            khr::external_memory_fd::Device::new(&self.instance, &self.device).get_memory_fd(&info)
        }?)
    }

    fn semaphore_fd(&self) -> khr::external_semaphore_fd::Device {
        khr::external_semaphore_fd::Device::new(&self.instance, &self.device)
    }

    fn export_semaphore(
        &self,
        index: usize,
        handle_type: vk::ExternalSemaphoreHandleTypeFlags,
    ) -> Fallible<RawFd> {
        let info =
            vk::SemaphoreGetFdInfoKHR::default().semaphore(self.semaphores[index]).handle_type(handle_type);
        // SAFETY: the semaphore was made for export, and for a sync file its signal has been submitted.
        Ok(unsafe { self.semaphore_fd().get_semaphore_fd(&info) }?)
    }

    /// Passes the shared thing between queue families, in the general layout.
    fn barrier(&self, commands: vk::CommandBuffer, [from, to]: [u32; 2], old_layout: vk::ImageLayout) {
        let (all, access) = (
            vk::PipelineStageFlags::ALL_COMMANDS,
            vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE,
        );
        let buffer = vk::BufferMemoryBarrier::default()
            .buffer(self.buffer)
            .size(vk::WHOLE_SIZE)
            .src_access_mask(access)
            .dst_access_mask(access)
            .src_queue_family_index(from)
            .dst_queue_family_index(to);
        let image = vk::ImageMemoryBarrier::default()
            .image(self.image)
            .subresource_range(COLOUR)
            .old_layout(old_layout)
            .new_layout(GENERAL)
            .src_access_mask(access)
            .dst_access_mask(access)
            .src_queue_family_index(from)
            .dst_queue_family_index(to);
        let (buffer, image) =
            if let Shape::Buffer(_) = self.shape { (Some(buffer), None) } else { (None, Some(image)) };
        // SAFETY: the command buffer is recording.
        unsafe {
            self.device.cmd_pipeline_barrier(
                commands,
                all,
                all,
                Default::default(),
                &[],
                buffer.as_slice(),
                image.as_slice(),
            )
        };
    }

    fn submit(
        &self,
        index: usize,
        info: vk::SubmitInfo<'_>,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> Fallible {
        let commands = [self.commands[index]];
        // SAFETY: `read` has waited for the command buffer's last use.
        unsafe {
            self.device.begin_command_buffer(commands[0], &Default::default())?;
            record(commands[0]);
            self.device.end_command_buffer(commands[0])?;
            Ok(self.device.queue_submit(
                self.device.get_device_queue(0, 0),
                &[{ info }.command_buffers(&commands)],
                vk::Fence::null(),
            )?)
        }
    }

    /// Sets every element, lets go, and signals.
    fn fill(&self, value: u32) -> Fallible {
        self.submit(0, vk::SubmitInfo::default().signal_semaphores(&self.semaphores[..1]), |commands| {
            self.barrier(commands, [0, 0], vk::ImageLayout::UNDEFINED);
            // SAFETY: the command buffer is recording.
            unsafe {
                match self.shape {
                    Shape::Buffer(_) => {
                        self.device.cmd_fill_buffer(commands, self.buffer, 0, vk::WHOLE_SIZE, value)
                    }
                    Shape::Image(_) => self.device.cmd_clear_color_image(
                        commands,
                        self.image,
                        GENERAL,
                        &vk::ClearColorValue { uint32: [value; 4] },
                        &[COLOUR],
                    ),
                }
            }
            self.barrier(commands, [0, vk::QUEUE_FAMILY_EXTERNAL], GENERAL);
        })
    }

    /// Waits for the signal, takes the thing back, and reads it.
    fn read(&self) -> Fallible<Vec<u32>> {
        let (device, (readback, memory), all) =
            (&self.device, self.readback, [vk::PipelineStageFlags::ALL_COMMANDS]);
        self.submit(
            1,
            vk::SubmitInfo::default().wait_semaphores(&self.semaphores[1..]).wait_dst_stage_mask(&all),
            |commands| {
                self.barrier(commands, [vk::QUEUE_FAMILY_EXTERNAL, 0], GENERAL);
                let layer =
                    vk::ImageSubresourceLayers::default().aspect_mask(COLOUR.aspect_mask).layer_count(1);
                let pixels =
                    vk::BufferImageCopy::default().image_subresource(layer).image_extent(self.extent());
                let to_host = vk::MemoryBarrier::default()
                    .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
                    .dst_access_mask(vk::AccessFlags::HOST_READ);
                // SAFETY: the command buffer is recording, and both sides have the same size.
                unsafe {
                    match self.shape {
                        Shape::Buffer(length) => device.cmd_copy_buffer(
                            commands,
                            self.buffer,
                            readback,
                            &[vk::BufferCopy::default().size(4 * length as u64)],
                        ),
                        Shape::Image(_) => device.cmd_copy_image_to_buffer(
                            commands,
                            self.image,
                            GENERAL,
                            readback,
                            &[pixels],
                        ),
                    }
                    device.cmd_pipeline_barrier(
                        commands,
                        all[0],
                        vk::PipelineStageFlags::HOST,
                        Default::default(),
                        &[to_host],
                        &[],
                        &[],
                    );
                }
            },
        )?;
        // SAFETY: the device is idle, and the memory is coherent and holds the elements.
        unsafe {
            device.device_wait_idle()?;
            let mapped = device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?;
            let values = std::slice::from_raw_parts(mapped.cast(), self.shape.len()).to_vec();
            device.unmap_memory(memory);
            Ok(values)
        }
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let device = &self.device;
        // SAFETY: the device is idle, children go before their parents, and null handles are ignored.
        unsafe {
            let _ = device.device_wait_idle();
            self.semaphores.into_iter().for_each(|semaphore| device.destroy_semaphore(semaphore, None));
            device.destroy_command_pool(self.pool, None);
            device.destroy_image(self.image, None);
            for (buffer, memory) in [(self.buffer, self.memory), self.readback] {
                device.destroy_buffer(buffer, None);
                device.free_memory(memory, None);
            }
            device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}

/// A [`Peer`], with OpenCL's side of its memory and semaphores.
pub struct Exchange {
    /// The shared buffer or image.
    pub memory: Memory,
    /// OpenCL waits for the first, and signals the second.
    semaphores: [Semaphore; 2],
    /// Each signal travels as a new sync file. Otherwise the semaphores themselves are shared, once.
    uses_sync_files: bool,
    peer: Peer,
}

const SYNC_FILE: vk::ExternalSemaphoreHandleTypeFlags = vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD;

impl Exchange {
    /// Shares something, with one of the device's [`semaphore_types`].
    pub fn new(
        cl: &Session,
        shape: Shape,
        handle_type: cl_external_semaphore_handle_type_khr,
    ) -> Fallible<Exchange> {
        let mut peer = Peer::new(cl.device, shape)?;
        let memory = match shape {
            Shape::Buffer(length) => cl.context.import_buffer(peer.export_memory()?, 4 * length)?,
            Shape::Image(size) => cl.context.import_image(peer.export_memory()?, size)?,
        };
        let uses_sync_files = handle_type == CL_SEMAPHORE_HANDLE_SYNC_FD_KHR;
        let kind = if uses_sync_files { SYNC_FILE } else { vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD };
        for semaphore in &mut peer.semaphores {
            let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(kind);
            // SAFETY: the device has this handle type, since OpenCL does.
            *semaphore = unsafe {
                peer.device.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut export), None)
            }?;
        }
        let import = |fd: RawFd| Semaphore::new(&cl.context, cl.device, &[handle_type.into(), fd as u64]);
        let semaphores = match uses_sync_files {
            true => [
                import(-1)?,
                Semaphore::new(
                    &cl.context,
                    cl.device,
                    &[CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, handle_type.into(), 0],
                )?,
            ],
            false => [import(peer.export_semaphore(0, kind)?)?, import(peer.export_semaphore(1, kind)?)?],
        };
        Ok(Exchange { memory, semaphores, uses_sync_files, peer })
    }

    /// Vulkan sets every element to `value`, OpenCL does the `work` that is enqueued, and Vulkan reads the result.
    pub fn round_trip(
        &self,
        cl: &Session,
        value: u32,
        work: impl FnOnce() -> crate::Result<()>,
    ) -> Fallible<Vec<u32>> {
        let ([filled, done], peer) = (&self.semaphores, &self.peer);
        peer.fill(value)?;
        if self.uses_sync_files {
            filled.reimport(peer.export_semaphore(0, SYNC_FILE)?)?;
        }
        filled.wait(&cl.queue)?;
        cl.queue.with_external(cl.device, &self.memory, work)?;
        done.signal(&cl.queue, &[])?;
        cl.queue.flush()?;
        if self.uses_sync_files {
            let info = vk::ImportSemaphoreFdInfoKHR::default()
                .semaphore(peer.semaphores[1])
                .flags(vk::SemaphoreImportFlags::TEMPORARY)
                .handle_type(SYNC_FILE)
                .fd(done.export(CL_SEMAPHORE_HANDLE_SYNC_FD_KHR)?);
            // SAFETY: the semaphore is not in use, and the descriptor is Vulkan's to keep.
            unsafe { peer.semaphore_fd().import_semaphore_fd(&info) }?;
        }
        peer.read()
    }
}
