//! OpenGL, for `cl_khr_gl_sharing`.
//!
//! A context that shares with OpenGL has a thread with an OpenGL context of its own, in the application's
//! share group. So none of the application's bindings change, and it may call from any thread. Only
//! libraries that the application has already loaded are used.

mod api;
mod egl;
mod formats;
mod glx;
mod objects;
mod transfer;
mod worker;

use std::sync::Arc;

use opencl_sys::*;

pub use self::objects::Name;
use self::{api::Gl, worker::Worker};
pub(crate) use self::{
    objects::Object,
    transfer::{Link, transfer},
};
use crate::{Context, Device, Error, Result};

/// The application's OpenGL context.
#[derive(Clone, Copy, Debug)]
pub struct Handles {
    /// What made it.
    pub system: WindowSystem,
    /// The address of its `EGLDisplay` or X `Display`.
    pub display: usize,
    /// The address of the `EGLContext` or `GLXContext`.
    pub context: usize,
}

/// An API that makes OpenGL contexts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WindowSystem {
    /// EGL, for OpenGL or OpenGL ES.
    Egl,
    /// GLX.
    Glx,
}

/// A context of ours that is current on the thread that made it, until it is dropped.
trait Current {
    fn gl(&self) -> &Gl;
}

/// The objects that the application's OpenGL context can use.
pub struct ShareGroup {
    worker: Arc<Worker>,
    /// The UUIDs of OpenGL's device and driver, if it can import memory.
    identity: Option<[[u8; 16]; 2]>,
}

fn bad_context(reason: impl Into<std::borrow::Cow<'static, str>>) -> Error {
    Error::new(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, reason)
}

impl ShareGroup {
    /// Joins the share group of the application's context.
    ///
    /// # Safety
    /// A GLX display is open. Other handles are checked.
    pub unsafe fn join(handles: Handles) -> Result<ShareGroup> {
        let worker = Worker::start(move || {
            Ok(match handles.system {
                WindowSystem::Egl => Box::new(egl::Context::join(handles)?),
                // SAFETY: the caller's contract.
                WindowSystem::Glx => Box::new(unsafe { glx::Context::join(handles) }?),
            })
        })?;
        if handles.system == WindowSystem::Glx {
            // SAFETY: likewise.
            unsafe { glx::stop_with_display(handles.display, &worker) }?;
        }
        let identity = worker.run(|gl| Ok(gl.identity()))?;
        Ok(ShareGroup { worker, identity })
    }

    /// The device that OpenGL runs on if it is among these, and else the first.
    pub fn closest(&self, devices: &[&'static Device]) -> &'static Device {
        let is_same =
            |device: &&Device| self.identity.is_some_and(|[uuid, _]| uuid == device.properties().device_uuid);
        devices.iter().copied().find(is_same).unwrap_or(devices[0])
    }

    pub(crate) fn imports_from(&self, device: &Device) -> bool {
        let properties = device.properties();
        properties.external.exports_memory
            && self.identity == Some([properties.device_uuid, properties.driver_uuid])
    }

    pub(crate) fn describe(&self, name: Name) -> Result<Object> {
        self.finish_callers_commands();
        self.worker.run(move |gl| gl.describe(name))
    }

    /// Waits for the OpenGL context that is current on this thread, if there is one.
    pub fn finish_callers_commands(&self) {
        egl::finish_current();
        glx::finish_current();
    }
}

impl Context {
    /// Makes a new context one that shares with OpenGL.
    pub fn share_with(&self, group: ShareGroup) {
        self.gl.get_or_init(|| Arc::new(group));
    }

    /// The share group, or `CL_INVALID_CONTEXT` if the context was made without OpenGL.
    pub fn share_group(&self) -> Result<&Arc<ShareGroup>> {
        self.gl
            .get()
            .ok_or_else(|| Error::new(CL_INVALID_CONTEXT, "the context was not made from an OpenGL context"))
    }
}
