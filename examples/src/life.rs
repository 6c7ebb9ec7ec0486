//! Conway's Life on a torus, on a device and on the host.

use crate::{Result, Session};

/// A byte for each cell, one if it is alive, row by row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grid {
    /// The number of columns.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
    /// The cells.
    pub cells: Vec<u8>,
}

impl Grid {
    /// A grid with about a third of its cells alive.
    pub fn random(width: usize, height: usize, seed: u64) -> Grid {
        let mut random = fastrand::Rng::with_seed(seed);
        Grid { width, height, cells: (0..width * height).map(|_| u8::from(random.u8(..3) == 0)).collect() }
    }

    /// The grid some generations later, computed by a kernel.
    pub fn run_on_device(&self, cl: &Session, generations: usize) -> Result<Grid> {
        let kernel = cl.kernel(include_str!("../kernels/life.cl"), "life")?;
        let width = cl.context.buffer_from(&[self.width as i32])?;
        let height = cl.context.buffer_from(&[self.height as i32])?;
        let mut now = cl.context.buffer_from(&self.cells)?;
        let mut next = cl.context.buffer(self.cells.len())?;
        for _ in 0..generations {
            kernel.set_args(&[&now, &next, &width, &height])?;
            cl.queue.launch(&kernel, &[self.width, self.height], &[])?;
            std::mem::swap(&mut now, &mut next);
        }
        Ok(Grid { cells: cl.queue.read(&now)?, ..*self })
    }

    /// The grid some generations later, computed on the host.
    pub fn run_on_host(&self, generations: usize) -> Grid {
        (0..generations).fold(self.clone(), |grid, _| grid.step())
    }

    fn step(&self) -> Grid {
        let Grid { width, height, ref cells } = *self;
        let around = |at: usize, size: usize| [(at + size - 1) % size, at, (at + 1) % size];
        let next = |index: usize| {
            let row_sum =
                |y: usize| around(index % width, width).map(|x| cells[y * width + x]).iter().sum::<u8>();
            let block: u8 = around(index / width, height).map(row_sum).iter().sum();
            u8::from(block == 3 || (block == 4 && cells[index] == 1))
        };
        Grid { width, height, cells: (0..cells.len()).map(next).collect() }
    }
}
