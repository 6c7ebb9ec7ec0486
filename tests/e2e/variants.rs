//! Variants: each launch gets one whose facts hold, whatever has changed since the last.
//!
//! A test runs in a child process. The child checks results, and its parent which variants the trace shows.

use std::{env, fs, path::Path, process::Command, thread, time::Duration};

use clinker_examples::{
    CommandBuffer, Kernel, Memory, Session, call, checked,
    sys::*,
    vulkan::{Peer, Shape, semaphore_types},
};
use clinker_tests::{Seen, watching_environment};
use serde_json::Value;

use crate::{harness::library_path, raw};

const IN_CHILD: &str = "CLINKER_TEST_VARIANTS";

/// The child's log, beside its cache.
const LOG: &str = "log";

/// Any pointer that is taken for exclusive, and is not, changes its result.
const SUM: &str = "kernel void sum(global uint *to, global const uint *a, global const uint *b, int n) {
    size_t i = get_global_id(0);
    for (int k = 0; k < n; k++) to[i] += a[i] + (b ? b[i] : 0) + 1;
}";

const WORDS: usize = 1024;

fn child_session() -> Option<Session> {
    env::var_os(IN_CHILD).map(|_| Session::open(library_path()).unwrap())
}

/// What a child did.
struct Run {
    /// The variant of each launch outside a command buffer.
    variants: Vec<String>,
    log: String,
}

/// Runs the current test as a traced child, with its cache in `dir`.
fn run_child(dir: &Path, mode: &str, part: &str) -> Run {
    run_child_with(dir, mode, part, &[])
}

fn run_child_with(dir: &Path, mode: &str, part: &str, variables: &[(&str, &str)]) -> Run {
    let trace = dir.join("trace.json");
    let output = Command::new(library_path().with_file_name("clinker"))
        .args(["run".as_ref(), "--trace".as_ref(), trace.as_path()])
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .envs(watching_environment(dir))
        .envs([(IN_CHILD, part), ("CLINKER_SPECIALIZE", mode), ("CLINKER_LOG", "debug")])
        .env("CLINKER_TEST_LIBRARY", library_path())
        .envs(variables.iter().copied())
        .env_remove("CLINKER_CACHE_SIZE")
        .stderr(fs::File::create(dir.join(LOG)).unwrap())
        .output()
        .unwrap();
    let [stdout, log] =
        [output.stdout, fs::read(dir.join(LOG)).unwrap()].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && stdout.contains("1 passed"), "{stdout}{log}");
    assert_eq!(Seen::new().new_problems(dir), "");
    let trace: Value = serde_json::from_slice(&fs::read(trace).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap().iter();
    Run {
        variants: events.filter_map(|event| Some(event["args"]["variant"].as_str()?.into())).collect(),
        log,
    }
}

fn variants(mode: &str) -> Vec<String> {
    run_child(tempfile::tempdir().unwrap().path(), mode, "").variants
}

fn distinct(variants: &[String]) -> usize {
    variants.iter().collect::<std::collections::BTreeSet<_>>().len()
}

/// [`SUM`] on parts of one buffer, beside a model of it.
struct Sums<'a> {
    cl: &'a Session,
    kernel: Kernel,
    whole: Memory,
    model: Vec<u32>,
}

impl Sums<'_> {
    fn new(cl: &Session) -> Sums<'_> {
        let model: Vec<_> = (0..4 * WORDS as u32).collect();
        Sums {
            cl,
            kernel: cl.kernel(SUM, "sum").unwrap(),
            whole: cl.context.buffer_from(&model).unwrap(),
            model,
        }
    }

    fn part(&self, start: usize) -> Memory {
        self.whole.sub_buffer(4 * start, 4 * WORDS).unwrap()
    }

    fn expect(&mut self, [to, a, b]: [usize; 3], items: std::ops::Range<usize>, n: i32) {
        for i in items {
            for _ in 0..n {
                let added = self.model[a + i].wrapping_add(self.model[b + i]).wrapping_add(1);
                self.model[to + i] = self.model[to + i].wrapping_add(added);
            }
        }
        assert_eq!(self.cl.queue.read::<u32>(&self.whole).unwrap(), self.model);
    }

    /// Launches on the parts that start at some words.
    fn run(&mut self, starts: [usize; 3], items: std::ops::Range<usize>, n: i32) {
        let [to, a, b] = starts.map(|start| self.part(start));
        self.kernel.set_args(&[&to, &a, &b, &n]).unwrap();
        self.cl.queue.launch_after(&self.kernel, &[items.start], &[items.len()], &[32], &[]).unwrap();
        self.expect(starts, items, n);
    }
}

const APART: [usize; 3] = [0, WORDS, 2 * WORDS];

#[test]
fn overlap_and_offsets_may_change_between_launches() {
    if let Some(cl) = child_session() {
        let mut sums = Sums::new(&cl);
        sums.run(APART, 0..64, 3);
        sums.run([0, 0, WORDS], 0..64, 3);
        sums.run([0, WORDS, WORDS], 0..64, 3);
        sums.run([0, 2 * WORDS, WORDS - 32], 0..32, 3);
        sums.run(APART, 32..96, 3);
        return sums.run(APART, 0..64, 3);
    }
    let expected = [
        "likely",
        "cautious: to may overlap, a may overlap",
        "likely",
        "cautious: to may overlap, b may overlap",
        "cautious: any range",
        "likely",
    ];
    assert_eq!(variants("on"), expected);
    assert_eq!(variants("off"), ["general"; 6]);
    for (exact, base) in variants("eager").iter().zip(expected) {
        let lacking = base.strip_prefix("cautious: ");
        assert_eq!(exact.starts_with("exact: groups of 32x1x1"), lacking != Some("any range"), "{exact}");
        assert!(lacking.map_or(!exact.contains("may"), |lacking| exact.ends_with(lacking)), "{exact}");
    }
}

#[test]
fn null_pointers_and_images_of_buffers_count() {
    const SOURCE: &str = "
        kernel void same(global int *out, global int *p, global int *q) { *out = p == q; if (p) *p = 5; }
        #ifdef __IMAGE_SUPPORT__
        kernel void look(global int *out, read_only image1d_buffer_t image) { out[0] = read_imagei(image, 1).x; }
        #endif";
    if let Some(cl) = child_session() {
        let program = cl.context.build(SOURCE, "").unwrap();
        let (same, out) = (program.kernel("same").unwrap(), cl.context.buffer_from(&[7, 8]).unwrap());
        let other = cl.context.buffer_from(&[3, 4]).unwrap();
        same.set_args(&[&out, &other, &0usize]).unwrap();
        for expected in [0, 1] {
            cl.queue.task(&same).unwrap();
            assert_eq!(cl.queue.read::<i32>(&out).unwrap(), [expected, 8]);
            same.set_arg(1, &0usize).unwrap();
        }
        for (buffer, expected) in [(&other, 4), (&out, 8)].into_iter().filter(|_| raw::has_images(&cl)) {
            let desc = cl_image_desc {
                buffer: buffer.raw(),
                ..raw::image_desc(CL_MEM_OBJECT_IMAGE1D_BUFFER, [2, 1, 1])
            };
            // SAFETY: there is no host pointer.
            let image =
                unsafe { raw::image(&cl.context, 0, (CL_R, CL_SIGNED_INT32), desc, std::ptr::null_mut()) };
            let (look, image) = (program.kernel("look").unwrap(), image.unwrap());
            look.set_args(&[&out, &image]).unwrap();
            cl.queue.task(&look).unwrap();
            assert_eq!(cl.queue.read::<i32>(&out).unwrap(), [expected, 8]);
        }
        return;
    }
    let expected =
        ["likely", "cautious: p may overlap, q may overlap", "likely", "cautious: out may overlap"];
    let variants = variants("on");
    assert_eq!(variants, expected[..variants.len().max(2)]);
}

#[test]
fn any_change_may_follow_any_other() {
    if let Some(cl) = child_session() {
        let (mut sums, mut random) = (Sums::new(&cl), fastrand::Rng::with_seed(1));
        let parts = APART.map(|start| sums.part(start));
        sums.kernel.set_args(&[&parts[0], &parts[1], &parts[2], &2]).unwrap();
        let (mut starts, mut offset, mut items, mut group, mut n) = (APART, 0, 64, 32, 2);
        // Each launch differs from the last in at most one thing, so most of its plan is reused.
        for _ in 0..400 {
            match random.usize(..8) {
                arg @ 0..3 => {
                    let part = if random.bool() { arg } else { random.usize(..3) };
                    starts[arg] = APART[part];
                    sums.kernel.set_arg(arg as u32, &parts[part]).unwrap();
                }
                3 => {
                    n = random.i32(0..5);
                    sums.kernel.set_arg(3, &n).unwrap();
                }
                4 => offset = 32 * random.usize(..4).saturating_sub(2),
                5 => items = 32 * random.usize(1..8),
                6 => group = 16 << random.usize(..2),
                _ => {}
            }
            cl.queue.launch_after(&sums.kernel, &[offset], &[items], &[group], &[]).unwrap();
            sums.expect(starts, offset..offset + items, n);
        }
        return;
    }
    assert_eq!(distinct(&variants("on")), 6);
    assert!(distinct(&variants("eager")) > 6);
}

#[test]
fn svm_pointers_reach_their_whole_allocation() {
    if let Some(cl) = child_session() {
        if !crate::raw::has_fine_svm(&cl) {
            return;
        }
        let kernel = cl.kernel(SUM, "sum").unwrap();
        // SAFETY: the kernel touches the first 512 words of each allocation, and the host only while it is idle.
        unsafe {
            let allocate =
                || call!(cl.library, clSVMAlloc(cl.context.raw(), CL_MEM_SVM_FINE_GRAIN_BUFFER, 4096, 0));
            let [one, other] = [allocate(), allocate()];
            let wrapped = raw::buffer(&cl.context, CL_MEM_USE_HOST_PTR, 4096, one).unwrap();
            kernel.set_args(&[&0usize, &wrapped, &0usize, &2]).unwrap();
            for (to, a, expected) in [
                (other, None, 5),
                (one, None, 7),
                (one, Some(other), 5),
                (one, Some(other.byte_add(4)), 5),
                (one, Some(one.byte_add(1024)), 5),
                (one, Some(one), 7),
            ] {
                [one, other].iter().for_each(|base| base.cast::<[u32; 512]>().write([1; 512]));
                checked!(cl.library, clSetKernelArgSVMPointer(kernel.raw(), 0, to)).unwrap();
                a.inspect(|&a| checked!(cl.library, clSetKernelArgSVMPointer(kernel.raw(), 1, a)).unwrap());
                cl.queue.launch(&kernel, &[64], &[]).unwrap();
                cl.queue.finish().unwrap();
                assert_eq!(to.cast::<[u32; 64]>().read(), [expected; 64]);
            }
        }
        return;
    }
    let (variants, overlap) = (variants("on"), "cautious: to may overlap, a may overlap");
    let expected = ["likely", overlap, "likely", "cautious: a may be unaligned", overlap, overlap];
    assert!(variants.is_empty() || variants == expected, "{variants:?}");
}

#[test]
fn two_imports_may_be_one_memory() {
    if let Some(cl) = child_session() {
        if semaphore_types(cl.device).unwrap().is_empty() {
            return;
        }
        let peer = Peer::new(cl.device, Shape::Buffer(256)).unwrap();
        let [one, other] =
            [(); 2].map(|()| cl.context.import_buffer(peer.export_memory().unwrap(), 1024).unwrap());
        let (kernel, own) = (cl.kernel(SUM, "sum").unwrap(), cl.context.buffer_from(&[1u32; 256]).unwrap());
        for from in [&own, &other] {
            kernel.set_args(&[&one, from, &0usize, &1]).unwrap();
            let work = || {
                cl.queue.write(&one, 0, &[1u32; 256])?;
                cl.queue.finish()?;
                cl.queue.launch(&kernel, &[256], &[])?;
                cl.queue.read::<u32>(&one)
            };
            let result =
                cl.queue.with_external(cl.device, &one, || cl.queue.with_external(cl.device, &other, work));
            assert_eq!(result.unwrap(), [3; 256]);
        }
        return;
    }
    let variants = variants("on");
    assert!(
        variants.is_empty() || variants == ["likely", "cautious: to may overlap, a may overlap"],
        "{variants:?}"
    );
}

#[test]
fn a_command_buffer_checks_its_updates() {
    if let Some(cl) = child_session() {
        let mut sums = Sums::new(&cl);
        let commands = CommandBuffer::new(cl.device, &cl.queue, CL_COMMAND_BUFFER_MUTABLE_KHR).unwrap();
        let [to, a, b] = APART.map(|start| sums.part(start));
        sums.kernel.set_args(&[&to, &a, &b, &3]).unwrap();
        let launch = commands.launch(&sums.kernel, &[64], &[32]).unwrap();
        commands.finalize().unwrap();
        let mut replay = |starts, items, n| {
            commands.enqueue().unwrap();
            sums.expect(starts, items, n);
        };
        replay(APART, 0..64, 3);
        commands.set_arg(launch, 3, 5).unwrap();
        replay(APART, 0..64, 5);
        commands.set_arg(launch, 1, to.raw().addr()).unwrap();
        replay([0, 0, 2 * WORDS], 0..64, 5);
        for (offset, size) in [(0usize, 128usize), (32, 128)] {
            let (global_work_offset, global_work_size) = (&raw const offset, &raw const size);
            let update =
                cl_mutable_dispatch_config_khr { global_work_offset, global_work_size, ..launch.unchanged() };
            // SAFETY: the launch has one dimension.
            unsafe { commands.update(&[update]) }.unwrap();
            replay([0, 0, 2 * WORDS], offset..offset + size, 5);
        }
        return;
    }
    for mode in ["on", "eager"] {
        let Run { log, .. } = run_child(tempfile::tempdir().unwrap().path(), mode, "");
        assert!(
            log.contains("to may overlap, a may overlap)") && log.contains("any range, to may overlap"),
            "{log}"
        );
    }
}

#[test]
fn what_keeps_changing_is_dropped_and_later_processes_know_it() {
    if let Some(cl) = child_session() {
        let mut sums = Sums::new(&cl);
        return match env::var(IN_CHILD).unwrap().as_str() {
            "counter" => (1..6).for_each(|n| sums.run(APART, 0..64, n)),
            _ => (1..6).for_each(|groups| sums.run(APART, 0..32 * groups, 4)),
        };
    }
    for (part, kept, dropped) in [("counter", "range 64x1x1", "n = "), ("size", "groups of 32x1x1", "range")]
    {
        let dir = tempfile::tempdir().unwrap();
        let first = run_child(dir.path(), "eager", part).variants;
        assert!(
            first[0].contains(dropped) && first[1].contains(dropped) && first[0] != first[1],
            "{first:?}"
        );
        assert!(
            first[2].contains(kept) && !first[2].contains(dropped) && distinct(&first[2..]) == 1,
            "{first:?}"
        );

        let later = run_child(dir.path(), "on", part);
        assert_eq!(later.variants, [first[2].as_str(); 5]);
        assert_eq!(later.log.matches("its pipeline took").count(), 1);
    }
}

#[test]
fn large_launches_and_replays_get_their_exact_variant_without_waiting() {
    if let Some(cl) = child_session() {
        // Size is judged by the buffers too.
        let (to, a) = (cl.context.buffer_from(&[0u32; 256]).unwrap(), cl.context.buffer(32 << 20).unwrap());
        cl.queue.fill(&a, 0u32, 0, 1024).unwrap();
        let kernel = cl.kernel(SUM, "sum").unwrap();
        kernel.set_args(&[&to, &a, &a, &2]).unwrap();
        let commands = (env::var(IN_CHILD).unwrap() == "replay").then(|| {
            let commands = CommandBuffer::new(cl.device, &cl.queue, 0).unwrap();
            commands.launch(&kernel, &[256], &[]).and_then(|_| commands.finalize()).unwrap();
            commands
        });
        let log = Path::new(&env::var_os("CLINKER_CACHE_DIR").unwrap()).with_file_name(LOG);
        let is_compiled = || fs::read_to_string(&log).unwrap().matches("its pipeline took").count() == 2;
        // A replay looks for variants when its number is a power of two.
        let (mut launches, mut last) = (0, 1 << 13);
        while launches < last {
            commands
                .as_ref()
                .map_or_else(|| cl.queue.launch(&kernel, &[256], &[]), CommandBuffer::enqueue)
                .unwrap();
            launches += 1;
            assert_eq!(cl.queue.read::<u32>(&to).unwrap(), [2 * launches; 256]);
            if is_compiled() {
                last = last.min(4 * launches + 32);
            }
            thread::sleep(Duration::from_millis(5));
        }
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let first = run_child(dir.path(), "on", "launch").variants;
    assert_eq!((first[0].as_str(), distinct(&first)), ("likely", 2));
    assert!(first.last().unwrap().starts_with("exact: groups of 256x1x1, range 256x1x1"));

    let Run { log, .. } = run_child(tempfile::tempdir().unwrap().path(), "on", "replay");
    assert_eq!(log.matches("a command buffer takes up the variant exact").count(), 1, "{log}");
}

#[test]
fn variants_are_bounded_in_a_process_and_on_disk() {
    const SOURCE: &str = "kernel void k(global int *p, global int *q, global int *r, global int *s) {
        if (get_global_id(0) == 0) { *p += 1; *q += 2; *r += 3; *s += *p; }
    }";
    if let Some(cl) = child_session() {
        let kernel = cl.kernel(SOURCE, "k").unwrap();
        let run = |choice: [usize; 4], items: usize| {
            let buffers = [0; 4].map(|_| cl.context.buffer_from(&[0]).unwrap());
            (0..4).for_each(|arg| kernel.set_arg(arg, &buffers[choice[arg as usize]]).unwrap());
            cl.queue.launch(&kernel, &[items], &[items]).unwrap();
            let mut model = [0; 4];
            (0..3).for_each(|arg| model[choice[arg]] += 1 + arg as i32);
            model[choice[3]] += model[choice[0]];
            assert_eq!(buffers.map(|buffer| cl.queue.read::<i32>(&buffer).unwrap()[0]), model);
        };
        return match env::var(IN_CHILD).unwrap().parse::<usize>() {
            Ok(first) => (first..first + 10).for_each(|items| run([0, 1, 2, 3], items)),
            Err(_) => {
                [[0, 0, 2, 3], [0, 1, 0, 3], [0, 1, 2, 0], [0, 1, 1, 3], [0, 1, 2, 1], [0; 4], [0, 0, 2, 3]]
                    .into_iter()
                    .for_each(|choice| run(choice, 1))
            }
        };
    }
    let variants = variants("on");
    assert_eq!(distinct(&variants[..4]), 4);
    assert_eq!(variants[4..], ["general", "general", variants[0].as_str()]);

    let dir = tempfile::tempdir().unwrap();
    let stored = [1, 11, 21].map(|first| {
        let Run { variants, log } = run_child(dir.path(), "eager", &first.to_string());
        assert!(distinct(&variants[..8]) == 8 && variants[8..] == ["likely"; 2], "{variants:?}");
        log.matches("forgets a variant").count()
    });
    assert_eq!(stored, [0, 0, 8]);
}

#[test]
fn only_a_kernel_that_cannot_tell_is_regrouped() {
    const BODIES: [(&str, &str); 7] = [
        ("blind", "out[i] += 1"),
        ("by_group_id", "out[i] += get_group_id(0) == i"),
        ("by_group_count", "out[i] += get_num_groups(0) == get_global_size(0)"),
        ("by_local_size", "out[i] += get_local_size(0)"),
        ("by_local_memory", "local volatile int own; own = i; out[i] += own == i"),
        ("with_atomics", "atomic_inc(out + i)"),
        ("with_volatile", "((volatile global int *)out)[i] += 1"),
    ];
    if let Some(cl) = child_session() {
        let source = BODIES.map(|(name, body)| {
            format!("kernel void {name}(global int *out) {{ int i = get_global_id(0); {body}; }}")
        });
        let program = cl.context.build(source.concat(), "").unwrap();
        for (name, _) in BODIES {
            let kernel = program.kernel(name).unwrap();
            // The second is a prime number of work-items.
            for items in [1 << 14, 16411] {
                let out = cl.context.buffer_from(&vec![0; 20000]).unwrap();
                kernel.set_args(&[&out]).unwrap();
                cl.queue.launch(&kernel, &[items], &[1]).unwrap();
                assert!(
                    cl.queue.read::<i32>(&out).unwrap() == [vec![1; items], vec![0; 20000 - items]].concat()
                );
            }
        }
        return;
    }
    for (mode, expected) in [("on", &["blind"][..]), ("off", &[])] {
        let Run { log, .. } = run_child(tempfile::tempdir().unwrap().path(), mode, "");
        let regrouped =
            log.lines().filter(|line| line.contains("in groups of") && !line.contains("[1, 1, 1]"));
        let mut names: Vec<_> = regrouped.map(|line| line.split(' ').nth(4).unwrap()).collect();
        names.dedup();
        assert_eq!(names, expected, "{log}");
    }
}

/// A kernel that a pass reshapes for its range. Each work-item adds to one word, so none can be lost or run twice.
struct Reshaped {
    pass: &'static str,
    body: &'static str,
    range: [usize; 2],
    group: [usize; 2],
    n: usize,
    /// The word that a work-item adds to, and what it adds.
    model: Model,
}

type Model = fn(&[u32], [usize; 2], usize) -> (usize, u32);

const RESHAPED: &[Reshaped] = &[
    // These groups are also merged, and the last invocation's work-items disagree.
    Reshaped {
        pass: "coarsen",
        body: "if (x < n) out[x] += in[x] + get_global_size(0);",
        range: [32768, 1],
        group: [8, 1],
        n: 32765,
        model: |input, [x, _], n| (x, if x < n { input[x] + 32768 } else { 0 }),
    },
    Reshaped {
        pass: "coarsen",
        body: "if (y > 0 && y < 63) out[y * n + x] += in[(y - 1) * n + x] + 3 * in[(y + 1) * n + x];",
        range: [256, 64],
        group: [16, 4],
        n: 256,
        model: |input, [x, y], n| match y {
            1..63 => (y * n + x, input[(y - 1) * n + x] + 3 * input[(y + 1) * n + x]),
            _ => (0, 0),
        },
    },
    Reshaped {
        pass: "coarsen",
        body: "for (int k = 0; k < n; k++) out[y * 256 + x] += in[y * n + k] * in[k * 256 + x];",
        range: [256, 64],
        group: [16, 4],
        n: 23,
        model: |input, [x, y], n| (y * 256 + x, (0..n).map(|k| input[y * n + k] * input[k * 256 + x]).sum()),
    },
    Reshaped {
        pass: "coarsen",
        body: "uint own = in[x * 7 % 4099], sum = 0; for (int k = 0; k < n; k++) sum += in[k] ^ own; out[x] += sum;",
        range: [32768, 1],
        group: [64, 1],
        n: 301,
        model: |input, [x, _], n| (x, input[..n].iter().map(|word| word ^ input[x * 7 % 4099]).sum()),
    },
    Reshaped {
        pass: "interchange",
        body: "out[x * n + y] += in[x * n + y] + 1000 * x + y + get_global_size(1);",
        range: [192, 48],
        group: [16, 4],
        n: 48,
        model: |input, [x, y], n| (x * n + y, input[x * n + y] + (1000 * x + y + 48) as u32),
    },
    Reshaped {
        pass: "interchange",
        body: "if (x > y) out[x * n + y] += in[x * n + y] + x;",
        range: [128, 128],
        group: [16, 4],
        n: 128,
        model: |input, [x, y], n| (x * n + y, if x > y { input[x * n + y] + x as u32 } else { 0 }),
    },
    // Every count of trips, on both sides of each factor.
    Reshaped {
        pass: "unroll_partly",
        body: "for (int k = x; k >= n; k -= 2) out[x] += in[k];",
        range: [320, 1],
        group: [32, 1],
        n: 3,
        model: |input, [x, _], n| (x, (n..=x).rev().step_by(2).map(|k| input[k]).sum()),
    },
    Reshaped {
        pass: "unroll_partly",
        body: "for (int k = 0; k < n; k++) out[x] += in[x + k];",
        range: [64, 1],
        group: [32, 1],
        n: 332,
        model: |input, [x, _], n| (x, input[x..x + n].iter().sum()),
    },
    Reshaped {
        pass: "unroll_partly",
        body: "int k = 0; while (k < n && in[k] != x) k++; out[x] += k;",
        range: [256, 1],
        group: [32, 1],
        n: 203,
        model: |input, [x, _], n| {
            (x, input[..n].iter().position(|&word| word == x as u32).unwrap_or(n) as u32)
        },
    },
];

impl Reshaped {
    fn source(&self) -> String {
        let head = "kernel void k(global uint *out, global const uint *in, int n)";
        format!("{head} {{ int x = get_global_id(0), y = get_global_id(1); {} }}", self.body)
    }

    fn check(&self, cl: &Session) {
        let input: Vec<u32> = (0..1 << 15).map(|index| index * 37 % 251).collect();
        let mut expected = input.clone();
        let [out, from] = [(); 2].map(|()| cl.context.buffer_from(&input).unwrap());
        let kernel = cl.kernel(&self.source(), "k").unwrap();
        kernel.set_args(&[&out, &from, &(self.n as i32)]).unwrap();
        cl.queue.launch(&kernel, &self.range, &self.group).unwrap();
        for item in 0..self.range[0] * self.range[1] {
            let (word, added) = (self.model)(&input, [item % self.range[0], item / self.range[0]], self.n);
            expected[word] += added;
        }
        assert!(cl.queue.read::<u32>(&out).unwrap() == expected, "{}", self.body);
    }

    /// The instructions of its exact variant after a pass.
    fn ir(&self, dir: &Path, pass: &str, variables: &[(&str, &str)]) -> Vec<String> {
        let (file, size) = (dir.join("k.cl"), |[x, y]: [usize; 2]| format!("{x},{y},1"));
        fs::write(&file, self.source()).unwrap();
        let output = Command::new(library_path().with_file_name("clinker"))
            .args(["compile".as_ref(), file.as_path()])
            .args(["--ir", pass, "--global-size", &size(self.range), "--group-size", &size(self.group)])
            .args(["--arg", &format!("2={}", self.n)])
            .envs(watching_environment(dir))
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout)
            .unwrap()
            .lines()
            .filter(|line| line.contains('='))
            .map(Into::into)
            .collect()
    }
}

#[test]
fn reshaped_kernels_do_each_work_item_once() {
    if let Some(cl) = child_session() {
        return RESHAPED.iter().for_each(|case| case.check(&cl));
    }
    let (dir, one_unit) = (tempfile::tempdir().unwrap(), [("CLINKER_MASK", "units")]);
    let Run { variants, .. } = run_child_with(dir.path(), "eager", "", &one_unit);
    assert!(
        variants.len() == RESHAPED.len() && variants.iter().all(|name| name.contains("range")),
        "{variants:?}"
    );
    let order = ["hoist_accesses", "interchange", "coarsen", "unroll_partly"];
    for case in RESHAPED {
        let before = order[order.iter().position(|&pass| pass == case.pass).unwrap() - 1];
        let [before, after] = [before, case.pass].map(|pass| case.ir(dir.path(), pass, &one_unit));
        assert_ne!(before, after, "{} leaves alone: {}", case.pass, case.body);
    }
}

/// Four rows of each filter run in one invocation, and share the texels that they have in common.
const FILTERS: &str = "#define AT (int2)(get_global_id(0), get_global_id(1))
#define INDEX (AT.y * 256 + AT.x)
#define TEXEL(dy) read_imageui(in, CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST, AT + (int2)(0, dy))
kernel void fill(write_only image2d_t out) { write_imageui(out, AT, INDEX * INDEX); }
kernel void blur(write_only image2d_t out, read_only image2d_t in) {
    write_imageui(out, AT, TEXEL(-2) + TEXEL(-1) + TEXEL(0) + TEXEL(1) + TEXEL(2));
}
kernel void slope(global uint *out, read_only image2d_t in) { if (AT.y < 62) out[INDEX] += TEXEL(1).x - TEXEL(-1).x; }";

#[test]
fn coarsened_filters_read_their_own_texels() {
    let Some(cl) = child_session() else {
        let dir = tempfile::tempdir().unwrap();
        let Run { variants, .. } = run_child_with(dir.path(), "eager", "", &[("CLINKER_MASK", "units")]);
        return assert!(
            variants.len() == 3 && variants.iter().all(|name| name.contains("range")),
            "{variants:?}"
        );
    };
    let [first, second] =
        [(); 2].map(|()| cl.context.image_2d(CL_RGBA, CL_UNSIGNED_INT32, [256, 64]).unwrap());
    let out = cl.context.buffer_from(&[0u32; 256 * 64]).unwrap();
    for (name, args) in [("fill", &[&first][..]), ("blur", &[&second, &first]), ("slope", &[&out, &second])] {
        let kernel = cl.kernel(FILTERS, name).unwrap();
        (0..).zip(args).for_each(|(index, &arg)| kernel.set_arg(index, arg).unwrap());
        cl.queue.launch(&kernel, &[256, 64], &[16, 4]).unwrap();
    }
    let filled = |x: i64, y: i64| (y.clamp(0, 63) * 256 + x).pow(2);
    let blurred = |x, y: i64| (-2..=2).map(|dy| filled(x, y.clamp(0, 63) + dy)).sum::<i64>();
    let slope = |x, y| if y < 62 { (blurred(x, y + 1) - blurred(x, y - 1)) as u32 } else { 0 };
    let expected: Vec<u32> = (0..256 * 64).map(|index| slope(index % 256, index / 256)).collect();
    assert!(cl.queue.read::<u32>(&out).unwrap() == expected);
}
