//! Conway's Life computed by OpenCL in two shared textures, and drawn from them by OpenGL.

use std::ptr::null;

use opencl_sys::CL_MEM_READ_WRITE;

use crate::{
    Device, Fallible, Kernel, Memory, Session, gl,
    life::Grid,
    opengl::{Headless, names::*},
};

/// One triangle that covers the frame.
const VERTEX: &std::ffi::CStr = c"#version 150
    out vec2 at;
    void main() { at = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2; gl_Position = vec4(at * 2 - 1, 0, 1); }";

const FRAGMENT: &std::ffi::CStr = c"#version 150
    uniform sampler2D cells;
    in vec2 at;
    out vec4 colour;
    void main() {
        bool alive = texelFetch(cells, ivec2(at * textureSize(cells, 0)), 0).r > 0.5;
        colour = alive ? vec4(1, 0.8, 0.2, 1) : vec4(0, 0.2, 0.4, 1);
    }";

/// The colours that the shader gives to dead and live cells.
const COLOURS: [[u8; 4]; 2] = [[0, 51, 102, 255], [255, 204, 51, 255]];

/// A game in progress.
pub struct Game {
    kernel: Kernel,
    /// Each texture with its image, the current generation first.
    cells: [(u32, Memory); 2],
    cl: Session,
    gl: Headless,
    size: [usize; 2],
    zoom: usize,
}

impl Game {
    /// Starts from a grid, with a frame of `zoom` pixels to a cell's side.
    pub fn new(gl: Headless, device: Device, start: &Grid, zoom: usize) -> Fallible<Game> {
        let cl = gl.session(device)?;
        let (size, pixels): (_, Vec<_>) =
            ([start.width, start.height], start.cells.iter().map(|&cell| [255 * cell; 4]).collect());
        let texture = || -> Fallible<_> {
            let (name, [width, height]) = (gl.generate("Textures"), size.map(|count| count as i32));
            // SAFETY: the context is current, and `pixels` has one for each cell.
            unsafe {
                gl!(gl, glBindTexture(GL_TEXTURE_2D, name));
                gl!(gl, glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST));
                gl!(
                    gl,
                    glTexImage2D(
                        GL_TEXTURE_2D,
                        0,
                        GL_RGBA8,
                        width,
                        height,
                        0,
                        GL_RGBA,
                        GL_UNSIGNED_BYTE,
                        pixels.as_ptr()
                    )
                );
            }
            Ok((name, cl.context.gl_texture(CL_MEM_READ_WRITE, GL_TEXTURE_2D, 0, name)?))
        };
        let cells = [texture()?, texture()?];
        prepare_to_draw(&gl, size.map(|count| (count * zoom) as i32))?;
        let kernel = cl.kernel(include_str!("../kernels/life_image.cl"), "life")?;
        Ok(Game { kernel, cells, cl, gl, size, zoom })
    }

    /// Computes the next generation, draws it, and waits for OpenGL.
    pub fn frame(&mut self) -> Fallible {
        let (Game { cl, gl, kernel, .. }, [(_, now), (texture, next)]) = (&*self, &self.cells);
        gl.make_current();
        kernel.set_args(&[now, next])?;
        cl.queue.with_gl(cl.device, &[now, next], || cl.queue.launch(kernel, &self.size, &[]))?;
        // SAFETY: the context is current, and no argument is a pointer.
        unsafe {
            gl!(gl, glBindTexture(GL_TEXTURE_2D, *texture));
            gl!(gl, glDrawArrays(GL_TRIANGLES, 0, 3));
            gl!(gl, glFinish());
        }
        self.cells.swap(0, 1);
        self.gl.check()
    }

    /// Reads the frame back, and fails unless it shows this grid.
    pub fn read_frame(&self, expected: &Grid) -> Fallible<Vec<[u8; 4]>> {
        let ([width, height], zoom) = (self.size.map(|count| count * self.zoom), self.zoom);
        let mut pixels = vec![[0u8; 4]; width * height];
        self.gl.make_current();
        // SAFETY: the context is current, and `pixels` has room for the frame.
        unsafe {
            gl!(
                self.gl,
                glReadPixels(
                    0,
                    0,
                    width as i32,
                    height as i32,
                    GL_RGBA,
                    GL_UNSIGNED_BYTE,
                    pixels.as_mut_ptr()
                )
            )
        };
        let colour = |pixel: usize| {
            COLOURS[usize::from(expected.cells[pixel / width / zoom * expected.width + pixel % width / zoom])]
        };
        match (0..pixels.len()).find(|&pixel| pixels[pixel] != colour(pixel)) {
            Some(pixel) => {
                Err(format!("pixel {pixel} is {:?}, not {:?}", pixels[pixel], colour(pixel)).into())
            }
            None => Ok(pixels),
        }
    }
}

/// Binds the shaders, and a framebuffer of a size.
fn prepare_to_draw(gl: &Headless, [width, height]: [i32; 2]) -> Fallible {
    // SAFETY: the context is current, and each source ends with NUL.
    unsafe {
        let program = gl!(gl, glCreateProgram() -> u32);
        for (stage, source) in [(GL_VERTEX_SHADER, VERTEX), (GL_FRAGMENT_SHADER, FRAGMENT)] {
            let shader = gl!(gl, glCreateShader(stage) -> u32);
            gl!(gl, glShaderSource(shader, 1, [source.as_ptr()].as_ptr(), null::<i32>()));
            gl!(gl, glCompileShader(shader));
            gl!(gl, glAttachShader(program, shader));
        }
        gl!(gl, glLinkProgram(program));
        gl!(gl, glUseProgram(program));
        gl!(gl, glBindVertexArray(gl.generate("VertexArrays")));
        let frame = gl.generate("Renderbuffers");
        gl!(gl, glBindRenderbuffer(GL_RENDERBUFFER, frame));
        gl!(gl, glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, width, height));
        gl!(gl, glBindFramebuffer(GL_FRAMEBUFFER, gl.generate("Framebuffers")));
        gl!(gl, glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, frame));
        gl!(gl, glViewport(0, 0, width, height));
    }
    gl.check()
}
