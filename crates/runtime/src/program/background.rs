//! Threads for compiling that nothing waits for. Each lives only while it has jobs.

use std::collections::VecDeque;

use parking_lot::Mutex;

/// A program that builds and launches faster than this can be served goes without some optional work.
const MAX_JOBS: usize = 64;

type Job = Box<dyn FnOnce() + Send>;

/// Runs jobs one at a time, in order.
pub(super) struct Background {
    name: &'static str,
    /// `None` while there is no thread.
    jobs: Mutex<Option<VecDeque<Job>>>,
}

impl Background {
    pub const fn new(name: &'static str) -> Background {
        Background { name, jobs: Mutex::new(None) }
    }

    /// Returns whether the job was accepted.
    pub fn start(&'static self, job: impl FnOnce() + Send + 'static) -> bool {
        let mut jobs = self.jobs.lock();
        if jobs.is_none() && clinker_executor::spawn(self.name, || self.work()).is_ok() {
            *jobs = Some(VecDeque::new());
        }
        jobs.as_mut().filter(|jobs| jobs.len() < MAX_JOBS).map(|jobs| jobs.push_back(Box::new(job))).is_some()
    }

    fn work(&self) {
        loop {
            let mut jobs = self.jobs.lock();
            let Some(job) = jobs.as_mut().and_then(VecDeque::pop_front) else { return *jobs = None };
            drop(jobs);
            job();
        }
    }
}
