//! Programs: making, building and querying them.

use std::ffi::{CStr, c_char};

use clinker_runtime::{Binary, Platform, Program};

use crate::{entry::Partial, prelude::*};

type Notify = Option<unsafe extern "C" fn(cl_program, *mut c_void)>;

/// A C string's bytes; none for a null pointer.
///
/// # Safety
/// `text` is null or NUL-terminated.
pub(crate) unsafe fn c_bytes<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's contract.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

/// # Safety
/// `handles` is null or holds `count` values.
unsafe fn device_list(count: cl_uint, handles: *const cl_device_id) -> Result<Vec<&'static Device>> {
    // SAFETY: the caller's contract.
    unsafe { args::list(count, handles, CL_INVALID_VALUE) }?
        .iter()
        .map(|&handle| Device::lookup(handle))
        .collect()
}

/// The devices of a call that must name some, all of the context.
///
/// # Safety
/// As for [`device_list`].
unsafe fn devices_of(
    context: &Context,
    count: cl_uint,
    handles: *const cl_device_id,
) -> Result<Vec<&'static Device>> {
    // SAFETY: the caller's contract.
    let devices = unsafe { device_list(count, handles) }?;
    ensure!(!devices.is_empty(), CL_INVALID_VALUE, "no device is listed");
    devices.iter().try_for_each(|device| context.index_of(device).map(drop))?;
    Ok(devices)
}

fn check_notify(notify: Notify, user_data: *mut c_void) -> Result<()> {
    ensure!(notify.is_some() || user_data.is_null(), CL_INVALID_VALUE, "there is user data but no callback");
    Ok(())
}

/// Builds finish before their call returns. The callback runs if the build took place, however it ended.
///
/// # Safety
/// `notify` may be called with these arguments.
unsafe fn announce(result: &Result<()>, notify: Notify, program: cl_program, user_data: *mut c_void) {
    let failures = [CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE];
    if let Some(notify) =
        notify.filter(|_| result.as_ref().err().is_none_or(|error| failures.contains(&error.code())))
    {
        // SAFETY: the caller's contract.
        unsafe { notify(program, user_data) };
    }
}

entry!(
    #[version("1.0")]
    fn clCreateProgramWithSource(
        context: cl_context,
        count: cl_uint,
        strings: *const *const c_char,
        lengths: *const usize,
    ) -> Result<cl_program> {
        let context = Context::from_handle(context)?;
        // SAFETY: `strings` holds `count` pointers.
        let strings = unsafe { args::list(count, strings, CL_INVALID_VALUE) }?;
        ensure!(count != 0, CL_INVALID_VALUE, "there is no source");
        let mut pieces = Vec::with_capacity(strings.len());
        for (index, &string) in strings.iter().enumerate() {
            ensure!(!string.is_null(), CL_INVALID_VALUE, "string {index} is null");
            // SAFETY: `lengths` is null or has one for each string. A string without one is NUL-terminated.
            pieces.push(Vec::from(unsafe {
                match if lengths.is_null() { 0 } else { *lengths.add(index) } {
                    0 => c_bytes(string),
                    length => args::bytes(string.cast(), length, "a string")?,
                }
            }));
        }
        Ok(Program::from_source(context, pieces).into_handle())
    }

    #[version("2.1")]
    fn clCreateProgramWithIL(context: cl_context, il: *const c_void, length: usize) -> Result<cl_program> {
        let context = Context::from_handle(context)?;
        ensure!(length != 0, CL_INVALID_VALUE, "the SPIR-V is empty");
        // SAFETY: `il` has `length` bytes.
        Ok(Program::from_il(context, unsafe { args::bytes(il, length, "the SPIR-V") }?)?.into_handle())
    }

    #[version("1.0")]
    fn clCreateProgramWithBinary(
        context: cl_context,
        num_devices: cl_uint,
        devices: *const cl_device_id,
        lengths: *const usize,
        binaries: *const *const u8,
        binary_status: *mut cl_int,
    ) -> Result<cl_program> {
        let context = Context::from_handle(context)?;
        // SAFETY: each list has an entry for each device.
        let (devices, lengths, binaries) = unsafe {
            (
                devices_of(&context, num_devices, devices)?,
                args::list(num_devices, lengths, CL_INVALID_VALUE)?,
                args::list(num_devices, binaries, CL_INVALID_VALUE)?,
            )
        };
        let decode = |(&bytes, &length): (&*const u8, &usize)| {
            ensure!(length != 0, CL_INVALID_VALUE, "a binary is empty");
            // SAFETY: each binary has its length.
            Binary::decode(unsafe { args::bytes(bytes.cast(), length, "a binary") }?)
        };
        let decoded: Vec<_> = binaries.iter().zip(lengths).map(decode).collect();
        for (index, binary) in decoded.iter().enumerate().filter(|_| !binary_status.is_null()) {
            // SAFETY: `binary_status` has an entry for each device.
            unsafe {
                args::store(
                    binary_status.add(index),
                    binary.as_ref().map_or_else(Error::code, |_| CL_SUCCESS),
                )
            };
        }
        let binaries = devices.into_iter().zip(decoded).map(|(device, binary)| Ok((device, binary?)));
        Ok(Program::from_binaries(context, binaries.collect::<Result<_>>()?).into_handle())
    }

    #[version("1.2")]
    fn clCreateProgramWithBuiltInKernels(
        context: cl_context,
        num_devices: cl_uint,
        devices: *const cl_device_id,
        _kernel_names: *const c_char,
    ) -> Result<cl_program> {
        // SAFETY: `devices` holds `num_devices` values.
        unsafe { devices_of(&*Context::from_handle(context)?, num_devices, devices) }?;
        bail!(CL_INVALID_VALUE, "no device has built-in kernels")
    }

    #[version("1.0")]
    fn clRetainProgram(program: cl_program) -> Result<()> {
        Program::retain(program)
    }

    #[version("1.0")]
    fn clReleaseProgram(program: cl_program) -> Result<()> {
        Program::release(program)
    }

    #[version("2.2")]
    fn clSetProgramReleaseCallback(
        program: cl_program,
        _notify: Notify,
        _user_data: *mut c_void,
    ) -> Result<()> {
        Program::from_handle(program)?;
        bail!(CL_INVALID_OPERATION, "no device has destructors for program-scope variables")
    }

    #[version("2.2")]
    fn clSetProgramSpecializationConstant(
        program: cl_program,
        id: cl_uint,
        size: usize,
        value: *const c_void,
    ) -> Result<()> {
        Program::from_handle(program)?.set_spec_constant(id, size, || {
            // SAFETY: `value` has `size` bytes.
            Ok(unsafe { args::bytes(value, size, "the constant's value") }?.to_vec())
        })
    }

    #[version("1.0")]
    fn clBuildProgram(
        program: cl_program,
        num_devices: cl_uint,
        devices: *const cl_device_id,
        options: *const c_char,
        notify: Notify,
        user_data: *mut c_void,
    ) -> Result<()> {
        let object = Program::from_handle(program)?;
        check_notify(notify, user_data)?;
        // SAFETY: the list, the string and the callback are as the specification describes.
        unsafe {
            let result = object.build(&device_list(num_devices, devices)?, c_bytes(options));
            announce(&result, notify, program, user_data);
            result
        }
    }

    #[version("1.2")]
    fn clCompileProgram(
        program: cl_program,
        num_devices: cl_uint,
        devices: *const cl_device_id,
        options: *const c_char,
        num_headers: cl_uint,
        headers: *const cl_program,
        header_names: *const *const c_char,
        notify: Notify,
        user_data: *mut c_void,
    ) -> Result<()> {
        let object = Program::from_handle(program)?;
        check_notify(notify, user_data)?;
        // SAFETY: the lists, the strings and the callback are as the specification describes.
        unsafe {
            let names = args::list(num_headers, header_names, CL_INVALID_VALUE)?;
            let mut named = Vec::new();
            for (&name, &header) in names.iter().zip(args::list(num_headers, headers, CL_INVALID_VALUE)?) {
                ensure!(!c_bytes(name).is_empty(), CL_INVALID_VALUE, "a header has no name");
                named.push((
                    String::from_utf8_lossy(c_bytes(name)).into_owned(),
                    Program::from_handle(header)?,
                ));
            }
            let result = object.compile(&device_list(num_devices, devices)?, c_bytes(options), &named);
            announce(&result, notify, program, user_data);
            result
        }
    }

    #[version("1.2")]
    fn clLinkProgram(
        context: cl_context,
        num_devices: cl_uint,
        devices: *const cl_device_id,
        options: *const c_char,
        num_inputs: cl_uint,
        inputs: *const cl_program,
        notify: Notify,
        user_data: *mut c_void,
    ) -> Result<Partial> {
        let context = Context::from_handle(context)?;
        check_notify(notify, user_data)?;
        ensure!(num_inputs != 0, CL_INVALID_VALUE, "there is nothing to link");
        // SAFETY: the lists, the string and the callback are as the specification describes.
        unsafe {
            let inputs = args::list(num_inputs, inputs, CL_INVALID_VALUE)?;
            let inputs =
                inputs.iter().map(|&input| Program::from_handle(input)).collect::<Result<Vec<_>>>()?;
            let (program, result) =
                Program::link(context, &device_list(num_devices, devices)?, c_bytes(options), &inputs)?;
            let program = program.into_handle();
            announce(&result, notify, program, user_data);
            Ok(Partial(program, result))
        }
    }

    #[version("1.0")]
    fn clUnloadCompiler() -> Result<()> {
        Program::unload_compiler();
        Ok(())
    }

    #[version("1.2")]
    fn clUnloadPlatformCompiler(platform: cl_platform_id) -> Result<()> {
        Platform::from_handle(platform)?;
        Program::unload_compiler();
        Ok(())
    }

    #[version("1.0")]
    fn clGetProgramInfo(
        program: cl_program,
        name: cl_program_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        // SAFETY: the three parameters are those of a query.
        program_info(&*Program::from_handle(program)?, name, unsafe { InfoOut::new(size, value, size_ret) })
    }

    #[version("1.0")]
    fn clGetProgramBuildInfo(
        program: cl_program,
        device: cl_device_id,
        name: cl_program_build_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let build = Program::from_handle(program)?.build_for(Device::lookup(device)?)?;
        // SAFETY: the three parameters are those of a query.
        let out = unsafe { InfoOut::new(size, value, size_ret) };
        match name {
            CL_PROGRAM_BUILD_STATUS => out.put::<cl_build_status>(build.status),
            CL_PROGRAM_BUILD_OPTIONS => out.put_str(build.options),
            CL_PROGRAM_BUILD_LOG => out.put_str(build.log),
            CL_PROGRAM_BINARY_TYPE => out.put::<cl_program_binary_type>(
                build
                    .binary
                    .map_or(CL_PROGRAM_BINARY_TYPE_NONE, |binary| binary.kind() as cl_program_binary_type),
            ),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                out.put::<usize>(build.executable.map_or(0, |executable| executable.global_bytes() as usize))
            }
            _ => out.unknown(name),
        }
    }
);

fn program_info(program: &Program, name: cl_program_info, out: InfoOut<'_>) -> Result<Written> {
    let devices = program.devices();
    match name {
        CL_PROGRAM_REFERENCE_COUNT => out.put::<cl_uint>(program.reference_count()),
        CL_PROGRAM_CONTEXT => out.put::<cl_context>(program.context().handle()),
        CL_PROGRAM_NUM_DEVICES => out.put::<cl_uint>(devices.len() as cl_uint),
        CL_PROGRAM_DEVICES => {
            out.put_slice::<cl_device_id>(&devices.iter().map(|device| device.handle()).collect::<Vec<_>>())
        }
        CL_PROGRAM_SOURCE => out.put_str(program.source().unwrap_or_default().concat()),
        CL_PROGRAM_IL => out.put_slice::<u8>(program.il().unwrap_or_default()),
        CL_PROGRAM_BINARY_SIZES => {
            out.put_slice::<usize>(&binaries(program)?.iter().map(Vec::len).collect::<Vec<_>>())
        }
        CL_PROGRAM_BINARIES => {
            let binaries = binaries(program)?;
            out.put_with(size_of::<*mut u8>() * binaries.len(), |pointers| {
                for (index, binary) in binaries.iter().enumerate() {
                    // SAFETY: there is a pointer for each device: null, or with room for its binary.
                    unsafe {
                        let to = pointers.cast::<*mut u8>().add(index).read_unaligned();
                        if !to.is_null() {
                            ptr::copy_nonoverlapping(binary.as_ptr(), to, binary.len());
                        }
                    }
                }
            })
        }
        CL_PROGRAM_NUM_KERNELS => out.put::<usize>(program.executable()?.kernel_names().len()),
        CL_PROGRAM_KERNEL_NAMES => {
            out.put_str(program.executable()?.kernel_names().collect::<Vec<_>>().join(";"))
        }
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT => out.put_bool(program.executable()?.has_initializers()),
        CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => program.executable().and_then(|_| out.put_bool(false)),
        _ => out.unknown(name),
    }
}

/// Each device's binary; empty where there is none.
fn binaries(program: &Program) -> Result<Vec<Vec<u8>>> {
    let encode =
        |device: &&Device| Ok(program.build_for(device)?.binary.map_or(Vec::new(), |binary| binary.encode()));
    program.devices().iter().map(encode).collect()
}
