//! Memory objects made from OpenGL's.
//!
//! OpenGL cannot export the storage of an object that it has made, so it copies the contents to and from a
//! linear buffer of ours. That buffer is in device memory if OpenGL can import it, and else pinned.

use std::sync::Arc;

use clinker_executor::{self as executor, Buffer};
use clinker_translator::ImageShape;
use opencl_sys::*;

use super::{ImageSource, Memory};
use crate::{
    Context, Device, Result, ensure,
    gl::{Link, Name, Object, ShareGroup},
};

/// llvmpipe refuses memory that has no room for its padding after the buffer.
const PADDING_BYTES: u64 = 256;

impl Memory {
    /// Makes a buffer or an image from an object of the context's OpenGL share group.
    pub fn from_gl(context: Arc<Context>, flags: cl_mem_flags, name: Name) -> Result<Arc<Memory>> {
        let group = context.share_group()?.clone();
        let is_access = [0, CL_MEM_READ_WRITE, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY].contains(&flags);
        ensure!(is_access, CL_INVALID_VALUE, "an OpenGL object takes one access flag, not {flags:#x}");
        let flags = if flags == 0 { CL_MEM_READ_WRITE } else { flags };
        let object = group.describe(name)?;
        let home = group.closest(context.devices());
        let mut memory = match object.image {
            None | Some((ImageShape::D1Buffer, ..)) => {
                Memory::blank_buffer(context.clone(), flags, object.bytes)?
            }
            Some(description) => Memory::blank_foreign_image(context.clone(), flags, description)?,
        };
        let (buffer, link) = link(&group, object, home)?;
        let linear = match memory.layout {
            Some(layout) => {
                memory.adopt_image(home, None)?;
                Some((buffer, layout.pitch))
            }
            None if link.is_on_device() || home.properties().unified_memory => {
                memory.adopt_buffer(home, Some(buffer))?;
                None
            }
            None => {
                memory.adopt_buffer(home, None)?;
                Some((buffer, [0; 2]))
            }
        };
        memory.tie(vec![home], linear, Some(link));
        if let Some(description @ (ImageShape::D1Buffer, ..)) = object.image {
            memory =
                Memory::blank_image(context, flags, description, ImageSource::Buffer(Arc::new(memory), 0))?.0;
        }
        memory.gl_name = Some(name);
        Ok(Arc::new(memory))
    }

    /// The OpenGL object that this one was made from.
    pub fn gl_name(&self) -> Option<Name> {
        self.gl_name
    }
}

/// The linear buffer for an object, and OpenGL's way to it.
fn link(group: &Arc<ShareGroup>, object: Object, home: &'static Device) -> Result<(Buffer, Link)> {
    let bytes = object.bytes as u64;
    if group.imports_from(home) {
        let shared = || -> Result<_> {
            let (buffer, export) = home.executor().export_buffer(bytes + PADDING_BYTES)?;
            Ok((buffer, Link::on_device(group, object, export)?))
        };
        match shared() {
            Ok(shared) => {
                log::debug!("{:?} is copied within the device", object.name);
                return Ok(shared);
            }
            Err(error) => log::warn!("OpenGL cannot share the device's memory: {error}"),
        }
    }
    log::debug!("{:?} is copied through the host", object.name);
    let buffer = home.executor().create_buffer(bytes, executor::Memory::Host)?;
    Ok((buffer.clone(), Link::on_host(group, object, buffer)))
}
