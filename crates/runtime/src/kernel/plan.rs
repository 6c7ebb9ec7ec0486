//! Planning a launch: which variant runs, in what work-groups, and as which dispatches.
//!
//! A plan is kept for the kernel's next launch, which redoes only the part that its changes affect.

use std::{borrow::Cow, sync::Arc};

use clinker_executor::Pipeline;
use clinker_translator::{Facts, Layout};
use opencl_sys::*;
use smallvec::SmallVec;

use super::{
    Owner, Value,
    aliases::{self, Reach},
    capture::Captured,
    checked::groups_per_turn,
    grid::{Piece, Tiling, work_items},
    range::{self, NdRange},
};
use crate::{
    Result, bail,
    program::{Advice, Code, Occasion, Variant},
    specialize::{self, Mode},
    trace,
};

/// A range that needs more dispatches than this would run for years.
const MAX_DISPATCHES: u64 = 1 << 20;

/// The buffer for large private arrays is no larger than this. A launch that needs more runs in turns.
const SPILL_BYTES: u64 = 512 << 20;

/// A non-uniform range has up to eight sizes of work-group.
const RECENT_PIPELINES: usize = 8;

/// Fewer work-items than this are taken to touch little of their buffers, however large those are.
const FEW_ITEMS: u64 = 256;

/// What a chosen tiling depends on: the global size, and whether the variant uses groups and whole sub-groups.
type Choice = ([u64; 3], bool, bool);

/// How a launch runs.
#[derive(Clone)]
pub(super) struct Plan {
    pub variant: Arc<Variant>,
    pub range: NdRange,
    pub tiling: Tiling,
    /// None for an empty range.
    pub pieces: SmallVec<[(Piece, Pipeline); 1]>,
    /// A work-group's local memory. It is worked out only for a trace.
    pub local_bytes: u64,
}

/// What a plan is made from.
pub(super) struct Request<'a> {
    pub code: &'a Code,
    pub range: &'a NdRange,
    /// What [`Planner::has_planned`] says of that range.
    pub is_planned: bool,
    pub args: &'a [Value],
    pub captured: &'a Captured,
    /// How many launches it stands for.
    pub launches: u32,
}

/// What a kernel's latest launches worked out, for the next to reuse.
#[derive(Clone, Default)]
pub(super) struct Planner {
    /// The variant that fits the last launch, exact ones apart. `None` if the next must choose afresh.
    base: Option<Arc<Variant>>,
    /// The dispatches, before any coarsening.
    pieces: SmallVec<[Piece; 1]>,
    /// An argument has been set to other memory since.
    has_new_memory: bool,
    /// The memory would have satisfied any variant.
    was_ideal: bool,
    /// What an exact variant may assume. It is also room to work in, so that planning allocates nothing.
    facts: Facts,
    /// Whether the global size is among those facts, and which scalars are, by argument.
    knows_range: bool,
    watched: SmallVec<[(u32, u64); 4]>,
    /// The launches since the exact variants were last consulted, and how many there are to be.
    launches: u32,
    period: u32,
    /// For the last launch that came without a work-group size.
    chosen: Option<(Choice, Tiling)>,
    local_sizes: SmallVec<[u64; 4]>,
    /// By variant and work-group size, for those `local` sizes.
    pipelines: Vec<(Arc<Variant>, [u32; 3], Pipeline)>,
}

impl Plan {
    /// A plan that does nothing.
    pub fn empty(code: &Code, range: NdRange) -> Plan {
        Plan {
            variant: code.built.clone(),
            range,
            tiling: Tiling::given([1; 3]),
            pieces: SmallVec::new(),
            local_bytes: 0,
        }
    }
}

impl Planner {
    /// Notes that an argument names other memory.
    #[inline]
    pub fn note_new_memory(&mut self) {
        self.has_new_memory = true;
    }

    /// Notes that a `local` argument has another size.
    pub fn note_new_local_size(&mut self) {
        self.base = None;
        self.pipelines.clear();
    }

    /// Whether the last plan was for this range, which was then found valid.
    #[inline]
    pub fn has_planned(&self, plan: &Plan, range: &NdRange) -> bool {
        self.base.is_some() && plan.range == *range
    }

    /// Whether the last plan could have an exact variant, and has none.
    pub fn may_improve(&self, plan: &Plan) -> bool {
        let is_base = self.base.as_ref().is_some_and(|base| Arc::ptr_eq(base, &plan.variant));
        is_base && plan.pieces.len() == 1 && specialize::mode() == Mode::On
    }

    /// Makes the last plan fit a launch whose range is valid.
    #[inline]
    pub fn update(&mut self, plan: &mut Plan, request: &Request<'_>) -> Result<()> {
        let mut fits = request.is_planned;
        let may_differ = self.has_new_memory || request.captured.has_addresses || self.base.is_none();
        if may_differ && specialize::mode() != Mode::Off {
            let is_ideal = aliases::is_ideal(request.captured);
            fits &= is_ideal && self.was_ideal;
            (self.was_ideal, self.has_new_memory) = (is_ideal, false);
        }
        self.launches = self.launches.saturating_add(request.launches);
        let is_kept = |&(index, value): &(u32, u64)| request.args[index as usize].bits() == Some(value);
        let is_current = self.launches < self.period && self.watched.iter().all(is_kept);
        if fits && is_current {
            return Ok(());
        }
        self.replan(plan, request, fits, is_current)
    }

    /// The base may still fit, or else the last advice on exact variants may still be current. After a failure
    /// there is no base, so the next launch starts over.
    fn replan(&mut self, plan: &mut Plan, request: &Request<'_>, fits: bool, is_current: bool) -> Result<()> {
        let Request { code, range, args, .. } = *request;
        let earlier = self.base.take();
        if range.global.contains(&0) {
            *plan = Plan::empty(code, *range);
            return Ok(());
        }
        plan.range = *range;
        if earlier.is_none() {
            self.local_sizes = super::local_sizes(args, &code.source.info);
        }
        let base = match earlier {
            Some(base) if fits => base,
            earlier => {
                let base = self.choose_base(&mut plan.tiling, request)?;
                // Often only the number of groups has changed, and the variant does not know it.
                if let ([(old, _)], &[new]) = (&mut plan.pieces[..], &self.pieces[..])
                    && (is_current && !self.knows_range && old.group_size == new.group_size)
                    && earlier.as_ref().is_some_and(|earlier| Arc::ptr_eq(earlier, &base))
                {
                    (*old, self.base) = (new, earlier);
                    return Ok(());
                }
                base.into_owned()
            }
        };
        plan.pieces.clear();
        if let Some((variant, pipeline)) = self.consult(&base, request)? {
            let mut piece = self.pieces[0];
            (0..3).for_each(|axis| piece.groups[axis] /= variant.layout.coarsening[axis].max(1));
            plan.pieces.push((piece, pipeline));
            plan.variant = variant;
        } else {
            for index in 0..self.pieces.len() {
                let piece = self.pieces[index];
                plan.pieces.push((piece, self.pipeline(&base, piece.group_size)?));
            }
            if !Arc::ptr_eq(&plan.variant, &base) {
                plan.variant = base.clone();
            }
        }
        if trace::is_on() {
            plan.local_bytes =
                plan.variant.layout.specialize(plan.tiling.size, &self.local_sizes).local_bytes;
        }
        self.base = Some(base);
        Ok(())
    }

    /// Finds a variant whose facts hold. What it writes and whether it uses groups bear on those very facts,
    /// so each is checked in its turn. Each assumes less than the one before, which ends the search.
    fn choose_base<'a>(
        &mut self,
        tiling: &mut Tiling,
        request: &Request<'a>,
    ) -> Result<Cow<'a, Arc<Variant>>> {
        let Request { code, range, captured, .. } = *request;
        let mut variant = Cow::Borrowed(&code.built);
        loop {
            *tiling = self.divide(code, &variant.layout, range)?;
            if specialize::mode() == Mode::Off {
                return Ok(variant);
            }
            let is_plain = matches!(self.pieces[..], [only] if only.group_size == tiling.size)
                && range.offset == [0; 3]
                && range.global.iter().all(|&size| size < 1 << 31);
            if self.was_ideal && (is_plain || !variant.facts.plain_range) {
                return Ok(variant);
            }
            self.assume(&variant.facts);
            self.facts.plain_range &= is_plain;
            let writes = |arg: u32| variant.layout.args[arg as usize].access.write;
            Reach::of(captured).weaken(&mut self.facts.args, writes);
            if self.facts == variant.facts {
                return Ok(variant);
            }
            variant = Cow::Owned(code.cautious(&self.facts)?);
        }
    }

    /// Copies the facts of a variant that is not exact.
    fn assume(&mut self, facts: &Facts) {
        self.facts.args.clone_from(&facts.args);
        (self.facts.plain_range, self.facts.group_size, self.facts.global_size) =
            (facts.plain_range, None, None);
    }

    /// Chooses the work-groups, and cuts the range into dispatches.
    fn divide(&mut self, code: &Code, layout: &Layout, range: &NdRange) -> Result<Tiling> {
        let (device, info) = (code.source.device, &code.source.info);
        let key = (range.global, layout.uses_groups, layout.full_subgroups);
        let mut tiling = match (range::stated_group_size(code, range), self.chosen) {
            (Some(size), _) => Tiling::given(size.map(|size| size as u32)),
            (None, Some((earlier, tiling))) if earlier == key => tiling,
            (None, _) => self.chosen.insert((key, range::choose_tiling(device, layout, range.global))).1,
        };
        let mut limits = range::limits(device);
        let is_fixed = info.required_group_size.is_some() || info.required_subgroups.is_some();
        if !(layout.uses_groups || layout.synchronizes || is_fixed || specialize::mode() == Mode::Off) {
            tiling = tiling.regroup(range.global, &limits);
        }
        let spilling = SPILL_BYTES.checked_div(work_items(tiling.size) * u64::from(layout.spilled_bytes));
        let checking = groups_per_turn(device, layout, &self.local_sizes);
        if let Some(mut groups) = spilling.into_iter().chain(checking).min().map(|groups| groups.max(1)) {
            for (axis, most) in limits.group_count.iter_mut().enumerate() {
                *most = tiling.group_count(range.global, axis).min(groups).min((*most).into()) as u32;
                groups /= u64::from(*most);
            }
        }
        let Some(pieces) = tiling.split(range.global, &limits, MAX_DISPATCHES) else {
            bail!(CL_OUT_OF_RESOURCES, "a range of {:?} has too many work-groups", range.global);
        };
        self.pieces = pieces;
        Ok(tiling)
    }

    /// Asks for an exact variant, and notes when to ask again.
    fn consult(
        &mut self,
        base: &Arc<Variant>,
        request: &Request<'_>,
    ) -> Result<Option<(Arc<Variant>, Pipeline)>> {
        let launches = std::mem::take(&mut self.launches);
        self.watched.clear();
        (self.period, self.knows_range) = (u32::MAX, false);
        let (&[Piece { group_size, .. }], Mode::On | Mode::Eager) = (&self.pieces[..], specialize::mode())
        else {
            return Ok(None);
        };
        self.assume(&base.facts);
        if base.facts.plain_range {
            self.facts.group_size = Some(group_size);
            self.facts.global_size = Some(request.range.global.map(|size| size as u32));
        }
        for ((facts, place), value) in self.facts.args.iter_mut().zip(&base.layout.args).zip(request.args) {
            facts.value = place.worth_knowing.then(|| value.bits()).flatten();
        }
        let occasion =
            Occasion { base, group_size, local_sizes: &self.local_sizes, size: size(request), launches };
        let Advice { exact, period } = request.code.exact.lock().advise(&mut self.facts, &occasion)?;
        (self.period, self.knows_range) = (period, self.facts.global_size.is_some());
        self.watched
            .extend((0..).zip(&self.facts.args).filter_map(|(index, facts)| Some((index, facts.value?))));
        Ok(exact)
    }

    fn pipeline(&mut self, variant: &Arc<Variant>, group_size: [u32; 3]) -> Result<Pipeline> {
        let found =
            self.pipelines.iter().find(|(of, size, _)| Arc::ptr_eq(of, variant) && *size == group_size);
        if let Some((.., pipeline)) = found {
            return Ok(pipeline.clone());
        }
        let pipeline = variant.pipeline(group_size, &self.local_sizes)?;
        self.pipelines.truncate(RECENT_PIPELINES - 1);
        self.pipelines.insert(0, (variant.clone(), group_size, pipeline.clone()));
        Ok(pipeline)
    }
}

/// [`Occasion::size`]. A few thousand work-items that each loop over a row of a matrix are much work.
fn size(request: &Request<'_>) -> u64 {
    let items = request.range.global.into_iter().fold(1, u64::saturating_mul);
    let bytes = request.captured.bound.iter().map(|bound| match &bound.owner {
        Owner::Memory(memory) => memory.size() as u64,
        Owner::Svm(allocation) => allocation.size(),
        Owner::Unknown => 0,
    });
    if items < FEW_ITEMS { items } else { items.max(bytes.sum::<u64>() / 4) }
}
