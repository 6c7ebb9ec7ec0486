//! Running the application's callbacks.

use std::{
    sync::{LazyLock, mpsc},
    thread,
};

use parking_lot::Mutex;

pub(crate) type Callback = Box<dyn FnOnce() + Send>;

/// Runs a callback on a thread kept for the purpose, in the order of these calls. A callback that blocks
/// there holds up other callbacks, but no command.
pub(crate) fn run_later(callback: impl FnOnce() + Send + 'static) {
    static THREAD: LazyLock<mpsc::Sender<Callback>> = LazyLock::new(|| {
        let (sender, receiver) = mpsc::channel::<Callback>();
        let builder = thread::Builder::new().name("clinker-callback".into()).stack_size(8 << 20);
        if let Err(error) = builder.spawn(|| receiver.into_iter().for_each(|callback| callback())) {
            log::warn!("no thread for callbacks, so they may hold up commands: {error}");
        }
        sender
    });
    if let Err(mpsc::SendError(callback)) = THREAD.send(Box::new(callback)) {
        callback();
    }
}

/// An object's destructor callbacks. They run when this is dropped, the last added first.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Callback>>);

impl Destructors {
    /// Adds a callback.
    pub fn push(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(callback));
    }

    pub(crate) fn is_empty(&mut self) -> bool {
        self.0.get_mut().is_empty()
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        self.0.get_mut().drain(..).rev().for_each(|callback| callback());
    }
}
