//! What a trace or a profile says of a launch.

use clinker_translator::Facts;

use super::{
    aliases::{self, Reach},
    capture::Captured,
    plan::Plan,
    range,
};
use crate::{program::Code, specialize, trace};

/// For a launch whose range is not empty.
#[cold]
pub(super) fn describe(code: &Code, plan: &Plan, captured: &Captured) -> trace::Launch<'static> {
    let (variant, (piece, pipeline)) = (&plan.variant, &plan.pieces[0]);
    let statistics = pipeline.statistics();
    trace::Launch {
        kernel: variant.name.clone().into(),
        variant: variant.label.clone().into(),
        overlapping: if aliases::is_ideal(captured) { Vec::new() } else { overlapping(code, plan, captured) },
        items: plan.range.global.into_iter().fold(1, u64::saturating_mul),
        group: piece.group_size,
        is_group_stated: range::stated_group_size(code, &plan.range).is_some(),
        lanes: (statistics.and_then(|found| found.subgroup_size).or(variant.layout.subgroup_size))
            .unwrap_or(variant.device.target().subgroup_size),
        local_bytes: plan.local_bytes,
        buffered_bytes: variant.layout.spilled_bytes.into(),
        registers: statistics.and_then(|found| found.registers),
        spills: statistics.and_then(|found| found.spills),
        scratch_bytes: statistics.and_then(|found| found.scratch_bytes),
    }
}

/// Goes by the memory itself. A variant may assume less than is true.
fn overlapping(code: &Code, plan: &Plan, captured: &Captured) -> Vec<String> {
    let info = &code.source.info;
    let Facts { mut args, .. } = specialize::likely_facts(info);
    Reach::of(captured).weaken(&mut args, |arg| plan.variant.layout.args[arg as usize].access.write);
    let overlaps = |&arg: &usize| specialize::is_pointer(info.args[arg].kind) && !args[arg].exclusive;
    let name = |arg: usize| info.args[arg].name.clone().unwrap_or_else(|| format!("argument {arg}"));
    (0..info.args.len()).filter(overlaps).map(name).collect()
}
