//! `cl_khr_gl_sharing`.

use clinker_runtime::{
    gl::{Handles, Name, ShareGroup, WindowSystem},
    memory::{Direction, hand_over},
};

use crate::{context::check_properties, platform, prelude::*};

/// The context properties that name an OpenGL context.
pub(crate) const PROPERTIES: [cl_context_properties; 5] =
    [CL_GL_CONTEXT_KHR, CL_EGL_DISPLAY_KHR, CL_GLX_DISPLAY_KHR, CL_WGL_HDC_KHR, CL_CGL_SHAREGROUP_KHR];

/// Joins the share group that a context's properties name, if they name one.
///
/// # Safety
/// A GLX display among them is open.
pub(crate) unsafe fn share_group(properties: &[cl_context_properties]) -> Result<Option<ShareGroup>> {
    let find = |name| {
        properties.as_chunks().0.iter().find(|[other, _]| *other == name).map(|[_, value]| *value as usize)
    };
    let [context, egl, glx, wgl, cgl] = PROPERTIES.map(|name| find(name).unwrap_or(0));
    ensure!(wgl == 0 && cgl == 0, CL_INVALID_OPERATION, "only EGL and GLX contexts can be shared with");
    let (system, display) = match (context, egl, glx) {
        (_, 1.., 1..) => bail!(CL_INVALID_OPERATION, "both an EGL and a GLX display are given"),
        (0, ..) => return Ok(None),
        (_, 0, 0) => {
            bail!(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, "the OpenGL context's display is not given")
        }
        (_, display, 0) => (WindowSystem::Egl, display),
        (_, _, display) => (WindowSystem::Glx, display),
    };
    ensure!(
        find(CL_CONTEXT_INTEROP_USER_SYNC).is_none(),
        CL_INVALID_PROPERTY,
        "CL_CONTEXT_INTEROP_USER_SYNC does not apply to OpenGL"
    );
    // SAFETY: the caller's contract.
    unsafe { ShareGroup::join(Handles { system, display, context }) }.map(Some)
}

fn create(context: cl_context, flags: cl_mem_flags, name: Name) -> Result<cl_mem> {
    Ok(Memory::from_gl(Context::from_handle(context)?, flags, name)?.into_handle())
}

/// For the calls of OpenCL 1.0, each of which takes one type of texture.
fn create_of_type(
    context: cl_context,
    flags: cl_mem_flags,
    name: Name,
    kind: cl_gl_object_type,
) -> Result<cl_mem> {
    Context::from_handle(context)?.share_group()?;
    ensure!(name.info()?.0 == kind, CL_INVALID_VALUE, "this call does not take {name:?}");
    create(context, flags, name)
}

fn name_of(memory: cl_mem) -> Result<Name> {
    Memory::from_handle(memory)?
        .gl_name()
        .ok_or_else(|| Error::new(CL_INVALID_GL_OBJECT, "the object was not made from one of OpenGL's"))
}

/// # Safety
/// `handles` is null or holds `count` values.
unsafe fn pass(call: Enqueue, count: cl_uint, handles: *const cl_mem, direction: Direction) -> Result<()> {
    let group = call.queue.context().share_group()?;
    // SAFETY: the caller's contract.
    let handles = unsafe { args::list(count, handles, CL_INVALID_VALUE) }?;
    let objects = handles.iter().map(|&handle| call.memory(handle)).collect::<Result<Vec<_>>>()?;
    ensure!(
        objects.iter().all(|memory| memory.is_from_gl()),
        CL_INVALID_GL_OBJECT,
        "an object was not made from one of OpenGL's"
    );
    let kind = match direction {
        Direction::Acquire => {
            group.finish_callers_commands();
            CL_COMMAND_ACQUIRE_GL_OBJECTS
        }
        Direction::Release => CL_COMMAND_RELEASE_GL_OBJECTS,
    };
    call.run(kind, hand_over(objects, direction))
}

entry!(
    #[version("1.0")]
    fn clGetGLContextInfoKHR(
        properties: *const cl_context_properties,
        name: cl_gl_context_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        // SAFETY: the application's list is null or ends with a zero, and its other pointers are null or have the room that it states.
        let (properties, out) =
            unsafe { (args::properties(properties), InfoOut::new(size, value, size_ret)) };
        check_properties(&properties, CL_INVALID_VALUE)?;
        // SAFETY: the application's display is open.
        let Some(group) = (unsafe { share_group(&properties) })? else {
            bail!(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, "no OpenGL context is given")
        };
        let mut devices: Vec<_> =
            platform::platform().devices().filter(|device| device.has("cl_khr_gl_sharing")).collect();
        match name {
            CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR if !devices.is_empty() => {
                devices = vec![group.closest(&devices)]
            }
            CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR | CL_DEVICES_FOR_GL_CONTEXT_KHR => {}
            _ => return out.unknown(name),
        }
        out.put_slice::<cl_device_id>(&devices.iter().map(|device| device.handle()).collect::<Vec<_>>())
    }

    #[version("1.0")]
    fn clCreateFromGLBuffer(context: cl_context, flags: cl_mem_flags, name: cl_GLuint) -> Result<cl_mem> {
        create(context, flags, Name::Buffer(name))
    }

    #[version("1.0")]
    fn clCreateFromGLRenderbuffer(
        context: cl_context,
        flags: cl_mem_flags,
        name: cl_GLuint,
    ) -> Result<cl_mem> {
        create(context, flags, Name::Renderbuffer(name))
    }

    #[version("1.2")]
    fn clCreateFromGLTexture(
        context: cl_context,
        flags: cl_mem_flags,
        target: cl_GLenum,
        level: cl_GLint,
        name: cl_GLuint,
    ) -> Result<cl_mem> {
        create(context, flags, Name::Texture { target, level, name })
    }

    #[version("1.0")]
    fn clCreateFromGLTexture2D(
        context: cl_context,
        flags: cl_mem_flags,
        target: cl_GLenum,
        level: cl_GLint,
        name: cl_GLuint,
    ) -> Result<cl_mem> {
        create_of_type(context, flags, Name::Texture { target, level, name }, CL_GL_OBJECT_TEXTURE2D)
    }

    #[version("1.0")]
    fn clCreateFromGLTexture3D(
        context: cl_context,
        flags: cl_mem_flags,
        target: cl_GLenum,
        level: cl_GLint,
        name: cl_GLuint,
    ) -> Result<cl_mem> {
        create_of_type(context, flags, Name::Texture { target, level, name }, CL_GL_OBJECT_TEXTURE3D)
    }

    #[version("1.0")]
    fn clGetGLObjectInfo(
        memory: cl_mem,
        type_ret: *mut cl_gl_object_type,
        name_ret: *mut cl_GLuint,
    ) -> Result<()> {
        let (kind, name) = name_of(memory)?.info()?;
        // SAFETY: the application's pointers are null or writable.
        unsafe {
            args::store(type_ret, kind);
            args::store(name_ret, name);
        }
        Ok(())
    }

    #[version("1.0")]
    fn clGetGLTextureInfo(
        memory: cl_mem,
        name: cl_gl_texture_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let Name::Texture { target, level, .. } = name_of(memory)? else {
            bail!(CL_INVALID_GL_OBJECT, "the object was not made from a texture")
        };
        ensure!(
            !value.is_null() || !size_ret.is_null(),
            CL_INVALID_VALUE,
            "both the value and the size are null"
        );
        // SAFETY: the application's pointers are null or have the room that it states.
        let out = unsafe { InfoOut::new(size, value, size_ret) };
        match name {
            CL_GL_TEXTURE_TARGET => out.put::<cl_GLenum>(target),
            CL_GL_MIPMAP_LEVEL => out.put::<cl_GLint>(level),
            _ => out.unknown(name),
        }
    }

    #[version("1.0")]
    fn clEnqueueAcquireGLObjects(
        queue: cl_command_queue,
        count: cl_uint,
        objects: *const cl_mem,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's lists and event pointer are null or valid.
        unsafe {
            pass(Enqueue::new(queue, wait_count, wait_list, event)?, count, objects, Direction::Acquire)
        }
    }

    #[version("1.0")]
    fn clEnqueueReleaseGLObjects(
        queue: cl_command_queue,
        count: cl_uint,
        objects: *const cl_mem,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event: *mut cl_event,
    ) -> Result<()> {
        // SAFETY: the application's lists and event pointer are null or valid.
        unsafe {
            pass(Enqueue::new(queue, wait_count, wait_list, event)?, count, objects, Direction::Release)
        }
    }
);
