//! Merges neighbouring loads and stores, up to 16 bytes. The reader split vectors into lanes.
//!
//! A merged load stands where its first member did, and a merged store where its last did, so members move past the
//! accesses between them that they cannot alias. A load may take in bytes that nothing asked for: they lie in the same
//! aligned 16 bytes as some that were, so it cannot fault.
//!
//! Needs: generic pointers resolved, and every access aligned to its size.

use rustc_hash::FxHashMap;

use super::{Context, Kernel, Result};
use crate::analysis::{Aliases, Alignments, Congruence, Effect, Location};
use crate::ir::{self, Function, Kind, Mem, Op, Preds, Rewrite, Space, Ty, Value, Values};

/// The most runs that are open at once, and the most accesses that one holds or has passed.
const MAX_RUNS: usize = 32;
const MAX_LENGTH: usize = 256;

#[derive(Clone, Copy)]
struct Access {
    offset: i64,
    value: Value,
    /// Its place in its block.
    position: usize,
    ty: Ty,
    mem: Mem,
}

/// Loads from one base, or stores, any of which may be merged.
struct Run<'a> {
    base: Value,
    space: Space,
    loads: bool,
    accesses: Vec<Access>,
    /// For loads, the writes since the first that may be to the same objects.
    passed: Vec<&'a Location>,
}

/// One wide access, which stands where its first load or its last store did.
struct Merged {
    base: Value,
    offset: i64,
    /// In order of address.
    members: Vec<Access>,
    ty: Ty,
    place: Value,
    loaded: Values,
}

struct Plan {
    alignments: Alignments,
    merged: Vec<Merged>,
    /// For each member: its group, and its offset there.
    member_of: FxHashMap<Value, (usize, u32)>,
}

pub(super) fn merge_neighbours(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let (env, func) = (kernel.env, &mut kernel.func);
    let preds = Preds::new(func);
    let mut plan = Plan {
        alignments: Alignments::new(env, func, &preds),
        merged: Vec::new(),
        member_of: FxHashMap::default(),
    };
    let aliases = Aliases::new(env, func);
    let can_merge =
        |space| space == Space::Global || space == Space::Local && cx.target.explicit_local_layout;
    preds.order.iter().for_each(|&block| plan.scan(func, &aliases, &func[block].insts, can_merge));
    if plan.merged.is_empty() {
        return Ok(());
    }
    ir::rewrite(func, |b, value| {
        let Some(&(group, offset)) = plan.member_of.get(&value) else { return Ok(Rewrite::Keep) };
        let Merged { base, offset: start, members, ty, place, loaded } = &mut plan.merged[group];
        let is_load = matches!(b.func[value].op, Op::Load(_));
        if value == *place {
            let base = b.func.resolve(*base);
            let address = b.ptr_offset(base, *start as u64);
            let mem = Mem { align: ty.size(), ..members[0].mem };
            if is_load {
                let wide = b.load(*ty, address, mem);
                *loaded = b.unpack(wide);
            } else {
                let parts: Values = members.iter().map(|member| b.func[member.value].args[1]).collect();
                let lane = |lane| b.extract_bytes(&parts, u32::from(lane * ty.bytes), ty.lane());
                let lanes: Values = (0..ty.lanes).map(lane).collect();
                let wide = b.pack(&lanes);
                b.store(address, wide, mem);
            }
        }
        Ok(if is_load {
            Rewrite::Replace(b.extract_bytes(loaded, offset, b.ty(value)))
        } else {
            Rewrite::Remove
        })
    })
}

impl Plan {
    fn scan(
        &mut self,
        func: &Function,
        aliases: &Aliases,
        insts: &[Value],
        can_merge: impl Fn(Space) -> bool,
    ) {
        let mut runs = Vec::<Run>::new();
        for (position, &value) in insts.iter().enumerate() {
            let (location, loads) = match aliases.effect(func, value) {
                Effect::None => continue,
                Effect::Read(location) => (location, true),
                Effect::Write(location) => (location, false),
                Effect::Fence => {
                    runs.drain(..).for_each(|run| self.merge(run));
                    continue;
                }
            };
            let mem = func[value].op.mem().filter(|mem| can_merge(mem.space));
            let own = mem.map(|mem| (mem, func.base_and_offset(func[value].args[0])));
            let is_own = |run: &Run| {
                own.is_some_and(|(mem, (base, _))| {
                    (run.base, run.space, run.loads) == (base, mem.space, loads)
                })
            };
            let must_end = |run: &mut Run| match run.loads {
                _ if !aliases.location(run.accesses[0].value).region.may_overlap(location.region) => false,
                _ if run.accesses.len().max(run.passed.len()) >= MAX_LENGTH => true,
                true => is_own(run) && run.passed.iter().any(|write| write.may_alias(location)),
                false => run.accesses.iter().any(|store| aliases.location(store.value).may_alias(location)),
            };
            runs.extract_if(.., must_end).for_each(|run| self.merge(run));
            for run in runs.iter_mut().filter(|run| run.loads && !loads) {
                run.passed.extend(
                    aliases
                        .location(run.accesses[0].value)
                        .region
                        .may_overlap(location.region)
                        .then_some(location),
                );
            }
            let Some((mem, (base, offset))) = own else { continue };
            let mut run = match runs.iter().position(is_own) {
                Some(index) => runs.remove(index),
                None => {
                    // The stores of open runs may come to stand after this access.
                    let stores = runs.iter().filter(|run| loads && !run.loads).flat_map(|run| &run.accesses);
                    let passed = stores.map(|store| aliases.location(store.value));
                    let passed = passed.filter(|store| store.region.may_overlap(location.region)).collect();
                    Run { base, space: mem.space, loads, accesses: Vec::new(), passed }
                }
            };
            run.accesses.push(Access { offset, value, position, ty: func.accessed(value), mem });
            runs.push(run);
            if runs.len() > MAX_RUNS {
                self.merge(runs.remove(0));
            }
        }
        runs.into_iter().for_each(|run| self.merge(run));
    }

    /// Merges what it can of a run.
    fn merge(&mut self, Run { base, loads, mut accesses, .. }: Run) {
        accesses.sort_by_key(|access| (access.offset, std::cmp::Reverse(access.ty.size())));
        let claims = accesses.iter().map(|access| Congruence::aligned_at(access.offset, access.mem.align));
        let known =
            claims.fold(self.alignments.of(base), |a, b| std::cmp::max_by_key(b, a, |known| known.modulus()));
        let mut rest = &accesses[..];
        while let Some(first) = rest.first() {
            // A check would take the bytes that nothing asked for as stray.
            let allows_gaps = loads && first.mem.site == 0;
            let group = |size: u32| {
                let start = first.offset.checked_sub(known.misalignment(first.offset, size).into())?;
                Some((size, start, members(rest, start, size, allows_gaps)?))
            };
            let mut sizes =
                [16, 8, 4, 2].into_iter().filter(|&size| size <= known.modulus() && size > first.ty.size());
            let Some((size, start, members)) = sizes.find_map(group) else {
                rest = &rest[1..];
                continue;
            };
            let uniform = first.ty.size() >= 4
                && first.ty.kind != Kind::Ptr
                && members.iter().all(|m| m.ty == first.ty);
            let lane = if uniform { first.ty } else { Ty::int(size.min(4)) };
            let by_position = members.iter().map(|member| (member.position, member.value));
            let (_, place) =
                if loads { by_position.min() } else { by_position.max() }.expect("a group is not empty");
            for member in members {
                self.member_of.insert(member.value, (self.merged.len(), (member.offset - start) as u32));
            }
            let ty = lane.with_lanes((size / lane.size()) as usize);
            self.merged.push(Merged {
                base,
                offset: start,
                members: members.to_vec(),
                ty,
                place,
                loaded: Values::new(),
            });
            rest = &rest[members.len()..];
        }
    }
}

/// The leading accesses that lie in the `size` bytes from `start`, if they cover all of those. With gaps allowed, it is
/// enough that they cover half, and that neither half would hold them all.
fn members(sorted: &[Access], start: i64, size: u32, allows_gaps: bool) -> Option<&[Access]> {
    let mut covered = 0u32;
    let fits = |access: &&Access| {
        let within = access.offset.abs_diff(start);
        let fits = access.mem.site == sorted[0].mem.site
            && within.saturating_add(access.ty.size().into()) <= size.into();
        covered |= if fits { ((1 << access.ty.size()) - 1) << within } else { 0 };
        fits
    };
    let count = sorted.iter().take_while(fits).count();
    let spans_halves = covered.trailing_zeros() < size / 2 && covered >> (size / 2) != 0;
    let needed = if allows_gaps { size / 2 } else { size };
    (spans_halves && covered.count_ones() >= needed).then(|| &sorted[..count])
}
