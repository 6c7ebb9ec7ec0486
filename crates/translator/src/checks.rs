//! How a kernel that was translated with bounds checks tells the runtime of its stray accesses.

use serde::{Deserialize, Serialize};

/// The accesses that a kernel checks. It has a [`Fault::WORDS`]-word record for each, at
/// [`Implicit::Faults`](crate::Implicit::Faults), which starts as zeros.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checks {
    /// The accesses, in the order of their records.
    pub sites: Vec<Site>,
    /// What to call each object that a pointer may come from, such as "argument 1 (`next`)".
    pub objects: Vec<String>,
}

/// An access in the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    /// Its file and line, if the module has a line table.
    pub line: Option<(String, u32)>,
    /// What it does.
    pub access: crate::Access,
    /// How many bytes it covers.
    pub bytes: u32,
}

/// The first stray access at a [`Site`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    /// How often the site has strayed, modulo 2³².
    pub count: u32,
    /// The index in [`Checks::objects`] of the pointer's object, or `None` if that is unknown.
    pub object: Option<usize>,
    /// The bytes from the object's start; with no object, the address.
    pub offset: i64,
    /// The object's size.
    pub size: u64,
    /// The work-item's global id.
    pub work_item: [u64; 3],
}

impl Fault {
    /// The `u64` words in a record.
    pub const WORDS: usize = 6;
    /// In a record, the object of a pointer that was loaded or made from an integer.
    pub(crate) const UNKNOWN_OBJECT: u32 = u32::MAX;

    /// Reads a record, unless it is unused. Its first word is the count and, above that, the object plus one.
    pub fn read(&[head, offset, size, x, y, z]: &[u64; Fault::WORDS]) -> Option<Fault> {
        let (count, object) = (head as u32, (head >> 32) as u32);
        let index = object.checked_sub(1)? as usize;
        Some(Fault {
            count,
            object: (object != Fault::UNKNOWN_OBJECT).then_some(index),
            offset: offset as i64,
            size,
            work_item: [x, y, z],
        })
    }
}
