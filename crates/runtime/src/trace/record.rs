//! What a traced process tells `clinker run`.

use std::borrow::Cow;

use opencl_sys::cl_command_type;
use serde::{Deserialize, Serialize};

/// One entry of a process's trace. Times are nanoseconds on the monotonic clock.
///
/// Commands and steps are numbered from one. Queues and events go by their addresses, which later ones may take over.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields are as their variants say")]
pub enum Record<'a> {
    /// The process that the file is of.
    Process { id: u32, name: &'a str },
    /// A thread starts on something. These nest.
    Begin { thread: u32, time: u64, kind: Kind, name: &'a str },
    /// It ends what it last began, perhaps with an OpenCL error code.
    End { thread: u32, time: u64, error: Option<i32> },
    /// A queue is made on a device, given by its index and name.
    Queue { address: usize, device: (u32, &'a str) },
    /// A thread enqueues a command, perhaps in a call that waits for it.
    Enqueued { thread: u32, time: u64, command: u64, queue: usize, kind: cl_command_type, blocks: bool },
    /// A command waits for the event of another.
    Follows { command: u64, event: usize },
    /// A command waits for a user event that is not yet set.
    FollowsUser { command: u64, event: usize },
    /// A command is given an event.
    Event { address: usize, command: u64 },
    /// A thread sets a user event.
    UserEventSet { address: usize, thread: u32, time: u64 },
    /// A device is given a step of a command.
    Submitted {
        number: u64,
        #[serde(borrow)]
        step: Step<'a>,
    },
    /// The step with that number has run, between these times.
    Ran { number: u64, times: [u64; 2] },
    /// The file has reached [`MAX_BYTES`](super::MAX_BYTES), or its disk is full.
    Full,
}

/// What time goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    /// A kernel on a device.
    Kernel,
    /// A copy or fill on a device.
    Transfer,
    /// A step of building a program or a pipeline.
    Build,
    /// An OpenCL call.
    Call,
}

/// Something that a device runs. Most commands have one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step<'a> {
    /// Zero for work outside any queue, such as filling a new buffer.
    pub command: u64,
    /// The device's index.
    pub device: u32,
    /// When the device was given it.
    pub submitted: u64,
    /// When it started and ended, which only [`Record::Ran`] tells.
    pub times: [u64; 2],
    /// What it did.
    #[serde(borrow)]
    pub action: Action<'a>,
}

/// What a step does.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields are as their variants say")]
pub enum Action<'a> {
    /// It only takes its place in the order.
    Nothing,
    /// A read, write, copy or fill.
    Transfer { name: &'a str, bytes: u64 },
    /// A kernel. If the driver `compiles`, it did so just before the step started.
    Launch {
        #[serde(borrow)]
        launch: Box<Launch<'a>>,
        compiles: bool,
    },
    /// The recorded part of a command buffer.
    Replay,
}

/// How a kernel was launched.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Launch<'a> {
    /// The kernel's name.
    #[serde(borrow)]
    pub kernel: Cow<'a, str>,
    /// As [`describe`](crate::specialize::describe) names it.
    #[serde(borrow)]
    pub variant: Cow<'a, str>,
    /// The arguments that share memory which the kernel writes.
    pub overlapping: Vec<String>,
    /// The work-items in all.
    pub items: u64,
    /// The size of the work-groups that ran.
    pub group: [u32; 3],
    /// Whether the application or the kernel asked for a size.
    pub is_group_stated: bool,
    /// The work-items that the device runs as one.
    pub lanes: u32,
    /// A work-group's local memory.
    pub local_bytes: u64,
    /// A work-item's private arrays that are kept in a buffer.
    pub buffered_bytes: u64,
    /// The driver's count, under `--profile` and if it tells.
    pub registers: Option<u64>,
    /// Likewise.
    pub spills: Option<u64>,
    /// Likewise.
    pub scratch_bytes: Option<u64>,
}
