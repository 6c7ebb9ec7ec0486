//! One object of each kind, in a context of their own.

use std::{
    any::Any,
    ffi::c_void,
    ptr::{null, null_mut},
    sync::LazyLock,
};

use clinker_examples::{
    CommandBuffer, Device, Semaphore, Session, assemble, call, checked, created, queried, sys::*,
};

use crate::{
    raw::{noise, room},
    unified_memory::allocate_on_device,
};

/// The size of each buffer, and of the shared allocation.
pub const BYTES: usize = 256;
/// The width and height of each image, whose pixels have four bytes.
pub const SIDE: usize = 4;

pub const SOURCE: &str = "kernel void k(global int *out, int n) { *out = n; }";
pub static SPIRV: LazyLock<Vec<u8>> =
    LazyLock::new(|| assemble(include_str!("../../../examples/kernels/ramp.spvasm"), "1.2").unwrap());

/// A handle's name in the table, the error for a bad handle of its type, and its value.
pub type Handle = (&'static str, cl_int, usize);

pub struct Objects {
    handles: Vec<Handle>,
    /// A program's binary.
    pub binary: Vec<u8>,
    /// Where `buffer` is mapped.
    pub mapped: usize,
    /// A shared allocation.
    pub shared: usize,
    /// One of unified shared memory.
    pub unified: usize,
    owners: Vec<Box<dyn Any>>,
    pub cl: Session,
}

/// Keeps objects that have a `raw` handle, under their variables' names.
macro_rules! keep {
    ($objects:ident, $code:ident: $($name:ident)*) => {$(
        $objects.handles.push((stringify!($name), $code, $name.raw() as usize));
        $objects.owners.push(Box::new($name));
    )*};
}

impl Objects {
    pub fn new(device: Device) -> Objects {
        let cl = Session::new(device).unwrap();
        let handles = vec![
            ("platform", CL_INVALID_PLATFORM, device.platform() as usize),
            ("device", CL_INVALID_DEVICE, device.raw() as usize),
            ("context", CL_INVALID_CONTEXT, cl.context.raw() as usize),
            ("queue", CL_INVALID_COMMAND_QUEUE, cl.queue.raw() as usize),
        ];
        let mut objects =
            Objects { handles, binary: Vec::new(), mapped: 0, shared: 0, unified: 0, owners: Vec::new(), cl };
        objects.add_memory();
        objects.add_events();
        objects.add_programs();
        objects
    }

    fn add_memory(&mut self) {
        let Session { library, context, queue, .. } = &self.cl;
        let [buffer, other_buffer] = [(); 2].map(|()| context.buffer_from(&noise(BYTES)).unwrap());
        let [image, other_image] =
            [(); 2].map(|()| context.image_2d(CL_RGBA, CL_UNORM_INT8, [SIDE; 2]).unwrap());
        let (context, queue) = (context.raw(), queue.raw());
        // SAFETY: the handles are live, and the pointers are null.
        unsafe {
            self.mapped = created!(
                library,
                clEnqueueMapBuffer(queue, buffer.raw(), CL_TRUE, CL_MAP_READ, 0, 4, 0, null(), null_mut())
            )
            .unwrap() as usize;
            self.shared = call!(library, clSVMAlloc(context, 0, BYTES, 0)) as usize;
            let sampler = created!(library, clCreateSamplerWithProperties(context, null())).unwrap();
            self.handles.push(("sampler", CL_INVALID_SAMPLER, sampler as usize));
        }
        self.unified = allocate_on_device(&self.cl, BYTES).addr();
        keep!(self, CL_INVALID_MEM_OBJECT: buffer other_buffer image other_image);
    }

    fn add_events(&mut self) {
        let Session { context, device, .. } = &self.cl;
        let event = context.queue(*device, CL_QUEUE_PROFILING_ENABLE).unwrap().marker(&[]).unwrap();
        event.wait().unwrap();
        let user_event = context.user_event().unwrap();
        let semaphore = Semaphore::new(context, *device, &[]).unwrap();
        semaphore.signal(&self.cl.queue, &[]).unwrap();
        keep!(self, CL_INVALID_EVENT: event user_event);
        keep!(self, CL_INVALID_SEMAPHORE_KHR: semaphore);
    }

    fn add_programs(&mut self) {
        let Session { library, context, device, queue } = &self.cl;
        let program = context.build(SOURCE, "-cl-kernel-arg-info").unwrap();
        let [unbuilt, compiled] = [(); 2].map(|()| context.program_from_source(SOURCE).unwrap());
        let spirv_program = context.program_from_il(&SPIRV).unwrap();
        self.binary = vec![0; program.info(CL_PROGRAM_BINARY_SIZES).unwrap().value()];
        // SAFETY: the list has the one device's pointer, with room for its binary. Other pointers are null.
        unsafe {
            let list = &mut [self.binary.as_mut_ptr()];
            checked!(
                library,
                clGetProgramInfo(program.raw(), CL_PROGRAM_BINARIES, 8, room(list), null_mut())
            )
            .unwrap();
            checked!(
                library,
                clCompileProgram(compiled.raw(), 0, null(), null(), 0, null(), null_mut(), None, null_mut())
            )
            .unwrap();
        }

        let kernel = program.kernel("k").unwrap();
        kernel.set_args(&[&self.handle("buffer").2, &1]).unwrap();
        let [recording, finalized] =
            [(); 2].map(|()| CommandBuffer::new(*device, queue, CL_COMMAND_BUFFER_MUTABLE_KHR).unwrap());
        let launch = finalized.launch(&kernel, &[1], &[1]).unwrap();
        finalized.finalize().unwrap();

        self.handles.push(("recorded_launch", CL_INVALID_MUTABLE_COMMAND_KHR, launch.0 as usize));
        keep!(self, CL_INVALID_COMMAND_BUFFER_KHR: recording finalized);
        keep!(self, CL_INVALID_KERNEL: kernel);
        keep!(self, CL_INVALID_PROGRAM: program unbuilt compiled spirv_program);
    }

    pub fn handles(&self) -> Vec<Handle> {
        self.handles.clone()
    }

    pub fn handle(&self, name: &str) -> Handle {
        *self.handles.iter().find(|handle| handle.0 == name).unwrap_or_else(|| panic!("there is no {name}"))
    }

    fn raw(&self, name: &str) -> *mut c_void {
        self.handle(name).2 as _
    }

    /// Waits for the queue, unless a test has released it.
    pub fn finish(&self) {
        let _ = self.cl.queue.finish();
    }

    /// What a refused call must leave as it was.
    pub fn state(&self) -> Vec<Vec<u8>> {
        let (library, queue, device) = (self.cl.library, self.cl.queue.raw(), self.cl.device.raw());
        // SAFETY: the handles are live, and each read has its room.
        let answers = unsafe {
            let contents = |name| {
                let mut bytes = vec![0u8; BYTES];
                let to = room(&mut bytes);
                checked!(
                    library,
                    clEnqueueReadBuffer(queue, self.raw(name), CL_TRUE, 0, BYTES, to, 0, null(), null_mut())
                )
                .map(|()| clinker_examples::Answer(bytes))
            };
            [
                contents("buffer"),
                contents("other_buffer"),
                self.cl.context.info(CL_CONTEXT_REFERENCE_COUNT),
                self.cl.queue.info(CL_QUEUE_REFERENCE_COUNT),
                self.cl.queue.info(CL_QUEUE_PROPERTIES),
                queried!(library, clGetMemObjectInfo(self.raw("buffer"), CL_MEM_REFERENCE_COUNT)),
                queried!(library, clGetMemObjectInfo(self.raw("buffer"), CL_MEM_MAP_COUNT)),
                queried!(library, clGetEventInfo(self.raw("event"), CL_EVENT_REFERENCE_COUNT)),
                queried!(library, clGetEventInfo(self.raw("user_event"), CL_EVENT_COMMAND_EXECUTION_STATUS)),
                queried!(library, clGetKernelInfo(self.raw("kernel"), CL_KERNEL_REFERENCE_COUNT)),
                queried!(
                    library,
                    clGetProgramBuildInfo(self.raw("program"), device, CL_PROGRAM_BUILD_STATUS)
                ),
            ]
        };
        answers.into_iter().map(|answer| answer.unwrap().0).collect()
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        // SAFETY: the library checks handles, so it does no harm if a test has released this one.
        unsafe { call!(self.cl.library, clReleaseSampler(self.raw("sampler"))) };
    }
}
