//! The reference's outputs, kept in a file for a machine that does not have the reference.

use std::{
    collections::HashMap,
    fs::{self, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::Write,
    path::Path,
};

use clinker_examples::Fallible;

use crate::engine::{parse_values, show_values};

/// A line for each kernel: a hash of its source, then its output.
#[derive(Default)]
pub struct Answers {
    known: HashMap<u64, Vec<u64>>,
    file: Option<File>,
}

fn key(source: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    source.hash(&mut hasher);
    hasher.finish()
}

impl Answers {
    pub fn open(path: &Path) -> Fallible<Answers> {
        let file = File::options().append(true).create(true).open(path)?;
        let mut known = HashMap::new();
        for line in fs::read_to_string(path)?.lines() {
            if let [key, output @ ..] = &parse_values(line)?[..] {
                known.insert(*key, output.to_vec());
            }
        }
        Ok(Answers { known, file: Some(file) })
    }

    pub fn get(&self, source: &str) -> Option<Vec<u64>> {
        self.known.get(&key(source)).cloned()
    }

    pub fn add(&self, source: &str, output: &[u64]) -> Fallible {
        if let Some(mut file) = self.file.as_ref().filter(|_| self.get(source).is_none()) {
            file.write_all(format!("{} {}\n", key(source), show_values(output)).as_bytes())?;
        }
        Ok(())
    }
}
