//! Contexts: the devices that share objects.

use std::sync::Arc;

use clinker_executor::Command;
use opencl_sys::*;
use parking_lot::{Mutex, MutexGuard};

use crate::{Destructors, Device, Error, Handle, Result, callbacks, ensure, memory::AddressSpace, object};

/// The application's callback for errors that no call can return.
pub type Notify = Box<dyn Fn(&str) + Send + Sync>;

/// A context.
pub struct Context {
    handle: Handle<Context>,
    devices: Vec<&'static Device>,
    properties: Vec<cl_context_properties>,
    notify: Option<Notify>,
    addresses: AddressSpace,
    migration: Mutex<()>,
    destructors: Destructors,
    /// The OpenGL objects that it can share, if it was made for that.
    pub(crate) gl: std::sync::OnceLock<Arc<crate::gl::ShareGroup>>,
}
object!(Context, CL_INVALID_CONTEXT, "context");

impl Context {
    /// Makes a context. A device listed twice counts once.
    pub fn new(
        listed: &[&'static Device],
        properties: Vec<cl_context_properties>,
        notify: Option<Notify>,
    ) -> Result<Arc<Context>> {
        crate::program::prestart_compiler();
        let mut devices = Vec::new();
        for &device in listed {
            if !devices.contains(&device) {
                crate::concurrency::choose_streams(device);
                device.executor().open().map_err(|e| Error::from(e).with_code(CL_DEVICE_NOT_AVAILABLE))?;
                devices.push(device);
            }
        }
        ensure!((1..=64).contains(&devices.len()), CL_INVALID_VALUE, "a context has 1 to 64 devices");
        Ok(Arc::new(Context {
            handle: Handle::default(),
            devices,
            properties,
            notify,
            addresses: AddressSpace::default(),
            migration: Mutex::new(()),
            destructors: Destructors::default(),
            gl: Default::default(),
        }))
    }

    /// The devices; at least one.
    pub fn devices(&self) -> &[&'static Device] {
        &self.devices
    }

    /// A device's position in [`Context::devices`], or `CL_INVALID_DEVICE`.
    #[inline]
    pub fn index_of(&self, device: &Device) -> Result<usize> {
        let index = self.devices.iter().position(|&other| other == device);
        index.ok_or_else(|| Error::new(CL_INVALID_DEVICE, "the device is not in the context"))
    }

    /// Fails with `CL_INVALID_CONTEXT` unless `what`, whose context is `other`, belongs to this one.
    #[inline]
    pub fn check_same(&self, other: &Context, what: &str) -> Result<()> {
        ensure!(std::ptr::eq(self, other), CL_INVALID_CONTEXT, "the {what} belongs to another context");
        Ok(())
    }

    /// The property list as it was given.
    pub fn properties(&self) -> &[cl_context_properties] {
        &self.properties
    }

    /// The memory that applications may name by address.
    pub fn addresses(&self) -> &AddressSpace {
        &self.addresses
    }

    /// The callbacks to run when the context is destroyed.
    pub fn destructors(&self) -> &Destructors {
        &self.destructors
    }

    /// Reports an error that no call can return.
    pub(crate) fn report(self: &Arc<Self>, error: &Error) {
        log::error!("a command failed: {error}");
        if self.notify.is_some() {
            let (context, message) = (self.clone(), error.to_string());
            callbacks::run_later(move || context.notify.iter().for_each(|notify| notify(&message)));
        }
    }

    /// With several devices, keeps other threads from moving memory between a command's claim on it and
    /// the command's submission.
    #[inline]
    pub(crate) fn pin_memory(&self) -> Option<MutexGuard<'_, ()>> {
        (self.devices.len() > 1).then(|| self.migration.lock())
    }

    /// Waits until the devices have finished all that they have been given.
    pub(crate) fn wait_until_idle(&self) -> Result<()> {
        // SAFETY: a marker touches no memory.
        let wait = |device: &&Device| unsafe { device.executor().submit(&Command::Marker, false) }?.wait();
        Ok(self.devices.iter().try_for_each(wait)?)
    }

    /// Drops `value` on the callback thread, once the devices have finished all that they have been given.
    pub(crate) fn drop_when_idle(&self, value: impl Send + Sync + 'static) {
        let value = Arc::new(value);
        for device in &self.devices {
            // SAFETY: a marker touches no memory.
            let marker = unsafe { device.executor().submit(&Command::Marker, false) };
            // A device that fails here has stopped, and uses no memory any more.
            if let Ok(ticket) = marker
                && ticket.poll() == Ok(false)
            {
                let share = value.clone();
                if ticket.notify(|_| callbacks::run_later(|| drop(share))).is_err() {
                    let _ = ticket.wait();
                }
            }
        }
        callbacks::run_later(|| drop(value));
    }
}
