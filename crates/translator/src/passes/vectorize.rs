//! Merges neighbouring loads and stores, up to 16 bytes. The reader split vectors into lanes.
//!
//! Needs: generic pointers resolved, and every access aligned to its size.

use rustc_hash::FxHashMap;

use super::Result;
use crate::Target;
use crate::ir::{self, Function, Kind, Mem, Op, Rewrite, Space, Ty, Value, Values};

#[derive(Clone, Copy)]
struct Access {
    base: Value,
    offset: i64,
    value: Value,
    /// Its place in its block.
    position: usize,
    ty: Ty,
    mem: Mem,
}

impl Access {
    fn end(&self) -> i64 {
        self.offset.saturating_add(self.ty.size().into())
    }
}

/// One wide access, which stands where its first load or its last store did.
struct Merged {
    /// In order of address.
    members: Vec<Access>,
    ty: Ty,
    place: Value,
    loaded: Values,
}

#[derive(Default)]
struct Plan {
    merged: Vec<Merged>,
    /// For each member: its group, and its offset there.
    member_of: FxHashMap<Value, (usize, u32)>,
}

pub(super) fn merge_neighbours(func: &mut Function, target: &Target) -> Result<()> {
    let mut plan = Plan::default();
    plan.scan(func, Space::Global);
    if target.explicit_local_layout {
        plan.scan(func, Space::Local);
    }
    if plan.merged.is_empty() {
        return Ok(());
    }
    ir::rewrite(func, |b, value| {
        let Some(&(group, offset)) = plan.member_of.get(&value) else { return Ok(Rewrite::Keep) };
        let Merged { members, ty, place, loaded } = &mut plan.merged[group];
        let is_load = matches!(b.func[value].op, Op::Load(_));
        if value == *place {
            let base = b.func.resolve(members[0].base);
            let address = b.ptr_offset(base, members[0].offset as u64);
            if is_load {
                let wide = b.load(*ty, address, members[0].mem);
                *loaded = b.unpack(wide);
            } else {
                let parts: Values = members.iter().map(|member| b.func[member.value].args[1]).collect();
                let lane = |lane| b.extract_bytes(&parts, u32::from(lane * ty.bytes), ty.lane());
                let lanes: Values = (0..ty.lanes).map(lane).collect();
                let wide = b.pack(&lanes);
                b.store(address, wide, members[0].mem);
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
    /// Collects runs of loads with no store between them, and runs of stores with no other access.
    fn scan(&mut self, func: &Function, space: Space) {
        let (mut loads, mut stores) = (Vec::new(), Vec::<Access>::new());
        for block in &func.blocks {
            for (position, &value) in block.insts.iter().enumerate() {
                let op = func[value].op;
                let access = |mem| {
                    let (base, offset) = func.base_and_offset(func[value].args[0]);
                    Access { base, offset, value, position, ty: func.accessed(value), mem }
                };
                match op {
                    Op::Load(mem) | Op::Store(mem) if mem.space != space => {}
                    Op::Load(mem) if !mem.volatile => {
                        self.merge(&mut stores, false);
                        loads.push(access(mem));
                    }
                    Op::Store(mem) if !mem.volatile => {
                        self.merge(&mut loads, true);
                        let new = access(mem);
                        let clashes = |old: &Access| {
                            old.base != new.base || old.offset < new.end() && new.offset < old.end()
                        };
                        if stores.len() == 256 || stores.iter().any(clashes) {
                            self.merge(&mut stores, false);
                        }
                        stores.push(new);
                    }
                    // An image may share its memory with a buffer.
                    _ if op.has_effect() || matches!(op, Op::ImageRead(_)) => {
                        self.merge(&mut loads, true);
                        self.merge(&mut stores, false);
                    }
                    _ => {}
                }
            }
            self.merge(&mut loads, true);
            self.merge(&mut stores, false);
        }
    }

    /// Merges what it can of a run, and empties it.
    fn merge(&mut self, run: &mut Vec<Access>, loads: bool) {
        run.sort_by_key(|access| (access.base, access.offset, std::cmp::Reverse(access.mem.align)));
        let mut rest = &run[..];
        while let Some(first) = rest.first() {
            let sizes =
                [16, 8, 4, 2].into_iter().filter(|&size| size <= first.mem.align && size > first.ty.size());
            let Some((size, members)) = sizes.into_iter().find_map(|size| Some((size, tiling(rest, size)?)))
            else {
                rest = &rest[1..];
                continue;
            };
            let uniform = first.ty.size() >= 4
                && first.ty.kind != Kind::Ptr
                && members.iter().all(|m| m.ty == first.ty);
            let lane = if uniform { first.ty } else { Ty::int(size.min(4)) };
            let by_position = members.iter().map(|member| (member.position, member.value));
            let (_, place) =
                if loads { by_position.min() } else { by_position.max() }.expect("a tiling is not empty");
            for member in members {
                self.member_of
                    .insert(member.value, (self.merged.len(), (member.offset - first.offset) as u32));
            }
            let ty = lane.with_lanes((size / lane.size()) as usize);
            self.merged.push(Merged { members: members.to_vec(), ty, place, loaded: Values::new() });
            rest = &rest[members.len()..];
        }
        run.clear();
    }
}

/// The leading accesses that cover exactly `size` bytes without a gap.
fn tiling(sorted: &[Access], size: u32) -> Option<&[Access]> {
    let (first, mut covered) = (sorted[0], sorted[0].offset);
    let end = first.offset.checked_add(size.into())?;
    let fits = |access: &&Access| {
        let fits = (access.base, access.mem.site) == (first.base, first.mem.site)
            && access.offset <= covered
            && access.end() <= end;
        covered = if fits { covered.max(access.end()) } else { covered };
        fits
    };
    let count = sorted.iter().take_while(fits).count();
    (covered == end).then(|| &sorted[..count])
}
