//! What a launch knows and a compiler of source cannot.

use serde::{Deserialize, Serialize};

/// What a variant of a kernel may assume of every launch that uses it. The default assumes nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Facts {
    /// The launch is one dispatch of whole work-groups, with no global offset and each global size below 2³¹.
    pub plain_range: bool,
    /// The size of the work-groups. It counts only with `plain_range`.
    pub group_size: Option<[u32; 3]>,
    /// The global size. It counts only with `plain_range`.
    pub global_size: Option<[u32; 3]>,
    /// One entry for each declared argument, or none at all. With none, `restrict` is trusted.
    pub args: Vec<ArgFacts>,
}

/// What is known of one argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ArgFacts {
    /// No byte that this pointer can reach is reachable through another argument, unless the variant's own
    /// [`ArgLayout::access`](crate::ArgLayout::access) writes through neither.
    pub exclusive: bool,
    /// The pointer is a multiple of [`Facts::ALIGNMENT`], and each block of that size and alignment which holds
    /// a byte that it can reach may be read whole.
    pub aligned: bool,
    /// The memory that the pointer can reach is at most [`Facts::SMALL_BYTES`] long.
    pub small: bool,
    /// The bits of an integer scalar, zero-extended.
    pub value: Option<u64>,
}

impl Facts {
    /// The alignment of [`ArgFacts::aligned`], which every buffer and sub-buffer has.
    pub const ALIGNMENT: u64 = 128;
    /// The limit of [`ArgFacts::small`]. Within it, the low 32 bits of two addresses tell their distance.
    pub const SMALL_BYTES: u64 = 1 << 31;

    /// The size of the work-groups, if it counts.
    pub(crate) fn groups(&self) -> Option<[u32; 3]> {
        self.group_size.filter(|_| self.plain_range)
    }

    /// The global size, if it counts.
    pub(crate) fn range(&self) -> Option<[u32; 3]> {
        self.global_size.filter(|_| self.plain_range)
    }

    pub(crate) fn group_count(&self) -> Option<[u32; 3]> {
        let (range, groups) = self.range().zip(self.groups())?;
        Some([0, 1, 2].map(|dimension| range[dimension] / groups[dimension].max(1)))
    }

    /// Only a variant that no launch waits for knows a size or a value, and so may take longer to compile.
    pub(crate) fn is_exact(&self) -> bool {
        self.groups().or(self.range()).is_some() || self.args.iter().any(|arg| arg.value.is_some())
    }

    /// What is known of the argument at an index.
    pub fn arg(&self, index: u32) -> ArgFacts {
        self.args.get(index as usize).copied().unwrap_or_default()
    }
}
