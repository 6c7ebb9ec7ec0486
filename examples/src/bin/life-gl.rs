//! Plays Conway's Life in OpenCL, draws each generation with OpenGL from the shared texture, and checks
//! and saves the last frame. It needs EGL, but no display. See `../life_gl.rs`.
//! Usage: `life-gl [LIBRARY [PICTURE]]`; the picture is `life-gl.png` by default.

use std::{fs::File, path::PathBuf};

use clinker_examples::{
    Fallible,
    life::Grid,
    life_gl::Game,
    opengl::{Api, Headless},
    start_sample,
};

const GENERATIONS: usize = 50;
/// The side of a cell in pixels.
const ZOOM: usize = 4;

fn main() -> Fallible {
    let (cl, start) = (start_sample()?, Grid::random(161, 101, 1));
    let mut game = Game::new(Headless::egl(Api::Desktop)?, cl.device, &start, ZOOM)?;
    (0..GENERATIONS).try_for_each(|_| game.frame())?;
    let pixels = game.read_frame(&start.run_on_host(GENERATIONS))?;

    let path = std::env::args_os().nth(2).map_or("life-gl.png".into(), PathBuf::from);
    let mut picture =
        png::Encoder::new(File::create(&path)?, (start.width * ZOOM) as u32, (start.height * ZOOM) as u32);
    picture.set_color(png::ColorType::Rgba);
    let mut picture = picture.write_header()?;
    picture.write_image_data(pixels.as_flattened())?;
    picture.finish()?;
    println!("frame {GENERATIONS} shows the host's grid; see {}", path.display());
    Ok(())
}
