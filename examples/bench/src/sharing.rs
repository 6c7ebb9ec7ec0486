//! Rows that pass work between queues, and between OpenCL and another API.

use clinker_examples::{
    Semaphore,
    life::Grid,
    life_gl::Game,
    opengl::{Api, Headless},
    vulkan::{Exchange, Shape, semaphore_types},
};

use crate::measure::{Bench, Row, Work, expect_equal};

const SOURCE: &str = "kernel void add(global uint *values) { values[get_global_id(0)] += 1; }";
const ITEMS: usize = 256;
const OPENGL_ROW: &str = "share: OpenGL frame of Life";

pub fn run(bench: &Bench) {
    if bench.all_have("cl_khr_semaphore") {
        between_queues(bench);
    }
    if bench.all_have("cl_khr_external_memory_opaque_fd") && bench.all_have("cl_khr_external_semaphore") {
        with_vulkan(bench);
    }
    // The extension does not promise EGL, and a library without it may crash.
    if bench.all_have("cl_khr_gl_sharing") && bench.peer_survives(OPENGL_ROW) {
        with_opengl(bench);
    }
}

fn between_queues(bench: &Bench) {
    const PASSES: usize = 100;
    bench.row(
        Row { name: "share: semaphore between queues", work: Work::Items(PASSES), goal: 1.0 },
        |cl| {
            let (kernel, buffer) = (cl.kernel(SOURCE, "add")?, cl.context.buffer_from(&[0u32; ITEMS])?);
            kernel.set_args(&[&buffer])?;
            let semaphore = || Semaphore::new(&cl.context, cl.device, &[]);
            Ok((kernel, buffer, cl.context.queue(cl.device, 0)?, [semaphore()?, semaphore()?]))
        },
        |cl, (kernel, _, other, semaphores)| {
            for pass in 0..PASSES {
                let (queues, semaphore) = ([&cl.queue, other], &semaphores[pass % 2]);
                queues[pass % 2].launch(kernel, &[ITEMS], &[])?;
                semaphore.signal(queues[pass % 2], &[])?;
                semaphore.wait(queues[1 - pass % 2])?;
            }
            Ok(other.finish().and(cl.queue.finish())?)
        },
        |cl, (_, buffer, ..), runs| expect_equal(&cl.queue.read(buffer)?, &[(runs * PASSES) as u32; ITEMS]),
    );
}

fn with_vulkan(bench: &Bench) {
    bench.row(
        Row { name: "share: Vulkan, launch, Vulkan", work: Work::Items(1), goal: 1.0 },
        |cl| {
            let handle_type = *semaphore_types(cl.device)?.first().ok_or("no semaphore can be imported")?;
            let (exchange, kernel) =
                (Exchange::new(cl, Shape::Buffer(ITEMS), handle_type)?, cl.kernel(SOURCE, "add")?);
            kernel.set_args(&[&exchange.memory])?;
            Ok((exchange, kernel, vec![0]))
        },
        |cl, (exchange, kernel, values)| {
            *values = exchange.round_trip(cl, values[0], || cl.queue.launch(kernel, &[ITEMS], &[]))?;
            Ok(())
        },
        |_, (.., values), runs| expect_equal(values, &[runs as u32; ITEMS]),
    );
}

fn with_opengl(bench: &Bench) {
    // A patch is repeated over the torus, so the host need only play that.
    const PATCH: usize = 60;
    let ([width, height], patch) = (bench.size([1920, 1080], [240, 120]), Grid::random(PATCH, PATCH, 1));
    let repeated = |patch: &Grid| {
        let cells = (0..width * height)
            .map(|index| patch.cells[index / width % PATCH * PATCH + index % width % PATCH]);
        Grid { width, height, cells: cells.collect() }
    };
    bench.row(
        Row { name: OPENGL_ROW, work: Work::Items(1), goal: 1.0 },
        |cl| Game::new(Headless::egl(Api::Desktop)?, cl.device, &repeated(&patch), 1),
        |_, game| game.frame(),
        |_, game, runs| game.read_frame(&repeated(&patch.run_on_host(runs))).map(drop),
    );
}
