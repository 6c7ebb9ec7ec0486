//! Files that the command writes for the user.

use std::{fs::File, io::Read, path::Path};

use clinker_client::Fallible;

/// Creates a file for a `kind` of output, which has this `start`. A file that holds anything else is kept.
pub fn create(path: &Path, kind: &str, start: &str) -> Fallible<File> {
    // Opening a pipe to read it would wait for a writer.
    if let Some(earlier) = path.is_file().then(|| File::open(path).ok()).flatten() {
        let mut first = Vec::new();
        earlier.take(start.len() as u64).read_to_end(&mut first)?;
        if !start.as_bytes().starts_with(&first) {
            return Err(format!("{} is not a {kind}, so it will not be overwritten", path.display()).into());
        }
    }
    File::create(path).map_err(|error| format!("cannot write {}: {error}", path.display()).into())
}
