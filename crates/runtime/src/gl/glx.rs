//! A context in the share group of one that GLX made. It uses the application's connection to the X server,
//! and only while it is being made or destroyed.

use std::{
    ffi::{c_char, c_ulong},
    ptr::null_mut,
    sync::{Arc, OnceLock, Weak},
};

use parking_lot::Mutex;

use super::{
    Current, Handles,
    api::{Gl, Pointer, fetch, functions, loaded_library},
    bad_context,
    worker::Worker,
};
use crate::Result;

const SCREEN: i32 = 0x800C;
const FBCONFIG_ID: i32 = 0x8013;
const VERSION_3_2: [i32; 4] = [0x2091, 3, 0x2092, 2];

/// Contexts share only if they agree on these settings, which cannot be asked for. So each is tried: none,
/// losing the context on a reset, and not checking for errors.
const SETTINGS: [&[i32]; 3] = [&[], &[0x8256, 0x8252], &[0x31B3, 1]];

type Handler = Option<unsafe extern "C" fn(Pointer, Pointer) -> i32>;

functions! {
    Xlib {
        XSetErrorHandler(Handler) -> Handler;
        XSync(Pointer, i32) -> i32;
        XFree(Pointer) -> i32;
        XAddExtension(Pointer) -> *const i32;
        XESetCloseDisplay(Pointer, i32, Handler) -> Handler;
    }
}

functions! {
    LookUp {
        glXGetProcAddressARB(*const c_char) -> Pointer;
    }
}

functions! {
    Glx {
        glXGetCurrentContext() -> Pointer;
        glXQueryContext(Pointer, Pointer, i32, *mut i32) -> i32;
        glXGetFBConfigs(Pointer, i32, *mut i32) -> *mut Pointer;
        glXGetFBConfigAttrib(Pointer, Pointer, i32, *mut i32) -> i32;
        glXCreateContextAttribsARB(Pointer, Pointer, Pointer, i32, *const i32) -> Pointer;
        glXMakeContextCurrent(Pointer, c_ulong, c_ulong, Pointer) -> i32;
        glXDestroyContext(Pointer, Pointer);
        glFinish();
    }
}

struct Api {
    xlib: Xlib,
    look_up: LookUp,
    glx: Glx,
}

/// Set once a context has been joined.
static API: OnceLock<Api> = OnceLock::new();

/// The workers on each display that is open and has had any.
static WORKERS: Mutex<Vec<(usize, Vec<Weak<Worker>>)>> = Mutex::new(Vec::new());

fn load() -> Result<&'static Api> {
    if let Some(api) = API.get() {
        return Ok(api);
    }
    let missing = || bad_context("the process has not loaded GLX");
    // SAFETY: each looks names up in the library that defines them.
    let api = unsafe {
        let xlib = Xlib::load(loaded_library(&[c"libX11.so.6"]).ok_or_else(missing)?)?;
        let look_up = LookUp::load(loaded_library(&[c"libGL.so.1", c"libGLX.so.0"]).ok_or_else(missing)?)?;
        Api { glx: Glx::load(|name| (look_up.glXGetProcAddressARB)(name))?, xlib, look_up }
    };
    Ok(API.get_or_init(|| api))
}

pub fn finish_current() {
    let Some(Api { glx, .. }) = API.get() else { return };
    // SAFETY: neither has arguments, and a context is current for the second.
    unsafe {
        if !(glx.glXGetCurrentContext)().is_null() {
            (glx.glFinish)();
        }
    }
}

/// Stops a worker when its display is closed. Programs often do that before they release OpenCL's objects.
///
/// # Safety
/// The display is open.
pub unsafe fn stop_with_display(display: usize, worker: &Arc<Worker>) -> Result<()> {
    extern "C" fn closing(display: Pointer, _: Pointer) -> i32 {
        let closed = WORKERS.lock().extract_if(.., |(other, _)| *other == display.addr()).next();
        closed
            .iter()
            .flat_map(|(_, workers)| workers)
            .filter_map(Weak::upgrade)
            .for_each(|worker| worker.stop());
        0
    }
    let (xlib, mut displays) = (&load()?.xlib, WORKERS.lock());
    if let Some((_, workers)) = displays.iter_mut().find(|(other, _)| *other == display) {
        workers.retain(|worker| worker.strong_count() != 0);
        workers.push(Arc::downgrade(worker));
        return Ok(());
    }
    // SAFETY: the display is open, and an extension's codes start with its number. Xlib runs the newest hook first, so GLX still works in ours.
    unsafe {
        let number = (xlib.XAddExtension)(display as Pointer)
            .as_ref()
            .ok_or_else(|| bad_context("Xlib is out of memory"))?;
        (xlib.XESetCloseDisplay)(display as Pointer, *number, Some(closing));
    }
    displays.push((display, vec![Arc::downgrade(worker)]));
    Ok(())
}

pub struct Context {
    gl: Gl,
    _owned: Owned,
}

struct Owned {
    glx: &'static Glx,
    display: Pointer,
    raw: Pointer,
}

impl Context {
    /// Makes a context, current on this thread and with no drawable.
    ///
    /// # Safety
    /// The display is open, and stays so while the context lasts.
    pub unsafe fn join(handles: Handles) -> Result<Context> {
        extern "C" fn ignore(_: Pointer, _: Pointer) -> i32 {
            0
        }
        // Xlib has one error handler for the process, and the default ends it.
        static HANDLER: Mutex<()> = Mutex::new(());
        let (api, display, _turn) = (load()?, handles.display as Pointer, HANDLER.lock());
        // SAFETY: the caller's contract. The round trips keep our errors and the application's apart.
        unsafe {
            (api.xlib.XSync)(display, 0);
            let earlier = (api.xlib.XSetErrorHandler)(Some(ignore));
            let context = Context::create(api, display, handles.context as Pointer);
            (api.xlib.XSync)(display, 0);
            (api.xlib.XSetErrorHandler)(earlier);
            context
        }
    }

    /// # Safety
    /// As for [`Context::join`].
    unsafe fn create(
        Api { xlib, look_up, glx }: &'static Api,
        display: Pointer,
        theirs: Pointer,
    ) -> Result<Context> {
        // SAFETY: the caller's contract. GLX checks contexts, each list ends with zero, and each result has room.
        unsafe {
            let mut screen = -1;
            (glx.glXQueryContext)(display, theirs, SCREEN, &mut screen);
            if screen < 0 {
                return Err(bad_context("the display has no such context"));
            }
            let id = fetch(|id| {
                (glx.glXQueryContext)(display, theirs, FBCONFIG_ID, id);
            });
            let mut count = 0;
            let configs = (glx.glXGetFBConfigs)(display, screen, &mut count);
            if configs.is_null() || count < 1 {
                return Err(bad_context("the screen has no configurations"));
            }
            let id_of = |config| {
                fetch(|id| {
                    (glx.glXGetFBConfigAttrib)(display, config, FBCONFIG_ID, id);
                })
            };
            // Any will do for a context that was made without one.
            let config = std::slice::from_raw_parts(configs, count as usize)
                .iter()
                .copied()
                .find(|&config| id_of(config) == id)
                .unwrap_or(*configs);
            (xlib.XFree)(configs.cast());
            let create = |settings| {
                (glx.glXCreateContextAttribsARB)(
                    display,
                    config,
                    theirs,
                    1,
                    [&VERSION_3_2[..], settings, &[0]].concat().as_ptr(),
                )
            };
            let raw = SETTINGS.into_iter().map(create).find(|raw| !raw.is_null());
            let raw = raw.ok_or_else(|| bad_context("no direct context of OpenGL 3.2 can share with it"))?;
            let owned = Owned { glx, display, raw };
            if (glx.glXMakeContextCurrent)(display, 0, 0, raw) == 0 {
                return Err(bad_context("a context cannot be used without a drawable"));
            }
            Ok(Context { gl: Gl::new(|name| (look_up.glXGetProcAddressARB)(name), true)?, _owned: owned })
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
        // SAFETY: the display is still open, and the context is ours.
        unsafe {
            (self.glx.glXMakeContextCurrent)(self.display, 0, 0, null_mut());
            (self.glx.glXDestroyContext)(self.display, self.raw);
        }
    }
}
