//! Programs that need a process of their own: to meet faults, to end in awkward ways, or to bear a load.
//! The end-to-end tests run them. Each fails by panicking, and only the loads print anything.

mod faults;
mod float_mode;
mod host;
mod load;
mod tour;
mod watchdog;

use std::{env, path::Path, process::ExitCode};

use clinker_examples::{Fallible, Session};

const USAGE: &str = "usage: clinker-trials LIBRARY TRIAL, where a trial that is meant for people is one of
    launches COUNT                   small launches, with memory use
    builds source|binary COUNT       programs built and released, with memory use
    threads ROUNDS                   32 threads on shared objects";

fn main() -> Fallible<ExitCode> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let library = Path::new(arguments.first().unwrap_or(&""));
    let open = || Session::open(library);
    match *arguments.get(1..).unwrap_or_default() {
        ["tour"] => tour::all(&open()?)?,
        ["census"] => faults::census(library)?,
        ["fault", call, after, kind] => faults::inject(library, call, after.parse()?, kind)?,
        ["full-memory", of] => faults::fill_memory(library, of == "bytes")?,
        ["list-without-memory"] => faults::list_without_memory(library)?,
        ["import-without-memory"] => faults::import_without_memory(library)?,
        ["outlast-watchdog"] => watchdog::outlast(library)?,
        ["killed", how] => watchdog::be_killed(library, how == "softly")?,
        ["build-without-room"] => load::build_without_room(&open()?)?,
        ["static-destructors"] => host::release_from_static_destructors(library)?,
        ["exit-busy", thread] => host::exit_with_work_in_flight(open()?, thread == "main")?,
        ["exit-specialising", thread, wait] => {
            host::exit_while_specialising(open()?, thread == "main", wait.parse()?)?
        }
        ["exit-within-script"] => host::exit_while_recording(library)?,
        ["exit-building", thread] => host::exit_while_another_thread_builds(library, thread == "main")?,
        ["join-at-exit"] => host::join_a_busy_thread_at_exit(library)?,
        ["float-mode", when] => float_mode::stays_apart(library, when)?,
        ["held-joins", kind] => load::held_joins(&open()?, kind == "barriers")?,
        ["dlclose"] => host::close_and_reopen(library)?,
        ["fork"] => host::fork_while_busy(&open()?)?,
        ["small-stack"] => host::on_a_small_stack(library)?,
        ["signals"] => host::keep_signals(&open()?)?,
        ["launches", count] => load::launches(&open()?, count.parse()?)?,
        ["builds", origin, count] => load::builds(&open()?, origin == "source", count.parse()?)?,
        ["threads", rounds] => load::threads(&open()?, rounds.parse()?)?,
        ["share-cache", seed, count] => load::share_cache(&open()?, seed.parse()?, count.parse()?)?,
        _ => {
            eprintln!("{USAGE}");
            return Ok(ExitCode::from(2));
        }
    }
    Ok(ExitCode::SUCCESS)
}
