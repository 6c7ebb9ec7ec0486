//! The checks of `clinker run --check` other than bounds. `docs/testing.md` has the format of `tests/checks`.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::{Path, PathBuf},
};

use clinker_examples::{Local, Memory, Session, sys::*};

use super::{Ended, Scratch, check::PASSED, ended};
use crate::{
    harness::session,
    raw::{self, enqueue},
};

/// A kernel of a file, and what the comments before and within it say.
#[derive(Default)]
struct Case<'a> {
    name: &'a str,
    launch: &'a str,
    finds: Vec<&'a str>,
    lacks: Vec<&'a str>,
    lines: BTreeSet<usize>,
}

fn cases(source: &str) -> Vec<Case<'_>> {
    let (mut cases, mut case) = (Vec::new(), Case::default());
    for (line, number) in source.lines().zip(1..) {
        case.launch = line.strip_prefix("// launch: ").unwrap_or(case.launch);
        case.finds.extend(line.strip_prefix("// finds: "));
        case.lacks.extend(line.strip_prefix("// lacks: "));
        case.lines.extend(line.ends_with("// here").then_some(number));
        case.name =
            line.strip_prefix("kernel void ").and_then(|rest| rest.split('(').next()).unwrap_or(case.name);
        if line == "}" && !case.name.is_empty() {
            cases.push(std::mem::take(&mut case));
        }
    }
    cases
}

/// Launches each kernel of a file, and saves what it leaves in `out` under its name.
#[test]
#[ignore = "a child of other tests"]
fn launch_file() {
    let (cl, source) = (session(), fs::read_to_string(env::var_os("CLINKER_TEST_FILES").unwrap()).unwrap());
    let program = cl.context.build(&source, "-cl-std=CL3.0").unwrap();
    for Case { name, launch, .. } in cases(&source) {
        let sizes = |key: &str, default: &str| -> Vec<usize> {
            let list = launch.split(' ').find_map(|word| word.strip_prefix(key)).unwrap_or(default);
            list.split_terminator(',').map(|size| size.parse().unwrap()).collect()
        };
        let (counting, zeros): (Vec<i32>, _) = ((0..1024).collect(), [0; 1024]);
        let [input, own] = [&counting[..], &zeros].map(|values| cl.context.buffer_from(values).unwrap());
        let (out, fresh) =
            (if launch.contains("out-is-in") { &input } else { &own }, cl.context.buffer(4096).unwrap());
        let kernel = program.kernel(name).unwrap();
        kernel.set_args(&[out, &input, &fresh, &Local(1024)]).unwrap();
        let (offset, global, local) = (sizes("offset=", ""), sizes("global=", "128"), sizes("local=", "64"));
        cl.queue.launch_after(&kernel, &offset, &global, &local, &[]).unwrap();
        fs::write(name, cl.queue.read::<u8>(out).unwrap()).unwrap();
    }
}

/// By kernel, all the text that was printed with a label.
fn by_kernel<'a>(run: &'a Ended, label: &str) -> BTreeMap<&'a str, String> {
    let (mut texts, mut kernel) = (BTreeMap::<_, String>::new(), None);
    for line in run.stderr.lines() {
        if !line.starts_with(' ') {
            kernel = line
                .strip_prefix(&format!("clinker {label}: kernel `"))
                .and_then(|rest| rest.split('`').next());
        }
        kernel.into_iter().for_each(|kernel| texts.entry(kernel).or_default().extend([line, "\n"]));
    }
    texts
}

/// Whether the device can build every file and make every check.
fn is_able() -> bool {
    let device = session().device;
    let is_able = device.has_extension("cl_khr_int64_base_atomics").unwrap()
        && device.has_c_feature("__opencl_c_subgroups").unwrap();
    if !is_able {
        eprintln!("skipped: the device lacks sub-groups or 64-bit atomic operations");
    }
    is_able
}

fn run_file(scratch: &Scratch, args: &[&str], path: &Path) -> Ended {
    let mut command = scratch.with_test(args, "command::races::launch_file");
    // This is little enough that a launch of some hundred groups runs in turns.
    ended(command.env("CLINKER_TEST_FILES", path).env("CLINKER_CHECK_MEMORY", "4"))
}

/// Each planted fault is reported with its lines and no others. A correct kernel gets no report, and computes what it
/// does without checks.
fn check_file(name: &str) {
    if !is_able() {
        return;
    }
    let path: PathBuf = [env!("CARGO_MANIFEST_DIR"), "checks", name].iter().collect();
    let (source, checked, unchecked) = (fs::read_to_string(&path).unwrap(), Scratch::new(), Scratch::new());
    let cases = cases(&source);
    let is_correct = cases.iter().all(|case| case.lines.is_empty());
    let run = run_file(&checked, &["run", "--check=all"], &path).expect(i32::from(!is_correct), &[PASSED]);
    if is_correct {
        run_file(&unchecked, &["run"], &path).expect(0, &[PASSED]);
    }
    let (mut reports, mut notes) = (by_kernel(&run, "check"), by_kernel(&run, "note"));
    for Case { name, finds, lacks, lines, .. } in &cases {
        let (report, note) =
            (reports.remove(name).unwrap_or_default(), notes.remove(name).unwrap_or_default());
        let number = |rest: &str| rest.split(':').next().unwrap().parse().unwrap();
        assert_eq!(
            &report.split("<source>:").skip(1).map(number).collect::<BTreeSet<usize>>(),
            lines,
            "{name}\n{report}"
        );
        assert_eq!(report.is_empty(), lines.is_empty(), "{name}\n{report}");
        let quotes = lines.iter().map(|line| source.lines().nth(line - 1).unwrap().trim());
        for text in finds.iter().copied().chain(quotes) {
            assert!(report.contains(text), "{name}: {text:?} is not in:\n{report}");
        }
        assert_eq!(note.lines().count(), lacks.len(), "{name}\n{note}");
        assert!(lacks.iter().all(|check| note.contains(&format!("`{check}` is left out"))), "{name}\n{note}");
        if is_correct {
            let [with, without] = [&checked, &unchecked].map(|scratch| fs::read(scratch.path(name)).unwrap());
            assert!(with == without && with.iter().any(|&byte| byte != 0), "{name} computes something else");
        }
    }
}

#[test]
fn races_in_local_memory_are_found() {
    check_file("local-races.cl");
}

#[test]
fn races_in_global_memory_are_found() {
    check_file("global-races.cl");
}

#[test]
fn divergent_barriers_are_found() {
    check_file("barriers.cl");
}

#[test]
fn uninitialized_reads_are_found() {
    check_file("uninitialized.cl");
}

#[test]
fn correct_kernels_pass_and_give_the_same_results() {
    check_file("correct.cl");
}

/// Host memory that a device with unified memory can use in place, unless its first word is skipped.
#[repr(align(4096))]
struct Page([u32; 1024]);

/// A buffer of 64 words, and a pointer to them.
fn host_buffer(cl: &Session, skipped: usize) -> (Memory, *mut u32) {
    let words = Box::leak(Box::new(Page([1; 1024]))).0[skipped..].as_mut_ptr();
    // SAFETY: the page is never freed.
    (unsafe { raw::buffer(&cl.context, CL_MEM_USE_HOST_PTR, 256, words.cast()) }.unwrap(), words)
}

#[test]
#[ignore = "a child of other tests"]
fn one_fault_of_each_kind() {
    let cl = session();
    let source = "kernel void k(global int *out, global int *host, global int *fresh) {
        local int cell;
        int id = get_global_id(0);
        cell = id;
        if (id) barrier(0);
        out[0] = id + cell + *host + *fresh;
        if (id) host[64] = 1;
    }";
    let (kernel, (host, words)) = (cl.kernel(source, "k").unwrap(), host_buffer(&cl, 0));
    let (out, fresh) = (cl.context.buffer_from(&[0; 4]).unwrap(), cl.context.buffer(4).unwrap());
    // SAFETY: no command is using the word.
    unsafe { words.write(2) };
    kernel.set_args(&[&out, &host, &fresh]).unwrap();
    cl.queue.launch(&kernel, &[2], &[2]).unwrap();
}

#[test]
fn checks_are_chosen_one_by_one_and_left_out_without_memory() {
    if !is_able() {
        return;
    }
    let scratch = Scratch::new();
    let run = |option: &str| scratch.with_test(&["run", option], "command::races::one_fault_of_each_kind");
    for (option, found) in [
        ("--check=bounds", "1 stray access"),
        ("--check=local-races", "2 races in local memory"),
        ("--check=global-races", "1 race in global memory"),
        ("--check=barriers", "1 divergent barrier"),
        ("--check=uninitialized", "1 uninitialized read"),
        ("--check=host-pointers", "1 change without a map"),
        ("--check", "1 stray access, 2 races in local memory, 1 divergent barrier, 1 change without a map"),
    ] {
        ended(&mut run(option)).expect(1, &[PASSED, &format!("checked 1 kernel: {found}\n")]);
    }
    let wanted = [
        PASSED,
        "`local-races` is left out since it needs 1 MiB of shadow memory, and CLINKER_CHECK_MEMORY leaves 0",
        "`global-races` is left out since",
        "`uninitialized` is left out for argument 2 (`fresh`), since",
        "`host-pointers` is left out for argument 1 (`host`), since",
        "1 stray access, 1 divergent barrier; some checks were left out",
    ];
    ended(run("--check=default,global-races,uninitialized").env("CLINKER_CHECK_MEMORY", "0"))
        .expect(1, &wanted);
    ended(&mut run("--check=bounds,racse")).expect(2, &["\"racse\" is not a check", "local-races"]);
    ended(run("--").env("CLINKER_CHECK", "racse")).expect(0, &[PASSED, "\"racse\" is not a check"]);
}

/// Launches a kernel of a name of its own, which does `statement` for each word `p[i]` of a buffer.
fn launch_named(cl: &Session, name: &str, statement: &str, buffer: &Memory) {
    let source = format!(
        "kernel void {name}(global uint *p, global uint *sink) {{ int i = get_global_id(0); {statement}; }}"
    );
    let (kernel, sink) = (cl.kernel(&source, name).unwrap(), cl.context.buffer(256).unwrap());
    kernel.set_args(&[buffer, &sink]).unwrap();
    cl.queue.launch(&kernel, &[buffer.size().unwrap() / 4], &[]).unwrap();
    cl.queue.finish().unwrap();
}

const READ: &str = "sink[i] = p[i]";

/// Runs a child whose kernels must be reported with these texts, and no others.
fn expect_reports(option: &str, child: &str, wanted: &[(&str, &str)]) {
    let run = ended(&mut Scratch::new().with_test(&["run", option], child)).expect(1, &[PASSED]);
    let mut reports = by_kernel(&run, "check");
    for (kernel, text) in wanted {
        assert!(
            reports.remove(kernel).is_some_and(|report| report.contains(text)),
            "{kernel}: {text}\n{}",
            run.stderr
        );
    }
    assert_eq!(reports, BTreeMap::new());
}

#[test]
#[ignore = "a child of another test"]
fn transfers() {
    let cl = session();
    let [buffer, copy, rows] = [(); 3].map(|()| cl.context.buffer(256).unwrap());
    cl.queue.write(&buffer, 0, &[1u8; 100]).unwrap();
    cl.queue.fill(&buffer, 2u32, 100, 100).unwrap();
    cl.queue.with_mapped(&buffer, CL_MAP_WRITE, 200..220, |bytes| bytes.fill(3)).unwrap();
    cl.queue.with_mapped(&buffer, CL_MAP_READ, 220..256, |_| ()).unwrap();
    cl.queue.write(&buffer, 221, &[1u8; 35]).unwrap();
    launch_named(&cl, "whole", READ, &buffer);
    launch_named(&cl, "sub_buffer", READ, &buffer.sub_buffer(128, 128).unwrap());

    cl.queue.fill(&copy, 0u32, 0, 256).unwrap();
    cl.queue.copy((&buffer, 200), (&copy, 20), 56).unwrap();
    launch_named(&cl, "copied", READ, &copy);
    launch_named(&cl, "writer", "p[i] = i", &buffer.sub_buffer(128, 128).unwrap());
    launch_named(&cl, "written_by_a_kernel", READ, &buffer);
    cl.queue.copy((&cl.context.buffer_from(&[1u32]).unwrap(), 0), (&copy, 40), 4).unwrap();
    launch_named(&cl, "mended", READ, &copy);

    let (zeros, region, data) = ([0; 3], [124, 2, 1], [0u8; 256]);
    let origin = zeros.as_ptr();
    // SAFETY: the write blocks, and `data` holds its box.
    unsafe {
        enqueue!(
            cl,
            clEnqueueWriteBufferRect(
                cl.queue.raw(),
                rows.raw(),
                CL_TRUE,
                origin,
                origin,
                region.as_ptr(),
                132,
                0,
                0,
                0,
                data.as_ptr().cast()
            )
        )
    }
    .unwrap();
    cl.queue.fill(&rows, 0u32, 124, 4).unwrap();
    launch_named(&cl, "between_rows", READ, &rows);
}

#[test]
fn what_is_written_follows_transfers_and_launches() {
    let wanted = [
        ("whole", "(55, 0, 0) reads 4 bytes at offset 220 of argument 0 (`p`), which nothing has written\n"),
        ("sub_buffer", "at offset 92 of argument 0 (`p`), which nothing has written\n"),
        ("copied", "at offset 40 of argument 0 (`p`), which nothing has written\n"),
        ("between_rows", "at offset 128 of argument 0 (`p`), which nothing has written\n"),
    ];
    expect_reports("--check=uninitialized", "command::races::transfers", &wanted);
}

#[test]
#[ignore = "a child of another test"]
fn host_pointers() {
    let cl = session();
    for (skipped, kind) in [(0, "aligned"), (1, "unaligned")] {
        let launch = |name: &str, statement: &str, buffer: &Memory| {
            launch_named(&cl, &format!("{kind}_{name}"), statement, buffer)
        };
        let (buffer, words) = host_buffer(&cl, skipped);
        // SAFETY: the buffer has 64 words, and no command is using them while the host does.
        let host = || unsafe { std::slice::from_raw_parts_mut(words, 64) };
        launch("update", "p[i] += 1", &buffer);
        cl.queue.with_mapped(&buffer, CL_MAP_READ | CL_MAP_WRITE, 8..80, |bytes| bytes.fill(7)).unwrap();
        cl.queue.fill(&buffer, 9u32, 128, 64).unwrap();
        launch("update", "p[i] += 1", &buffer);
        cl.queue.read_into(&buffer, 0, host()).unwrap();
        launch("update", "p[i] += 1", &buffer);
        host()[5] = 1000;
        cl.queue.write(&buffer, 0, host()).unwrap();
        launch("update", "p[i] += 1", &buffer);

        host()[40] ^= 0x0101;
        launch("first_half", READ, &buffer.sub_buffer(0, 128).unwrap());
        launch("second_half", READ, &buffer.sub_buffer(128, 128).unwrap());
        cl.queue.with_mapped(&buffer, CL_MAP_WRITE, 0..16, |bytes| bytes.fill(0)).unwrap();
        cl.queue.finish().unwrap();
        launch("mapped_elsewhere", READ, &buffer);
        launch("only_writes", "p[i] = 0", &buffer);
    }
}

#[test]
fn a_host_pointer_changes_only_through_maps_and_commands() {
    let wanted = [
        ("aligned_second_half", "changed 2 bytes of argument 0 (`p`), from offset 32 on"),
        ("unaligned_second_half", "changed 2 bytes of argument 0 (`p`), from offset 32 on"),
        ("aligned_mapped_elsewhere", "from offset 160 on"),
        ("unaligned_mapped_elsewhere", "from offset 160 on"),
    ];
    expect_reports("--check", "command::races::host_pointers", &wanted);
}

#[test]
#[ignore = "a child of another test"]
fn changes_before_commands() {
    let cl = session();
    for skipped in [0, 1] {
        // Reports are told apart by the size of the part.
        let changed_part = |words_long: usize| {
            let (buffer, words) = host_buffer(&cl, skipped);
            // SAFETY: the page is never freed, and no command is using it.
            unsafe { words.add(3).write_volatile(100) };
            buffer.sub_buffer(0, 4 * (words_long + skipped)).unwrap()
        };
        let map = |part: Memory, flags, range| cl.queue.with_mapped(&part, flags, range, |_| ()).unwrap();
        map(changed_part(10), CL_MAP_WRITE, 8..32);
        map(changed_part(12), CL_MAP_READ, 0..32);
        cl.queue.copy((&changed_part(14), 0), (&cl.context.buffer(32).unwrap(), 0), 32).unwrap();

        map(changed_part(20), CL_MAP_WRITE_INVALIDATE_REGION, 0..32);
        map(changed_part(22), CL_MAP_WRITE, 16..32);
        let output = changed_part(24);
        launch_named(&cl, "overwrite", "p[i] = 0", &output);
        launch_named(&cl, "read", READ, &output);
        map(output, CL_MAP_READ, 0..32);
    }
}

#[test]
fn a_change_is_found_by_the_map_or_copy_that_would_lose_it() {
    let scratch = Scratch::new();
    let mut command = scratch.with_test(&["run", "--check"], "command::races::changes_before_commands");
    let run = ended(&mut command).expect(1, &[PASSED, ": 6 changes without a map\n"]);
    for (command, size) in
        [("map", 40), ("map", 44), ("map", 48), ("map", 52), ("transfer", 56), ("transfer", 60)]
    {
        let text =
            format!("a {command}: the host changed 1 byte of a buffer of {size} bytes, from offset 12 on");
        assert!(run.stderr.contains(&text), "{text}\n{}", run.stderr);
    }
}

#[test]
#[ignore = "a child of another test"]
fn changes_around_maps() {
    let cl = session();
    for (skipped, kind) in [(0, "aligned"), (1, "unaligned")] {
        let case = |name: &str, act: &dyn Fn(&Memory, *mut u32)| {
            let (buffer, words) = host_buffer(&cl, skipped);
            launch_named(&cl, "update", "p[i] += 1", &buffer);
            act(&buffer, words);
            launch_named(&cl, &format!("{kind}_{name}"), READ, &buffer);
        };
        for (name, flags) in [("after_reading", CL_MAP_READ), ("after_writing", CL_MAP_WRITE)] {
            case(name, &|buffer, words| {
                cl.queue.with_mapped(buffer, flags, 0..16, |_| ()).unwrap();
                // SAFETY: the page is never freed, and no command writes the word.
                unsafe { words.add(2).write_volatile(100) };
            });
        }
        case("while_reading", &|buffer, _| {
            cl.queue.with_mapped(buffer, CL_MAP_READ, 0..16, |bytes| bytes[8] = 100).unwrap()
        });
        // A write that the unmap waits for is in time.
        case("before_a_held_unmap", &|buffer, words| {
            let gate = cl.context.user_event().unwrap();
            cl.queue
                .with_mapped(buffer, CL_MAP_WRITE, 0..16, |_| cl.queue.marker(&[&gate]).unwrap())
                .unwrap();
            // SAFETY: as above.
            unsafe { words.add(2).write_volatile(100) };
            gate.set_status(0).unwrap();
        });
        case("filled_by_a_command", &|buffer, words| {
            let source = cl.context.buffer_from(&[100u32; 4]).unwrap();
            let read = |_: &mut [u8]| {
                // SAFETY: the page is never freed, and has room for the 16 bytes.
                unsafe {
                    enqueue!(
                        cl,
                        clEnqueueReadBuffer(cl.queue.raw(), source.raw(), CL_FALSE, 0, 16, words.cast())
                    )
                }
            };
            cl.queue.with_mapped(buffer, CL_MAP_WRITE, 0..16, read).unwrap().unwrap();
        });
    }
}

#[test]
fn a_map_allows_changes_only_for_writing_and_until_its_unmap() {
    let names = ["aligned", "unaligned"]
        .map(|kind| ["after_reading", "after_writing", "while_reading"].map(|name| format!("{kind}_{name}")));
    let wanted: Vec<_> =
        names.as_flattened().iter().map(|name| (name.as_str(), "from offset 8 on")).collect();
    expect_reports("--check", "command::races::changes_around_maps", &wanted);
}
