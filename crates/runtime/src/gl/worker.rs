//! The thread on which our OpenGL context is current.

use std::sync::{
    Arc, Once,
    atomic::{AtomicBool, Ordering::Relaxed},
    mpsc,
};

use opencl_sys::*;
use parking_lot::Mutex;

use super::{Current, api::Gl};
use crate::{Error, Result};

type Job = Box<dyn FnOnce(&Gl) + Send>;

/// Static destructors release objects after the driver's own exit handlers have run.
static EXITING: AtomicBool = AtomicBool::new(false);

pub struct Worker(Mutex<Option<Running>>);

struct Running {
    jobs: mpsc::Sender<Job>,
    /// Says whether the context was made, and closes once it has been destroyed.
    life: mpsc::Receiver<Result<()>>,
}

fn gone() -> Error {
    Error::new(CL_OUT_OF_RESOURCES, "the OpenGL context is gone")
}

impl Worker {
    /// Starts the thread, and waits until `join` has made its context.
    pub(super) fn start(
        join: impl FnOnce() -> Result<Box<dyn Current>> + Send + 'static,
    ) -> Result<Arc<Worker>> {
        let ((jobs, inbox), (report, life)) = (mpsc::channel::<Job>(), mpsc::channel());
        let body = move || match join() {
            Ok(context) => {
                let _ = report.send(Ok(()));
                inbox.into_iter().for_each(|job| job(context.gl()));
            }
            Err(error) => drop(report.send(Err(error))),
        };
        clinker_executor::spawn("clinker-gl", body)?;
        life.recv().map_err(|_| gone())??;

        static WATCH_EXIT: Once = Once::new();
        extern "C" fn note_exit() {
            EXITING.store(true, Relaxed);
        }
        // SAFETY: the handler only stores to an atomic. The driver's came earlier, and so run later.
        WATCH_EXIT.call_once(|| unsafe {
            libc::atexit(note_exit);
        });
        Ok(Arc::new(Worker(Mutex::new(Some(Running { jobs, life })))))
    }

    /// Runs a job on the thread, and waits for it.
    pub fn run<T: Send + 'static>(&self, job: impl FnOnce(&Gl) -> Result<T> + Send + 'static) -> Result<T> {
        let (report, outcome) = mpsc::sync_channel(1);
        let job: Job = Box::new(move |gl| {
            let outcome = job(gl);
            // A job that failed early may have left an error, which is not the next one's.
            if outcome.is_err() {
                gl.take_error();
            }
            let _ = report.send(outcome);
        });
        match &*self.0.lock() {
            Some(Running { jobs, .. }) if !EXITING.load(Relaxed) => jobs.send(job).map_err(|_| gone())?,
            _ => return Err(gone()),
        }
        outcome.recv().map_err(|_| gone())?
    }

    /// Destroys the context before returning, since the application may close its display next.
    pub fn stop(&self) {
        let mut running = self.0.lock();
        match running.take() {
            Some(running) if EXITING.load(Relaxed) => std::mem::forget(running),
            Some(Running { jobs, life }) => {
                drop(jobs);
                life.into_iter().for_each(drop);
            }
            None => {}
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}
