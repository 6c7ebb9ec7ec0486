//! `clinker run --check`.

use std::{fs, path::Path};

use clinker_examples::{Session, call, checked, life::Grid, matrices::products, sys::*};

use super::{Ended, Scratch, ended};
use crate::harness::session;

pub(super) const PASSED: &str = "test result: ok. 1 passed";

fn reports(run: &Ended) -> Vec<&str> {
    run.stderr.lines().filter(|line| line.starts_with("clinker check: ")).collect()
}

/// Each file of `tests/strays` is a file test, whose results show that the accesses were suppressed. A line
/// with a `// stray:` comment must be reported once, with that text, and no other line at all.
#[test]
fn planted_faults_are_suppressed_and_reported() {
    let scratch = Scratch::new();
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("strays")).unwrap() {
        let path = file.unwrap().path();
        let mut command = scratch.with_test(&["run", "--check"], "files::kernels");
        let run = ended(command.env("CLINKER_TEST_FILES", &path)).expect(1, &[PASSED]);
        let mut unexplained = reports(&run);
        for (line, number) in fs::read_to_string(&path).unwrap().lines().zip(1..) {
            let Some((code, wanted)) = line.split_once("// stray: ") else { continue };
            let fits = |report: &mut &str| {
                report.contains(&format!(" at <source>:{number}: ")) && report.contains(wanted)
            };
            assert_eq!(unexplained.extract_if(.., fits).count(), 1, "{path:?}:{number}\n{}", run.stderr);
            assert!(run.stderr.contains(code.trim()), "{path:?}:{number} is not quoted");
        }
        assert_eq!(unexplained, [""; 0], "{path:?}");
    }
}

#[test]
#[ignore = "a child of other tests"]
fn life() {
    let start = Grid::random(33, 17, 1);
    assert!(start.run_on_device(&session(), 4).unwrap() == start.run_on_host(4));
}

#[test]
fn a_correct_program_passes_and_the_cache_keeps_checked_kernels_apart() {
    let scratch = Scratch::new();
    // A binary is the same with and without checks, so only the translation's key can tell them apart.
    fs::write(scratch.path("k.cl"), "kernel void k(global int *p) { p[9] = 1; }").unwrap();
    scratch.run(&["compile", "k.cl"]).expect(0, &[]);
    let quiet = ended(&mut scratch.with_test(&["run"], "command::check::launch_binary")).expect(0, &[PASSED]);
    assert_eq!(quiet.stderr, "");
    let mut checked = scratch.with_test(&["run", "--check"], "command::check::launch_binary");
    ended(&mut checked).expect(1, &[PASSED, "kernel `k` (no line table)", "offset 36"]);

    let mut correct = scratch.with_test(&["run", "--check"], "command::check::life");
    ended(&mut correct).expect(0, &[PASSED, "checked 1 kernel: no fault"]);
    scratch.run(&["run", "--check", "true"]).expect(0, &["nothing was checked"]);
    // This keeps applications from reusing the binaries that they cached without line tables.
    scratch.run(&["run", "--check", "clinfo", "--prop", "CL_DRIVER_VERSION"]).expect(0, &["+check"]);
}

#[test]
fn the_setting_turns_checks_on_and_off() {
    let scratch = Scratch::new();
    for (value, is_on) in [("1", true), ("0", false), ("off", false)] {
        let mut command = scratch.clinker(&["run", "clinfo", "--prop", "CL_DRIVER_VERSION"]);
        let run = ended(command.env("CLINKER_CHECK", value)).expect(0, &["CL_DRIVER_VERSION"]);
        assert_eq!(run.stdout.contains("+check"), is_on, "CLINKER_CHECK={value}");
    }
}

/// Strays from a sub-buffer into its parent, which is harmless without checks.
#[test]
#[ignore = "a child of other tests"]
fn launch_binary() {
    let cl = session();
    let program = cl.context.program_from_binary(cl.device, &fs::read("k.bin").unwrap()).unwrap();
    let (kernel, parent) = (program.kernel("k").unwrap(), cl.context.buffer_from(&[0; 64]).unwrap());
    let part = parent.sub_buffer(0, 16).unwrap();
    kernel.set_args(&[&part]).unwrap();
    cl.queue.task(&kernel).unwrap();
    cl.queue.finish().unwrap();
    let is_checked = std::env::var_os("CLINKER_CHECK").is_some();
    assert_eq!(cl.queue.read::<i32>(&parent).unwrap()[9], i32::from(!is_checked));
}

#[test]
#[ignore = "a child of another test"]
fn many_faults_then_death() {
    let cl = session();
    let stores: String = (1..=120).map(|index| format!("p[{index}] = 1;\n")).collect();
    let kernel = cl
        .kernel(&format!("kernel void k(global int *p) {{ printf(\"printed\\n\"); {stores} }}"), "k")
        .unwrap();
    let buffer = cl.context.buffer(4).unwrap();
    kernel.set_args(&[&buffer]).unwrap();
    (0..3).for_each(|_| cl.queue.task(&kernel).unwrap());
    drop(cl);
    // SAFETY: no memory is passed.
    unsafe { libc::raise(libc::SIGKILL) };
}

#[test]
fn a_script_fails_though_it_ignores_its_children_and_reports_are_bounded() {
    let scratch = Scratch::new();
    let script = r#"cd /; "$@" 2>/dev/null; "$@" 2>/dev/null; exit 0"#;
    let args = ["run", "--check", "--", "sh", "-c", script, "sh"];
    let mut command = scratch.with_test(&args, "command::check::many_faults_then_death");
    // The children are killed before they can tidy up.
    let run = ended(command.env("TMPDIR", scratch.path(""))).expect(1, &["over 100 faults"]);
    assert_eq!(reports(&run).len(), 101);
    assert_eq!(run.stdout.matches("printed").count(), 6);
}

#[test]
#[ignore = "a child of another test"]
fn shared_memory() {
    let cl = session();
    let source = "kernel void k(global int *middle, global ulong *list) {
        global int *listed = (global int *)list[0], *unlisted = (global int *)list[1];
        middle[-2] = listed[3] + 1;
        middle[-3] = 1;
        listed[4] = 1;
        *unlisted = 1;
    }";
    let kernel = cl.kernel(source, "k").unwrap();
    let flags = CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER;
    // SAFETY: the allocations are fine-grained, have 16 bytes each, and are idle whenever the host uses them.
    unsafe {
        let [own, listed, unlisted] =
            [(); 3].map(|()| call!(cl.library, clSVMAlloc(cl.context.raw(), flags, 16, 0)));
        [own, listed, unlisted].iter().for_each(|memory| memory.cast::<[i32; 4]>().write([41; 4]));
        let list = cl.context.buffer_from(&[listed.addr(), unlisted.addr()]).unwrap();
        kernel.set_arg(1, &list).unwrap();
        checked!(cl.library, clSetKernelArgSVMPointer(kernel.raw(), 0, own.byte_add(8))).unwrap();
        let reachable = (&raw const listed).cast();
        checked!(cl.library, clSetKernelExecInfo(kernel.raw(), CL_KERNEL_EXEC_INFO_SVM_PTRS, 8, reachable))
            .unwrap();
        cl.queue.task(&kernel).unwrap();
        cl.queue.finish().unwrap();
        assert_eq!([own, unlisted].map(|memory| memory.cast::<i32>().read()), [42, 41]);
    }
}

#[test]
fn shared_memory_is_bounded_by_its_allocations() {
    if !crate::raw::has_fine_svm(&session()) {
        return eprintln!("skipped: the device has no fine-grained shared virtual memory");
    }
    let scratch = Scratch::new();
    let wanted = [PASSED, "offset -4 of argument 0", "<source>:5: ", "<source>:6: ", "3 stray accesses"];
    ended(&mut scratch.with_test(&["run", "--check"], "command::check::shared_memory")).expect(1, &wanted);
}

#[test]
#[ignore = "a child of another test"]
fn indirect_access() {
    let cl = session();
    let source = "kernel void k(global ulong *list) {
        global int *inside = (global int *)list[0];
        inside[3] = 1;
        inside[4] = 1;
    }";
    let (kernel, pointer) =
        (cl.kernel(source, "k").unwrap(), crate::unified_memory::allocate_on_device(&cl, 16));
    let list = cl.context.buffer_from(&[pointer.addr()]).unwrap();
    kernel.set_arg(0, &list).unwrap();
    let (name, flag) = (CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, &CL_TRUE as *const cl_bool);
    // SAFETY: the value is one flag.
    unsafe { checked!(cl.library, clSetKernelExecInfo(kernel.raw(), name, 4, flag.cast())) }.unwrap();
    cl.queue.task(&kernel).unwrap();
    cl.queue.finish().unwrap();
}

#[test]
fn indirect_access_is_bounded_by_every_allocation() {
    let scratch = Scratch::new();
    let mut command = scratch.with_test(&["run", "--check"], "command::check::indirect_access");
    ended(command.env("CLINKER_MASK", "unified")).expect(1, &[PASSED, "<source>:4: ", "1 stray access"]);
}

/// The rows and columns of a matrix of floats that the device can load, if there is one.
fn matrix_shape(cl: &Session) -> Option<[usize; 2]> {
    let found = products(cl.device).unwrap().into_iter().find(|[_, types]| types[2] == CL_FLOAT);
    found.map(|[[rows, columns, _], _]| [rows as usize, columns as usize])
}

#[test]
#[ignore = "a child of another test"]
fn matrices() {
    let cl = session();
    let [rows, columns] = matrix_shape(&cl).unwrap();
    let source = "typedef clk_matrix(float, M, N, CLK_MATRIX_ACCUMULATOR) Tile;
    kernel void k(global float *out, global float *in) {
        Tile whole = clk_matrix_load(Tile, in, N, CLK_MATRIX_ROW_MAJOR);
        Tile wide = clk_matrix_load(Tile, in, 2 * N, CLK_MATRIX_ROW_MAJOR);
        clk_matrix_store(whole, out, N, CLK_MATRIX_ROW_MAJOR);
        clk_matrix_store(wide, out + M * N, M, CLK_MATRIX_COLUMN_MAJOR);
        clk_matrix_store(wide, out - N, N, CLK_MATRIX_ROW_MAJOR);
    }";
    let kernel = cl.context.build(source, &format!("-DM={rows} -DN={columns}")).unwrap().kernel("k").unwrap();
    let filled = |value: f32, tiles: usize| vec![value; tiles * rows * columns];
    let [out, input] =
        [filled(9.0, 2), filled(1.0, 1)].map(|values| cl.context.buffer_from(&values).unwrap());
    kernel.set_args(&[&out, &input]).unwrap();
    let sub_group = [cl.device.info(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE).unwrap().value()];
    cl.queue.launch(&kernel, &sub_group, &sub_group).unwrap();
    assert_eq!(cl.queue.read::<f32>(&out).unwrap(), [filled(1.0, 1), filled(0.0, 1)].concat());
}

#[test]
fn a_matrix_is_checked_from_its_first_row_to_its_last() {
    if matrix_shape(&session()).is_none() {
        return eprintln!("skipped: the device has no cooperative matrices");
    }
    let scratch = Scratch::new();
    let wanted = [PASSED, "<source>:4: ", "<source>:7: ", "2 stray accesses"];
    ended(&mut scratch.with_test(&["run", "--check"], "command::check::matrices")).expect(1, &wanted);
}
