//! What a test program tells the layer, and learns from it.

use std::{
    ffi::CString,
    os::unix::ffi::OsStringExt,
    sync::{Mutex, MutexGuard},
};

use ash::vk;

use crate::{
    calls::{CALLS, Fails, index_of},
    watchdog::{Jobs, Scheduler, Watchdog},
};

/// Some calls of one function fail.
#[derive(Clone, Copy)]
pub struct Fault {
    /// The function's place in [`CALLS`].
    pub call: usize,
    /// How many of its calls succeed first.
    pub after: u32,
    /// How many then fail.
    pub times: u32,
    /// The `VkResult`. A lost device stays lost.
    pub error: i32,
}

struct State {
    fault: Option<Fault>,
    exits_in: Option<usize>,
    injected: u32,
    lost: bool,
    budget: u64,
    most_allocations: u32,
    calls: [u32; CALLS.len()],
    objects: [i64; CALLS.len()],
    scheduler: Scheduler,
}

/// The layer's state. The program and the layer are built together, so they agree on its layout.
pub struct Control(Mutex<State>);

#[unsafe(no_mangle)]
pub(crate) static CLINKER_LAYER_CONTROL: Control = Control(Mutex::new(State {
    fault: None,
    exits_in: None,
    injected: 0,
    lost: false,
    budget: u64::MAX,
    most_allocations: u32::MAX,
    calls: [0; CALLS.len()],
    objects: [0; CALLS.len()],
    scheduler: Scheduler::new(),
}));

impl Control {
    /// The state of the layer that the Vulkan loader loads, or will.
    pub fn load() -> &'static Control {
        let path = CString::new(crate::library_path().into_os_string().into_vec()).unwrap();
        // SAFETY: the file is this crate, which has no initialisers and is never closed.
        let control = unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            assert!(!library.is_null(), "cannot load {path:?}");
            libc::dlsym(library, c"CLINKER_LAYER_CONTROL".as_ptr()).cast::<Control>().as_ref()
        };
        control.expect("the layer exports its state")
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// Replaces the fault.
    pub fn set_fault(&self, fault: Option<Fault>) {
        self.state().fault = fault;
    }

    /// Makes the next call of a function call `exit`, as a signal handler that interrupted it might.
    pub fn exit_in(&self, name: &str) {
        self.state().exits_in = Some(index_of(name));
    }

    /// Limits the bytes that may be allocated at one time.
    pub fn set_budget(&self, bytes: u64) {
        self.state().budget = bytes;
    }

    pub(crate) fn budget(&self) -> u64 {
        self.state().budget
    }

    /// Lowers the `maxMemoryAllocationCount` of devices that are listed from now on.
    pub fn set_most_allocations(&self, count: u32) {
        self.state().most_allocations = count;
    }

    pub(crate) fn most_allocations(&self) -> u32 {
        self.state().most_allocations
    }

    /// Starts the watchdog, which must come before any command is recorded, or changes it.
    pub fn set_watchdog(&self, watchdog: Watchdog) {
        self.state().scheduler.watchdog = Some(watchdog);
    }

    /// What the watchdog has seen.
    pub fn jobs(&self) -> Jobs {
        self.state().scheduler.jobs
    }

    pub(crate) fn with_scheduler<T>(&self, work: impl FnOnce(&mut Scheduler) -> T) -> T {
        work(&mut self.state().scheduler)
    }

    /// How many errors have been injected.
    pub fn injected(&self) -> u32 {
        self.state().injected
    }

    /// How often the function at a place in [`CALLS`] has been called.
    pub fn calls(&self, call: usize) -> u32 {
        self.state().calls[call]
    }

    /// The objects that exist, by the call that made them.
    pub fn live_objects(&self) -> Vec<(&'static str, i64)> {
        let objects = self.state().objects;
        CALLS
            .iter()
            .filter_map(|call| call.undoes)
            .map(|creator| (creator, objects[index_of(creator)]))
            .collect()
    }

    pub(crate) fn count_object(&self, creator: usize, change: i64) {
        self.state().objects[creator] += change;
    }

    /// Counts a call, and gives the error that it must return.
    pub(crate) fn fault_for(&self, call: usize) -> Option<vk::Result> {
        let mut state = self.state();
        state.calls[call] += 1;
        if state.exits_in.take_if(|index| *index == call).is_some() {
            drop(state);
            std::process::exit(0);
        }
        if state.lost && CALLS[call].fails == Fails::OrLost {
            return Some(vk::Result::ERROR_DEVICE_LOST);
        }
        let fault = state.fault.as_mut().filter(|fault| fault.call == call)?;
        if fault.after != 0 {
            fault.after -= 1;
            return None;
        }
        fault.times = fault.times.checked_sub(1)?;
        let error = vk::Result::from_raw(fault.error);
        state.injected += 1;
        state.lost |= error == vk::Result::ERROR_DEVICE_LOST;
        Some(error)
    }
}
