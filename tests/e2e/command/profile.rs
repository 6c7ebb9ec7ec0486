//! `clinker run --profile`. The command's own tests cover the hints that need a GPU's figures.

use clinker_examples::Local;

use super::{Scratch, ended};
use crate::harness::session;

const SOURCE: &str = "
    #define ADD(name) kernel void name(global int *to, global int *from) { to[get_global_id(0)] += from[get_global_id(0)]; }
    ADD(sound) ADD(aliased) ADD(awaited)
    kernel void narrow(global int *to, local int *shared) {
        shared[get_local_id(0)] = to[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        to[get_global_id(0)] = shared[1 - get_local_id(0)];
    }
    kernel void hoarding(global int *to, global int *from) {
        int table[8192];
        table[from[0] & 8191] = 1;
        to[get_global_id(0)] = table[from[1] & 8191];
    }";

#[test]
#[ignore = "a child of another test"]
fn kernels_with_habits() {
    let cl = session();
    let program = cl.context.build(SOURCE, "").unwrap();
    let [to, from] = [(); 2].map(|()| cl.context.buffer_from(&[1; 4096]).unwrap());
    for (name, launches, items, group) in [
        ("sound", 30, 4096, 64),
        ("aliased", 2, 4096, 64),
        ("narrow", 3, 4096, 2),
        ("hoarding", 1, 64, 64),
        ("awaited", 25, 64, 64),
    ] {
        let kernel = program.kernel(name).unwrap();
        match name {
            "aliased" => kernel.set_args(&[&to, &to]),
            "narrow" => kernel.set_args(&[&to, &Local(256)]),
            _ => kernel.set_args(&[&to, &from]),
        }
        .unwrap();
        for _ in 0..launches {
            cl.queue.launch(&kernel, &[items], &[group]).unwrap();
            if name == "awaited" {
                cl.queue.finish().unwrap();
                // The program's own work, during which the device has none.
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
        }
    }
}

#[test]
fn each_kernel_has_a_row_and_only_the_hints_that_it_earns() {
    let scratch = Scratch::new();
    let mut command = scratch.with_test(&["run", "--profile"], "command::profile::kernels_with_habits");
    let text = ended(command.env("CLINKER_SPECIALIZE", "eager")).expect(0, &["kernels took"]).stderr;
    std::fs::write(scratch.path("k.cl"), SOURCE).unwrap();
    let stats = scratch.run(&["compile", "k.cl", "--stats", "--kernel", "sound"]).expect(0, &[]).stdout;
    let driver_counts_registers = stats.lines().last().unwrap().split_whitespace().nth(4) != Some("-");
    for (name, launches, hint) in [
        ("sound", "30", None),
        ("aliased", "2", Some("overlap (`from`, `to`)")),
        ("narrow", "3", Some("runs in work-groups of 2")),
        ("hoarding", "1", Some("keeps 32.0 KiB of private arrays")),
        ("awaited", "25", Some("after 25 of 25 launches")),
    ] {
        let mut rows = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let row = rows.find(|row| row.first() == Some(&name)).unwrap_or_else(|| panic!("{text}"));
        assert_eq!((row[1], row[10]), (launches, "exact:"), "{text}");
        assert_eq!(row[6].parse::<u32>().is_ok(), driver_counts_registers, "{text}{stats}");
        assert_eq!(row[9].parse::<u32>().unwrap() >= 256, name == "narrow", "{text}");
        let hints: Vec<_> = text.lines().filter(|line| line.starts_with(&format!("hint: {name} "))).collect();
        assert_eq!(hints.len(), usize::from(hint.is_some()), "{text}");
        assert!(hints.iter().zip(hint).all(|(line, hint)| line.contains(hint)), "{text}");
    }
}

#[test]
fn a_program_without_kernels_keeps_its_status() {
    Scratch::new().run(&["run", "--profile", "sh", "-c", "exit 5"]).expect(5, &["no kernel ran"]);
}
