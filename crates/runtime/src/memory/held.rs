//! Which held commands may use an allocation. A device knows nothing of a command until it is submitted, so a free that
//! must follow earlier commands asks here first.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::Arc,
};

use parking_lot::{Condvar, Mutex};

use crate::{BoxedWork, Result, Stream, Work, callbacks::Callback};

/// The held commands that use some memory.
#[derive(Default)]
pub(crate) struct HeldUsers {
    state: Mutex<State>,
    left: Condvar,
}

#[derive(Default)]
struct State {
    numbers_used: u64,
    held: BTreeSet<u64>,
    /// Each runs when no command with a lower number is held.
    steps: VecDeque<(u64, Callback)>,
}

impl State {
    fn holds_any_before(&self, number: u64) -> bool {
        self.held.first().is_some_and(|&first| first < number)
    }
}

/// A command's entry, which goes when the command is submitted or cancelled.
struct User(Arc<HeldUsers>, u64);

impl HeldUsers {
    /// Lists a command with all the memory that it uses, for as long as it is held.
    pub fn enter<'a>(all: impl Iterator<Item = &'a Arc<HeldUsers>>, work: BoxedWork) -> BoxedWork {
        let enter = |users: &Arc<HeldUsers>| {
            let mut state = users.state.lock();
            let number = state.numbers_used;
            state.numbers_used += 1;
            state.held.insert(number);
            User(users.clone(), number)
        };
        let entries: Vec<_> = all.map(enter).collect();
        if entries.is_empty() {
            return work;
        }
        Box::new(move |stream| {
            let _entries = entries;
            work(stream)
        })
    }

    /// Waits until the commands so far have been submitted.
    pub fn wait(&self) {
        let mut state = self.state.lock();
        let end = state.numbers_used;
        self.left.wait_while(&mut state, |state| state.holds_any_before(end));
    }

    /// Runs a step once the commands so far have been submitted.
    pub fn then(&self, step: impl FnOnce() + Send + 'static) {
        let mut state = self.state.lock();
        if state.held.is_empty() {
            drop(state);
            return step();
        }
        let end = state.numbers_used;
        state.steps.push_back((end, Box::new(step)));
    }
}

impl Drop for User {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.held.remove(&self.1);
        let count = state.steps.iter().take_while(|&&(end, _)| !state.holds_any_before(end)).count();
        let due: Vec<_> = state.steps.drain(..count).collect();
        drop(state);
        self.0.left.notify_all();
        due.into_iter().for_each(|(_, step)| step());
    }
}

/// Work that is listed with the memory that it uses if it is held.
#[derive(Clone)]
pub(crate) struct Listed<W, const N: usize>(pub [Option<Arc<HeldUsers>>; N], pub W);

impl<W: Work, const N: usize> Work for Listed<W, N> {
    #[inline]
    fn submit(self, stream: &mut Stream) -> Result<()> {
        self.1.submit(stream)
    }

    fn defer(self) -> BoxedWork {
        HeldUsers::enter(self.0.iter().flatten(), self.1.defer())
    }
}
