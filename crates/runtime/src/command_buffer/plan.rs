//! Turning a command buffer's commands into recordings for the device, and running them.
//!
//! A command is the same [`Work`](crate::Work) that an enqueue call makes. Its steps are captured in place
//! of being submitted. One that needs the host is left out, and submitted afresh at each replay.

use std::sync::Arc;

use clinker_executor::{Command, Recording, RecordingBuilder};

use crate::{Device, Queue, Repeatable, Result, Stream, callbacks::Callback};

/// Each step on the host holds a `printf` buffer, so a replay stops to run them when it has this many.
const MAX_HOST_STEPS: usize = 8;

/// Where the steps of some work go when they are not submitted.
#[derive(Default)]
pub(crate) struct Capture {
    /// `None` to only look at the steps.
    builder: Option<RecordingBuilder>,
    pub needs_host: bool,
}

impl Capture {
    /// # Safety
    /// As for [`Stream::submit`].
    pub unsafe fn add(&mut self, step: &Command<'_>) -> Result<()> {
        self.needs_host |= !RecordingBuilder::accepts(step);
        // SAFETY: the caller's contract, and a recording keeps all that the step names.
        Ok(self.builder.as_mut().map_or(Ok(()), |builder| unsafe { builder.add(step) })?)
    }
}

type Submit = dyn Fn(&mut Stream) -> Result<()> + Send + Sync;

/// One command of a command buffer.
#[derive(Clone)]
pub(super) struct Step {
    submit: Arc<Submit>,
    is_recordable: bool,
}

impl Step {
    pub fn new(queue: &Queue, work: impl Repeatable) -> Result<Step> {
        let submit = move |stream: &mut Stream| work.clone().submit(stream);
        // With several devices, any command may first have to fetch its memory from another.
        let is_recordable = queue.context().devices().len() == 1
            && !Stream::capture(queue.device(), Capture::default(), &submit)?.needs_host;
        Ok(Step { submit: Arc::new(submit), is_recordable })
    }
}

/// What a command buffer does when it is enqueued.
pub(super) struct Plan {
    parts: Vec<Part>,
    /// A held replay keeps the commands' memory objects alive, as any held command does.
    _steps: Vec<Step>,
}

enum Part {
    /// With its commands, which are submitted one by one while the device's time limit calls for that.
    Recorded(Recording, Vec<Arc<Submit>>),
    Live(Arc<Submit>),
}

impl Plan {
    pub fn new(device: &'static Device, steps: &[&Step]) -> Result<Plan> {
        let mut parts = Vec::new();
        for run in steps.chunk_by(|one, next| one.is_recordable == next.is_recordable) {
            let submits = run.iter().map(|step| step.submit.clone());
            if run[0].is_recordable {
                parts.push(Part::Recorded(record(device, run)?, submits.collect()));
            } else {
                parts.extend(submits.map(Part::Live));
            }
        }
        Ok(Plan { parts, _steps: steps.iter().copied().cloned().collect() })
    }

    pub fn run(&self, stream: &mut Stream) -> Result<()> {
        let mut host_steps = Vec::<Callback>::new();
        for part in &self.parts {
            if host_steps.len() == MAX_HOST_STEPS {
                // SAFETY: a marker touches no memory.
                unsafe { stream.device().executor().submit(&Command::Marker, false) }?.wait()?;
                host_steps.drain(..).for_each(|step| step());
            }
            match part {
                Part::Recorded(recording, submits) if !recording.fits_time_limit() => {
                    submits.iter().try_for_each(|submit| submit(stream))?
                }
                // SAFETY: a recording uses no host memory.
                Part::Recorded(recording, _) => unsafe { stream.submit(&Command::Replay(recording)) }?,
                Part::Live(submit) => submit(stream)?,
            }
            host_steps.extend(stream.take_host_step());
        }
        if !host_steps.is_empty() {
            stream.then(|| host_steps.into_iter().for_each(|step| step()));
        }
        Ok(())
    }
}

fn record(device: &'static Device, steps: &[&Step]) -> Result<Recording> {
    let capture = Capture { builder: Some(device.executor().begin_recording()?), needs_host: false };
    let submit_all = |stream: &mut Stream| steps.iter().try_for_each(|step| (step.submit)(stream));
    let Capture { builder, .. } = Stream::capture(device, capture, submit_all)?;
    Ok(builder.expect("it was set above").finish()?)
}
