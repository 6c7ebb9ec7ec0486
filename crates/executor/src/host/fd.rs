//! Handing file descriptors to a driver.

use std::{
    fs::File,
    os::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, RawFd},
    os::unix::fs::MetadataExt,
    sync::Mutex,
};

use super::sync::lock;
use crate::error::{Error, Result};

/// A copy of a descriptor, at a high number if the process may have one.
fn copy_aside(fd: BorrowedFd<'_>) -> Result<File> {
    const LOWEST_NUMBERS: [RawFd; 2] = [512, 3];
    // SAFETY: the descriptor is open.
    let duplicate = |lowest: RawFd| unsafe { libc::fcntl(fd.as_raw_fd(), libc::F_DUPFD_CLOEXEC, lowest) };
    let copy = LOWEST_NUMBERS.into_iter().map(duplicate).find(|&copy| copy >= 0);
    let copy = copy.ok_or(Error::Invalid("the file descriptor cannot be duplicated"))?;
    // SAFETY: the copy is new, and has no other owner.
    Ok(unsafe { File::from_raw_fd(copy) })
}

/// Gives a driver its own copy of a descriptor, so that the original survives a failure.
///
/// A refused copy is still ours to close, says Vulkan, but lavapipe has closed it, and other drivers may. Another
/// thread's new file could then take its number, and look the same: all descriptors of a device node share an
/// inode, as do all sync files and event descriptors. New files take the lowest free number, so the copy gets
/// a high one, and imports take turns.
pub fn give_copy<T, E: From<Error>>(
    fd: BorrowedFd<'_>,
    import: impl FnOnce(RawFd) -> std::result::Result<T, E>,
) -> std::result::Result<T, E> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = lock(&TURN);
    let identity = |file: &File| file.metadata().ok().map(|status| (status.dev(), status.ino()));
    let copy = copy_aside(fd)?;
    let before = identity(&copy);
    let outcome = import(copy.as_raw_fd());
    if outcome.is_ok() || identity(&copy) != before {
        let _ = copy.into_raw_fd();
    }
    outcome
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsFd;

    use super::*;

    const REFUSAL: Result<()> = Err(Error::Invalid("refused"));

    #[test]
    fn a_refused_copy_is_closed_once() {
        // SAFETY: asking for the flags of any number is harmless.
        let is_open = |fd| unsafe { libc::fcntl(fd, libc::F_GETFD) } >= 0;
        let (original, mut given, mut other) = (File::open("/dev/null").unwrap(), -1, -1);
        let leaves_it = |fd| {
            given = fd;
            REFUSAL
        };
        give_copy(original.as_fd(), leaves_it).unwrap_err();
        assert!(!is_open(given));

        let closes_it_as_another_file_opens = |fd| {
            // SAFETY: the copy is the driver's, whose part this plays.
            unsafe { libc::close(fd) };
            other = File::open("/dev/null").unwrap().into_raw_fd();
            REFUSAL
        };
        give_copy(original.as_fd(), closes_it_as_another_file_opens).unwrap_err();
        assert!(is_open(other) && is_open(original.as_raw_fd()));
    }
}
