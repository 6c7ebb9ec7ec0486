//! The disk cache: a bounded directory of checksummed files, private to its user.
//!
//! Nothing here fails. A torn, corrupt or foreign entry is a miss, and a write that cannot be made is
//! skipped, so there are no temporary files and no recovery step.

#[cfg(test)]
mod fuzz;

use std::{
    ffi::c_void,
    fs::{self, DirBuilder, File, OpenOptions, TryLockError},
    hash::{Hash, Hasher},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    slice,
    sync::LazyLock,
    thread,
    time::{Duration, SystemTime},
};

use serde::{Serialize, de::DeserializeOwned};

use crate::settings;

const DEFAULT_MEBIBYTES: u64 = 1024;

/// Entries are charged in whole blocks, which bounds their number too.
const BLOCK: u64 = 4096;

/// Holds the bytes in use, never too few. Writers lock it.
const LEDGER: &str = "ledger";

/// A cryptographic digest of whatever decides a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, serde::Deserialize)]
pub(crate) struct Key(pub [u8; 32]);

impl Key {
    /// `Hash` output is stable only within one build of Clinker, and so are the cache's file names.
    pub fn of(value: &impl Hash) -> Key {
        struct Digest(blake3::Hasher);
        impl Hasher for Digest {
            fn write(&mut self, bytes: &[u8]) {
                self.0.update(bytes);
            }
            fn finish(&self) -> u64 {
                unreachable!("`Hash` implementations only write")
            }
        }
        let mut digest = Digest(blake3::Hasher::new());
        value.hash(&mut digest);
        Key(digest.0.finalize().into())
    }
}

/// The value stored under a key, if the cache is on and has it intact.
pub(crate) fn load<T: DeserializeOwned>(key: Key) -> Option<T> {
    postcard::from_bytes(&CACHE.as_ref()?.read(key)?).ok()
}

/// Stores a value if the cache is on and has room.
pub(crate) fn store(key: Key, value: &impl Serialize) {
    let Some(cache) = &*CACHE else { return };
    let bytes = postcard::to_allocvec(value).map_err(io::Error::other);
    if let Err(error) = bytes.and_then(|bytes| cache.write(key, &bytes)) {
        log::warn!("cannot write to the cache in {}: {error}", cache.dir.display());
    }
}

/// Deletes the value stored under a key, if there is one.
pub(crate) fn remove(key: Key) {
    if let Some(cache) = &*CACHE {
        let _ = fs::remove_file(cache.dir.join(cache.name(key).to_string()));
    }
}

static CACHE: LazyLock<Option<Cache>> = LazyLock::new(|| {
    Cache::configured().inspect_err(|error| log::warn!("the cache is off: {error}")).ok()?
});

struct Cache {
    dir: PathBuf,
    limit: u64,
    /// Identifies this build of Clinker.
    build: Vec<u8>,
}

impl Cache {
    fn configured() -> io::Result<Option<Cache>> {
        let limit = configured_limit()?;
        if limit == 0 {
            return Ok(None);
        }
        let build = build_id().ok_or_else(|| io::Error::other("Clinker was linked without a build id"))?;
        Cache::open(&settings::cache_root()?, limit, build).map(Some)
    }

    /// Uses a directory of our own under `root`, so `root` may be shared or hold other files.
    fn open(root: &Path, limit: u64, build: Vec<u8>) -> io::Result<Cache> {
        let dir = own_dir(root)?;
        create_private_dir(&dir)?;
        Ok(Cache { dir, limit, build })
    }

    fn name(&self, key: Key) -> blake3::Hash {
        blake3::keyed_hash(&key.0, &self.build)
    }

    fn read(&self, key: Key) -> Option<Vec<u8>> {
        let name = self.name(key);
        let mut file = private_file().read(true).open(self.dir.join(name.to_string())).ok()?;
        file.metadata().ok().filter(|status| status.uid() == user() && status.len() <= self.limit)?;
        let (mut checksum, mut bytes) = ([0; 32], Vec::new());
        file.read_exact(&mut checksum).and_then(|()| file.read_to_end(&mut bytes)).ok()?;
        // Eviction goes by this time. A read-only cache evicts nothing.
        let _ = file.set_modified(SystemTime::now());
        (blake3::keyed_hash(name.as_bytes(), &bytes) == checksum).then_some(bytes)
    }

    fn write(&self, key: Key, bytes: &[u8]) -> io::Result<()> {
        let name = self.name(key);
        let checksum = blake3::keyed_hash(name.as_bytes(), bytes);
        let size = (bytes.len() as u64 + 32).next_multiple_of(BLOCK);
        if size > self.limit / 2 {
            return Ok(());
        }
        // The user may have deleted the cache since it was opened.
        create_private_dir(&self.dir)?;
        let ledger = private_file().read(true).write(true).create(true).open(self.dir.join(LEDGER))?;
        lock(&ledger)?;
        let path = self.dir.join(name.to_string());
        let created = self.reserve(&ledger, size).and_then(|()| {
            // A fresh file keeps two writers of one key, and its readers, out of each other's way.
            let _ = fs::remove_file(&path);
            private_file().write(true).create_new(true).open(&path)
        });
        let written = created.and_then(|mut file| {
            // Part of an entry is of no use, and would keep the last of a full disk.
            file.write_all(&[checksum.as_bytes(), bytes].concat())
                .inspect_err(|_| drop(fs::remove_file(&path)))
        });
        // Closing would not unlock it if the application has forked meanwhile.
        ledger.unlock().and(written)
    }

    fn reserve(&self, ledger: &File, size: u64) -> io::Result<()> {
        let mut recorded = [0; 8];
        let used = ledger.read_exact_at(&mut recorded, 0).ok().map(|()| u64::from_le_bytes(recorded));
        let used = match used.filter(|&used| used <= self.limit - size) {
            Some(used) => used,
            None => self.evict_down_to((self.limit - size) / 4 * 3)?,
        };
        ledger.write_all_at(&(used + size).to_le_bytes(), 0)
    }

    /// Deletes the entries used longest ago, and returns the bytes that remain.
    fn evict_down_to(&self, goal: u64) -> io::Result<u64> {
        let mut entries = entries(&self.dir)?;
        entries.sort_unstable();
        let mut used = entries.iter().map(|(_, size, _)| size).sum();
        for (_, size, path) in entries {
            if used <= goal {
                break;
            }
            fs::remove_file(path)?;
            used -= size;
        }
        Ok(used)
    }
}

fn configured_limit() -> io::Result<u64> {
    Ok(settings::cache_mebibytes()?.unwrap_or(DEFAULT_MEBIBYTES).saturating_mul(1 << 20))
}

fn own_dir(root: &Path) -> io::Result<PathBuf> {
    Ok(std::path::absolute(root)?.join(format!("user-{}", user())))
}

/// When each entry was last used, the bytes that it is charged, and its file.
fn entries(dir: &Path) -> io::Result<Vec<(SystemTime, u64, PathBuf)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if blake3::Hash::from_hex(entry.file_name().as_encoded_bytes()).is_ok()
            && let Ok(status) = entry.metadata()
        {
            entries.push((status.modified()?, status.len().max(1).next_multiple_of(BLOCK), entry.path()));
        }
    }
    Ok(entries)
}

/// What is in this user's cache.
pub struct CacheUsage {
    /// The directory, which may not exist yet.
    pub dir: PathBuf,
    /// The number of entries.
    pub entries: usize,
    /// The bytes that they take.
    pub bytes: u64,
    /// The most bytes that it may take; zero if the cache is off.
    pub limit: u64,
}

/// Measures the cache that the settings name. Fails if it could not be used.
pub fn cache_usage() -> io::Result<CacheUsage> {
    let (dir, limit) = (own_dir(&settings::cache_root()?)?, configured_limit()?);
    let found =
        if dir.try_exists()? { create_private_dir(&dir).and_then(|()| entries(&dir))? } else { Vec::new() };
    Ok(CacheUsage { dir, entries: found.len(), bytes: found.iter().map(|(_, size, _)| size).sum(), limit })
}

/// Writes an entry to the cache that the settings name, reads it back and deletes it. A cache that is off passes.
pub fn try_cache() -> io::Result<()> {
    let Some(cache) = Cache::configured()? else { return Ok(()) };
    let key = Key::of(&("trial", std::process::id()));
    cache.write(key, b"trial")?;
    let found = cache.read(key);
    fs::remove_file(cache.dir.join(cache.name(key).to_string()))?;
    found.map(drop).ok_or_else(|| io::Error::other("an entry that was written cannot be read"))
}

/// Deletes the cache's entries, and no other file. Returns what there was.
pub fn clear_cache() -> io::Result<CacheUsage> {
    let usage = cache_usage()?;
    if usage.entries != 0 {
        let ledger = private_file().write(true).create(true).open(usage.dir.join(LEDGER))?;
        ledger.lock()?;
        Cache { dir: usage.dir.clone(), limit: 0, build: Vec::new() }.evict_down_to(0)?;
        ledger.write_all_at(&0u64.to_le_bytes(), 0)?;
    }
    Ok(usage)
}

/// Waits only briefly: the holder may be a stopped process.
fn lock(ledger: &File) -> io::Result<()> {
    for _ in 0..100 {
        match ledger.try_lock() {
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_micros(200)),
            other => return Ok(other?),
        }
    }
    Err(io::Error::other("another process holds its lock"))
}

fn user() -> u32 {
    // SAFETY: `geteuid` has no requirements.
    unsafe { libc::geteuid() }
}

fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options
}

fn create_private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let status = fs::symlink_metadata(dir)?;
    if status.is_dir() && status.uid() == user() && status.mode() & 0o077 == 0 {
        Ok(())
    } else {
        Err(io::Error::other(format!("{} is not a directory private to this user", dir.display())))
    }
}

/// The linker's hash of the code that is running. The file on disk may have been upgraded since.
fn build_id() -> Option<Vec<u8>> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> i32 {
        // SAFETY: the loader describes one loaded object, and `found` is the variable below.
        let (info, found) = unsafe { (&*info, &mut *found.cast::<Option<Vec<u8>>>()) };
        // SAFETY: the object has this many program headers.
        let headers = unsafe { slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        let segments = |kind| {
            let start = |header: &libc::Elf64_Phdr| info.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            let of_kind = headers.iter().filter(move |header| header.p_type == kind);
            of_kind.map(move |header| start(header)..start(header) + header.p_memsz as usize)
        };
        let is_ours = segments(libc::PT_LOAD).any(|range| range.contains(&(visit as *const ()).addr()));
        if is_ours {
            *found = segments(libc::PT_NOTE).find_map(|range| {
                // SAFETY: note segments lie within the loaded ones.
                build_id_note(unsafe { slice::from_raw_parts(range.start as *const u8, range.len()) })
            });
        }
        is_ours.into()
    }
    let mut found: Option<Vec<u8>> = None;
    // SAFETY: `visit` expects this type of variable, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}

fn build_id_note(mut notes: &[u8]) -> Option<Vec<u8>> {
    const NT_GNU_BUILD_ID: usize = 3;
    loop {
        let (header, rest) = notes.split_at_checked(12)?;
        let [name_size, size, kind] =
            bytemuck::pod_read_unaligned::<[u32; 3]>(header).map(|word| word as usize);
        let (name, rest) = rest.split_at_checked(name_size.next_multiple_of(4))?;
        if name == b"GNU\0" && kind == NT_GNU_BUILD_ID {
            return rest.get(..size).map(<[u8]>::to_vec);
        }
        notes = rest.get(size.next_multiple_of(4)..)?;
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn open(root: &Path) -> Cache {
        Cache::open(root, 16 * BLOCK, build_id().unwrap()).unwrap()
    }

    #[test]
    fn damaged_entries_and_other_builds_miss() {
        let root = tempfile::tempdir().unwrap();
        let (cache, key) = (open(root.path()), Key::of(&1));
        cache.write(key, b"value").unwrap();
        assert_eq!(cache.read(key).unwrap(), b"value");
        assert_eq!(Cache::open(root.path(), cache.limit, vec![1]).unwrap().read(key), None);

        let path = cache.dir.join(cache.name(key).to_string());
        let good = fs::read(&path).unwrap();
        for at in 0..good.len() {
            let mut flipped = good.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped, &good[..at]] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(cache.read(key), None);
            }
        }
        fs::remove_dir_all(&cache.dir).unwrap();
        cache.write(key, b"again").unwrap();
        assert_eq!(cache.read(key).unwrap(), b"again");
    }

    #[test]
    fn it_stays_bounded_and_keeps_what_is_used() {
        let root = tempfile::tempdir().unwrap();
        let cache = open(root.path());
        fs::write(cache.dir.join("notes.txt"), "not ours").unwrap();
        for number in 0..100 {
            cache.write(Key::of(&number), &[0; 100]).unwrap();
            assert!(cache.read(Key::of(&0)).is_some());
            assert!(fs::read_dir(&cache.dir).unwrap().count() <= 16 + 2);
        }
        assert!(cache.read(Key::of(&99)).is_some() && cache.read(Key::of(&1)).is_none());
        assert!(cache.dir.join("notes.txt").exists());
    }

    #[test]
    fn a_directory_that_others_can_use_is_refused() {
        let root = tempfile::tempdir().unwrap();
        let dir = open(root.path()).dir;
        fs::set_permissions(&dir, fs::Permissions::from_mode(0o770)).unwrap();
        assert!(Cache::open(root.path(), BLOCK, Vec::new()).is_err());
    }
}
