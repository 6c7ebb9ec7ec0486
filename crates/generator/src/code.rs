//! Source text as a tree that knows which of its parts can be made simpler.

use std::fmt;

/// Joins strings and [`Code`].
macro_rules! code {
    ($($part:expr),* $(,)?) => { $crate::code::Code::Sequence(vec![$($crate::code::Code::from($part)),*]) };
}
pub(crate) use code;

/// Part of a program.
#[derive(Clone, Default)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Code {
    #[default]
    Empty,
    Text(String),
    Sequence(Vec<Code>),
    /// May become `simplest`, or an inner part of the same kind. Either the program then fails to
    /// compile or it is still fully defined, because guards such as index masks are plain text.
    Reducible {
        kind: String,
        simplest: String,
        inner: Box<Code>,
    },
}

impl From<&str> for Code {
    fn from(text: &str) -> Code {
        Code::Text(text.to_owned())
    }
}

impl From<String> for Code {
    fn from(text: String) -> Code {
        Code::Text(text)
    }
}

impl Code {
    pub(crate) fn join(parts: impl IntoIterator<Item = Code>, separator: &str) -> Code {
        Code::Sequence(parts.into_iter().flat_map(|part| [separator.into(), part]).skip(1).collect())
    }

    pub(crate) fn reducible(self, kind: &str, simplest: &str) -> Code {
        Code::Reducible { kind: kind.into(), simplest: simplest.into(), inner: Box::new(self) }
    }

    /// Marks whole lines that may be left out, or replaced by statements within them.
    pub fn statement(self) -> Code {
        code![self, "\n"].reducible("statement", "")
    }

    /// Marks whole lines that may only be left out.
    pub fn declaration(self) -> Code {
        code![self, "\n"].reducible("", "")
    }

    fn flatten(&self, out: &mut String) {
        match self {
            Code::Empty => {}
            Code::Text(text) => out.push_str(text),
            Code::Sequence(parts) => parts.iter().for_each(|part| part.flatten(out)),
            Code::Reducible { inner, .. } => inner.flatten(out),
        }
    }

    /// The reducible parts that are `depth` reducible parts deep, in order.
    pub fn parts_at(&mut self, depth: usize) -> Vec<&mut Code> {
        match self {
            Code::Reducible { .. } if depth == 0 => vec![self],
            Code::Reducible { inner, .. } => inner.parts_at(depth - 1),
            Code::Sequence(parts) => parts.iter_mut().flat_map(|part| part.parts_at(depth)).collect(),
            Code::Empty | Code::Text(_) => Vec::new(),
        }
    }

    /// The simplest form of a reducible part.
    pub fn simplest(&self) -> Code {
        match self {
            Code::Reducible { simplest, .. } => simplest.as_str().into(),
            other => other.clone(),
        }
    }

    /// The inner parts that could stand in a reducible part's place.
    pub fn stand_ins(&mut self) -> Vec<Code> {
        let Code::Reducible { kind, inner, .. } = self else { return Vec::new() };
        let fits = |part: &Code| {
            // Out of its loop, a jump could leave one that has a barrier.
            let jumps = ["break;", "continue;"].iter().any(|jump| part.to_string().contains(jump));
            matches!(part, Code::Reducible { kind: own, .. } if own == kind && !own.is_empty()) && !jumps
        };
        inner.parts_at(0).into_iter().map(|part| part.clone()).filter(fits).collect()
    }
}

/// Indents by the braces that end and start lines.
impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.flatten(&mut text);
        let mut depth = 0usize;
        for line in text.lines().filter(|line| !line.is_empty()) {
            depth = depth.saturating_sub(line.starts_with('}').into());
            writeln!(f, "{}{line}", "\t".repeat(depth))?;
            depth += usize::from(line.ends_with('{'));
        }
        Ok(())
    }
}
