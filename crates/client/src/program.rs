//! Programs, kernels and their arguments.

use std::{ffi::CString, ptr};

use bytemuck::Pod;
use opencl_sys::*;

use super::owned_handle;
use crate::{Context, Error, Memory, Result, checked, created, queried};

owned_handle!(
    /// A program.
    Program(cl_program), clReleaseProgram, clGetProgramInfo
);
// SAFETY: every call on a program is thread-safe.
unsafe impl Sync for Program {}

owned_handle!(
    /// A kernel. Setting its arguments is not thread-safe, so it is not `Sync`.
    Kernel(cl_kernel), clReleaseKernel, clGetKernelInfo
);

impl Context {
    /// Makes an unbuilt program from OpenCL C.
    pub fn program_from_source(&self, source: impl AsRef<[u8]>) -> Result<Program> {
        // A length of zero would mean "up to the NUL", so an empty source needs one.
        let source = [source.as_ref(), b"\0"].concat();
        let (mut text, length) = (source.as_ptr().cast(), source.len() - 1);
        let library = self.library();
        // SAFETY: there is one string, of that length.
        let raw = unsafe { created!(library, clCreateProgramWithSource(self.raw(), 1, &mut text, &length)) }?;
        Ok(Program { library, raw })
    }

    /// Makes an unbuilt program from SPIR-V.
    pub fn program_from_il(&self, il: &[u8]) -> Result<Program> {
        let library = self.library();
        // SAFETY: the pointer and the length are one slice's.
        let raw =
            unsafe { created!(library, clCreateProgramWithIL(self.raw(), il.as_ptr().cast(), il.len())) }?;
        Ok(Program { library, raw })
    }

    /// Makes a program from a binary for one device, and builds it.
    pub fn program_from_binary(&self, device: crate::Device, binary: &[u8]) -> Result<Program> {
        let (library, device, size, mut bytes) =
            (self.library(), device.raw(), binary.len(), binary.as_ptr());
        // SAFETY: there is one device, and one binary of that size.
        let raw = unsafe {
            created!(
                library,
                clCreateProgramWithBinary(self.raw(), 1, &device, &size, &mut bytes, ptr::null_mut())
            )
        }?;
        let program = Program { library, raw };
        program.build("").map(|()| program)
    }

    /// Makes a program from OpenCL C and builds it.
    pub fn build(&self, source: impl AsRef<[u8]>, options: &str) -> Result<Program> {
        let program = self.program_from_source(source)?;
        program.build(options)?;
        Ok(program)
    }
}

impl Program {
    /// Builds for all its devices. An error carries the build log.
    pub fn build(&self, options: &str) -> Result<()> {
        let options = CString::new(options).expect("build options hold no NUL");
        // SAFETY: the options end in NUL, and there is no device list or callback.
        unsafe {
            checked!(
                self.library,
                clBuildProgram(self.raw, 0, ptr::null(), options.as_ptr(), None, ptr::null_mut())
            )
        }
        .map_err(|error| Error { detail: self.log().unwrap_or_default(), ..error })
    }

    /// The build log of its first device.
    pub fn log(&self) -> Result<String> {
        let device = self.info(CL_PROGRAM_DEVICES)?.values::<usize>()[0] as cl_device_id;
        // SAFETY: the program holds the device, and `query` passes a buffer of the size it states.
        let log =
            unsafe { queried!(self.library, clGetProgramBuildInfo(self.raw, device, CL_PROGRAM_BUILD_LOG)) };
        Ok(log?.text())
    }

    /// Sets a specialization constant for the next build.
    pub fn specialize<T: Pod>(&self, id: u32, value: T) -> Result<()> {
        self.specialize_bytes(id, bytemuck::bytes_of(&value))
    }

    /// Sets a specialization constant from its bytes.
    pub fn specialize_bytes(&self, id: u32, value: &[u8]) -> Result<()> {
        let (size, value) = (value.len(), value.as_ptr().cast());
        // SAFETY: the pointer and the size are one slice's.
        unsafe { checked!(self.library, clSetProgramSpecializationConstant(self.raw, id, size, value)) }
    }

    /// Makes one of its kernels.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let name = CString::new(name).expect("a kernel's name holds no NUL");
        // SAFETY: the name ends in NUL.
        let raw = unsafe { created!(self.library, clCreateKernel(self.raw, name.as_ptr())) }?;
        Ok(Kernel { library: self.library, raw })
    }
}

impl Kernel {
    /// Sets one argument. A memory object must outlive the launches that use it.
    pub fn set_arg(&self, index: u32, arg: &dyn KernelArg) -> Result<()> {
        arg.set(self, index)
    }

    /// Sets the arguments from the first on.
    pub fn set_args(&self, args: &[&dyn KernelArg]) -> Result<()> {
        args.iter().zip(0..).try_for_each(|(arg, index)| arg.set(self, index))
    }

    /// Sets an argument from its bytes.
    pub fn set_bytes(&self, index: u32, value: &[u8]) -> Result<()> {
        // SAFETY: the pointer and the size are one slice's.
        unsafe { checked!(self.library, clSetKernelArg(self.raw, index, value.len(), value.as_ptr().cast())) }
    }
}

/// Something to pass to a kernel: plain data, [`Memory`] or [`Local`].
pub trait KernelArg {
    /// Sets it as the argument at an index.
    fn set(&self, kernel: &Kernel, index: u32) -> Result<()>;
}

/// The size in bytes of a `local` argument.
pub struct Local(pub usize);

impl<T: Pod> KernelArg for T {
    fn set(&self, kernel: &Kernel, index: u32) -> Result<()> {
        kernel.set_bytes(index, bytemuck::bytes_of(self))
    }
}

impl KernelArg for Memory {
    fn set(&self, kernel: &Kernel, index: u32) -> Result<()> {
        (self.raw() as usize).set(kernel, index)
    }
}

impl KernelArg for Local {
    fn set(&self, kernel: &Kernel, index: u32) -> Result<()> {
        // SAFETY: no value is passed.
        unsafe { checked!(kernel.library, clSetKernelArg(kernel.raw, index, self.0, ptr::null())) }
    }
}
