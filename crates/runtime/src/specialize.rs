//! `CLINKER_SPECIALIZE`, and the facts that a kernel is first translated for.

use std::sync::LazyLock;

use clinker_translator::{ArgFacts, ArgKind, Facts, KernelInfo};

pub(crate) use crate::settings::Specialize as Mode;
use crate::{check, settings};

pub(crate) fn mode() -> Mode {
    static MODE: LazyLock<Mode> =
        LazyLock::new(|| if check::is_on() { Mode::Off } else { settings::specialize() });
    *MODE
}

/// What holds of nearly every launch: a plain range, and small, aligned buffers that are apart.
pub fn likely_facts(info: &KernelInfo) -> Facts {
    let likely = |kind| {
        let holds = is_pointer(kind);
        ArgFacts { exclusive: holds, aligned: holds, small: holds, value: None }
    };
    Facts {
        plain_range: true,
        args: info.args.iter().map(|arg| likely(arg.kind)).collect(),
        ..Facts::default()
    }
}

/// What a build translates a kernel for, under this process's settings.
pub fn build_facts(info: &KernelInfo) -> Facts {
    if mode() == Mode::Off { Facts::default() } else { likely_facts(info) }
}

/// Whether an argument points into global memory.
#[inline]
pub(crate) fn is_pointer(kind: ArgKind) -> bool {
    matches!(kind, ArgKind::Global | ArgKind::Constant)
}

/// Names a variant for logs and traces: its tier, then after a colon how it differs from the likely one.
pub fn describe(info: &KernelInfo, facts: &Facts) -> String {
    let size = |[x, y, z]: [u32; 3]| format!("{x}x{y}x{z}");
    let (mut known, mut lacking) = (Vec::new(), Vec::new());
    known.extend(facts.group_size.map(|group| format!("groups of {}", size(group))));
    known.extend(facts.global_size.map(|global| format!("range {}", size(global))));
    lacking.extend((!facts.plain_range).then(|| "any range".to_owned()));
    let mut assumes_something = facts.plain_range;
    for (index, arg) in (0..).zip(&info.args) {
        let ArgFacts { exclusive, aligned, small, value } = facts.arg(index);
        let name = arg.name.clone().unwrap_or_else(|| format!("argument {index}"));
        known.extend(value.map(|value| format!("{name} = {value}")));
        assumes_something |= exclusive || aligned || small;
        for (holds, otherwise) in [(exclusive, "overlap"), (aligned, "be unaligned"), (small, "be huge")] {
            lacking.extend((is_pointer(arg.kind) && !holds).then(|| format!("{name} may {otherwise}")));
        }
    }
    match (known.is_empty(), lacking.is_empty()) {
        (true, true) => "likely".into(),
        (true, false) if !assumes_something => "general".into(),
        (true, false) => format!("cautious: {}", lacking.join(", ")),
        (false, _) => format!("exact: {}", [known, lacking].concat().join(", ")),
    }
}
