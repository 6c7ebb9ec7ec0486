//! Command buffers: commands that are recorded once, and enqueued many times as one.
//!
//! A device behaves as if it ran commands in the order of submission, and a command can wait only for
//! earlier ones. So synchronization points and barriers are checked, and then need nothing.

mod mutable;
mod plan;

use std::{collections::BTreeMap, sync::Arc};

use opencl_sys::*;
use parking_lot::{Mutex, MutexGuard};

pub use self::mutable::{Change, MutableCommand, UPDATABLE_FIELDS};
pub(crate) use self::plan::Capture;
use self::plan::{Plan, Step};
use crate::{Handle, Queue, Repeatable, Result, Stream, Work, bail, ensure, kernel::Upgrade, object};

/// A command buffer.
pub struct CommandBuffer {
    handle: Handle<CommandBuffer>,
    queue: Arc<Queue>,
    settings: Settings,
    state: Mutex<State>,
}

object!(CommandBuffer, CL_INVALID_COMMAND_BUFFER_KHR, "command buffer");

/// What a command buffer's properties ask for. Simultaneous use is always allowed.
#[derive(Default)]
pub struct Settings {
    /// The property list as it was given.
    pub properties: Vec<cl_command_buffer_properties_khr>,
    /// `CL_COMMAND_BUFFER_MUTABLE_KHR`.
    pub is_mutable: bool,
    /// The application promises that no update adds work-groups.
    pub bounds_groups: bool,
}

#[derive(Default)]
struct State {
    /// By synchronization point, less one. `None` is a launch that still lacks an argument.
    steps: Vec<Option<Step>>,
    mutable: Vec<Arc<MutableCommand>>,
    /// By step, the launches that may yet get an exact variant.
    upgrades: BTreeMap<usize, Box<Upgrade>>,
    /// The enqueues since the last update.
    replays: u32,
    is_finalized: bool,
    /// What an enqueue runs. An update clears it; earlier enqueues keep theirs.
    plan: Option<Arc<Plan>>,
}

/// A command buffer that is ready for one more command, whose synchronization points have been checked.
pub struct Appender<'a> {
    buffer: &'a Arc<CommandBuffer>,
    state: MutexGuard<'a, State>,
}

impl CommandBuffer {
    /// Makes an empty command buffer.
    pub fn new(queue: Arc<Queue>, settings: Settings) -> Arc<CommandBuffer> {
        Arc::new(CommandBuffer { handle: Handle::default(), queue, settings, state: Mutex::default() })
    }

    /// The queue that it was made for.
    pub fn queue(&self) -> &Arc<Queue> {
        &self.queue
    }

    /// What its properties ask for.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// `CL_COMMAND_BUFFER_STATE_KHR`.
    pub fn status(&self) -> cl_command_buffer_state_khr {
        let state = self.state.lock();
        match (state.is_finalized, state.steps.iter().all(Option::is_some)) {
            (false, _) => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
            (true, false) => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
            (true, true) => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
        }
    }

    /// Prepares to record a command that follows some earlier ones.
    pub fn append_after<'a>(self: &'a Arc<Self>, waits: &[cl_sync_point_khr]) -> Result<Appender<'a>> {
        let state = self.state.lock();
        ensure!(!state.is_finalized, CL_INVALID_OPERATION, "the command buffer has been finalized");
        if let Some(point) = waits.iter().find(|&&point| !(1..=state.steps.len()).contains(&(point as usize)))
        {
            bail!(
                CL_INVALID_SYNC_POINT_WAIT_LIST_KHR,
                "the command buffer has no synchronization point {point}"
            );
        }
        Ok(Appender { buffer: self, state })
    }

    /// Ends recording.
    pub fn finalize(&self) -> Result<()> {
        let mut state = self.state.lock();
        ensure!(!state.is_finalized, CL_INVALID_OPERATION, "the command buffer has been finalized already");
        if state.steps.iter().all(Option::is_some) {
            self.plan(&mut state)?;
        }
        state.is_finalized = true;
        Ok(())
    }

    /// The work of running the commands as they are now.
    pub fn replay(&self) -> Result<impl Work + use<>> {
        let mut state = self.state.lock();
        ensure!(state.is_finalized, CL_INVALID_OPERATION, "the command buffer has not been finalized");
        state.replays = state.replays.saturating_add(1);
        if state.replays > 1 && state.replays.is_power_of_two() {
            self.upgrade(&mut state);
        }
        let plan = self.plan(&mut state)?;
        Ok(self.queue.context().addresses().using_any(move |stream: &mut Stream| plan.run(stream)))
    }

    /// Takes up the exact variants that have become ready. This visits every launch, so it is done ever less often.
    #[cold]
    fn upgrade(&self, State { steps, upgrades, replays, plan, .. }: &mut State) {
        upgrades.retain(|&index, upgrade| {
            let Some(launch) = upgrade.poll(*replays / 2) else { return true };
            if let Ok(step) = Step::new(&self.queue, launch) {
                (steps[index], *plan) = (Some(step), None);
            }
            false
        });
    }

    fn plan(&self, state: &mut State) -> Result<Arc<Plan>> {
        if let Some(plan) = &state.plan {
            return Ok(plan.clone());
        }
        let Some(steps) = state.steps.iter().map(Option::as_ref).collect::<Option<Vec<_>>>() else {
            bail!(CL_INVALID_OPERATION, "a kernel in the command buffer still lacks an argument");
        };
        Ok(state.plan.insert(Arc::new(Plan::new(self.queue.device(), &steps)?)).clone())
    }
}

impl Appender<'_> {
    /// Records a command, and returns its synchronization point.
    pub fn add_work(mut self, work: impl Repeatable) -> Result<cl_sync_point_khr> {
        let step = Step::new(&self.buffer.queue, work)?;
        Ok(self.push(Some(step)))
    }

    fn push(&mut self, step: Option<Step>) -> cl_sync_point_khr {
        self.state.steps.push(step);
        self.state.steps.len() as cl_sync_point_khr
    }
}
