//! The platform, and finding its devices.

use clinker_runtime::{Capability, Platform, version};

use crate::{dispatch, prelude::*};

/// The version of the calls and their rules. A device may have a lower one.
const VERSION: (u32, u32) = (3, 1);
pub(crate) const PROFILE: &str = "FULL_PROFILE";

/// A version as the platform and devices spell it.
pub(crate) fn version_text((major, minor): (u32, u32)) -> String {
    format!("OpenCL {major}.{minor} Clinker {}", env!("CARGO_PKG_VERSION"))
}

/// The platform, ready to hand out objects.
pub(crate) fn platform() -> &'static Platform {
    dispatch::install();
    Platform::get()
}

/// The platform that a handle names, where null means the only one.
fn platform_or_default(handle: cl_platform_id) -> Result<&'static Platform> {
    if !handle.is_null() {
        Platform::from_handle(handle)?;
    }
    Ok(platform())
}

/// The devices of a type; at least one.
pub(crate) fn devices_of_type(device_type: cl_device_type) -> Result<Vec<&'static Device>> {
    let known = CL_DEVICE_TYPE_DEFAULT
        | CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    let is_all = device_type & CL_DEVICE_TYPE_ALL == CL_DEVICE_TYPE_ALL;
    ensure!(
        is_all || (device_type != 0 && device_type & !known == 0),
        CL_INVALID_DEVICE_TYPE,
        "unknown device type {device_type:#x}"
    );
    let is_wanted = |(index, device): &(usize, &Device)| {
        device.device_type() & device_type != 0 || (*index == 0 && device_type & CL_DEVICE_TYPE_DEFAULT != 0)
    };
    let devices: Vec<_> =
        platform().devices().enumerate().filter(is_wanted).map(|(_, device)| device).collect();
    if devices.is_empty() { Err(not_found(device_type)) } else { Ok(devices) }
}

/// Says what there is in place of a device of some type, and why there is no more.
fn not_found(device_type: cl_device_type) -> Error {
    let describe = |device: &Device| {
        let kind = if device.device_type() & CL_DEVICE_TYPE_CPU != 0 { "CPU" } else { "GPU" };
        format!("{} is a {kind}", device.properties().name)
    };
    let others: Vec<_> = platform().devices().map(describe).collect();
    let start = match others.is_empty() {
        true => "there is no usable Vulkan device".into(),
        false => {
            format!("no device is of type {device_type:#x}, though CLINKER_DEVICE_TYPE can change one's")
        }
    };
    // No Vulkan device is ever an accelerator or a custom one.
    let is_routine = !others.is_empty() && device_type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU) == 0;
    let lines = [vec![start], others, platform().refusals()].concat();
    Error::new(CL_DEVICE_NOT_FOUND, lines.join("\n    ")).routine_if(is_routine)
}

/// Names, separated by spaces.
pub(crate) fn names(list: &[Capability]) -> String {
    list.iter().map(|capability| capability.name).collect::<Vec<_>>().join(" ")
}

/// Names with versions, as the `_WITH_VERSION` queries give them.
pub(crate) fn versioned(list: &[Capability]) -> Vec<cl_name_version> {
    let convert = |capability: &Capability| {
        let mut name = [0; CL_NAME_VERSION_MAX_NAME_SIZE];
        name[..capability.name.len()].copy_from_slice(capability.name.as_bytes());
        cl_name_version { version: capability.version, name }
    };
    list.iter().map(convert).collect()
}

/// Checks the parameters through which a list of handles is returned.
fn check_room(room: cl_uint, list: *mut *mut c_void, count_ret: *mut cl_uint) -> Result<()> {
    ensure!(room != 0 || list.is_null(), CL_INVALID_VALUE, "the list has room for nothing");
    ensure!(
        !(list.is_null() && count_ret.is_null()),
        CL_INVALID_VALUE,
        "both the list and the count are null"
    );
    Ok(())
}

entry!(
    #[version("1.0")]
    fn clGetPlatformIDs(
        room: cl_uint,
        platforms: *mut cl_platform_id,
        count_ret: *mut cl_uint,
    ) -> Result<()> {
        check_room(room, platforms, count_ret)?;
        // SAFETY: the application's pointers are null or have the room that it states.
        unsafe { args::store_list(&[platform().handle()], room, platforms, count_ret) };
        Ok(())
    }

    #[version("1.0")]
    fn clGetPlatformInfo(
        platform: cl_platform_id,
        name: cl_platform_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let platform = platform_or_default(platform)?;
        // SAFETY: the application's pointers are null or have the room that it states.
        let out = unsafe { InfoOut::new(size, value, size_ret) };
        match name {
            CL_PLATFORM_PROFILE => out.put_str(PROFILE),
            CL_PLATFORM_VERSION => out.put_str(version_text(VERSION)),
            CL_PLATFORM_NUMERIC_VERSION => out.put::<cl_version>(version(VERSION.0, VERSION.1, 0)),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => out.put_str("Clinker"),
            CL_PLATFORM_EXTENSIONS => out.put_str(names(&platform.extensions())),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => out.put_slice(&versioned(&platform.extensions())),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => out.put::<cl_ulong>(1),
            CL_PLATFORM_ICD_SUFFIX_KHR => out.put_str("CLINKER"),
            _ if let Some(types) = crate::external::platform_types(name) => out.put_slice::<cl_uint>(&types),
            _ => out.unknown(name),
        }
    }

    #[version("1.0")]
    fn clGetDeviceIDs(
        platform: cl_platform_id,
        device_type: cl_device_type,
        room: cl_uint,
        devices: *mut cl_device_id,
        count_ret: *mut cl_uint,
    ) -> Result<()> {
        platform_or_default(platform)?;
        check_room(room, devices, count_ret)?;
        let found = devices_of_type(device_type);
        // Programs often read the count without looking at the error.
        let handles: Vec<_> = found.iter().flatten().map(|device| device.handle()).collect();
        // SAFETY: the application's pointers are null or have the room that it states.
        unsafe { args::store_list(&handles, room, devices, count_ret) };
        found.map(drop)
    }
);
