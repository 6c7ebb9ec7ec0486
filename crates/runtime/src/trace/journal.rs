//! A process's file of records.
//!
//! It is written through a shared mapping, which needs no system call for each record and no flush, so
//! it is whole however the process ends. A record is a `u16` length, stored last, and then its bytes. A
//! length of zero ends a chunk.

use std::{
    env,
    fs::{File, OpenOptions},
    io,
    os::fd::AsRawFd,
    path::PathBuf,
    process, ptr, slice,
    sync::atomic::{Ordering, compiler_fence},
};

use super::record::Record;

/// The most that one process records.
pub const MAX_BYTES: usize = 256 << 20;
const CHUNK_BYTES: usize = 256 << 10;
/// The end of each chunk has room for [`Record::Full`].
const RESERVED: usize = 8;

pub(super) struct Journal {
    dir: PathBuf,
    /// The process that the file is of. A forked child starts its own.
    owner: Option<u32>,
    path: PathBuf,
    chunks: usize,
    /// The mapped chunk, and how much of it is used; `None` once there is no more room.
    chunk: Option<(Chunk, usize)>,
}

struct Chunk(&'static mut [u8]);

impl Chunk {
    /// Adds a chunk to a file. Its space is allocated now, or a full disk would raise `SIGBUS` later.
    fn append(file: &File, index: usize) -> io::Result<Chunk> {
        let (fd, offset) = (file.as_raw_fd(), (index * CHUNK_BYTES) as libc::off_t);
        // SAFETY: the file is open, and the new mapping is used by this value alone until it is dropped.
        unsafe {
            match libc::posix_fallocate(fd, offset, CHUNK_BYTES as libc::off_t) {
                0 => {}
                error => return Err(io::Error::from_raw_os_error(error)),
            }
            let access = libc::PROT_READ | libc::PROT_WRITE;
            match libc::mmap(ptr::null_mut(), CHUNK_BYTES, access, libc::MAP_SHARED, fd, offset) {
                libc::MAP_FAILED => Err(io::Error::last_os_error()),
                start => Ok(Chunk(slice::from_raw_parts_mut(start.cast(), CHUNK_BYTES))),
            }
        }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and nothing borrows from it.
        unsafe { libc::munmap(self.0.as_mut_ptr().cast(), CHUNK_BYTES) };
    }
}

impl Journal {
    pub fn new(dir: PathBuf) -> Journal {
        Journal { dir, owner: None, path: PathBuf::new(), chunks: 0, chunk: None }
    }

    pub fn write(&mut self, record: &Record<'_>) {
        let id = process::id();
        if self.owner.replace(id) != Some(id) {
            // The time tells apart the programs that one process executes.
            self.path = self.dir.join(format!("{id}-{}", clinker_executor::now()));
            (self.chunks, self.chunk) = (0, None);
            self.grow();
            let program = env::current_exe().unwrap_or_default();
            self.write(&Record::Process {
                id,
                name: &program.file_name().unwrap_or_default().to_string_lossy(),
            });
        }
        if self.chunk.is_some() && self.put(record, RESERVED).is_none() {
            self.grow();
            self.put(record, RESERVED);
        }
    }

    fn put(&mut self, record: &Record<'_>, reserved: usize) -> Option<()> {
        let (Chunk(bytes), used) = self.chunk.as_mut()?;
        let (length, body) = bytes[..CHUNK_BYTES - reserved].get_mut(*used..)?.split_first_chunk_mut()?;
        let written = u16::try_from(postcard::to_slice(record, body).ok()?.len()).ok()?;
        compiler_fence(Ordering::Release);
        *length = written.to_le_bytes();
        *used += length.len() + usize::from(written);
        Some(())
    }

    /// No descriptor is kept, since the application may close those that it does not know.
    fn grow(&mut self) {
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&self.path);
        let chunk = match self.chunks * CHUNK_BYTES {
            MAX_BYTES.. => Err(io::ErrorKind::FileTooLarge.into()),
            _ => file.and_then(|file| Chunk::append(&file, self.chunks)),
        };
        if let Err(error) = &chunk {
            log::warn!("tracing stops: {}: {error}", self.path.display());
            self.put(&Record::Full, 0);
        }
        self.chunks += 1;
        self.chunk = chunk.ok().map(|chunk| (chunk, 0));
    }
}

/// The records in a process's file.
pub fn records(file: &[u8]) -> impl Iterator<Item = Record<'_>> {
    file.chunks(CHUNK_BYTES).flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let (length, after) = rest.split_first_chunk()?;
            let body;
            (body, rest) = after.split_at_checked(u16::from_le_bytes(*length).into())?;
            postcard::from_bytes(body).ok()
        })
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn records_cross_chunks_and_a_full_file_says_so() {
        let dir = tempfile::tempdir().unwrap();
        let mut journal = Journal::new(dir.path().into());
        let end = |time| Record::End { thread: 1, time, error: None };
        (0..100_000).for_each(|time| journal.write(&end(time)));
        assert!(journal.chunks > 2);
        journal.chunks = MAX_BYTES / CHUNK_BYTES;
        (100_000..200_000).for_each(|time| journal.write(&end(time)));

        let file = fs::read(&journal.path).unwrap();
        let all: Vec<_> = records(&file).collect();
        let [Record::Process { .. }, ref ends @ .., Record::Full] = all[..] else {
            panic!("{:?}", all.last())
        };
        assert!((100_000..200_000).contains(&ends.len()));
        assert!(ends.iter().zip(0..).all(|(end, at)| matches!(end, Record::End { time, .. } if *time == at)));
    }
}
