//! Rows bound by a kernel's own speed. Data stays on the device, and the host recomputes the result,
//! or a sample of it. Inputs are functions of their index, so the host need not keep them.

mod algebra;
mod habits;
mod hashes;
mod maths;
mod peaks;
mod pictures;
mod sequences;
mod simulation;

use bytemuck::Pod;
use clinker_examples::{Fallible, Kernel, KernelArg, Memory, Program, Session};

use crate::measure::{Bench, Row, Work};

const PREFIX: &str = "kernel: ";
/// The least ratio for any one kernel.
const GOAL: f64 = 0.85;
/// The work-group size of most launches.
const GROUP: usize = 256;

pub fn run(bench: &Bench) {
    peaks::run(bench);
    algebra::run(bench);
    sequences::run(bench);
    simulation::run(bench);
    hashes::run(bench);
    pictures::run(bench);
    maths::run(bench);
    bench.mean_row(PREFIX, 1.15);
    habits::run(bench);
}

/// A random word for an index.
pub fn word(index: usize) -> u32 {
    fastrand::Rng::with_seed(index as u64).u32(..)
}

/// A byte of the sequence of [`word`]s.
fn byte(index: usize) -> u8 {
    word(index / 4).to_le_bytes()[index % 4]
}

/// A random number in [0, 1) for an index, exact as a `float`.
pub fn real(index: usize) -> f64 {
    f64::from(word(index) >> 8) / f64::from(1 << 24)
}

/// `float` or `double`, which kernels know as `T`.
trait Real: Pod + Into<f64> {
    const LABEL: &str;
    const OPTIONS: &str;
    /// The relative error allowed after a long sum or a few library calls.
    const TOLERANCE: f64;
    fn of(value: f64) -> Self;
}

impl Real for f32 {
    const LABEL: &str = "fp32";
    const OPTIONS: &str = "-DT=float";
    const TOLERANCE: f64 = 1e-4;
    fn of(value: f64) -> f32 {
        value as f32
    }
}

impl Real for f64 {
    const LABEL: &str = "fp64";
    const OPTIONS: &str = "-DT=double";
    const TOLERANCE: f64 = 1e-12;
    fn of(value: f64) -> f64 {
        value
    }
}

/// A buffer that a [`Job`] keeps alive, as a kernel argument.
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(transparent)]
struct Handle(usize);

/// A program, its buffers, and launches that give the same output however often they run.
struct Job {
    program: Program,
    /// The output comes first.
    memory: Vec<Memory>,
    launches: Vec<(Kernel, Vec<usize>, Vec<usize>)>,
}

/// A job being put together.
struct Setup<'a> {
    cl: &'a Session,
    job: Job,
}

impl Setup<'_> {
    fn keep(&mut self, memory: Memory) -> Handle {
        let handle = Handle(memory.raw().addr());
        self.job.memory.push(memory);
        handle
    }

    fn input<T: Pod>(&mut self, count: usize, element: impl FnMut(usize) -> T) -> Fallible<Handle> {
        Ok(self.keep(self.cl.context.buffer_from(&(0..count).map(element).collect::<Vec<_>>())?))
    }

    fn reals<T: Real>(&mut self, count: usize) -> Fallible<Handle> {
        self.input(count, |index| T::of(real(index)))
    }

    fn space<T>(&mut self, count: usize) -> Fallible<Handle> {
        Ok(self.keep(self.cl.context.buffer(count * size_of::<T>())?))
    }

    fn launch(&mut self, name: &str, args: &[&dyn KernelArg], global: &[usize], local: &[usize]) -> Fallible {
        let kernel = self.job.program.kernel(name)?;
        kernel.set_args(args)?;
        self.job.launches.push((kernel, global.to_vec(), local.to_vec()));
        Ok(())
    }
}

impl Job {
    fn enqueue(&self, cl: &Session) -> Fallible {
        Ok(self
            .launches
            .iter()
            .try_for_each(|(kernel, global, local)| cl.queue.launch(kernel, global, local))?)
    }
}

/// One source file, built with some options for each of its rows.
struct Rows<'a> {
    bench: &'a Bench,
    source: &'a str,
    options: &'a str,
}

impl Rows<'_> {
    /// Times a real kernel. `setup` is given the output buffer, of `count` elements.
    fn kernel<T: Pod>(
        &self,
        name: &str,
        count: usize,
        setup: impl Fn(&mut Setup, Handle) -> Fallible,
        check: impl Fn(&[T]) -> Fallible,
    ) {
        self.row(
            Row { name: &format!("{PREFIX}{name}"), work: Work::Items(1), goal: GOAL },
            count,
            setup,
            check,
        );
    }

    fn row<T: Pod>(
        &self,
        row: Row,
        count: usize,
        setup: impl Fn(&mut Setup, Handle) -> Fallible,
        check: impl Fn(&[T]) -> Fallible,
    ) {
        // Several passes for each wait, so that the wait does not count.
        let passes = self.bench.size(8, 1);
        let prepare = |cl: &Session| {
            let program = cl.context.build(self.source, self.options)?;
            let mut state = Setup { cl, job: Job { program, memory: Vec::new(), launches: Vec::new() } };
            let out = state.space::<T>(count)?;
            // Recycled memory could already hold the right answer.
            cl.queue.fill(&state.job.memory[0], 0xffu8, 0, count * size_of::<T>())?;
            setup(&mut state, out)?;
            Ok(state.job)
        };
        self.bench.row(
            Row { work: row.work.times(passes), ..row },
            prepare,
            |cl, job| {
                (0..passes).try_for_each(|_| job.enqueue(cl))?;
                Ok(cl.queue.finish()?)
            },
            |cl, job, _| check(&cl.queue.read(&job.memory[0])?),
        );
    }
}

/// The first, the last, and a few hundred other indices.
fn sample(count: usize) -> impl Iterator<Item = usize> {
    (0..300).map(move |i| word(i) as usize % count).chain([0, count - 1])
}

/// Checks a sample for equality.
pub fn expect_sample<T: PartialEq + std::fmt::Debug>(got: &[T], wanted: impl Fn(usize) -> T) -> Fallible {
    match sample(got.len()).find(|&at| got[at] != wanted(at)) {
        Some(at) => Err(format!("element {at} is {:?}, not {:?}", got[at], wanted(at)).into()),
        None => Ok(()),
    }
}

/// Checks a sample against a tolerance, which is relative for values above one.
pub fn expect_close<T: Copy + Into<f64>>(
    got: &[T],
    tolerance: f64,
    wanted: impl Fn(usize) -> f64,
) -> Fallible {
    for at in sample(got.len()) {
        let (got, wanted) = (got[at].into(), wanted(at));
        if got.is_nan() || (got - wanted).abs() > tolerance * wanted.abs().max(1.0) {
            return Err(format!("element {at} is {got}, not {wanted}").into());
        }
    }
    Ok(())
}
