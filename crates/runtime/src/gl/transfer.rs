//! Having OpenGL copy its objects to and from our linear buffers.

use std::{os::fd::AsFd, ptr::null_mut, sync::Arc};

use clinker_executor::{Buffer, Export, give_copy};
use clinker_translator::ImageShape;
use opencl_sys::*;

use super::{
    ShareGroup,
    api::*,
    formats::Format,
    objects::{Object, Pixels, Store, Texture},
};
use crate::{Error, Result, ensure, memory::Direction};

/// An OpenGL object, and OpenGL's way to the linear buffer that its contents pass through.
pub struct Link {
    group: Arc<ShareGroup>,
    object: Object,
    route: Route,
}

#[derive(Clone)]
enum Route {
    /// OpenGL has imported the memory, as a buffer of its own.
    Device { memory: u32, buffer: u32 },
    /// The buffer is pinned, and OpenGL reads and writes it as it would any host memory.
    Host(Buffer),
}

impl Link {
    pub fn on_host(group: &Arc<ShareGroup>, object: Object, pinned: Buffer) -> Link {
        Link { group: group.clone(), object, route: Route::Host(pinned) }
    }

    pub fn on_device(group: &Arc<ShareGroup>, object: Object, export: Export) -> Result<Link> {
        let route = group.worker.run(move |gl| gl.import(export, object.bytes))?;
        Ok(Link { group: group.clone(), object, route })
    }

    pub fn is_on_device(&self) -> bool {
        matches!(self.route, Route::Device { .. })
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if let Route::Device { memory, buffer } = self.route {
            // A context that is gone has nothing left to delete.
            let _ = self.group.worker.run(move |gl| {
                gl.delete_import(memory, buffer);
                Ok(())
            });
        }
    }
}

/// Copies objects of one share group to their linear buffers, or back, and waits until that is done.
///
/// # Safety
/// No command is using the buffers.
pub unsafe fn transfer(links: &[&Link], direction: Direction) -> Result<()> {
    let Some(first) = links.first() else { return Ok(()) };
    let copies: Vec<_> = links.iter().map(|link| (link.object, link.route.clone())).collect();
    first.group.worker.run(move |gl| {
        let outcome = copies.iter().try_for_each(|(object, route)| {
            ensure!(
                gl.describe(object.name).as_ref() == Ok(object),
                CL_INVALID_GL_OBJECT,
                "{:?} has been deleted or given other storage",
                object.name
            );
            // SAFETY: the route was made for an object of this size, and the caller vouches that it is free.
            unsafe { gl.copy(object, route, direction) }
        });
        // SAFETY: it has no arguments.
        unsafe { (gl.common.glFinish)() };
        outcome
    })
}

impl Gl {
    fn import(&self, Export { fd, bytes, dedicated }: Export, size: usize) -> Result<Route> {
        let gl = &self.common;
        let ext = self
            .memory_objects
            .as_ref()
            .ok_or_else(|| Error::new(CL_OUT_OF_RESOURCES, "OpenGL imports no memory"))?;
        // SAFETY: each call stores one name.
        let (memory, buffer) = unsafe {
            (fetch(|name| (ext.glCreateMemoryObjectsEXT)(1, name)), fetch(|name| (gl.glGenBuffers)(1, name)))
        };
        let import = |fd| {
            // SAFETY: the descriptor is of this device and driver, has this size, and is OpenGL's to keep.
            unsafe {
                (ext.glMemoryObjectParameterivEXT)(memory, DEDICATED_MEMORY_OBJECT_EXT, &dedicated.into());
                (ext.glImportMemoryFdEXT)(memory, bytes, HANDLE_TYPE_OPAQUE_FD_EXT, fd);
            }
            self.check(CL_OUT_OF_RESOURCES, "importing memory")
        };
        let bind = |()| {
            // SAFETY: both names are ours, and the memory has at least this size.
            unsafe {
                (gl.glBindBuffer)(COPY_WRITE_BUFFER, buffer);
                (ext.glBufferStorageMemEXT)(COPY_WRITE_BUFFER, size as isize, memory, 0);
                (gl.glBindBuffer)(COPY_WRITE_BUFFER, 0);
            }
            self.check(CL_OUT_OF_RESOURCES, "giving a buffer imported memory")
        };
        give_copy(fd.as_fd(), import).and_then(bind).inspect_err(|_| self.delete_import(memory, buffer))?;
        Ok(Route::Device { memory, buffer })
    }

    fn delete_import(&self, memory: u32, buffer: u32) {
        let Some(ext) = &self.memory_objects else { return };
        // SAFETY: both names are ours. Without a flush, the driver would keep the memory until our next copy.
        unsafe {
            (self.common.glDeleteBuffers)(1, &buffer);
            (ext.glDeleteMemoryObjectsEXT)(1, &memory);
            (self.common.glFinish)();
        }
    }

    /// # Safety
    /// The object is as described, and the route has room for it and is not in use.
    unsafe fn copy(&self, object: &Object, route: &Route, direction: Direction) -> Result<()> {
        // With a pixel buffer bound, a pointer is an offset in it.
        let (shared, data) = match route {
            Route::Device { buffer, .. } => (*buffer, null_mut()),
            Route::Host(pinned) => {
                (0, pinned.host_pointer().expect("pinned memory has a host address").as_ptr().cast())
            }
        };
        let reads = direction == Direction::Acquire;
        let pixel_buffer = if reads { PIXEL_PACK_BUFFER } else { PIXEL_UNPACK_BUFFER };
        // SAFETY: the caller's contract.
        unsafe {
            (self.common.glBindBuffer)(pixel_buffer, shared);
            let outcome = match object.store {
                Store::Buffer { name, offset } => {
                    self.copy_buffer((name, offset), (shared, data), object.bytes, reads)
                }
                Store::Texture(texture, pixels) if reads => self.with_texture(texture, || {
                    self.read_texture(texture, pixels, data);
                    Ok(())
                }),
                Store::Texture(texture, pixels) => self.with_texture(texture, || {
                    self.write_texture(texture, pixels, data);
                    Ok(())
                }),
                Store::Renderbuffer(name, pixels) => {
                    self.copy_renderbuffer(name, pixels, data, reads);
                    Ok(())
                }
            };
            (self.common.glBindBuffer)(pixel_buffer, 0);
            self.check(CL_OUT_OF_RESOURCES, "copying the object").and(outcome)
        }
    }

    /// The application's buffer may be immutable or mapped, so only `glCopyBufferSubData` touches it. For host memory, that takes a buffer in between.
    ///
    /// # Safety
    /// `shared` has `bytes` bytes, or is zero and `data` has.
    unsafe fn copy_buffer(
        &self,
        (name, offset): (u32, isize),
        (shared, data): (u32, Pointer),
        bytes: usize,
        reads: bool,
    ) -> Result<()> {
        let (gl, size) = (&self.common, bytes as isize);
        let (theirs, ours) = (COPY_READ_BUFFER, COPY_WRITE_BUFFER);
        // SAFETY: the caller's contract. Deleting a buffer unmaps it.
        unsafe {
            let between = if shared == 0 { fetch(|name| (gl.glGenBuffers)(1, name)) } else { 0 };
            (gl.glBindBuffer)(theirs, name);
            (gl.glBindBuffer)(ours, shared | between);
            if between != 0 {
                (gl.glBufferData)(ours, size, if reads { null_mut() } else { data }, STREAM_READ);
            }
            match reads {
                true => (gl.glCopyBufferSubData)(theirs, ours, offset, 0, size),
                false => (gl.glCopyBufferSubData)(ours, theirs, 0, offset, size),
            }
            let mapped = (reads && between != 0).then(|| (gl.glMapBufferRange)(ours, 0, size, MAP_READ_BIT));
            if let Some(mapped) = mapped.filter(|mapped| !mapped.is_null()) {
                data.copy_from_nonoverlapping(mapped, bytes);
            }
            (gl.glBindBuffer)(theirs, 0);
            (gl.glBindBuffer)(ours, 0);
            (gl.glDeleteBuffers)(1, &between);
            ensure!(
                mapped != Some(null_mut()),
                CL_OUT_OF_RESOURCES,
                "OpenGL cannot map a buffer of {bytes} bytes"
            );
        }
        Ok(())
    }

    /// Binds a new framebuffer for the length of a call.
    fn with_framebuffer(&self, target: u32, work: impl FnOnce()) {
        let gl = &self.common;
        // SAFETY: the name is ours. Deleting it unbinds it.
        unsafe {
            let framebuffer = fetch(|name| (gl.glGenFramebuffers)(1, name));
            (gl.glBindFramebuffer)(target, framebuffer);
            work();
            (gl.glDeleteFramebuffers)(1, &framebuffer);
        }
    }

    /// # Safety
    /// The texture is bound and has these pixels, and `data` has room for them.
    unsafe fn read_texture(
        &self,
        Texture { name, target, level, .. }: Texture,
        pixels: Pixels,
        data: Pointer,
    ) {
        let (gl, Format { channels, kind, pixel, .. }, [width, height, depth]) =
            (&self.common, pixels.format, pixels.size);
        if let Some(desktop) = &self.desktop {
            // SAFETY: the caller's contract.
            return unsafe { (desktop.glGetTexImage)(target, level, channels, kind, data) };
        }
        // OpenGL ES reads only framebuffers.
        let layer_bytes = pixel.bytes() * width as usize * height as usize;
        self.with_framebuffer(READ_FRAMEBUFFER, || {
            for layer in 0..depth {
                // SAFETY: likewise.
                unsafe {
                    match pixels.shape {
                        ImageShape::D2 => (gl.glFramebufferTexture2D)(
                            READ_FRAMEBUFFER,
                            COLOR_ATTACHMENT0,
                            target,
                            name,
                            level,
                        ),
                        _ => (gl.glFramebufferTextureLayer)(
                            READ_FRAMEBUFFER,
                            COLOR_ATTACHMENT0,
                            name,
                            level,
                            layer,
                        ),
                    }
                    (gl.glReadPixels)(
                        0,
                        0,
                        width,
                        height,
                        channels,
                        kind,
                        data.wrapping_byte_add(layer as usize * layer_bytes),
                    );
                }
            }
        });
    }

    /// # Safety
    /// The texture is bound and has these pixels, and `data` holds as many.
    unsafe fn write_texture(&self, Texture { target, level, .. }: Texture, pixels: Pixels, data: Pointer) {
        let (gl, Format { channels, kind, .. }, [width, height, depth]) =
            (&self.common, pixels.format, pixels.size);
        // SAFETY: the caller's contract.
        unsafe {
            match (pixels.shape, &self.desktop) {
                (ImageShape::D1, Some(desktop)) => {
                    (desktop.glTexSubImage1D)(target, level, 0, width, channels, kind, data)
                }
                (ImageShape::D2Array | ImageShape::D3, _) => {
                    (gl.glTexSubImage3D)(target, level, 0, 0, 0, width, height, depth, channels, kind, data)
                }
                _ => (gl.glTexSubImage2D)(target, level, 0, 0, width, height, channels, kind, data),
            }
        }
    }

    /// Pixels reach a renderbuffer only from another framebuffer, so they go by way of a texture.
    ///
    /// # Safety
    /// The renderbuffer has these pixels, and `data` has room for them.
    unsafe fn copy_renderbuffer(&self, name: u32, pixels: Pixels, data: Pointer, reads: bool) {
        let (gl, Format { internal, channels, kind, .. }, [width, height, _]) =
            (&self.common, pixels.format, pixels.size);
        let target = if reads { READ_FRAMEBUFFER } else { DRAW_FRAMEBUFFER };
        // SAFETY: the caller's contract, and the texture is ours.
        self.with_framebuffer(target, || unsafe {
            (gl.glFramebufferRenderbuffer)(target, COLOR_ATTACHMENT0, RENDERBUFFER, name);
            if reads {
                return (gl.glReadPixels)(0, 0, width, height, channels, kind, data);
            }
            let texture = fetch(|name| (gl.glGenTextures)(1, name));
            (gl.glBindTexture)(TEXTURE_2D, texture);
            (gl.glTexImage2D)(TEXTURE_2D, 0, internal, width, height, 0, channels, kind, data);
            self.with_framebuffer(READ_FRAMEBUFFER, || {
                (gl.glFramebufferTexture2D)(READ_FRAMEBUFFER, COLOR_ATTACHMENT0, TEXTURE_2D, texture, 0);
                (gl.glBlitFramebuffer)(0, 0, width, height, 0, 0, width, height, COLOR_BUFFER_BIT, NEAREST);
            });
            (gl.glDeleteTextures)(1, &texture);
        });
    }
}
