//! Tests seeds a program at a time, and follows up each failure.

use std::{
    collections::HashMap,
    fs,
    path::PathBuf,
    time::{Duration, Instant},
};

use clinker_examples::Fallible;
use clinker_generator::{
    Case, Code, Features, Trial, build_options, file_test, first_difference, inputs, shrink, specialize,
    whole,
};

use crate::{engine::Engine, worker::Request};

pub struct Settings {
    pub library: PathBuf,
    pub reference: Option<PathBuf>,
    pub features: Features,
    pub most_launches: usize,
    pub out: PathBuf,
    pub timeout: Duration,
    pub shrink_time: Duration,
    /// When to stop starting things.
    pub deadline: Option<Instant>,
}

impl Settings {
    pub fn is_past_deadline(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

#[derive(Default)]
pub struct Tally {
    pub agreed: usize,
    /// The seed has no defined kernel, or the reference sides with the library against the evaluator.
    pub undecided: usize,
    pub failed: usize,
    pub launches: usize,
    /// Generating and evaluating, building, and launching.
    pub times: [Duration; 3],
}

#[derive(Clone)]
enum Failure {
    /// A call failed, or the process crashed or hung, or a checker complained.
    Broke(String),
    Wrong {
        launch: usize,
        difference: String,
    },
}

/// One thread's tester.
pub struct Tester<'a> {
    settings: &'a Settings,
    /// One for each value of `CLINKER_SPECIALIZE`, and one for the reference.
    engines: HashMap<Option<&'static str>, Engine>,
    pub tally: Tally,
}

impl Failure {
    /// On one line.
    fn symptom(&self) -> String {
        match self {
            Failure::Wrong { launch, difference } => format!("after launch {launch}, {difference}"),
            Failure::Broke(text) => {
                let lines: Vec<_> = text.lines().filter(|line| !line.is_empty()).take(2).collect();
                lines.join(" ").chars().take(240).collect()
            }
        }
    }

    /// Ignores the words that vary as a program shrinks: ids, line numbers and temporary paths.
    fn resembles(&self, other: &Failure) -> bool {
        let steady = |word: &&str| !word.contains(|c: char| c.is_ascii_digit() || c == '/');
        match (self, other) {
            (Failure::Broke(_), Failure::Broke(_)) => self
                .symptom()
                .split_whitespace()
                .filter(steady)
                .eq(other.symptom().split_whitespace().filter(steady)),
            _ => matches!((self, other), (Failure::Wrong { .. }, Failure::Wrong { .. })),
        }
    }
}

impl Tester<'_> {
    pub fn new(settings: &Settings) -> Tester<'_> {
        Tester { settings, engines: HashMap::new(), tally: Tally::default() }
    }

    /// Tests seeds that agree in their build options and in [`specialize`].
    pub fn test(&mut self, seeds: &[u64]) -> Fallible {
        let (start, mut cases) = (Instant::now(), Vec::new());
        for &seed in seeds {
            match Case::new(seed, &self.settings.features, self.settings.most_launches) {
                Ok(case) => cases.push(case),
                Err(reason) => {
                    eprintln!("seed {seed}: undecided: {reason}");
                    self.tally.undecided += 1;
                }
            }
        }
        self.tally.times[0] += start.elapsed();
        self.tally.launches += cases.iter().map(|case| case.trials.len()).sum::<usize>();
        let failures = if cases.is_empty() { Vec::new() } else { self.failures(&cases)? };
        for (case, failure) in cases.iter().zip(failures) {
            match failure {
                None => self.tally.agreed += 1,
                Some(failure) => self.follow_up(case, &failure)?,
            }
        }
        Ok(())
    }

    /// Tests a program's text with a seed's launches.
    pub fn replay(&mut self, seed: u64, source: &str) -> Fallible {
        let case = Case::new(seed, &self.settings.features, self.settings.most_launches)?;
        let trials = case.trials_of(source, &self.settings.features)?;
        self.run_one(Some(specialize(seed)), source, seed, &trials)?
            .map_or(Ok(()), |failure| Err(failure.symptom().into()))
    }

    /// Runs kernels together or, to find which one breaks that, in halves while there is time.
    fn failures(&mut self, cases: &[Case]) -> Fallible<Vec<Option<Failure>>> {
        let kernels = Code::Sequence(cases.iter().map(|case| case.code.clone()).collect());
        let source = whole(&kernels, &self.settings.features).to_string();
        let parts: Vec<_> = cases.iter().map(|case| (case.seed, &case.trials[..])).collect();
        let broke = match self.run(Some(specialize(cases[0].seed)), &source, &parts)? {
            Ok(failures) => return Ok(failures),
            Err(broke) if cases.len() == 1 => return Ok(vec![Some(Failure::Broke(broke))]),
            Err(broke) => broke,
        };
        let seeds: Vec<_> = cases.iter().map(|case| case.seed).collect();
        let together = Some(Failure::Broke(format!("in a program of the seeds {seeds:?}:\n{broke}")));
        if self.settings.is_past_deadline() {
            return Ok(vec![together; cases.len()]);
        }
        let (left, right) = cases.split_at(cases.len() / 2);
        let mut failures = [self.failures(left)?, self.failures(right)?].concat();
        if !failures.iter().any(|failure| matches!(failure, Some(Failure::Broke(_)))) {
            failures[0] = together;
        }
        Ok(failures)
    }

    /// Runs a program on the library or, with no setting, on the reference.
    fn run(
        &mut self,
        setting: Option<&'static str>,
        source: &str,
        kernels: &[(u64, &[Trial])],
    ) -> Fallible<Result<Vec<Option<Failure>>, String>> {
        let Settings { library, reference, features, timeout, .. } = self.settings;
        let library = reference.as_ref().filter(|_| setting.is_none()).unwrap_or(library);
        let engine =
            self.engines.entry(setting).or_insert_with(|| Engine::new(library.clone(), setting, *timeout));
        let options = build_options(kernels[0].0, features);
        let reply = engine.run(&Request {
            source: source.into(),
            options,
            kernels: kernels.iter().map(|&(seed, trials)| (format!("k{seed}"), inputs(trials))).collect(),
        })?;
        Ok(reply.map(|reply| {
            self.tally.times[1] += reply.building;
            self.tally.times[2] += reply.launching;
            let judge = |(&(_, trials), outputs): (_, &Vec<_>)| {
                first_difference(trials, outputs)
                    .map(|(launch, difference)| Failure::Wrong { launch, difference })
            };
            kernels.iter().zip(&reply.outputs).map(judge).collect()
        }))
    }

    fn run_one(
        &mut self,
        setting: Option<&'static str>,
        source: &str,
        seed: u64,
        trials: &[Trial],
    ) -> Fallible<Option<Failure>> {
        Ok(match self.run(setting, source, &[(seed, trials)])? {
            Ok(mut failures) => failures.remove(0),
            Err(broke) => Some(Failure::Broke(broke)),
        })
    }

    /// Writes a file test, asks the reference about a wrong output, and shrinks.
    fn follow_up(&mut self, case: &Case, failure: &Failure) -> Fallible {
        let (Settings { features, .. }, seed) = (self.settings, case.seed);
        let source = whole(&case.code, features).to_string();
        let path = self.write(case, &source, failure)?;
        let mut remark = String::new();
        if self.settings.reference.is_some() && matches!(failure, Failure::Wrong { .. }) {
            remark = match self.run_one(None, &source, seed, &case.trials)? {
                None => "; the reference is right".into(),
                Some(theirs) if theirs.symptom() == failure.symptom() => {
                    eprintln!("seed {seed}: undecided: on the reference too, {}", failure.symptom());
                    self.tally.undecided += 1;
                    return Ok(());
                }
                Some(theirs) => format!("; on the reference, {}", theirs.symptom()),
            };
        }
        eprintln!("seed {seed} ({}): {}{remark}", specialize(seed), failure.symptom());
        self.tally.failed += 1;

        let end = Instant::now() + self.settings.shrink_time;
        let end = self.settings.deadline.map_or(end, |deadline| deadline.min(end));
        if Instant::now() < end {
            let (case, source, failure) = self.shrink(case.clone(), failure.clone(), end)?;
            self.write(&case, &source, &failure)?;
            eprintln!("seed {seed}: shrunk to {} lines in {}", source.lines().count(), path.display());
        }
        Ok(())
    }

    fn shrink(
        &mut self,
        mut case: Case,
        mut failure: Failure,
        end: Instant,
    ) -> Fallible<(Case, String, Failure)> {
        let (features, seed) = (&self.settings.features, case.seed);
        let program = whole(&case.code, features);
        let mut fails = |source: &str, trials: &[Trial]| -> Fallible<bool> {
            let found = self.run_one(Some(specialize(seed)), source, seed, trials)?;
            Ok(found.filter(|found| found.resembles(&failure)).map(|found| failure = found).is_some())
        };
        for alone in case.trials.clone().chunks(1) {
            if case.trials.len() > 1 && fails(&program.to_string(), alone)? {
                case.trials = alone.into();
            }
        }
        let shrunk = shrink(program, end, |source| {
            case.trials_of(source, features).map_or(Ok(false), |trials| fails(source, &trials))
        })?;
        let source = shrunk.to_string();
        Ok((Case { trials: case.trials_of(&source, features)?, ..case }, source, failure))
    }

    fn write(&self, case: &Case, source: &str, failure: &Failure) -> Fallible<PathBuf> {
        let (Settings { features, out, .. }, seed) = (self.settings, case.seed);
        let symptom = match failure {
            Failure::Broke(text) => text.chars().take(4000).collect(),
            Failure::Wrong { .. } => failure.symptom(),
        };
        let setting = specialize(seed);
        let note = format!(
            "Generated by clinker-differential --seed {seed} --count 1 {}\nWith CLINKER_SPECIALIZE={setting}{}: {symptom}",
            features.option(),
            if setting == "eager" { " CLINKER_MASK=units" } else { "" }
        );
        let path = out.join(format!("seed-{seed}.cl"));
        fs::create_dir_all(out)?;
        fs::write(&path, file_test(seed, &build_options(seed, features), &case.trials, &note, source))?;
        Ok(path)
    }
}
