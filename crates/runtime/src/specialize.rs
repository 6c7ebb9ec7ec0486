//! `CLINKER_SPECIALIZE`, and the facts that a kernel is first translated for.

use std::{env, sync::LazyLock};

use clinker_translator::{ArgFacts, ArgKind, Facts, KernelInfo};

use crate::check;

/// How far kernels are fitted to their launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Only the general variant runs, in the application's work-groups.
    Off,
    /// Exact variants are made in the background.
    On,
    /// Each launch waits for its exact variant.
    Eager,
}

pub(crate) fn mode() -> Mode {
    static MODE: LazyLock<Mode> =
        LazyLock::new(|| match env::var("CLINKER_SPECIALIZE").unwrap_or_default().to_lowercase().as_str() {
            _ if check::is_on() => Mode::Off,
            "off" | "0" => Mode::Off,
            "" | "on" | "1" => Mode::On,
            "eager" => Mode::Eager,
            other => {
                log::error!("CLINKER_SPECIALIZE is ignored: {other:?} is not off, on or eager");
                Mode::On
            }
        });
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
