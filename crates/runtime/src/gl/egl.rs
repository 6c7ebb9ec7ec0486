//! A context in the share group of one that EGL made.

use std::{ffi::c_char, ptr::null_mut, sync::OnceLock};

use super::{
    Current, Handles,
    api::{Gl, Pointer, fetch, functions, loaded_library},
    bad_context,
};
use crate::Result;

const NONE: i32 = 0x3038;
const CONFIG_ID: i32 = 0x3028;
const CONTEXT_CLIENT_TYPE: i32 = 0x3097;
const MAJOR_VERSION: i32 = 0x3098;
const MINOR_VERSION: i32 = 0x30FB;
const OPENGL_API: i32 = 0x30A2;

/// Contexts share only if they agree on these settings, which cannot be asked for. So each is tried: none,
/// losing the context on a reset (in EGL 1.5's words, then the extension's), and not checking for errors.
const SETTINGS: [&[i32]; 4] = [&[], &[0x31BD, 0x31BF], &[0x3138, 0x31BF], &[0x31B3, 1]];

functions! {
    Egl {
        eglGetProcAddress(*const c_char) -> Pointer;
        eglGetError() -> i32;
        eglBindAPI(i32) -> u32;
        eglGetCurrentContext() -> Pointer;
        eglQueryContext(Pointer, Pointer, i32, *mut i32) -> u32;
        eglChooseConfig(Pointer, *const i32, *mut Pointer, i32, *mut i32) -> u32;
        eglCreateContext(Pointer, Pointer, Pointer, *const i32) -> Pointer;
        eglMakeCurrent(Pointer, Pointer, Pointer, Pointer) -> u32;
        eglDestroyContext(Pointer, Pointer) -> u32;
        eglReleaseThread() -> u32;
    }
}

functions! {
    Finish {
        glFinish();
    }
}

/// Set once a context has been joined.
static EGL: OnceLock<(Egl, Finish)> = OnceLock::new();

fn load() -> Result<&'static Egl> {
    if EGL.get().is_none() {
        let library =
            loaded_library(&[c"libEGL.so.1"]).ok_or_else(|| bad_context("the process has not loaded EGL"))?;
        // SAFETY: both look names up in EGL.
        let loaded = unsafe {
            let egl = Egl::load(library)?;
            let finish = Finish::load(|name| (egl.eglGetProcAddress)(name))?;
            (egl, finish)
        };
        EGL.get_or_init(|| loaded);
    }
    Ok(&EGL.wait().0)
}

pub fn finish_current() {
    let Some((egl, finish)) = EGL.get() else { return };
    // SAFETY: neither has arguments, and a context is current for the second.
    unsafe {
        if !(egl.eglGetCurrentContext)().is_null() {
            (finish.glFinish)();
        }
    }
}

pub struct Context {
    gl: Gl,
    _owned: Owned,
}

struct Owned {
    egl: &'static Egl,
    display: Pointer,
    raw: Pointer,
}

impl Context {
    /// Makes a context, current on this thread and with no surface.
    pub fn join(handles: Handles) -> Result<Context> {
        let (egl, display, theirs) = (load()?, handles.display as Pointer, handles.context as Pointer);
        // SAFETY: EGL checks its handles, each list ends with `NONE`, and each result has room.
        unsafe {
            let refused = |what: &str| bad_context(format!("{what} (EGL error {:#x})", (egl.eglGetError)()));
            let query = |name| {
                fetch(|value| {
                    (egl.eglQueryContext)(display, theirs, name, value);
                })
            };
            let api = query(CONTEXT_CLIENT_TYPE);
            if api == 0 {
                return Err(refused("the display has no such context"));
            }
            (egl.eglBindAPI)(api);
            // It stays null for a context that was made without one.
            let mut config = null_mut();
            if let id @ 1.. = query(CONFIG_ID) {
                (egl.eglChooseConfig)(display, [CONFIG_ID, id, NONE].as_ptr(), &mut config, 1, &mut 0);
            }
            let version = [MAJOR_VERSION, 3, MINOR_VERSION, if api == OPENGL_API { 2 } else { 1 }];
            let create = |settings| {
                (egl.eglCreateContext)(
                    display,
                    config,
                    theirs,
                    [&version[..], settings, &[NONE]].concat().as_ptr(),
                )
            };
            let raw = SETTINGS.into_iter().map(create).find(|raw| !raw.is_null());
            let raw =
                raw.ok_or_else(|| refused("no context of OpenGL 3.2 or OpenGL ES 3.1 can share with it"))?;
            let owned = Owned { egl, display, raw };
            if (egl.eglMakeCurrent)(display, null_mut(), null_mut(), raw) == 0 {
                return Err(refused("a context cannot be used without a surface"));
            }
            Ok(Context {
                gl: Gl::new(|name| (egl.eglGetProcAddress)(name), api == OPENGL_API)?,
                _owned: owned,
            })
        }
    }
}

impl Current for Context {
    fn gl(&self) -> &Gl {
        &self.gl
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: EGL checks its handles, even after the display has been terminated.
        unsafe {
            (self.egl.eglMakeCurrent)(self.display, null_mut(), null_mut(), null_mut());
            (self.egl.eglDestroyContext)(self.display, self.raw);
            (self.egl.eglReleaseThread)();
        }
    }
}
