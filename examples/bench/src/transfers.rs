//! Rows that move data: between host and device in each way that OpenCL has, and within the device.

use std::{
    cell::{Cell, LazyCell},
    ptr::{null, null_mut},
};

use clinker_examples::{Fallible, Memory, Session, checked, sys::*};

use crate::{
    measure::{Bench, Row, Work, expect_equal},
    pinned::Pinned,
};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;
/// More than there are rows.
const SPARE_WORDS: usize = 256;

/// How the bytes travel.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    /// `clEnqueueWriteBuffer` and `clEnqueueReadBuffer` on ordinary memory.
    Plain,
    /// The same on a mapped `CL_MEM_ALLOC_HOST_PTR` buffer.
    Pinned,
    /// Map, copy with the CPU, unmap.
    Mapped,
    /// Into every other stretch of a buffer twice as large.
    Rect,
    /// A 2D image of four bytes a pixel.
    Image,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Write,
    Read,
}

/// Device memory, and the host memory at the other end.
struct Ends {
    route: Route,
    size: usize,
    device: Memory,
    ordinary: Vec<u8>,
    pinned: Option<Pinned>,
}

impl Ends {
    fn new(cl: &Session, route: Route, size: usize) -> Fallible<Ends> {
        let [row_bytes, rows] = shape(size);
        let device = match route {
            Route::Image => cl.context.image_2d(CL_RGBA, CL_UNSIGNED_INT8, [row_bytes / 4, rows])?,
            Route::Rect => cl.context.buffer(2 * size)?,
            _ => cl.context.buffer(size)?,
        };
        if route != Route::Pinned {
            return Ok(Ends { route, size, device, ordinary: vec![0; size], pinned: None });
        }
        Ok(Ends { route, size, device, ordinary: Vec::new(), pinned: Some(Pinned::new(cl, size)?) })
    }

    fn host(&mut self) -> &mut [u8] {
        self.pinned.as_mut().map_or(&mut self.ordinary, Pinned::bytes)
    }

    fn unpin(&mut self, cl: &Session) -> Fallible {
        self.pinned.take().map_or(Ok(()), |pinned| pinned.unmap(cl))
    }

    /// Moves all the bytes. A write may return before they reach the device, so this also finishes.
    fn transfer(&mut self, cl: &Session, direction: Direction) -> Fallible {
        let (library, queue, device, size) = (cl.library, cl.queue.raw(), self.device.raw(), self.size);
        let host = self.host().as_mut_ptr().cast();
        let [row, rows] = shape(size);
        let (origin, bytes, pixels) = ([0; 3], [row, rows, 1], [row / 4, rows, 1]);
        let (at, bytes, pixels) = (origin.as_ptr(), bytes.as_ptr(), pixels.as_ptr());
        /// Calls a blocking transfer with no events.
        macro_rules! blocking {
            ($name:ident($($arg:expr),*)) => {
                // SAFETY: `host` has `size` bytes, which is all that any region here covers.
                unsafe { checked!(library, $name(queue, device, CL_TRUE, $($arg,)* host, 0, null(), null_mut())) }
            };
        }
        match (self.route, direction) {
            (Route::Plain | Route::Pinned, Direction::Write) => blocking!(clEnqueueWriteBuffer(0, size)),
            (Route::Plain | Route::Pinned, Direction::Read) => blocking!(clEnqueueReadBuffer(0, size)),
            (Route::Rect, Direction::Write) => {
                blocking!(clEnqueueWriteBufferRect(at, at, bytes, 2 * row, 0, 0, 0))
            }
            (Route::Rect, Direction::Read) => {
                blocking!(clEnqueueReadBufferRect(at, at, bytes, 2 * row, 0, 0, 0))
            }
            (Route::Image, Direction::Write) => blocking!(clEnqueueWriteImage(at, pixels, 0, 0)),
            (Route::Image, Direction::Read) => blocking!(clEnqueueReadImage(at, pixels, 0, 0)),
            (Route::Mapped, Direction::Write) => {
                let flags = CL_MAP_WRITE_INVALIDATE_REGION;
                cl.queue.with_mapped(&self.device, flags, 0..size, |mapped| {
                    mapped.copy_from_slice(&self.ordinary)
                })
            }
            (Route::Mapped, Direction::Read) => {
                cl.queue.with_mapped(&self.device, CL_MAP_READ, 0..size, |mapped| {
                    self.ordinary.copy_from_slice(mapped)
                })
            }
        }?;
        Ok(cl.queue.finish()?)
    }
}

/// Bytes in a row, and rows: a square of four-byte pixels, or nearly.
fn shape(size: usize) -> [usize; 2] {
    let rows = 1 << ((size / 4).ilog2() / 2);
    [size / rows, rows]
}

fn row_for(name: &str, size: usize) -> Row<'_> {
    // Below this, one round trip is the whole cost.
    match size <= 64 * KIB {
        true => Row { name, work: Work::Items(1), goal: 0.7 },
        false => Row { name, work: Work::Bytes(size), goal: 0.9 },
    }
}

/// Within a device, a mebibyte takes a fraction of a microsecond, so one round trip is still the whole cost.
fn row_within_device(name: &str, size: usize) -> Row<'_> {
    if size <= MIB { Row { name, work: Work::Items(1), goal: 0.7 } } else { row_for(name, size) }
}

fn name_for(what: &str, size: usize) -> String {
    let step = size.ilog2() / 10;
    format!("transfer: {what} {} {}", size >> (10 * step), ["B", "KiB", "MiB", "GiB"][step as usize])
}

pub fn run(bench: &Bench) {
    let largest = bench.size(GIB, 16 * MIB);
    let words = LazyCell::new(|| {
        (1..=(largest / 8 + SPARE_WORDS) as u64)
            .map(|i| i.wrapping_mul(0x9e37_79b9_7f4a_7c15))
            .collect::<Vec<_>>()
    });
    // Each row has bytes of its own, or recycled memory could already hold the right answer.
    let rows = Cell::new(0);
    let data = |size: usize| &bytemuck::cast_slice::<u64, u8>(&words[rows.get()..])[..size];
    let up_to_largest = |sizes: &'static [usize]| sizes.iter().copied().filter(move |&size| size <= largest);

    let routes: [(Route, &str, &[usize]); 5] = [
        (Route::Plain, "plain", &[16, 4 * KIB, 64 * KIB, MIB, 16 * MIB, 256 * MIB, GIB]),
        (Route::Pinned, "pinned", &[16, MIB, 256 * MIB, GIB]),
        (Route::Mapped, "mapped", &[16, MIB, 64 * MIB, GIB]),
        (Route::Rect, "rect", &[4 * KIB, MIB, 64 * MIB, GIB]),
        (Route::Image, "image", &[4 * KIB, MIB, 64 * MIB, GIB]),
    ];
    for (route, route_name, sizes) in routes {
        for (direction, verb, headline_goal) in
            [(Direction::Write, "write", 3.5), (Direction::Read, "read", 2.2)]
        {
            for size in up_to_largest(sizes) {
                rows.update(|rows| rows + 1);
                let name = name_for(&format!("{route_name} {verb}"), size);
                let mut row = row_for(&name, size);
                if (route, size) == (Route::Plain, 256 * MIB) {
                    row.goal = headline_goal;
                }
                let prepare = |cl: &Session| {
                    let mut ends = Ends::new(cl, route, size)?;
                    ends.host().copy_from_slice(data(size));
                    if direction == Direction::Read {
                        ends.transfer(cl, Direction::Write)?;
                        ends.host().fill(0);
                    }
                    Ok(ends)
                };
                let check = |cl: &Session, ends: &mut Ends, _| {
                    if direction == Direction::Write {
                        ends.host().fill(0);
                        ends.transfer(cl, Direction::Read)?;
                    }
                    expect_equal(ends.host(), data(size))?;
                    ends.unpin(cl)
                };
                bench.row(row, prepare, |cl, ends| ends.transfer(cl, direction), check);
            }
        }
    }

    for size in up_to_largest(&[16, MIB, 16 * MIB, GIB]) {
        rows.update(|rows| rows + 1);
        let pattern = 0x0102_0304 + rows.get() as u32;
        bench.row(
            row_within_device(&name_for("fill", size), size),
            |cl| Ok(cl.context.buffer(size)?),
            |cl, buffer| Ok(cl.queue.fill(buffer, pattern, 0, size).and_then(|()| cl.queue.finish())?),
            |cl, buffer, _| match cl.queue.read::<u32>(buffer)?.iter().position(|&word| word != pattern) {
                Some(at) => Err(format!("word {at} is not filled").into()),
                None => Ok(()),
            },
        );
        bench.row(
            row_within_device(&name_for("copy", size), size),
            |cl| Ok((cl.context.buffer_from(data(size))?, cl.context.buffer(size)?)),
            |cl, (from, to)| Ok(cl.queue.copy((from, 0), (to, 0), size).and_then(|()| cl.queue.finish())?),
            |cl, (_, to), _| expect_equal(&cl.queue.read(to)?, data(size)),
        );
    }
}
