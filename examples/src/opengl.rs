//! An OpenGL context without a window, through EGL or GLX. Both are loaded at run time.

use std::{
    ffi::{CStr, c_char, c_void},
    ptr::{null, null_mut},
};

use libloading::Library;
use opencl_sys::*;

use crate::{Context, Device, Fallible, Session};

/// The enumerations of OpenGL that the samples and tests use.
#[allow(missing_docs, reason = "the names are OpenGL's")]
pub mod names {
    pub const GL_TRIANGLES: u32 = 4;
    pub const GL_TEXTURE_2D: u32 = 0x0DE1;
    pub const GL_UNSIGNED_BYTE: u32 = 0x1401;
    pub const GL_RGBA: u32 = 0x1908;
    pub const GL_RGBA8: u32 = 0x8058;
    pub const GL_NEAREST: u32 = 0x2600;
    pub const GL_TEXTURE_MIN_FILTER: u32 = 0x2801;
    pub const GL_FRAGMENT_SHADER: u32 = 0x8B30;
    pub const GL_VERTEX_SHADER: u32 = 0x8B31;
    pub const GL_COLOR_ATTACHMENT0: u32 = 0x8CE0;
    pub const GL_FRAMEBUFFER: u32 = 0x8D40;
    pub const GL_RENDERBUFFER: u32 = 0x8D41;
}

/// Calls a function of OpenGL or its window system by name: `gl!(context, glIsTexture(name) -> u8)`.
///
/// The arguments' types become the function's, so they must be as wide as the C ones.
#[macro_export]
macro_rules! gl {
    (@type $arg:expr) => { _ };
    ($source:expr, $name:ident($($arg:expr),* $(,)?) $(-> $result:ty)?) => {
        std::mem::transmute::<*mut std::ffi::c_void, unsafe extern "C" fn($($crate::gl!(@type $arg)),*) $(-> $result)?>(
            $source.function(concat!(stringify!($name), "\0")),
        )($($arg),*)
    };
}

type Pointer = *mut c_void;
type LookUp = unsafe extern "C" fn(*const c_char) -> Pointer;

/// A library, which is never unloaded, and its way to find the functions that it does not export.
struct Functions(&'static Library, Option<LookUp>);

impl Functions {
    fn open(name: &str, look_up: Option<&str>) -> Fallible<Functions> {
        // SAFETY: these are the system's libraries, and both window systems' look-ups have this type.
        unsafe {
            let library =
                Box::leak(Box::new(Library::new(name).map_err(|error| format!("{name}: {error}"))?));
            Ok(Functions(library, look_up.map(|name| library.get(name).map(|symbol| *symbol)).transpose()?))
        }
    }

    fn function(&self, name: &str) -> Pointer {
        let c_name = CStr::from_bytes_with_nul(name.as_bytes()).expect("`gl!` ends a name with NUL");
        // SAFETY: only the address is taken.
        let address = unsafe {
            match self.1 {
                Some(look_up) => look_up(c_name.as_ptr()),
                None => self.0.get::<Pointer>(c_name).map_or(null_mut(), |symbol| *symbol),
            }
        };
        assert!(!address.is_null(), "there is no {c_name:?}");
        address
    }
}

/// An API that EGL makes contexts for. The values are EGL's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// OpenGL 3.2 or later.
    Desktop = 0x30A2,
    /// OpenGL ES 3.2.
    Embedded = 0x30A0,
}

/// A context with no surface. It starts current on the thread that makes it.
pub struct Headless {
    functions: Functions,
    /// Xlib, if the context is GLX's.
    xlib: Option<Functions>,
    display: Pointer,
    context: Pointer,
}

impl Headless {
    /// Makes a context on the first of EGL's devices that works, or else on its surfaceless platform.
    pub fn egl(api: Api) -> Fallible<Headless> {
        const PLATFORM_DEVICE: u32 = 0x313F;
        const PLATFORM_SURFACELESS: u32 = 0x31DD;
        const FOR_PBUFFERS: [i32; 5] = [0x3033, 1, 0x3040, 0, 0x3038];
        const VERSION_3_2: [i32; 5] = [0x3098, 3, 0x30FB, 2, 0x3038];
        let egl = Functions::open("libEGL.so.1", Some("eglGetProcAddress"))?;
        let (none, mut devices, mut count, mut config): (Pointer, [Pointer; 16], _, Pointer) =
            (null_mut(), [null_mut(); 16], 0, null_mut());
        // SAFETY: the arguments are as EGL's header declares them, and each result has room.
        let (display, context) = unsafe {
            gl!(egl, eglQueryDevicesEXT(16, devices.as_mut_ptr(), &raw mut count));
            let platforms = devices[..count as usize]
                .iter()
                .map(|&device| (PLATFORM_DEVICE, device))
                .chain([(PLATFORM_SURFACELESS, none)]);
            let mut displays = platforms.map(
                |(platform, native)| gl!(egl, eglGetPlatformDisplayEXT(platform, native, none) -> Pointer),
            );
            let display = displays
                .find(|&display| gl!(egl, eglInitialize(display, none, none) -> u32) != 0)
                .ok_or("EGL has no display")?;
            gl!(egl, eglBindAPI(api as u32));
            gl!(egl, eglChooseConfig(display, FOR_PBUFFERS.as_ptr(), &raw mut config, 1, &raw mut count));
            (display, gl!(egl, eglCreateContext(display, config, none, VERSION_3_2.as_ptr()) -> Pointer))
        };
        Headless { functions: egl, xlib: None, display, context }.started()
    }

    /// Makes a context on an X display, such as `:0`.
    pub fn glx(display_name: &CStr) -> Fallible<Headless> {
        const VERSION_3_2: [i32; 5] = [0x2091, 3, 0x2092, 2, 0];
        let (xlib, glx) = (
            Functions::open("libX11.so.6", None)?,
            Functions::open("libGLX.so.0", Some("glXGetProcAddressARB"))?,
        );
        // SAFETY: the arguments are as the headers declare them, and a list of configurations has at least one.
        let (display, context) = unsafe {
            let (display, mut count) = (gl!(xlib, XOpenDisplay(display_name.as_ptr()) -> Pointer), 0);
            if display.is_null() {
                return Err(format!("cannot open display {display_name:?}").into());
            }
            let configs =
                gl!(glx, glXChooseFBConfig(display, 0, null::<i32>(), &raw mut count) -> *mut Pointer);
            let config = *configs.as_ref().ok_or("the display has no GLX")?;
            gl!(xlib, XFree(configs));
            (
                display,
                gl!(glx, glXCreateContextAttribsARB(display, config, null::<c_void>(), 1, VERSION_3_2.as_ptr()) -> Pointer),
            )
        };
        Headless { functions: glx, xlib: Some(xlib), display, context }.started()
    }

    fn started(self) -> Fallible<Headless> {
        if self.context.is_null() || !self.bind(self.context) {
            return Err("there is no OpenGL 3.2 without a surface".into());
        }
        Ok(self)
    }

    fn bind(&self, context: Pointer) -> bool {
        // SAFETY: the display is open, and the context is null or ours.
        0 != unsafe {
            match self.xlib {
                Some(_) => gl!(self, glXMakeContextCurrent(self.display, 0usize, 0usize, context) -> u32),
                None => gl!(self, eglMakeCurrent(self.display, 0usize, 0usize, context) -> u32),
            }
        }
    }

    /// Makes it this thread's context again.
    pub fn make_current(&self) {
        assert!(self.bind(self.context), "the context is current on another thread");
    }

    /// The address of a function, for [`gl!`](crate::gl). Panics if there is none.
    pub fn function(&self, name_with_nul: &str) -> Pointer {
        self.functions.function(name_with_nul)
    }

    /// The context properties that name it.
    pub fn properties(&self, device: Device) -> [cl_context_properties; 6] {
        let display = if self.xlib.is_some() { CL_GLX_DISPLAY_KHR } else { CL_EGL_DISPLAY_KHR };
        [
            CL_CONTEXT_PLATFORM,
            device.platform() as _,
            CL_GL_CONTEXT_KHR,
            self.context as _,
            display,
            self.display as _,
        ]
    }

    /// Starts OpenCL in a context that shares this one's objects.
    pub fn session(&self, device: Device) -> crate::Result<Session> {
        // SAFETY: the display and the context are live.
        let context = unsafe { Context::with_properties(&[device], &self.properties(device)) }?;
        Ok(Session { library: device.library(), device, queue: context.queue(device, 0)?, context })
    }

    /// Makes one object of a kind, such as `Textures`.
    pub fn generate(&self, kind: &str) -> u32 {
        let mut name = 0;
        // SAFETY: every `glGen*` function has this type.
        unsafe {
            std::mem::transmute::<Pointer, unsafe extern "C" fn(i32, *mut u32)>(
                self.function(&format!("glGen{kind}\0")),
            )(1, &mut name)
        };
        name
    }

    /// Fails if OpenGL has had an error since the last call.
    pub fn check(&self) -> Fallible {
        // SAFETY: it has no arguments.
        match unsafe { gl!(self, glGetError() -> u32) } {
            0 => Ok(()),
            error => Err(format!("OpenGL gave error {error:#x}").into()),
        }
    }
}

impl Drop for Headless {
    fn drop(&mut self) {
        self.bind(null_mut());
        // SAFETY: the context and an X display are ours. An EGL display is the whole process's, so it stays.
        unsafe {
            match &self.xlib {
                Some(xlib) => {
                    if !self.context.is_null() {
                        gl!(self, glXDestroyContext(self.display, self.context));
                    }
                    gl!(xlib, XCloseDisplay(self.display));
                }
                None => gl!(self, eglDestroyContext(self.display, self.context)),
            }
        }
    }
}
