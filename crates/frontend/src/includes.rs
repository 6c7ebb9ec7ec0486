//! Works out which files a compilation depended on, so that a cache can tell when it is stale.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs,
    os::unix::{ffi::OsStringExt, fs::MetadataExt},
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use crate::{Inputs, Request, arguments::HEADER_DIR, toolchain::Toolchain};

/// File times come from a clock that lags by up to a scheduler tick.
const CLOCK_LAG: Duration = Duration::from_millis(20);

/// Text whose meaning depends on more than the files that were included.
const UNREPEATABLE: [&str; 4] = ["__has_include", "__DATE__", "__TIME__", "__TIMESTAMP__"];

/// The files in clang's `listing`, and every place where a new file would be found before one of them.
pub(crate) fn inputs(
    toolchain: &Toolchain,
    request: &Request<'_>,
    listing: &[u8],
    started: SystemTime,
) -> Option<Inputs> {
    let headers = request.headers.iter().flat_map(|header| header.source);
    if request.source.iter().chain(headers).chain(&request.options.clang).any(|text| is_unrepeatable(text)) {
        return None;
    }
    let listed = listing.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()).map(unescape);
    // The prelude and clang's own header change only with Clinker and the compiler.
    let builtins = toolchain.include_dir.join("opencl-c-base.h");
    let listed: BTreeSet<PathBuf> =
        listed.filter(|path| !path.starts_with("/dev/fd") && *path != builtins).collect();

    let mut dirs = BTreeSet::from([Path::new("."), Path::new(HEADER_DIR)]);
    dirs.extend(request.options.include_dirs.iter().map(PathBuf::as_path));
    dirs.extend(listed.iter().filter_map(|file| file.parent()));
    let mut inputs = listed.clone();
    for name in listed.iter().flat_map(|file| dirs.iter().filter_map(move |dir| file.strip_prefix(dir).ok()))
    {
        inputs.extend(dirs.iter().map(|dir| dir.join(name)));
    }
    inputs.retain(|path| !path.starts_with(HEADER_DIR));

    let read = |path: PathBuf| {
        if !path.exists() {
            // An embedded header with an absolute name is no file, and one that has gone cannot be checked.
            return (!listed.contains(&path)).then_some((path, None));
        }
        let text = fs::read(path.is_file().then_some(&path)?).ok()?;
        let status = fs::metadata(&path).ok()?;
        let changed = UNIX_EPOCH + Duration::new(status.ctime().try_into().ok()?, status.ctime_nsec() as u32);
        let is_what_clang_read = changed + CLOCK_LAG < started;
        (is_what_clang_read && !is_unrepeatable(&text)).then_some((path, Some(text)))
    };
    inputs.into_iter().map(read).collect()
}

fn is_unrepeatable(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    UNREPEATABLE.iter().any(|word| text.contains(word))
}

/// clang writes each path as the inside of a C string literal.
fn unescape(line: &[u8]) -> PathBuf {
    let mut path = Vec::with_capacity(line.len());
    let mut bytes = line.iter().copied();
    while let Some(byte) = bytes.next() {
        path.extend(match byte {
            b'\\' => bytes.next().map(|escaped| if escaped == b'n' { b'\n' } else { escaped }),
            _ => Some(byte),
        });
    }
    OsString::from_vec(path).into()
}
