//! Finding out what an OpenGL object is.

use clinker_translator::ImageShape;
use opencl_sys::*;

use super::{api::*, formats::Format};
use crate::{Result, bail, ensure, memory::ImageDescription};

/// An OpenGL object, as the application names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// A buffer.
    Buffer(u32),
    /// One level of a texture, or of a cube map's face.
    Texture {
        /// Its type, or the face.
        target: u32,
        /// The mipmap level.
        level: i32,
        /// The texture.
        name: u32,
    },
    /// A renderbuffer.
    Renderbuffer(u32),
}

/// An object that can be shared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Object {
    pub name: Name,
    /// The size of its contents, without padding.
    pub bytes: usize,
    /// `None` for a buffer.
    pub image: Option<ImageDescription>,
    pub(super) store: Store,
}

/// Where an object's contents are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Store {
    Buffer { name: u32, offset: isize },
    Texture(Texture, Pixels),
    Renderbuffer(u32, Pixels),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Texture {
    pub name: u32,
    /// What it is bound as, which for a face of a cube map is not its target.
    pub binding: u32,
    pub target: u32,
    pub level: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pixels {
    pub shape: ImageShape,
    pub format: Format,
    pub size: [i32; 3],
}

/// What a texture's target means: its binding, and its types in OpenCL.
fn meaning(target: u32) -> Result<(u32, ImageShape, cl_gl_object_type)> {
    Ok(match target {
        TEXTURE_1D => (target, ImageShape::D1, CL_GL_OBJECT_TEXTURE1D),
        TEXTURE_1D_ARRAY => (target, ImageShape::D1Array, CL_GL_OBJECT_TEXTURE1D_ARRAY),
        TEXTURE_BUFFER => (target, ImageShape::D1Buffer, CL_GL_OBJECT_TEXTURE_BUFFER),
        TEXTURE_2D | TEXTURE_RECTANGLE => (target, ImageShape::D2, CL_GL_OBJECT_TEXTURE2D),
        TEXTURE_CUBE_MAP_POSITIVE_X..=TEXTURE_CUBE_MAP_NEGATIVE_Z => {
            (TEXTURE_CUBE_MAP, ImageShape::D2, CL_GL_OBJECT_TEXTURE2D)
        }
        TEXTURE_2D_ARRAY => (target, ImageShape::D2Array, CL_GL_OBJECT_TEXTURE2D_ARRAY),
        TEXTURE_3D => (target, ImageShape::D3, CL_GL_OBJECT_TEXTURE3D),
        _ => bail!(CL_INVALID_VALUE, "a texture with target {target:#x} cannot be shared"),
    })
}

impl Name {
    /// Its type and number, as `clGetGLObjectInfo` gives them.
    pub fn info(self) -> Result<(cl_gl_object_type, u32)> {
        Ok(match self {
            Name::Buffer(name) => (CL_GL_OBJECT_BUFFER, name),
            Name::Texture { target, name, .. } => (meaning(target)?.2, name),
            Name::Renderbuffer(name) => (CL_GL_OBJECT_RENDERBUFFER, name),
        })
    }
}

impl Pixels {
    fn object(self, name: Name, store: Store) -> Result<Object> {
        ensure!(self.size.iter().all(|&count| count > 0), CL_INVALID_GL_OBJECT, "{name:?} has no storage");
        let size = self.size.map(|count| count as usize);
        let bytes = self.format.pixel.bytes() * size.iter().product::<usize>();
        Ok(Object { name, bytes, image: Some((self.shape, self.format.pixel, size)), store })
    }
}

impl Gl {
    /// Leaves nothing bound, since a binding would keep an object alive that the application deletes.
    pub(super) fn describe(&self, name: Name) -> Result<Object> {
        match name {
            Name::Buffer(buffer) => Ok(Object {
                name,
                bytes: self.buffer_size(buffer)?,
                image: None,
                store: Store::Buffer { name: buffer, offset: 0 },
            }),
            Name::Renderbuffer(renderbuffer) => self.describe_renderbuffer(renderbuffer),
            Name::Texture { target, level, name: texture } => {
                let (binding, shape, _) = meaning(target)?;
                let texture = Texture { name: texture, binding, target, level };
                self.with_texture(texture, || self.describe_texture(name, texture, shape))
            }
        }
    }

    /// Binds a texture for the length of a call.
    pub(super) fn with_texture<T>(
        &self,
        Texture { name, binding, .. }: Texture,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let gl = &self.common;
        // SAFETY: OpenGL checks names and enumerations.
        unsafe {
            ensure!((gl.glIsTexture)(name) != 0, CL_INVALID_GL_OBJECT, "OpenGL has no texture {name}");
            (gl.glBindTexture)(binding, name);
            self.check(CL_INVALID_GL_OBJECT, "binding the texture to the target")?;
            let outcome = work();
            (gl.glBindTexture)(binding, 0);
            outcome
        }
    }

    fn buffer_size(&self, name: u32) -> Result<usize> {
        let gl = &self.common;
        // SAFETY: OpenGL checks names, and the answer is one value.
        let size = unsafe {
            ensure!((gl.glIsBuffer)(name) != 0, CL_INVALID_GL_OBJECT, "OpenGL has no buffer {name}");
            (gl.glBindBuffer)(COPY_READ_BUFFER, name);
            let size = fetch(|size| (gl.glGetBufferParameteri64v)(COPY_READ_BUFFER, BUFFER_SIZE, size));
            (gl.glBindBuffer)(COPY_READ_BUFFER, 0);
            size
        };
        ensure!(size > 0, CL_INVALID_GL_OBJECT, "OpenGL's buffer {name} has no storage");
        Ok(size as usize)
    }

    fn describe_renderbuffer(&self, name: u32) -> Result<Object> {
        let gl = &self.common;
        let queries = [
            RENDERBUFFER_WIDTH,
            RENDERBUFFER_HEIGHT,
            RENDERBUFFER_INTERNAL_FORMAT,
            RENDERBUFFER_RED_SIZE,
            RENDERBUFFER_SAMPLES,
        ];
        // SAFETY: OpenGL checks names, and each answer is one value.
        let [width, height, internal, red_bits, samples] = unsafe {
            ensure!(
                (gl.glIsRenderbuffer)(name) != 0,
                CL_INVALID_GL_OBJECT,
                "OpenGL has no renderbuffer {name}"
            );
            (gl.glBindRenderbuffer)(RENDERBUFFER, name);
            let answers = queries
                .map(|query| fetch(|value| (gl.glGetRenderbufferParameteriv)(RENDERBUFFER, query, value)));
            (gl.glBindRenderbuffer)(RENDERBUFFER, 0);
            answers
        };
        ensure!(width > 0, CL_INVALID_GL_OBJECT, "OpenGL's renderbuffer {name} has no storage");
        ensure!(samples == 0, CL_INVALID_OPERATION, "a multisample renderbuffer cannot be shared");
        let pixels = Pixels {
            shape: ImageShape::D2,
            format: Format::of(internal as u32, red_bits)?,
            size: [width, height, 1],
        };
        pixels.object(Name::Renderbuffer(name), Store::Renderbuffer(name, pixels))
    }

    /// Describes the texture that is bound.
    fn describe_texture(&self, name: Name, texture: Texture, shape: ImageShape) -> Result<Object> {
        let (gl, Texture { binding, target, level, .. }) = (&self.common, texture);
        let at_level = |level, query| {
            // SAFETY: OpenGL checks enumerations, and each answer is one value.
            fetch(|value| unsafe { (gl.glGetTexLevelParameteriv)(target, level, query, value) })
        };
        let size_at =
            |level| [TEXTURE_WIDTH, TEXTURE_HEIGHT, TEXTURE_DEPTH].map(|query| at_level(level, query));
        let levels = if shape == ImageShape::D1Buffer {
            0..=0
        } else {
            // SAFETY: likewise.
            let [base, most] = [TEXTURE_BASE_LEVEL, TEXTURE_MAX_LEVEL]
                .map(|query| fetch(|value| unsafe { (gl.glGetTexParameteriv)(binding, query, value) }));
            let halved = match shape {
                ImageShape::D3 => 3,
                ImageShape::D2 | ImageShape::D2Array => 2,
                _ => 1,
            };
            let longest = size_at(base).into_iter().take(halved).fold(1, i32::max);
            (if self.desktop.is_some() { base } else { 0 })
                ..=most.min(base.saturating_add(longest.ilog2() as i32))
        };
        ensure!(
            levels.contains(&level),
            CL_INVALID_MIP_LEVEL,
            "the texture has levels {levels:?}, not {level}"
        );
        let size = size_at(level);
        ensure!(size[0] > 0, CL_INVALID_GL_OBJECT, "{name:?} has no storage");
        let format =
            Format::of(at_level(level, TEXTURE_INTERNAL_FORMAT) as u32, at_level(level, TEXTURE_RED_SIZE))?;
        self.check(CL_INVALID_GL_OBJECT, "describing the texture")?;
        if shape != ImageShape::D1Buffer {
            let pixels = Pixels { shape, format, size };
            return pixels.object(name, Store::Texture(texture, pixels));
        }
        let store = Store::Buffer {
            name: at_level(0, TEXTURE_BUFFER_DATA_STORE_BINDING) as u32,
            offset: at_level(0, TEXTURE_BUFFER_OFFSET) as isize,
        };
        // Before OpenGL 4.3 there are no offsets, nor a query for them.
        self.take_error();
        Pixels { shape, format, size: [size[0], 1, 1] }.object(name, store)
    }
}
