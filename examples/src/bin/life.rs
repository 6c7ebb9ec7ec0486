//! Plays Conway's Life on the device, checks it against the host, and writes a picture.
//! Usage: `life [LIBRARY [PICTURE]]`; the picture is `life.png` by default.

use std::{fs::File, path::PathBuf};

use clinker_examples::{Fallible, life::Grid, start_sample};

const GENERATIONS: usize = 100;
/// The side of a cell in pixels.
const ZOOM: usize = 3;

fn main() -> Fallible {
    let cl = start_sample()?;
    let start = Grid::random(301, 201, 1);
    let end = start.run_on_device(&cl, GENERATIONS)?;
    if end != start.run_on_host(GENERATIONS) {
        return Err("the device and the host disagree".into());
    }

    let path = std::env::args_os().nth(2).map_or("life.png".into(), PathBuf::from);
    let (width, height) = (end.width * ZOOM, end.height * ZOOM);
    let shade = |pixel: usize| 255 - 255 * end.cells[pixel / width / ZOOM * end.width + pixel % width / ZOOM];
    let mut picture = png::Encoder::new(File::create(&path)?, width as u32, height as u32).write_header()?;
    picture.write_image_data(&(0..width * height).map(shade).collect::<Vec<_>>())?;
    picture.finish()?;
    println!("generation {GENERATIONS} matches the host's; see {}", path.display());
    Ok(())
}
