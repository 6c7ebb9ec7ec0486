//! The part of OpenGL's C API that sharing needs, and finding functions at run time.

use std::ffi::{CStr, c_char, c_void};

use opencl_sys::cl_int;

use crate::{Result, ensure};

pub const NO_ERROR: u32 = 0;
pub const COLOR_BUFFER_BIT: u32 = 0x4000;
pub const MAP_READ_BIT: u32 = 1;
pub const UNPACK_ALIGNMENT: u32 = 0x0CF5;
pub const PACK_ALIGNMENT: u32 = 0x0D05;
pub const DITHER: u32 = 0x0BD0;
pub const TEXTURE_1D: u32 = 0x0DE0;
pub const TEXTURE_2D: u32 = 0x0DE1;
pub const TEXTURE_3D: u32 = 0x806F;
pub const TEXTURE_RECTANGLE: u32 = 0x84F5;
pub const TEXTURE_CUBE_MAP: u32 = 0x8513;
pub const TEXTURE_CUBE_MAP_POSITIVE_X: u32 = 0x8515;
pub const TEXTURE_CUBE_MAP_NEGATIVE_Z: u32 = 0x851A;
pub const TEXTURE_1D_ARRAY: u32 = 0x8C18;
pub const TEXTURE_2D_ARRAY: u32 = 0x8C1A;
pub const TEXTURE_BUFFER: u32 = 0x8C2A;
pub const TEXTURE_WIDTH: u32 = 0x1000;
pub const TEXTURE_HEIGHT: u32 = 0x1001;
pub const TEXTURE_DEPTH: u32 = 0x8071;
pub const TEXTURE_INTERNAL_FORMAT: u32 = 0x1003;
pub const TEXTURE_RED_SIZE: u32 = 0x805C;
pub const TEXTURE_BASE_LEVEL: u32 = 0x813C;
pub const TEXTURE_MAX_LEVEL: u32 = 0x813D;
pub const TEXTURE_BUFFER_DATA_STORE_BINDING: u32 = 0x8C2D;
pub const TEXTURE_BUFFER_OFFSET: u32 = 0x919D;
pub const BYTE: u32 = 0x1400;
pub const UNSIGNED_BYTE: u32 = 0x1401;
pub const SHORT: u32 = 0x1402;
pub const UNSIGNED_SHORT: u32 = 0x1403;
pub const INT: u32 = 0x1404;
pub const UNSIGNED_INT: u32 = 0x1405;
pub const FLOAT: u32 = 0x1406;
pub const HALF_FLOAT: u32 = 0x140B;
pub const RED: u32 = 0x1903;
pub const RG: u32 = 0x8227;
pub const RGBA: u32 = 0x1908;
pub const RED_INTEGER: u32 = 0x8D94;
pub const RG_INTEGER: u32 = 0x8228;
pub const RGBA_INTEGER: u32 = 0x8D99;
pub const SRGB8_ALPHA8: u32 = 0x8C43;
pub const EXTENSIONS: u32 = 0x1F03;
pub const NUM_EXTENSIONS: u32 = 0x821D;
pub const NEAREST: u32 = 0x2600;
pub const CLAMP_READ_COLOR: u32 = 0x891C;
pub const BUFFER_SIZE: u32 = 0x8764;
pub const STREAM_READ: u32 = 0x88E1;
pub const PIXEL_PACK_BUFFER: u32 = 0x88EB;
pub const PIXEL_UNPACK_BUFFER: u32 = 0x88EC;
pub const COPY_READ_BUFFER: u32 = 0x8F36;
pub const COPY_WRITE_BUFFER: u32 = 0x8F37;
pub const READ_FRAMEBUFFER: u32 = 0x8CA8;
pub const DRAW_FRAMEBUFFER: u32 = 0x8CA9;
pub const COLOR_ATTACHMENT0: u32 = 0x8CE0;
pub const RENDERBUFFER: u32 = 0x8D41;
pub const RENDERBUFFER_WIDTH: u32 = 0x8D42;
pub const RENDERBUFFER_HEIGHT: u32 = 0x8D43;
pub const RENDERBUFFER_INTERNAL_FORMAT: u32 = 0x8D44;
pub const RENDERBUFFER_RED_SIZE: u32 = 0x8D50;
pub const RENDERBUFFER_SAMPLES: u32 = 0x8CAB;
pub const DEDICATED_MEMORY_OBJECT_EXT: u32 = 0x9581;
pub const HANDLE_TYPE_OPAQUE_FD_EXT: u32 = 0x9586;
pub const DEVICE_UUID_EXT: u32 = 0x9597;
pub const DRIVER_UUID_EXT: u32 = 0x9598;

pub type Pointer = *mut c_void;

/// Defines a table of C functions, and `load`, which fills it or names the one that is missing.
macro_rules! functions {
    ($(#[$doc:meta])* $table:ident { $($name:ident($($arg:ty),*) $(-> $result:ty)?;)* }) => {
        $(#[$doc])*
        #[allow(non_snake_case, reason = "the names are the C API's")]
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($arg),*) $(-> $result)?,)*
        }

        impl $table {
            /// # Safety
            /// `find` gives null, or the function of that name.
            pub unsafe fn load(find: impl Fn(*const std::ffi::c_char) -> Pointer) -> Result<$table> {
                Ok($table { $($name: {
                    type Function = unsafe extern "C" fn($($arg),*) $(-> $result)?;
                    let address = find(concat!(stringify!($name), "\0").as_ptr().cast());
                    // SAFETY: the caller's contract, and the table gives each function's type.
                    let function = unsafe { std::mem::transmute::<Pointer, Option<Function>>(address) };
                    function.ok_or_else(|| $crate::gl::bad_context(concat!("there is no ", stringify!($name))))?
                },)* })
            }
        }
    };
}
pub(super) use functions;

/// Looks names up in the first of these libraries that the process has loaded, and keeps that loaded.
pub fn loaded_library(names: &[&CStr]) -> Option<impl Fn(*const c_char) -> Pointer + use<>> {
    // SAFETY: the name is a C string, and with `RTLD_NOLOAD` no initialiser runs.
    let open = |name: &&CStr| unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    let library = names.iter().map(open).find(|library| !library.is_null())?;
    // SAFETY: the library stays open, and `functions!` passes C strings.
    Some(move |name| unsafe { libc::dlsym(library, name) })
}

functions! {
    /// What OpenGL 3.2 and OpenGL ES 3.1 both have.
    Common {
        glGetError() -> u32;
        glFinish();
        glDisable(u32);
        glGetIntegerv(u32, *mut i32);
        glGetStringi(u32, u32) -> *const c_char;
        glPixelStorei(u32, i32);
        glIsBuffer(u32) -> u8;
        glGenBuffers(i32, *mut u32);
        glDeleteBuffers(i32, *const u32);
        glBindBuffer(u32, u32);
        glGetBufferParameteri64v(u32, u32, *mut i64);
        glBufferData(u32, isize, Pointer, u32);
        glCopyBufferSubData(u32, u32, isize, isize, isize);
        glMapBufferRange(u32, isize, isize, u32) -> Pointer;
        glIsTexture(u32) -> u8;
        glGenTextures(i32, *mut u32);
        glDeleteTextures(i32, *const u32);
        glBindTexture(u32, u32);
        glGetTexParameteriv(u32, u32, *mut i32);
        glGetTexLevelParameteriv(u32, i32, u32, *mut i32);
        glTexImage2D(u32, i32, u32, i32, i32, i32, u32, u32, Pointer);
        glTexSubImage2D(u32, i32, i32, i32, i32, i32, u32, u32, Pointer);
        glTexSubImage3D(u32, i32, i32, i32, i32, i32, i32, i32, u32, u32, Pointer);
        glIsRenderbuffer(u32) -> u8;
        glBindRenderbuffer(u32, u32);
        glGetRenderbufferParameteriv(u32, u32, *mut i32);
        glGenFramebuffers(i32, *mut u32);
        glDeleteFramebuffers(i32, *const u32);
        glBindFramebuffer(u32, u32);
        glFramebufferTexture2D(u32, u32, u32, u32, i32);
        glFramebufferTextureLayer(u32, u32, u32, i32, i32);
        glFramebufferRenderbuffer(u32, u32, u32, u32);
        glBlitFramebuffer(i32, i32, i32, i32, i32, i32, i32, i32, u32, u32);
        glReadPixels(i32, i32, i32, i32, u32, u32, Pointer);
    }
}

functions! {
    /// What OpenGL ES lacks.
    Desktop {
        glClampColor(u32, u32);
        glGetTexImage(u32, i32, u32, u32, Pointer);
        glTexSubImage1D(u32, i32, i32, i32, u32, u32, Pointer);
    }
}

functions! {
    /// `GL_EXT_memory_object_fd`.
    MemoryObjects {
        glGetUnsignedBytevEXT(u32, *mut u8);
        glGetUnsignedBytei_vEXT(u32, u32, *mut u8);
        glCreateMemoryObjectsEXT(i32, *mut u32);
        glDeleteMemoryObjectsEXT(i32, *const u32);
        glMemoryObjectParameterivEXT(u32, u32, *const i32);
        glImportMemoryFdEXT(u32, u64, u32, i32);
        glBufferStorageMemEXT(u32, isize, u32, u64);
    }
}

/// The functions of our own context, which is current wherever this can be reached.
pub struct Gl {
    pub common: Common,
    pub desktop: Option<Desktop>,
    pub memory_objects: Option<MemoryObjects>,
}

impl Gl {
    /// Loads the functions, and sets the context to move pixels unchanged and without padding.
    ///
    /// # Safety
    /// `find` is the window system's look-up, and a context of ours stays current while the result lasts.
    pub unsafe fn new(find: impl Fn(*const c_char) -> Pointer, is_desktop: bool) -> Result<Gl> {
        // SAFETY: the caller's contract. Each extension's name is null or a C string.
        unsafe {
            let common = Common::load(&find)?;
            let desktop = is_desktop.then(|| Desktop::load(&find)).transpose()?;
            (common.glPixelStorei)(PACK_ALIGNMENT, 1);
            (common.glPixelStorei)(UNPACK_ALIGNMENT, 1);
            (common.glDisable)(DITHER);
            if let Some(desktop) = &desktop {
                (desktop.glClampColor)(CLAMP_READ_COLOR, 0);
            }
            let count = fetch(|count| (common.glGetIntegerv)(NUM_EXTENSIONS, count));
            let mut extensions = (0..count as u32).map(|index| (common.glGetStringi)(EXTENSIONS, index));
            let imports =
                extensions.any(|name| !name.is_null() && CStr::from_ptr(name) == c"GL_EXT_memory_object_fd");
            let memory_objects = imports.then(|| MemoryObjects::load(&find)).transpose()?;
            Ok(Gl { common, desktop, memory_objects })
        }
    }

    /// The UUIDs of the device and the driver, if it can import memory.
    pub fn identity(&self) -> Option<[[u8; 16]; 2]> {
        let (functions, [mut device, mut driver]) = (self.memory_objects.as_ref()?, [[0; 16]; 2]);
        // SAFETY: a UUID has 16 bytes.
        unsafe {
            (functions.glGetUnsignedBytei_vEXT)(DEVICE_UUID_EXT, 0, device.as_mut_ptr());
            (functions.glGetUnsignedBytevEXT)(DRIVER_UUID_EXT, driver.as_mut_ptr());
        }
        Some([device, driver])
    }

    /// Takes the first error since the last call.
    pub fn take_error(&self) -> u32 {
        // SAFETY: it has no arguments.
        let mut errors = std::iter::repeat_with(|| unsafe { (self.common.glGetError)() });
        let first = errors.next().unwrap_or(NO_ERROR);
        // A driver may keep a flag for each of the eight kinds.
        if first != NO_ERROR {
            errors.take(8).for_each(drop);
        }
        first
    }

    /// Fails with `code` if there has been an error.
    pub fn check(&self, code: cl_int, doing: &str) -> Result<()> {
        let error = self.take_error();
        ensure!(error == NO_ERROR, code, "OpenGL gave error {error:#x} while {doing}");
        Ok(())
    }
}

/// The value that a call stores through a pointer; zero if it stores none.
pub fn fetch<T: Default>(call: impl FnOnce(*mut T)) -> T {
    let mut value = T::default();
    call(&mut value);
    value
}
