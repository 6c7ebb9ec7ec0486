//! The processes that use the device. Whatever a driver does to one, the rest of the run goes on.

use std::{
    env, io,
    panic::{self, AssertUnwindSafe},
    process::Command,
    time::Duration,
};

use clinker_client::{Fallible, Session, sys::*};
use clinker_frontend::Compiler;
use clinker_testkit::{
    Outcome,
    worker::{self, Worker},
};
use serde::{Deserialize, Serialize};

use super::suite::{self, Test};

#[derive(Serialize, Deserialize)]
enum Request {
    /// Passes with a description of the device, whose first line names it.
    Describe,
    Run(String),
}

/// How a test ended.
#[derive(Serialize, Deserialize)]
pub struct Ending {
    pub outcome: Outcome,
    /// Its process crashed, hung or lost the device. Another's test can cause that, since resetting a GPU ends all its work.
    pub was_interrupted: bool,
}

/// Runs tests one at a time, in a process that it starts when it must.
pub struct Runner {
    limit: Duration,
    /// With its environment.
    worker: Option<(Worker, Vec<(&'static str, String)>)>,
}

impl Runner {
    /// Each test may take this long.
    pub fn new(limit: Duration) -> Runner {
        Runner { limit, worker: None }
    }

    /// Passes with the device's name and, on further lines, its abilities.
    pub fn describe(&mut self) -> io::Result<Outcome> {
        Ok(self.ask(&Request::Describe, Vec::new())?.outcome)
    }

    pub fn run(&mut self, test: &Test) -> io::Result<Ending> {
        self.ask(&Request::Run(test.name.clone()), test.environment())
    }

    /// A failure may have lost the device or corrupted memory, so it ends the process.
    fn ask(&mut self, request: &Request, environment: Vec<(&'static str, String)>) -> io::Result<Ending> {
        let mut worker = match self.worker.take().filter(|(_, its)| *its == environment) {
            Some((worker, _)) => worker,
            None => self.start(&environment)?,
        };
        let interrupted = |how| Ending { outcome: Outcome::failed(how), was_interrupted: true };
        let mut ending = worker.ask(request)?.unwrap_or_else(interrupted);
        let log = worker.take_log()?;
        match &mut ending.outcome {
            Outcome::Failed { symptom, .. } => *symptom = format!("{}\n{log}", symptom.trim_end()),
            _ => self.worker = Some((worker, environment)),
        }
        Ok(ending)
    }

    fn start(&self, environment: &[(&str, String)]) -> io::Result<Worker> {
        let mut command = Command::new(env::current_exe()?);
        command.args(["verify", "--worker"]).envs(environment.iter().cloned());
        command.env("CLINKER_LOG", env::var_os("CLINKER_LOG").unwrap_or("error".into()));
        Worker::start(command, self.limit)
    }
}

/// The whole of such a process.
pub fn serve() -> Fallible {
    // The model of memory reports by assertion.
    panic::set_hook(Box::new(|panic| eprintln!("{}", panic.payload_as_str().unwrap_or("a panic"))));
    let (cl, tests) = (Session::open(crate::library()?), suite::all());
    worker::serve(|request| {
        let outcome = match (&cl, request) {
            // The log, which is added to every failure, says why.
            (Err(error), _) if error.code == CL_DEVICE_NOT_FOUND => Err("there is no device".into()),
            (Err(error), _) => Err(error.clone().into()),
            (Ok(cl), Request::Describe) => describe(cl).map(Outcome::Passed),
            (Ok(cl), Request::Run(name)) => {
                let test = tests.iter().find(|test| test.name == name).ok_or("there is no such test")?;
                panic::catch_unwind(AssertUnwindSafe(|| test.run(cl)))
                    .unwrap_or(Err("an assertion failed".into()))
            }
        };
        let outcome = outcome.unwrap_or_else(Outcome::failed);
        let is_lost = |cl: &Session| cl.queue.marker(&[]).and_then(|marker| marker.wait()).is_err();
        let was_interrupted = matches!(outcome, Outcome::Failed { .. }) && cl.as_ref().map_or(true, is_lost);
        Ok(Ending { outcome, was_interrupted })
    })
}

fn describe(Session { device, .. }: &Session) -> Fallible<String> {
    // Without it every test would fail alike.
    Compiler::system().map_err(|error| error.to_string())?;
    let text = |name| device.info(name).map(|answer| answer.text());
    let mut lines = vec![text(CL_DEVICE_NAME)?];
    for (label, name) in
        [("Version", CL_DEVICE_VERSION), ("Driver", CL_DRIVER_VERSION), ("Extensions", CL_DEVICE_EXTENSIONS)]
    {
        lines.push(format!("{label}: {}", text(name)?));
    }
    for (label, name) in [
        ("Vendor id", CL_DEVICE_VENDOR_ID),
        ("Compute units", CL_DEVICE_MAX_COMPUTE_UNITS),
        ("Largest work-group", CL_DEVICE_MAX_WORK_GROUP_SIZE),
        ("Most sub-groups", CL_DEVICE_MAX_NUM_SUB_GROUPS),
        ("Local memory", CL_DEVICE_LOCAL_MEM_SIZE),
        ("Largest buffer", CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        ("Unified memory", CL_DEVICE_HOST_UNIFIED_MEMORY),
        ("SVM capabilities", CL_DEVICE_SVM_CAPABILITIES),
        ("Float capabilities", CL_DEVICE_SINGLE_FP_CONFIG),
    ] {
        let answer = device.info(name)?;
        let number = if answer.0.len() == 4 { answer.value::<u32>().into() } else { answer.value::<u64>() };
        lines.push(format!("{label}: {number} ({number:#x})"));
    }
    Ok(lines.join("\n"))
}
