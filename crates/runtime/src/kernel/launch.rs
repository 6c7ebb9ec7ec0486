//! Launching a kernel: its arguments are captured, its run is planned, and its dispatches are encoded.
//!
//! A typical launch allocates nothing and hashes nothing.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{
    Kernel, State, Value,
    capture::{self, Captured},
    checked::Checked,
    encode::Encoder,
    grid::Tiling,
    plan::{Plan, Planner, Request},
    range::{self, NdRange},
};
use crate::{BoxedWork, Device, Result, Stream, Work, memory::HeldUsers, program::Code};

/// A launch with its arguments captured, ready to be enqueued.
#[derive(Clone)]
pub struct Launch {
    code: Arc<Code>,
    captured: Captured,
    plan: Plan,
    block: SmallVec<[u8; 256]>,
    checked: Option<Box<Checked>>,
}

/// A launch in a command buffer, with what it takes to plan it again when its exact variant is ready.
pub(crate) struct Upgrade {
    launch: Launch,
    planner: Planner,
    args: Vec<Value>,
}

impl Kernel {
    /// The work-group size that a launch of this range would have, as far as the kernel can tell. The
    /// application may give it back to such a launch.
    pub fn group_size_for(&self, device: &Device, range: &NdRange) -> Result<[u32; 3]> {
        let code = self.code(device)?;
        range::check(code, range)?;
        if let Some(size) = range::stated_group_size(code, range) {
            return Ok(size.map(|size| size as u32));
        }
        let size = range::choose_tiling(device, &code.built.layout, range.global).size;
        let divides = (0..3).all(|axis| range.global[axis].is_multiple_of(size[axis].into()));
        // Clinker gives partial work-groups to any kernel that cannot see them, but the application may not.
        if code.needs_uniform_groups && !divides {
            return Ok(Tiling::choose(range.global, &range::limits(device), true).size);
        }
        Ok(size)
    }

    /// Checks a launch for a command buffer, and captures the arguments as they are now.
    pub(crate) fn record(
        &self,
        device: &'static Device,
        range: &NdRange,
    ) -> Result<(Launch, Option<Box<Upgrade>>)> {
        self.lend_launch(device, range, |launch, State { planner, args, .. }| {
            let upgrade =
                || Box::new(Upgrade { launch: launch.clone(), planner: planner.clone(), args: args.clone() });
            Ok((launch.clone(), planner.may_improve(&launch.plan).then(upgrade)))
        })
    }

    /// Checks a launch that runs once, and lends it, which saves building and moving it each time.
    #[inline]
    pub fn with_launch<T>(
        &self,
        device: &'static Device,
        range: &NdRange,
        using: impl FnOnce(&mut Launch) -> Result<T>,
    ) -> Result<T> {
        self.lend_launch(device, range, |launch, _| using(launch))
    }

    #[inline]
    fn lend_launch<T>(
        &self,
        device: &'static Device,
        range: &NdRange,
        using: impl FnOnce(&mut Launch, &State) -> Result<T>,
    ) -> Result<T> {
        let code = self.code(device)?;
        let state = &mut *self.state.lock();
        let mut launch = match state.last_launch.take() {
            Some(launch) if Arc::ptr_eq(&launch.code, code) => launch,
            _ => {
                state.planner = Planner::default();
                Launch::blank(code, range)
            }
        };
        let outcome = self.prepare(&mut launch, state, range).and_then(|()| using(&mut launch, state));
        launch.captured.clear();
        launch.checked = None;
        state.last_launch = Some(launch);
        outcome
    }

    #[inline]
    fn prepare(&self, launch: &mut Launch, state: &mut State, range: &NdRange) -> Result<()> {
        let Launch { code, captured, plan, block, checked } = launch;
        let is_planned = state.planner.has_planned(plan, range);
        if !is_planned {
            range::check(code, range)?;
        }
        self.capture(code, state, captured)?;
        let request = Request { code, range, is_planned, args: &state.args, captured, launches: 1 };
        state.planner.update(plan, &request)?;
        let layout = &plan.variant.layout;
        captured.check_present(&plan.variant.name, layout)?;
        capture::fill_block(block, layout, &state.args);
        if layout.checks.is_some() {
            *checked = Some(self.prepare_checks(code, state)?);
        }
        Ok(())
    }
}

impl Launch {
    #[cold]
    fn blank(code: &Arc<Code>, range: &NdRange) -> Box<Launch> {
        let (captured, block) = Default::default();
        Box::new(Launch {
            code: code.clone(),
            captured,
            plan: Plan::empty(code, *range),
            block,
            checked: None,
        })
    }
}

impl Upgrade {
    /// Counts some replays, and returns the launch with its exact variant once there is one.
    pub fn poll(&mut self, replays: u32) -> Option<Launch> {
        let Upgrade { launch: Launch { code, captured, plan, block, .. }, planner, args } = self;
        let range = plan.range;
        let is_planned = planner.has_planned(plan, &range);
        let request = Request { code, range: &range, is_planned, args, captured, launches: replays };
        planner.update(plan, &request).ok()?;
        if planner.may_improve(plan) {
            return None;
        }
        captured.check_present(&plan.variant.name, &plan.variant.layout).ok()?;
        capture::fill_block(block, &plan.variant.layout, args);
        log::debug!("a command buffer takes up the variant {} of {}", plan.variant.label, plan.variant.name);
        Some(self.launch.clone())
    }
}

impl Work for Launch {
    fn submit(mut self, stream: &mut Stream) -> Result<()> {
        (&mut self).submit(stream)
    }

    fn defer(self) -> BoxedWork {
        HeldUsers::enter(self.captured.held_users().iter(), Box::new(|stream| self.submit(stream)))
    }
}

impl Work for &mut Launch {
    #[inline]
    fn submit(self, stream: &mut Stream) -> Result<()> {
        let Launch { code, captured, plan, block, checked } = self;
        let checked = checked.take();
        if plan.pieces.is_empty() {
            return Ok(());
        }
        stream.describe_launch(|| super::traced::describe(code, plan, captured));
        Encoder { code, plan, bound: &captured.bound, checked: checked.as_deref() }.encode(block, stream)
    }

    fn defer(self) -> BoxedWork {
        self.clone().defer()
    }
}
