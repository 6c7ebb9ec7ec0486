//! How one OpenCL command hands its steps to a device.

use clinker_executor::{Command, Options, Ticket, now};

use crate::{Context, Device, Result, callbacks::Callback, command_buffer::Capture, trace};

/// The work of a command that had to wait.
pub type BoxedWork = Box<dyn FnOnce(&mut Stream) -> Result<()> + Send>;

/// What a command does when its turn comes. Any `'static` closure of the right shape will do; implement
/// this by hand to work from borrowed state in the common case that nothing holds the command back.
pub trait Work {
    /// Submits the command now. The queue is locked meanwhile.
    fn submit(self, stream: &mut Stream) -> Result<()>;

    /// Captures all that the command needs in order to be submitted later, on any thread.
    fn defer(self) -> BoxedWork;
}

impl<F: FnOnce(&mut Stream) -> Result<()> + Send + 'static> Work for F {
    #[inline]
    fn submit(self, stream: &mut Stream) -> Result<()> {
        self(stream)
    }

    fn defer(self) -> BoxedWork {
        Box::new(self)
    }
}

/// Work that can be done again and again, and so can be part of a command buffer.
pub trait Repeatable: Work + Clone + Send + Sync + 'static {}

impl<T: Work + Clone + Send + Sync + 'static> Repeatable for T {}

/// One command's access to its device. A command that submits nothing acts as a marker.
pub struct Stream {
    device: &'static Device,
    /// For the next step, which follows the one before.
    options: Options,
    first: Option<Ticket>,
    last: Option<Ticket>,
    host_step: Option<Callback>,
    kept: Vec<Box<dyn Send>>,
    /// Takes the steps in place of the device.
    capture: Option<Box<Capture>>,
    /// What a trace says of the command, and of its next launches.
    tag: trace::Tag,
    launch: Option<Box<trace::Launch<'static>>>,
}

/// A command that the device has been given.
#[derive(Clone)]
pub(crate) struct Submission {
    /// The first step of a command that has several.
    pub first: Option<Ticket>,
    pub last: Ticket,
    /// When a timed command was submitted.
    pub time: Option<u64>,
}

impl Submission {
    /// The earliest step that is still known.
    pub fn first_step(&self) -> &Ticket {
        self.first.as_ref().unwrap_or(&self.last)
    }
}

impl Stream {
    #[inline]
    fn new(device: &'static Device, options: Options) -> Stream {
        Stream {
            device,
            options,
            first: None,
            last: None,
            host_step: None,
            kept: Vec::new(),
            capture: None,
            tag: trace::Tag::default(),
            launch: None,
        }
    }

    /// Gives the steps of some work to a command buffer, and none to the device.
    pub(crate) fn capture(
        device: &'static Device,
        capture: Capture,
        work: impl FnOnce(&mut Stream) -> Result<()>,
    ) -> Result<Capture> {
        let mut stream =
            Stream { capture: Some(Box::new(capture)), ..Stream::new(device, Options::default()) };
        work(&mut stream)?;
        let mut capture = *stream.capture.expect("it was set above");
        capture.needs_host |= stream.host_step.is_some() || !stream.kept.is_empty();
        Ok(capture)
    }

    /// Takes back what [`Stream::then`] was given.
    pub(crate) fn take_host_step(&mut self) -> Option<Callback> {
        self.host_step.take()
    }

    /// Submits a command's work, and returns with it whatever the host must do afterwards.
    #[inline]
    pub(crate) fn run(
        context: &Context,
        device: &'static Device,
        mut options: Options,
        work: impl Work,
    ) -> Result<(Submission, Option<Callback>)> {
        options.timed |= trace::is_on();
        let time = options.timed.then(now);
        let mut stream = Stream::new(device, options);
        let pinned = context.pin_memory();
        work.submit(&mut stream)?;
        drop(pinned);
        let last = match stream.last {
            Some(ticket) => ticket,
            None => {
                // A command without steps, such as a map, may let the host at memory. A blocking write to that, on
                // any queue, may have returned before it was done.
                stream.options.after.iter_mut().for_each(|after| after.add(device.early_writes()));
                let traced = stream.trace(&Command::Marker);
                // SAFETY: a marker touches no memory.
                let ticket = unsafe { device.executor().submit_with(&Command::Marker, stream.options) }?;
                traced.into_iter().for_each(|step| step.submitted(&ticket));
                ticket
            }
        };
        if !stream.kept.is_empty() {
            last.notify(move |_| drop(stream.kept))?;
        }
        Ok((Submission { first: stream.first, last, time }, stream.host_step))
    }

    /// The device that the command runs on.
    #[inline]
    pub fn device(&self) -> &'static Device {
        self.device
    }

    /// Whether all that the next step follows is known to be complete.
    pub(crate) fn is_unhindered(&self) -> bool {
        self.options.after.is_some_and(|after| self.device.executor().is_retired(after))
    }

    /// Has the command follow all that the device has been given, on any queue.
    pub(crate) fn follow_all(&mut self) {
        self.options.after = None;
    }

    /// Says which command this is, for a trace.
    #[inline]
    pub(crate) fn set_tag(&mut self, tag: trace::Tag) {
        self.tag = tag;
    }

    /// Says what the next steps launch, if they are traced.
    #[inline]
    pub(crate) fn describe_launch(&mut self, describe: impl FnOnce() -> trace::Launch<'static>) {
        if self.options.timed && trace::is_on() {
            self.launch = Some(Box::new(describe()));
        }
    }

    #[inline]
    fn trace(&self, step: &Command<'_>) -> Option<trace::Pending> {
        (self.options.timed && trace::is_on())
            .then(|| trace::step(self.device, self.tag, step, self.launch.as_deref()))
    }

    /// Adds a step to the command.
    ///
    /// # Safety
    /// As for [`clinker_executor::Device::submit`]; host memory must last until the command is complete.
    #[inline]
    pub unsafe fn submit(&mut self, step: &Command<'_>) -> Result<()> {
        if let Some(capture) = &mut self.capture {
            // SAFETY: the caller's contract.
            return unsafe { capture.add(step) };
        }
        let traced = self.trace(step);
        // SAFETY: the caller's contract, and the queue names the commands of this device that come before.
        let ticket = unsafe { self.device.executor().submit_with(step, self.options) }?;
        self.options.after.iter_mut().for_each(|after| after.add(ticket.frontier()));
        traced.into_iter().for_each(|step| step.submitted(&ticket));
        let previous = self.last.replace(ticket);
        if self.first.is_none() {
            self.first = previous;
        }
        Ok(())
    }

    /// Ends the command with a step on the host, which runs on another thread once the device's steps have
    /// succeeded. The command is not complete, and those that follow it do not start, until it returns.
    pub fn then(&mut self, step: impl FnOnce() + Send + 'static) {
        let earlier = self.host_step.take();
        self.host_step = Some(Box::new(|| {
            earlier.into_iter().for_each(|earlier| earlier());
            step();
        }));
    }

    /// Keeps a value alive until the device's steps are over. Unlike [`Stream::then`] it delays nothing.
    pub fn keep(&mut self, value: impl Send + 'static) {
        self.kept.push(Box::new(value));
    }
}
