//! Rows whose commands could run side by side.

use std::{
    ptr::{null, null_mut},
    thread,
    time::Instant,
};

use clinker_examples::{Fallible, Kernel, Memory, Queue, Session, checked, sys::*};

use crate::{
    measure::{Bench, NO_GOAL, Row, Work, expect_equal},
    pinned::Pinned,
};

const MIB: usize = 1 << 20;
const GROUP: usize = 64;
/// Each round depends on the last, so that a kernel's length is set by their number.
const SOURCE: &str = "
    kernel void stir(global uint *values, uint rounds) {
        uint value = values[get_global_id(0)];
        for (uint round = 0; round < rounds; round++) value = (value ^ value >> 15) * 2246822519u + 1;
        values[get_global_id(0)] = value;
    }";

fn stirred(value: u32, rounds: usize) -> u32 {
    (0..rounds).fold(value, |value, _| (value ^ value >> 15).wrapping_mul(2_246_822_519).wrapping_add(1))
}

/// A queue, with a buffer of zeros and a kernel on it that no other queue uses.
struct Chain {
    queue: Queue,
    kernel: Kernel,
    buffer: Memory,
    words: usize,
    rounds: usize,
}

impl Chain {
    fn several(cl: &Session, count: usize, words: usize, rounds: usize) -> Fallible<Vec<Chain>> {
        let program = cl.context.build(SOURCE, "")?;
        let chain = |_| {
            let (kernel, buffer) = (program.kernel("stir")?, cl.context.buffer(4 * words)?);
            kernel.set_args(&[&buffer, &(rounds as u32)])?;
            let queue = cl.context.queue(cl.device, 0)?;
            queue.fill(&buffer, 0u32, 0, 4 * words)?;
            queue.finish()?;
            Ok(Chain { queue, kernel, buffer, words, rounds })
        };
        (0..count).map(chain).collect()
    }

    fn launch(&self) -> Fallible {
        Ok(self.queue.launch(&self.kernel, &[self.words], &[GROUP])?)
    }

    fn first_word(&self) -> Fallible<u32> {
        let mut word = [0];
        self.queue.read_into(&self.buffer, 0, &mut word)?;
        Ok(word[0])
    }

    fn expect_launches(&self, launches: usize) -> Fallible {
        expect_equal(&self.queue.read(&self.buffer)?, &vec![stirred(0, launches * self.rounds); self.words])
    }
}

/// Starts a transfer of a whole buffer.
///
/// # Safety
/// `host` is as long as the buffer, and is left alone until the queue has finished.
unsafe fn transfer(
    cl: &Session,
    queue: &Queue,
    buffer: &Memory,
    host: &mut [u8],
    is_write: bool,
) -> Fallible {
    let (queue, buffer, size, host) = (queue.raw(), buffer.raw(), host.len(), host.as_mut_ptr());
    // SAFETY: the caller's contract.
    Ok(unsafe {
        match is_write {
            true => checked!(
                cl.library,
                clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, size, host.cast(), 0, null(), null_mut())
            ),
            false => checked!(
                cl.library,
                clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, size, host.cast(), 0, null(), null_mut())
            ),
        }
    }?)
}

fn finish(chains: &[Chain]) -> Fallible {
    chains.iter().try_for_each(|chain| chain.queue.flush())?;
    Ok(chains.iter().try_for_each(|chain| chain.queue.finish())?)
}

/// Pinned memory whose words count up.
fn counting(cl: &Session, bytes: usize) -> Fallible<Pinned> {
    let mut pinned = Pinned::new(cl, bytes)?;
    bytemuck::cast_slice_mut(pinned.bytes()).iter_mut().zip(0u32..).for_each(|(word, index)| *word = index);
    Ok(pinned)
}

/// Checks a sample of some words, and then unmaps them.
fn expect_words(cl: &Session, pinned: Option<Pinned>, expected: impl Fn(u32) -> u32) -> Fallible {
    let mut pinned = pinned.ok_or("the memory is gone")?;
    let words: &[u32] = bytemuck::cast_slice(pinned.bytes());
    let (got, wanted): (Vec<_>, Vec<_>) =
        (0..words.len()).step_by(1021).map(|index| (words[index], expected(index as u32))).unzip();
    expect_equal(&got, &wanted).and(pinned.unmap(cl))
}

pub fn run(bench: &Bench) {
    pipeline(bench, "queues: pinned chunks over four", 4, 0.8);
    pipeline(bench, "queues: pinned chunks in one", 1, NO_GOAL);
    both_ways(bench);
    narrow_chains(bench);
    short_beside_long(bench);
    threads(bench);
}

/// Each chunk is written, computed and read, in four buffers that take turns.
fn pipeline(bench: &Bench, name: &str, queues: usize, goal: f64) {
    let (chunks, bytes, rounds) = bench.size((32, 32 * MIB, 400), (6, MIB, 2));
    bench.row(
        Row { name, work: Work::Bytes(2 * chunks * bytes), goal },
        |cl| {
            let chains = Chain::several(cl, 4, bytes / 4, rounds)?;
            Ok((chains, counting(cl, chunks * bytes)?, Some(Pinned::new(cl, chunks * bytes)?)))
        },
        |cl, (chains, input, output)| {
            let outputs = output.iter_mut().flat_map(|output| output.bytes().chunks_mut(bytes));
            for (index, (input, output)) in input.bytes().chunks_mut(bytes).zip(outputs).enumerate() {
                let (chain, queue) = (&chains[index % chains.len()], &chains[index % queues].queue);
                // SAFETY: each chunk is as long as a buffer, and the queues finish below.
                unsafe {
                    transfer(cl, queue, &chain.buffer, input, true)?;
                    queue.launch(&chain.kernel, &[chain.words], &[4 * GROUP])?;
                    transfer(cl, queue, &chain.buffer, output, false)?;
                }
            }
            finish(chains)
        },
        |cl, (_, _, output), _| expect_words(cl, output.take(), |index| stirred(index, rounds)),
    );
}

fn both_ways(bench: &Bench) {
    let bytes = bench.size(512 * MIB, 2 * MIB);
    bench.row(
        Row { name: "queues: upload and download at once", work: Work::Bytes(2 * bytes), goal: 0.8 },
        |cl| {
            let chains = Chain::several(cl, 2, bytes / 4, 1)?;
            chains[1].launch()?;
            Ok((chains, counting(cl, bytes)?, Some(Pinned::new(cl, bytes)?)))
        },
        |cl, (chains, input, output)| {
            let output = output.as_mut().ok_or("the memory is gone")?;
            // SAFETY: the memory is as long as a buffer, and the queues finish below.
            unsafe {
                transfer(cl, &chains[0].queue, &chains[0].buffer, input.bytes(), true)?;
                transfer(cl, &chains[1].queue, &chains[1].buffer, output.bytes(), false)?;
            }
            finish(chains)
        },
        |cl, (chains, input, output), _| {
            expect_equal(&chains[0].queue.read::<u8>(&chains[0].buffer)?, input.bytes())?;
            expect_words(cl, output.take(), |_| stirred(0, 1))
        },
    );
}

fn narrow_chains(bench: &Bench) {
    const LAUNCHES: usize = 10;
    bench.row(
        Row { name: "queues: eight of narrow kernels", work: Work::Items(1), goal: 0.9 },
        |cl| Chain::several(cl, 8, 4 * GROUP, bench.size(60_000, 100)),
        |_, chains| {
            chains.iter().try_for_each(|chain| (0..LAUNCHES).try_for_each(|_| chain.launch()))?;
            finish(chains)
        },
        |_, chains, runs| chains.iter().try_for_each(|chain| chain.expect_launches(runs * LAUNCHES)),
    );
}

/// Times only the short launch and its read.
fn short_beside_long(bench: &Bench) {
    let row = Row { name: "queues: short launch beside a long", work: Work::Items(1), goal: 0.2 };
    bench.single_shot_row(row, |side| {
        let long = &Chain::several(&side.cl, 1, GROUP, bench.size(10_000_000, 100_000))?[0];
        let short = &Chain::several(&side.cl, 1, GROUP, 1)?[0];
        short.launch().and_then(|()| short.first_word())?;
        long.launch()?;
        long.queue.flush()?;
        let start = Instant::now();
        let word = short.launch().and_then(|()| short.first_word())?;
        let taken = start.elapsed();
        expect_equal(&[word], &[stirred(0, 2)]).and(long.expect_launches(1))?;
        Ok(taken)
    });
}

fn threads(bench: &Bench) {
    const THREADS: usize = 8;
    let turns = bench.size(200, 5);
    bench.row(
        Row { name: "queues: eight threads launch and read", work: Work::Items(THREADS * turns), goal: 1.5 },
        |cl| Chain::several(cl, THREADS, 4 * GROUP, 1),
        |_, chains| {
            let work =
                |chain: &Chain| (0..turns).try_for_each(|_| chain.launch().and(chain.first_word().map(drop)));
            thread::scope(|scope| {
                let threads: Vec<_> =
                    chains.iter_mut().map(|chain| scope.spawn(move || work(chain))).collect();
                threads.into_iter().try_for_each(|thread| thread.join().expect("the work does not panic"))
            })
        },
        |_, chains, runs| chains.iter().try_for_each(|chain| chain.expect_launches(runs * turns)),
    );
}
