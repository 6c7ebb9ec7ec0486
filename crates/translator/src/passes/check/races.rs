//! Has each access to shared memory noted in [cells](super::cells), to find races and reads of untouched local memory.
//!
//! Barriers are the only order that cells know of. An access that may come after a lock or a flag is still noted, but
//! what it meets is not reported.

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};

use super::bounds::fits;
use super::cells::{self, Entry, Reports, Signature, Tier};
use super::ordering::{self, Level};
use super::record::{Finding, record_if};
use super::survey::{Survey, Use};
use super::{Checker, Context, intervals, rebuild_block};
use crate::ir::{BinOp, Block, Builder, CmpOp, Exit, Function, Op, Preds, Ty, Value, Values};
use crate::{Check, CheckInput, Numbering, Region, SiteKind};

/// The most granules that one loop notes. Each takes two registers until then.
const MAX_ENTRIES: usize = 16;

/// The check of one region.
struct Watch {
    region: Region,
    reports: Reports,
    /// Each tier, and for each block whether it may be entered after an acquire.
    tiers: Vec<(Tier, Vec<bool>)>,
    /// For each tier, whether the place that has been reached may be after one.
    has_acquired: Vec<bool>,
    /// The accesses that are yet to be noted.
    entries: Vec<Entry>,
    /// Some access goes unreported because of an acquire.
    is_partial: bool,
}

fn check_of(region: Region) -> Check {
    if region == Region::Local { Check::LocalRaces } else { Check::GlobalRaces }
}

pub(super) fn check(cx: Context, func: &mut Function, checker: &mut Checker, survey: &Survey) {
    let chosen = choose(cx, checker, survey);
    let race_free = intervals::race_free(func, survey);
    let Some(sites) = number_sites(func, checker, survey, &chosen, &race_free) else { return };
    let (order, acquires) = (Preds::new(func).order, ordering::acquires(func, survey));
    let levels: Vec<Vec<Level>> =
        chosen.iter().map(|&(region, reports)| levels(func, region, reports)).collect();
    let checks = &mut checker.records.checks;
    checks.names_subgroups = levels.iter().flatten().any(|&level| level == Level::Subgroup);

    let body = take(&mut func[Block::ENTRY].insts);
    let mut b = Builder::new(func);
    let signature = Signature::new(&mut b, checks.access_bits, checks.names_subgroups);
    checks.pools_filters = levels.iter().any(|levels| levels.len() > 2);
    let mut watches = Vec::new();
    for (&(region, mut reports), levels) in chosen.iter().zip(levels) {
        reports.untouched = reports.untouched.map(|_| sites.untouched);
        let pairs = levels.windows(2).enumerate();
        let tiers: Vec<_> = pairs
            .map(|(at, pair)| {
                (Tier::new(&mut b, region, at, [pair[0], pair[1]], &survey.objects), Vec::new())
            })
            .collect();
        checks.planes[region as usize] = 2 * tiers.len() as u32;
        watches.push(Watch {
            region,
            reports,
            tiers,
            has_acquired: Vec::new(),
            entries: Vec::new(),
            is_partial: false,
        });
    }
    func[Block::ENTRY].insts.extend(body);
    for (tier, follows) in watches.iter_mut().flat_map(|watch| &mut watch.tiers) {
        let resets =
            |value| ordering::orders(func, value, tier.region).is_some_and(|level| level <= tier.whole);
        *follows = ordering::follows_acquire(func, &acquires, resets);
    }

    let mut writer =
        Writer { checker, survey, signature, sites: sites.indices, race_free, acquires, watches };
    order.into_iter().for_each(|block| writer.rewrite(func, block));
    for watch in writer.watches.iter().filter(|watch| watch.is_partial) {
        let why = "for the accesses that a lock or a flag may put in order";
        writer.checker.records.checks.left_out.push((check_of(watch.region), why.into()));
    }
}

/// The regions that need cells, and what to report of each.
fn choose(cx: Context, checker: &mut Checker, survey: &Survey) -> Vec<(Region, Reports)> {
    let left_out = &mut checker.records.checks.left_out;
    let mut chosen = Vec::new();
    for region in [Region::Local, Region::Global] {
        let objects = || survey.objects.iter().filter(|object| object.region == region);
        let may_race = objects().any(|object| object.is_written) && objects().any(|object| object.is_plain);
        let races = may_race && cx.options.check.has(check_of(region));
        if survey.has_hidden_races[region as usize] && cx.options.check.has(check_of(region)) {
            let why = "for accesses through pointers from memory or integers, and those of matrices";
            left_out.push((check_of(region), why.into()));
        }
        let mut untouched =
            region == Region::Local && objects().count() != 0 && cx.options.check.has(Check::Uninitialized);
        if untouched && survey.has_hidden_writes[region as usize] {
            left_out.push((
                Check::Uninitialized,
                "for local memory, since some stores to it cannot be followed".into(),
            ));
            untouched = false;
        }
        if cx.target.int64_atomics {
            chosen.extend(
                (races || untouched)
                    .then_some((region, Reports { races, untouched: untouched.then_some(0) })),
            );
        } else {
            let why = "since the device has no 64-bit atomic operations";
            left_out.extend(races.then(|| (check_of(region), why.into())));
            left_out.extend(untouched.then(|| (Check::Uninitialized, format!("for local memory, {why}"))));
        }
    }
    chosen
}

/// The records of the accesses that are noted.
struct Sites {
    indices: FxHashMap<Value, usize>,
    /// How far the records of untouched memory are from those of races.
    untouched: u32,
}

/// Gives each access a site. These come first among the kernel's, so that a cell needs few bits for one.
fn number_sites(
    func: &Function,
    checker: &mut Checker,
    survey: &Survey,
    chosen: &[(Region, Reports)],
    race_free: &FxHashSet<Value>,
) -> Option<Sites> {
    let (records, mut indices) = (&mut checker.records, FxHashMap::default());
    for (value, _) in func.insts() {
        let matters = |reports: Reports| reports.untouched.is_some() || !race_free.contains(&value);
        let is_chosen =
            |used: &&Use| chosen.iter().any(|&(region, reports)| region == used.region && matters(reports));
        let Some(used) = survey.uses.get(&value).filter(is_chosen) else { continue };
        let bytes = func.accessed(value).size();
        indices
            .insert(value, records.of_access(func, value, SiteKind::Race(used.region), bytes, used.object));
    }
    let (checks, count) = (&mut records.checks, indices.values().max()? + 1);
    checks.access_bits = Numbering::SITE_SHIFT + count.ilog2() + 1;
    if checks.access_bits > u32::BITS {
        let why =
            |&(region, _): &(Region, _)| (check_of(region), "since the kernel has too many accesses".into());
        checks.left_out.extend(chosen.iter().map(why));
        return None;
    }
    if chosen.iter().any(|(_, reports)| reports.untouched.is_some()) {
        checks.sites.extend_from_within(..);
        checks.sites[count..].iter_mut().for_each(|site| site.kind = SiteKind::Untouched);
    }
    Some(Sites { indices, untouched: count as u32 })
}

/// The levels at which a region's accesses are put in order, between the one that shares it and single work-items.
fn levels(func: &Function, region: Region, reports: Reports) -> Vec<Level> {
    let mut levels = vec![if region == Region::Local { Level::Group } else { Level::Launch }, Level::Item];
    levels.extend(
        func.insts().filter_map(|(value, _)| ordering::orders(func, value, region)).filter(|_| reports.races),
    );
    levels.sort_unstable();
    levels.dedup();
    levels
}

struct Writer<'a, 'c> {
    checker: &'a mut Checker<'c>,
    survey: &'a Survey,
    signature: Signature,
    sites: FxHashMap<Value, usize>,
    race_free: FxHashSet<Value>,
    acquires: FxHashSet<Value>,
    watches: Vec<Watch>,
}

impl Writer<'_, '_> {
    fn rewrite(&mut self, func: &mut Function, block: Block) {
        for watch in &mut self.watches {
            watch.has_acquired = watch.tiers.iter().map(|(_, follows)| follows[block.index()]).collect();
        }
        let returns = matches!(func[block].exit, Exit::Return(_));
        rebuild_block(func, block, |b, insts| {
            insts.into_iter().for_each(|value| self.instruction(b, value));
            self.watches.iter_mut().for_each(|watch| watch.flush(b, &self.signature));
            if returns {
                self.record_exhaustion(b);
            }
        });
    }

    fn instruction(&mut self, b: &mut Builder, value: Value) {
        if let Some(&site) = self.sites.get(&value) {
            let used = &self.survey.uses[&value];
            let entries = self.entries(b, value, used, site);
            let watch =
                self.watches.iter_mut().find(|watch| watch.region == used.region).expect("it was chosen");
            if watch.entries.len() + entries.len() > MAX_ENTRIES {
                watch.flush(b, &self.signature);
            }
            watch.entries.extend(entries);
        }
        let is_acquire = self.acquires.contains(&value);
        if !is_acquire && !ordering::may_signal(b.func[value].op) {
            return b.func[b.block].insts.push(value);
        }
        let mut meetings = Vec::new();
        for watch in &mut self.watches {
            // Whoever is put after these accesses must find them in the cells.
            watch.flush(b, &self.signature);
            let level = ordering::orders(b.func, value, watch.region).filter(|_| watch.reports.races);
            for ((tier, _), has_acquired) in watch.tiers.iter().zip(&mut watch.has_acquired) {
                meetings.extend(level.map(|level| (tier, level)));
                *has_acquired &= level.is_none_or(|level| level > tier.whole);
                *has_acquired |= is_acquire;
            }
        }
        meetings.iter().for_each(|&(tier, level)| tier.enter_barrier(b, &self.signature, level));
        ordering::cover_shadows(b, value);
        b.func[b.block].insts.push(value);
        meetings.iter().for_each(|&(tier, level)| tier.leave_barrier(b, &self.signature, level));
    }

    /// An entry for each granule of an access.
    fn entries(&mut self, b: &mut Builder, access: Value, used: &Use, site: usize) -> Vec<Entry> {
        let (inst, bytes) = (b.func[access].clone(), b.func.accessed(access).size());
        let (shadow, none) =
            (self.checker.shadows.of(b, self.checker.source, inst.args[0]), b.u64(CheckInput::NO_CELLS));
        let first = self.survey.input_for(b, (used, shadow), CheckInput::FirstCell, none);
        let first = b.resize(first, Ty::I32, false);
        let (is_inside, has_cells) =
            (fits(b, shadow, bytes.into()), b.cmp_imm(CmpOp::Ne, first, CheckInput::NO_CELLS));
        let is_noted = b.bin(BinOp::And, is_inside, has_cells);
        let granules = b.bin_imm(BinOp::LShr, shadow.offset, used.granule.ilog2().into());
        let granules = b.resize(granules, Ty::I32, false);
        let start = b.bin(BinOp::Add, first, granules);

        let mut lanes =
            if used.is_plain && used.access.write { b.unpack(inst.args[1]) } else { Values::new() };
        for lane in &mut lanes {
            *lane = if b.func[*lane].op == Op::Undef { b.constant(b.ty(*lane).as_int(), 0) } else { *lane };
        }
        let (piece, may_race) = (Ty::int(used.granule.min(4)), !self.race_free.contains(&access));
        let entry = |index: u32| {
            let offsets = (index * used.granule..(index + 1) * used.granule).step_by(piece.size() as usize);
            let stored: Values =
                offsets.filter(|_| !lanes.is_empty()).map(|at| b.extract_bytes(&lanes, at, piece)).collect();
            let description = cells::describe(b, site, used.access, used.is_plain, &stored);
            Entry { is_noted, cell: b.bin_imm(BinOp::Add, start, index.into()), description, may_race }
        };
        (0..bytes / used.granule).map(entry).collect()
    }

    fn record_exhaustion(&mut self, b: &mut Builder) {
        for watch in self.watches.iter().filter(|watch| watch.reports.races) {
            // The last tier counts the most barriers.
            let Some((tier, _)) = watch.tiers.last().filter(|(tier, _)| tier.whole != Level::Launch) else {
                continue;
            };
            let record = self.checker.records.of_kernel(SiteKind::Exhausted(watch.region));
            let (is_exhausted, record, none) =
                (tier.is_exhausted(b, &self.signature), b.u32(record as u32), b.u64(0));
            let finding = Finding::without_object(b, is_exhausted, record, none, none);
            record_if(b, finding);
        }
    }
}

impl Watch {
    fn flush(&mut self, b: &mut Builder, signature: &Signature) {
        let entries = take(&mut self.entries);
        for ((tier, _), &has_acquired) in
            self.tiers.iter().zip(&self.has_acquired).filter(|_| !entries.is_empty())
        {
            self.is_partial |=
                has_acquired && self.reports.races && entries.iter().any(|entry| entry.may_race);
            tier.visit(
                b,
                signature,
                &entries,
                Reports { races: self.reports.races && !has_acquired, ..self.reports },
            );
        }
    }
}
