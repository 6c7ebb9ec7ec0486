//! Contexts.

use std::ffi::{CString, c_char};

use clinker_runtime::{Notify, Platform};

use crate::{gl, platform, prelude::*};

type ErrorCallback = Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

/// Fails with `code` on a property that is unknown or repeated.
pub(crate) fn check_properties(properties: &[cl_context_properties], code: cl_int) -> Result<()> {
    for &[name, value] in args::pairs(properties, code)? {
        match name {
            CL_CONTEXT_PLATFORM => drop(Platform::from_handle(value as cl_platform_id)?),
            CL_CONTEXT_INTEROP_USER_SYNC if matches!(value, 0 | 1) => {}
            _ if gl::PROPERTIES.contains(&name) => {}
            _ => bail!(code, "unsupported context property {name:#x} = {value:#x}"),
        }
    }
    Ok(())
}

/// # Safety
/// The arguments are as `clCreateContext` requires.
unsafe fn create_context(
    properties: *const cl_context_properties,
    callback: ErrorCallback,
    user_data: *mut c_void,
    devices: impl FnOnce() -> Result<Vec<&'static Device>>,
) -> Result<cl_context> {
    // SAFETY: the caller's contract.
    let properties = unsafe { args::properties(properties) };
    check_properties(&properties, CL_INVALID_PROPERTY)?;
    ensure!(
        callback.is_some() || user_data.is_null(),
        CL_INVALID_VALUE,
        "user_data is given with no callback"
    );
    let user_data = UserData::new(user_data);
    let notify = callback.map(|callback| -> Notify {
        Box::new(move |message| {
            let message = CString::new(message).unwrap_or_default();
            // SAFETY: the application gave this callback to be called so.
            unsafe { callback(message.as_ptr(), ptr::null(), 0, user_data.get()) }
        })
    });
    let context = Context::new(&devices()?, properties, notify)?;
    // SAFETY: the caller's contract.
    if let Some(group) = unsafe { gl::share_group(context.properties()) }? {
        ensure!(
            context.devices().iter().all(|device| device.has("cl_khr_gl_sharing")),
            CL_INVALID_OPERATION,
            "a device cannot share with OpenGL"
        );
        context.share_with(group);
    }
    Ok(context.into_handle())
}

entry!(
    #[version("1.0")]
    fn clCreateContext(
        properties: *const cl_context_properties,
        count: cl_uint,
        devices: *const cl_device_id,
        callback: ErrorCallback,
        user_data: *mut c_void,
    ) -> Result<cl_context> {
        // SAFETY: the application's pointers are as the specification requires.
        unsafe {
            let handles = args::list(count, devices, CL_INVALID_VALUE)?;
            create_context(properties, callback, user_data, || {
                handles.iter().map(|&handle| Device::lookup(handle)).collect()
            })
        }
    }

    #[version("1.0")]
    fn clCreateContextFromType(
        properties: *const cl_context_properties,
        device_type: cl_device_type,
        callback: ErrorCallback,
        user_data: *mut c_void,
    ) -> Result<cl_context> {
        // SAFETY: the application's pointers are as the specification requires.
        unsafe { create_context(properties, callback, user_data, || platform::devices_of_type(device_type)) }
    }

    #[version("1.0")]
    fn clRetainContext(context: cl_context) -> Result<()> {
        Context::retain(context)
    }

    #[version("1.0")]
    fn clReleaseContext(context: cl_context) -> Result<()> {
        Context::release(context)
    }

    #[version("1.0")]
    fn clGetContextInfo(
        context: cl_context,
        name: cl_context_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let context = Context::from_handle(context)?;
        // SAFETY: the application's pointers are null or have the room that it states.
        let out = unsafe { InfoOut::new(size, value, size_ret) };
        match name {
            CL_CONTEXT_REFERENCE_COUNT => out.put::<cl_uint>(context.reference_count()),
            CL_CONTEXT_NUM_DEVICES => out.put::<cl_uint>(context.devices().len() as cl_uint),
            CL_CONTEXT_DEVICES => out.put_slice::<cl_device_id>(
                &context.devices().iter().map(|device| device.handle()).collect::<Vec<_>>(),
            ),
            CL_CONTEXT_PROPERTIES => out.put_slice::<cl_context_properties>(context.properties()),
            _ => out.unknown(name),
        }
    }

    #[version("3.0")]
    fn clSetContextDestructorCallback(
        context: cl_context,
        callback: args::Destructor,
        user_data: *mut c_void,
    ) -> Result<()> {
        // SAFETY: the application gave this callback to be called so.
        Context::from_handle(context)?
            .destructors()
            .push(unsafe { args::destructor(callback, context, user_data) }?);
        Ok(())
    }
);
