//! Launches in a command buffer, and changing them after it is finalized.

use std::sync::{Arc, Weak};

use opencl_sys::*;
use parking_lot::Mutex;

use super::{Appender, CommandBuffer, Step};
use crate::{Error, Handle, Kernel, NdRange, Object, Result, bail, ensure, kernel::Upgrade, object};

/// `CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR`: every field.
pub const UPDATABLE_FIELDS: cl_mutable_dispatch_fields_khr = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

/// A launch in a command buffer. Its handle lasts as long as the buffer.
pub struct MutableCommand {
    handle: Handle<MutableCommand>,
    buffer: Weak<CommandBuffer>,
    /// Its place among the buffer's steps.
    index: usize,
    kernel: Arc<Kernel>,
    properties: Vec<cl_command_properties_khr>,
    updatable: cl_mutable_dispatch_fields_khr,
    current: Mutex<Change>,
}

object!(MutableCommand, CL_INVALID_MUTABLE_COMMAND_KHR, "mutable command");

/// A launch as a step, or `None` if it waits for a missing argument; and the means to improve on it.
type LaunchStep = (Option<Step>, Option<Box<Upgrade>>);

/// All that an update can change.
pub struct Change {
    /// A copy of the application's kernel, which holds the arguments.
    pub kernel: Arc<Kernel>,
    /// The range.
    pub range: NdRange,
}

impl MutableCommand {
    /// The command buffer that it is part of.
    pub fn buffer(&self) -> Result<Arc<CommandBuffer>> {
        self.buffer.upgrade().ok_or_else(|| Error::new(Self::INVALID, "the command buffer has been released"))
    }

    /// The kernel that the application gave.
    pub fn kernel(&self) -> &Arc<Kernel> {
        &self.kernel
    }

    /// The property list as it was given.
    pub fn properties(&self) -> &[cl_command_properties_khr] {
        &self.properties
    }

    /// The range, after any updates.
    pub fn range(&self) -> NdRange {
        self.current.lock().range
    }

    /// Fails with `CL_INVALID_OPERATION` unless some fields may be updated.
    pub fn check_updatable(&self, fields: cl_mutable_dispatch_fields_khr) -> Result<()> {
        let fixed = fields & !self.updatable;
        ensure!(fixed == 0, CL_INVALID_OPERATION, "the command was recorded with fields {fixed:#x} fixed");
        Ok(())
    }
}

impl Appender<'_> {
    /// Records a launch with the kernel's arguments as they are now. `updatable` is the property, if it was
    /// given. Returns the synchronization point, and the command's handle if one is wanted.
    pub fn add_launch(
        mut self,
        kernel: Arc<Kernel>,
        range: NdRange,
        properties: Vec<cl_command_properties_khr>,
        updatable: Option<cl_mutable_dispatch_fields_khr>,
        wants_handle: bool,
    ) -> Result<(cl_sync_point_khr, Option<cl_mutable_command_khr>)> {
        let may_wait = updatable.is_some_and(|fields| fields & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0);
        let step = self.buffer.launch_step(&kernel, &range, may_wait)?;
        if !wants_handle {
            return Ok((self.push_launch(step), None));
        }
        let command = Arc::new(MutableCommand {
            handle: Handle::default(),
            buffer: Arc::downgrade(self.buffer),
            index: self.state.steps.len(),
            current: Mutex::new(Change { kernel: kernel.duplicate()?, range }),
            kernel,
            properties,
            updatable: updatable.unwrap_or(UPDATABLE_FIELDS),
        });
        // The application gets no reference of its own.
        let handle = command.clone().into_handle();
        MutableCommand::release(handle)?;
        self.state.mutable.push(command);
        Ok((self.push_launch(step), Some(handle)))
    }

    fn push_launch(&mut self, (step, upgrade): LaunchStep) -> cl_sync_point_khr {
        let index = self.state.steps.len();
        self.state.upgrades.extend(upgrade.map(|upgrade| (index, upgrade)));
        self.push(step)
    }
}

impl CommandBuffer {
    fn launch_step(&self, kernel: &Kernel, range: &NdRange, may_wait: bool) -> Result<LaunchStep> {
        match kernel.record(self.queue.device(), range) {
            Err(error) if may_wait && error.code() == CL_INVALID_KERNEL_ARGS => Ok((None, None)),
            Err(error) => Err(error),
            Ok((launch, upgrade)) => Ok((Some(Step::new(&self.queue, launch)?), upgrade)),
        }
    }

    /// Has `edit` change the launch that goes with each of some requests, in order. If anything fails,
    /// nothing changes.
    pub fn update<T>(
        &self,
        requests: &[(Arc<MutableCommand>, T)],
        edit: impl Fn(&MutableCommand, &T, &mut Change) -> Result<()>,
    ) -> Result<()> {
        let mut state = self.state.lock();
        ensure!(state.is_finalized, CL_INVALID_OPERATION, "the command buffer has not been finalized");
        ensure!(self.settings.is_mutable, CL_INVALID_OPERATION, "the command buffer was not made mutable");
        if requests.iter().any(|(command, _)| !std::ptr::eq(command.buffer.as_ptr(), self)) {
            bail!(CL_INVALID_MUTABLE_COMMAND_KHR, "a command belongs to another command buffer");
        }
        let mut by_command: Vec<_> = requests.iter().collect();
        by_command.sort_by_key(|(command, _)| command.index);
        let mut changes = Vec::new();
        for requests in by_command.chunk_by(|one, next| one.0.index == next.0.index) {
            let command = &requests[0].0;
            let current = command.current.lock();
            let mut change = Change { kernel: current.kernel.duplicate()?, range: current.range };
            requests.iter().try_for_each(|(_, request)| edit(command, request, &mut change))?;
            let may_wait = command.updatable & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
            let step = self.launch_step(&change.kernel, &change.range, may_wait)?;
            ensure!(
                is_uniform(&change.range) == is_uniform(&current.range),
                CL_INVALID_OPERATION,
                "an update cannot change whether the work-groups are uniform"
            );
            changes.push((command, change, step));
        }
        for (command, change, (step, upgrade)) in changes {
            *command.current.lock() = change;
            state.steps[command.index] = step;
            state.upgrades.remove(&command.index);
            state.upgrades.extend(upgrade.map(|upgrade| (command.index, upgrade)));
            (state.plan, state.replays) = (None, 0);
        }
        Ok(())
    }
}

fn is_uniform(range: &NdRange) -> bool {
    range.local.is_none_or(|local| (0..3).all(|axis| range.global[axis].is_multiple_of(local[axis])))
}
