//! Runs the constructors of program-scope variables, when a program's first kernel is made.

use std::sync::Arc;

use opencl_sys::CL_COMMAND_TASK;

use super::{Kernel, NdRange};
use crate::{Blocking, Program, Queue, Request, Result};

const ONE_ITEM: NdRange = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: None };

/// Returns once each has run on each device. After a failure, the next call goes on from the one that failed.
pub(super) fn run_pending(program: &Arc<Program>) -> Result<()> {
    for executable in program.executables() {
        let mut pending = executable.initializers.lock();
        while let Some(code) = pending.first() {
            let device = code.source.device;
            program.attach_another();
            let kernel = Kernel::attached(program.clone(), vec![code.clone()]);
            let queue = Queue::new(program.context().clone(), device, 0, Vec::new())?;
            let request = Request {
                kind: CL_COMMAND_TASK,
                waits: &[],
                wants_event: false,
                blocking: Blocking::UntilComplete,
            };
            kernel.with_launch(device, &ONE_ITEM, |launch| queue.enqueue(request, launch))?;
            pending.remove(0);
        }
    }
    Ok(())
}
