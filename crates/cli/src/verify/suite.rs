//! The packaged tests, and how each runs.

use clinker_client::{Fallible, Session};
use clinker_generator::{self as generator, Case, FIRST_SMALL_SEED, Features};
use clinker_testkit::{
    Outcome,
    accuracy::{SETS, Set},
    files::FileTest,
    model,
};

/// The name and text of each file test.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// The directory of the file tests that can name a cause.
const BASICS: &str = "basics/";
const COMMAND_SEQUENCES: u64 = 4;
const GENERATED_KERNELS: u64 = 60;
/// Of each generated kernel.
const LAUNCHES: usize = 2;

pub struct Test {
    /// Its group, a slash, and the rest.
    pub name: String,
    subject: Subject,
}

enum Subject {
    File(&'static [u8]),
    Accuracy(&'static Set),
    Memory { seed: u64 },
    Generated { seed: u64 },
}

/// Every test. Those of one group are together, as are those with one [`Test::environment`].
pub fn all() -> Vec<Test> {
    let test = |name, subject| Test { name, subject };
    let files = |basics: bool, group: &'static str| {
        let chosen = FILES.iter().filter(move |(name, _)| name.starts_with(BASICS) == basics);
        chosen.map(move |(name, text)| test(format!("{group}{name}"), Subject::File(text)))
    };
    let mut seeds: Vec<_> = (FIRST_SMALL_SEED..FIRST_SMALL_SEED + GENERATED_KERNELS).collect();
    seeds.sort_by_key(|&seed| generator::specialize(seed));
    files(true, "")
        .chain(SETS.iter().map(|set| test(format!("accuracy/{}", set.name), Subject::Accuracy(set))))
        .chain((1..=COMMAND_SEQUENCES).map(|seed| test(format!("memory/{seed}"), Subject::Memory { seed })))
        .chain(files(false, "kernels/"))
        .chain(seeds.into_iter().map(|seed| test(format!("generated/{seed}"), Subject::Generated { seed })))
        .collect()
}

impl Test {
    pub fn group(&self) -> &str {
        self.name.split_once('/').map_or(&self.name, |(group, _)| group)
    }

    /// The settings of the process that runs it.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        match self.subject {
            Subject::Generated { seed } => generator::specialize_environment(generator::specialize(seed)),
            _ => Vec::new(),
        }
    }

    pub fn run(&self, cl: &Session) -> Fallible<Outcome> {
        match self.subject {
            Subject::File(text) => FileTest::parse(&String::from_utf8_lossy(text))?
                .run(cl, &cl.context.program_from_source(text)?),
            Subject::Accuracy(set) => set.run(cl, |_| true),
            Subject::Memory { seed } => {
                model::run_sequence(cl, seed);
                Ok(Outcome::Passed(String::new()))
            }
            Subject::Generated { seed } => run_generated(cl, seed),
        }
    }
}

/// A wrong result comes with the kernel, as a file test.
fn run_generated(cl: &Session, seed: u64) -> Fallible<Outcome> {
    let features = Features::of(cl.device)?;
    let Case { code, trials, .. } = match Case::new(seed, &features, LAUNCHES) {
        Ok(case) => case,
        Err(why) => return Ok(Outcome::Skipped(why)),
    };
    let (source, options) =
        (generator::whole(&code, &features).to_string(), generator::build_options(seed, &features));
    let kernel = cl.context.build(&source, &options)?.kernel(&format!("k{seed}"))?;
    let outputs = generator::run(cl, &kernel, generator::inputs(&trials))?;
    let Some((launch, difference)) = generator::first_difference(&trials, &outputs) else {
        return Ok(Outcome::Passed(String::new()));
    };
    let note = format!("To shrink it: clinker-differential --seed {seed} --count 1 {}", features.option());
    let file = generator::file_test(seed, &options, &trials, &note, &source);
    Ok(Outcome::failed(format!("after launch {launch}, {difference}\n\n{file}")))
}
