//! Command buffers, and changing their launches.

use std::{
    env,
    process::Command,
    ptr::{null, null_mut},
};

use clinker_examples::{
    CommandBuffer, Context, Kernel, Memory, Result, Session, call, check, checked, extension, sys::*,
};

use crate::{
    harness::{library, library_path, output_of, session},
    raw::{data, noise, run_tests, with_settings},
};

/// Calls a `clCommand*` function with only the arguments that are its own.
macro_rules! record {
    ($cl:expr, $commands:expr, $type:ident($($arg:expr),*)) => {{
        let function = extension!($cl.device, $type);
        let status = function($commands.raw(), null_mut(), null(), $($arg,)* 0, null(), null_mut(), null_mut());
        check(stringify!($type), status)
    }};
}

/// Its result depends on the order of its launches.
const MIX: &str = "kernel void mix(global uint *to, global const uint *from, uint salt) {
    size_t i = get_global_id(0);
    to[i] = to[i] * 3 + from[i] + salt;
}";

fn mutable(cl: &Session) -> CommandBuffer {
    let flags = CL_COMMAND_BUFFER_MUTABLE_KHR | CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR;
    CommandBuffer::new(cl.device, &cl.queue, flags).unwrap()
}

fn code<T>(result: Result<T>) -> cl_int {
    result.map_or_else(|error| error.code, |_| CL_SUCCESS)
}

/// A command on buffers of [`WORDS`] words, which are named by index.
#[derive(Clone, Copy)]
enum Step {
    Mix { to: usize, from: usize, salt: u32 },
    Copy { to: usize, from: usize, start: usize },
    Fill { to: usize, start: usize, pattern: [u32; 2] },
}

const WORDS: usize = 512;
const BUFFERS: usize = 4;

impl Step {
    fn from_noise(&[kind, one, other, start]: &[u8; 4]) -> Step {
        let (to, start) = (usize::from(one) % BUFFERS, 2 * usize::from(start));
        let from = (to + 1 + usize::from(other) % (BUFFERS - 1)) % BUFFERS;
        match kind % 5 {
            0 => Step::Copy { to, from, start },
            1 => Step::Fill { to, start, pattern: [one.into(), other.into()] },
            _ => Step::Mix { to, from, salt: kind.into() },
        }
    }

    fn on_host(self, model: &mut [[u32; WORDS]; BUFFERS]) {
        match self {
            Step::Mix { to, from, salt } => {
                let from = model[from];
                for (word, other) in model[to].iter_mut().zip(from) {
                    *word = word.wrapping_mul(3).wrapping_add(other).wrapping_add(salt);
                }
            }
            Step::Copy { to, from, start } => {
                let from = model[from];
                model[to][start..].copy_from_slice(&from[..WORDS - start]);
            }
            Step::Fill { to, start, pattern } => model[to][start..].as_chunks_mut().0.fill(pattern),
        }
    }

    /// Records it in a command buffer, or else enqueues it.
    fn on_device(
        self,
        cl: &Session,
        commands: Option<&CommandBuffer>,
        mix: &Kernel,
        buffers: &[Memory],
    ) -> Result<()> {
        match (self, commands) {
            (Step::Mix { to, from, salt }, _) => {
                mix.set_args(&[&buffers[to], &buffers[from], &salt])?;
                match commands {
                    Some(commands) => commands.launch(mix, &[WORDS], &[]).map(drop),
                    None => cl.queue.launch(mix, &[WORDS], &[]),
                }
            }
            (Step::Copy { to, from, start }, None) => {
                cl.queue.copy((&buffers[from], 0), (&buffers[to], 4 * start), 4 * (WORDS - start))
            }
            (Step::Fill { to, start, pattern }, None) => {
                cl.queue.fill(&buffers[to], pattern, 4 * start, 4 * (WORDS - start))
            }
            // SAFETY: the handles are live.
            (Step::Copy { to, from, start }, Some(commands)) => unsafe {
                let (from, to) = (buffers[from].raw(), buffers[to].raw());
                record!(cl, commands, clCommandCopyBufferKHR_t(from, to, 0, 4 * start, 4 * (WORDS - start)))
            },
            // SAFETY: likewise, and the pattern has eight bytes.
            (Step::Fill { to, start, pattern }, Some(commands)) => unsafe {
                let (to, size) = (buffers[to].raw(), 4 * (WORDS - start));
                record!(cl, commands, clCommandFillBufferKHR_t(to, data(&pattern), 8, 4 * start, size))
            },
        }
    }
}

#[test]
fn replays_among_other_commands_match_running_everything_in_order() {
    let cl = session();
    let mix = cl.kernel(MIX, "mix").unwrap();
    let mut model = [[1; WORDS]; BUFFERS];
    let buffers = model.map(|words| cl.context.buffer_from(&words).unwrap());
    let bytes: Vec<_> = noise(4000)
        .chunks(5)
        .map(|five| five.iter().fold(0u8, |sum, &byte| sum.rotate_left(3) ^ byte))
        .collect();
    let mut steps = bytes.as_chunks().0.iter().map(Step::from_noise);
    let recorded = [0, 1, 2, 5, 30].map(|length| {
        let (commands, steps) = (mutable(&cl), steps.by_ref().take(length).collect::<Vec<_>>());
        steps.iter().for_each(|step| step.on_device(&cl, Some(&commands), &mix, &buffers).unwrap());
        commands.finalize().unwrap();
        (commands, steps)
    });
    for (turn, step) in steps.enumerate() {
        if turn % 3 != 0 {
            step.on_device(&cl, None, &mix, &buffers).unwrap();
            step.on_host(&mut model);
        }
        let (commands, steps) = &recorded[usize::from(bytes[turn]) % recorded.len()];
        commands.enqueue().unwrap();
        steps.iter().for_each(|step| step.on_host(&mut model));
        if turn % 7 == 0 {
            assert_eq!(
                cl.queue.read::<u32>(&buffers[turn % BUFFERS]).unwrap(),
                model[turn % BUFFERS],
                "turn {turn}"
            );
        }
    }
}

#[test]
fn a_recording_keeps_the_memory_that_it_uses_along_the_way() {
    const SIDE: usize = 16;
    let cl = session();
    if !crate::raw::has_images(&cl) {
        return;
    }
    let source = "kernel void k(read_only image2d_t image, global uint *sums) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        sums[at.y * 16 + at.x] += read_imageui(image, at).x;
    }";
    let kernel = cl.kernel(source, "k").unwrap();
    let sums = cl.context.buffer_from(&[0u32; SIDE * SIDE]).unwrap();
    let commands = mutable(&cl);
    {
        // Its first use is the replay's, and filling it takes a buffer of its size.
        let image = cl.context.image_2d(CL_R, CL_UNSIGNED_INT32, [SIDE; 2]).unwrap();
        let (origin, region) = ([0; 3], [SIDE, SIDE, 1]);
        // SAFETY: the colour has four words, and the origin and region three sizes.
        unsafe {
            record!(
                cl,
                commands,
                clCommandFillImageKHR_t(image.raw(), data(&[7u32; 4]), origin.as_ptr(), region.as_ptr())
            )
        }
        .unwrap();
        kernel.set_args(&[&image, &sums]).unwrap();
        commands.launch(&kernel, &[SIDE; 2], &[]).unwrap();
    }
    commands.finalize().unwrap();
    let bystanders = [(); 8].map(|()| cl.context.buffer_from(&[5u32; SIDE * SIDE]).unwrap());
    (0..3).for_each(|_| commands.enqueue().unwrap());
    drop(commands);
    assert_eq!(cl.queue.read::<u32>(&sums).unwrap(), [21; SIDE * SIDE]);
    for buffer in bystanders {
        assert_eq!(cl.queue.read::<u32>(&buffer).unwrap(), [5; SIDE * SIDE]);
    }
}

#[test]
fn large_arguments_and_private_arrays_last_from_one_replay_to_the_next() {
    let cl = session();
    let source = "typedef struct { uint words[200]; } table;
    kernel void k(global uint *io, table given) {
        uint copy[4000];
        for (uint i = 0; i < 4000; i++) copy[i] = given.words[i % 200];
        *io += copy[*io + 199];
    }";
    let (kernel, io) = (cl.kernel(source, "k").unwrap(), cl.context.buffer_from(&[0u32]).unwrap());
    kernel.set_args(&[&io, &std::array::from_fn::<u32, 200, _>(|index| index as u32)]).unwrap();
    let commands = mutable(&cl);
    commands.launch(&kernel, &[1], &[]).unwrap();
    commands.finalize().unwrap();
    let bystander = cl.context.buffer_from(&[5u32; 4000]).unwrap();
    for expected in [199, 199 + 198, 199 + 198 + 196] {
        commands.enqueue().unwrap();
        assert_eq!(cl.queue.read::<u32>(&io).unwrap(), [expected]);
    }
    assert_eq!(cl.queue.read::<u32>(&bystander).unwrap(), [5; 4000]);
}

#[test]
fn each_enqueue_runs_the_commands_as_they_were_then() {
    let cl = session();
    let flags = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
    let queue = cl.context.queue(cl.device, flags).unwrap();
    let mix = cl.kernel(MIX, "mix").unwrap();
    let [first, second, zeros] = [(); 3].map(|()| cl.context.buffer_from(&[0u32; 4]).unwrap());
    mix.set_args(&[&first, &zeros, &1u32]).unwrap();
    let commands = mutable(&cl);
    let launch = commands.launch(&mix, &[4], &[]).unwrap();
    commands.finalize().unwrap();
    let gate = cl.context.user_event().unwrap();
    let held = commands.enqueue_after(&queue, &[&gate]).unwrap();
    commands.set_arg(launch, 0, second.raw() as usize).unwrap();
    commands.set_arg(launch, 2, 9u32).unwrap();
    // SAFETY: the range has one dimension.
    unsafe {
        commands.update(&[cl_mutable_dispatch_config_khr {
            global_work_offset: &1,
            global_work_size: &2,
            ..launch.unchanged()
        }])
    }
    .unwrap();
    let free = commands.enqueue_after(&queue, &[]).unwrap();
    drop(commands);
    free.wait().unwrap();
    assert_eq!(cl.queue.read::<u32>(&second).unwrap(), [0, 9, 9, 0]);
    assert_eq!(cl.queue.read::<u32>(&first).unwrap(), [0; 4]);
    gate.set_status(CL_COMPLETE).unwrap();
    held.wait().unwrap();
    assert_eq!(cl.queue.read::<u32>(&first).unwrap(), [1; 4]);
    assert_eq!(held.info(CL_EVENT_COMMAND_TYPE).unwrap().value::<u32>(), CL_COMMAND_COMMAND_BUFFER_KHR);
    let times = [&free, &held].map(|event| {
        [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END].map(|name| event.time(name).unwrap())
    });
    assert!(times.as_flattened().is_sorted(), "{times:?}");
    // The application's kernel keeps its own arguments.
    cl.queue.launch(&mix, &[4], &[]).unwrap();
    assert_eq!(cl.queue.read::<u32>(&first).unwrap(), [4; 4]);
}

#[test]
fn misuse_gets_its_code_and_a_refused_update_changes_nothing() {
    let cl = session();
    let (mix, unset) = (cl.kernel(MIX, "mix").unwrap(), cl.kernel(MIX, "mix").unwrap());
    let [out, zeros] = [(); 2].map(|()| cl.context.buffer_from(&[0u32; 4]).unwrap());
    mix.set_args(&[&out, &zeros, &1u32]).unwrap();
    let (commands, fixed) = (mutable(&cl), CommandBuffer::new(cl.device, &cl.queue, 0).unwrap());
    let [launch, foreign] = [&commands, &fixed].map(|commands| commands.launch(&mix, &[4], &[2]).unwrap());
    assert_eq!(code(commands.launch(&unset, &[4], &[])), CL_INVALID_KERNEL_ARGS);
    assert_eq!(code(commands.enqueue()), CL_INVALID_OPERATION);
    assert_eq!(code(commands.set_arg(launch, 2, 5u32)), CL_INVALID_OPERATION);
    [&commands, &fixed].into_iter().for_each(|commands| commands.finalize().unwrap());
    assert_eq!(code(commands.launch(&mix, &[4], &[])), CL_INVALID_OPERATION);
    assert_eq!(code(fixed.set_arg(foreign, 2, 5u32)), CL_INVALID_OPERATION);
    assert_eq!(code(commands.set_arg(foreign, 2, 5u32)), CL_INVALID_MUTABLE_COMMAND_KHR);
    assert_eq!(code(commands.set_arg(launch, 2, 5u64)), CL_INVALID_ARG_SIZE);
    drop(fixed);
    assert_eq!(code(commands.set_arg(foreign, 2, 5u32)), CL_INVALID_MUTABLE_COMMAND_KHR);

    type Update = cl_mutable_dispatch_config_khr;
    let unchanged = launch.unchanged();
    for (bad, expected) in [
        (Update { local_work_size: &0, ..unchanged }, CL_INVALID_WORK_GROUP_SIZE),
        (Update { work_dim: 2, ..unchanged }, CL_INVALID_OPERATION),
        (Update { num_args: 1, ..unchanged }, CL_INVALID_VALUE),
    ] {
        // SAFETY: the range has one dimension.
        let outcome = unsafe { commands.update(&[Update { global_work_size: &2, ..unchanged }, bad]) };
        assert_eq!(code(outcome), expected);
    }
    commands.set_arg(launch, 2, 6u32).unwrap();
    commands.enqueue().unwrap();
    assert_eq!(cl.queue.read::<u32>(&out).unwrap(), [6; 4]);
}

#[test]
fn copies_from_the_host_read_it_at_each_replay() {
    let cl = session();
    if !crate::raw::has_fine_svm(&cl) {
        return;
    }
    let mix = cl.kernel(MIX, "mix").unwrap();
    let commands = mutable(&cl);
    let mut word = 0u32;
    let host = &raw mut word;
    // SAFETY: the allocation holds two words, and the host touches memory only while no command does.
    unsafe {
        let shared = call!(cl.library, clSVMAlloc(cl.context.raw(), CL_MEM_SVM_FINE_GRAIN_BUFFER, 8, 0));
        checked!(cl.library, clSetKernelArgSVMPointer(mix.raw(), 0, shared)).unwrap();
        checked!(cl.library, clSetKernelArgSVMPointer(mix.raw(), 1, shared.byte_add(4))).unwrap();
        mix.set_arg(2, &0u32).unwrap();
        record!(cl, commands, clCommandSVMMemFillKHR_t(shared, data(&[1u32]), 4, 8)).unwrap();
        record!(cl, commands, clCommandSVMMemcpyKHR_t(shared.byte_add(4), host.cast(), 4)).unwrap();
        commands.launch(&mix, &[1], &[]).unwrap();
        commands.finalize().unwrap();
        for value in [10, 20] {
            host.write(value);
            commands.enqueue().unwrap();
            cl.queue.finish().unwrap();
            assert_eq!(shared.cast::<[u32; 2]>().read(), [3 + value, value]);
        }
        call!(cl.library, clSVMFree(cl.context.raw(), shared));
    }
}

#[test]
fn every_launch_prints_at_every_replay() {
    const LAUNCHES: u32 = 20;
    if env::var_os("CLINKER_TEST_CHILD").is_none() {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([std::thread::current().name().unwrap(), "--exact"]);
        let output =
            output_of(command.env("CLINKER_TEST_CHILD", "1").env("CLINKER_TEST_LIBRARY", library_path()));
        let output = String::from_utf8(output).unwrap();
        let expected: String = (1..=2 * LAUNCHES).map(|count| format!("[{count}]")).collect();
        return assert!(output.contains(&expected), "{output}");
    }
    let cl = session();
    let source = r#"kernel void count(global uint *n) { ++*n; } kernel void say(global uint *n) { printf("[%u]", *n); }"#;
    let (program, counter) =
        (cl.context.build(source, "").unwrap(), cl.context.buffer_from(&[0u32]).unwrap());
    let kernels = ["count", "say"].map(|name| program.kernel(name).unwrap());
    let commands = mutable(&cl);
    for kernel in kernels.iter().cycle().take(2 * LAUNCHES as usize) {
        kernel.set_arg(0, &counter).unwrap();
        commands.launch(kernel, &[1], &[]).unwrap();
    }
    commands.finalize().unwrap();
    (0..2).for_each(|_| commands.enqueue().unwrap());
}

#[test]
fn a_replay_fetches_memory_that_another_device_changed() {
    if !with_settings(&[("CLINKER_DEVICES", "0,0")]) {
        return;
    }
    let _checked = session();
    let devices = library().devices().unwrap();
    let context = Context::new(&devices).unwrap();
    let [first, second] = [0, 1].map(|index| context.queue(devices[index], 0).unwrap());
    let [out, given] = [(); 2].map(|()| context.buffer_from(&[0u32]).unwrap());
    let mix = context.build(MIX, "").unwrap().kernel("mix").unwrap();
    mix.set_args(&[&out, &given, &0u32]).unwrap();
    let commands = CommandBuffer::new(devices[0], &first, 0).unwrap();
    commands.launch(&mix, &[1], &[]).unwrap();
    commands.finalize().unwrap();
    assert_eq!(code(commands.enqueue_after(&second, &[])), CL_INVALID_DEVICE);
    for (value, expected) in [(1u32, 1), (5, 8)] {
        second.write(&given, 0, &[value]).unwrap();
        commands.enqueue_after(&first, &[]).unwrap().wait().unwrap();
        assert_eq!(second.read::<u32>(&out).unwrap(), [expected]);
    }
}

#[test]
fn replays_behave_the_same_on_a_device_with_memory_of_its_own() {
    run_tests(
        &["command_buffers::replays_among", "command_buffers::a_recording"],
        &[("CLINKER_MASK", "unified")],
    );
}
