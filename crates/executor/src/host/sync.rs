//! Locks that outlive a panic.

use std::{
    hint,
    sync::{Mutex, MutexGuard, PoisonError, TryLockError},
    time::{Duration, Instant},
};

/// Locks a mutex, poisoned or not: one caught panic must not fail every later call of the application.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Like [`lock`], unless another thread has it.
pub(crate) fn try_lock<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    match mutex.try_lock() {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(guard)) => Some(guard.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

/// Like [`lock`], for a mutex that is held for less time than a thread takes to wake. It spins for a while first.
#[inline]
pub(crate) fn lock_spinning<T>(mutex: &Mutex<T>, patience: Duration) -> MutexGuard<'_, T> {
    #[cold]
    fn contend<T>(mutex: &Mutex<T>, patience: Duration) -> MutexGuard<'_, T> {
        let start = Instant::now();
        while start.elapsed() < patience {
            // Each try takes the cache line from the holder.
            (0..8).for_each(|_| hint::spin_loop());
            if let Some(guard) = try_lock(mutex) {
                return guard;
            }
        }
        lock(mutex)
    }
    try_lock(mutex).unwrap_or_else(|| contend(mutex, patience))
}
