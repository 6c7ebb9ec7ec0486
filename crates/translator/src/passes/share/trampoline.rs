//! Builds the loop that runs a region of the kernel and the shared functions that it calls.
//!
//! ```text
//! for (point = 0; ; ) {
//!     if (point is in the region) switch (point) { ... }    // Only this leaves the loop.
//!     if (point is in f) switch (point) { ... }
//!     if (point is in g) switch (point) { ... }
//! }
//! ```
//!
//! A point is a function's start, or the place after one of its calls. The point to return to is a call's last argument.

use std::collections::BTreeMap;
use std::mem::take;

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::frames::{Frames, Heights, Slot, is_fixed};
use super::regions::{self, Regions};
use crate::ir::{
    self, BinOp, Block, Builder, CmpOp, Edge, Exit, FuncId, Function, LoopHint, Op, Preds, Rewrite, Ty,
    Value, Values,
};
use crate::passes::Result;
use crate::passes::copy::Copier;
use crate::passes::inline::{check_arguments, check_size};

/// A call that waits for its function to be placed.
struct Site {
    /// The block that it would have ended, whose one edge leads to the end of the caller's part of a trip.
    block: Block,
    args: Values,
    returns_to: u32,
}

/// The calls of one function within a trampoline.
#[derive(Default)]
struct Calls {
    sites: Vec<Site>,
    /// The slots that its callers may be using.
    heights: Heights,
}

pub(super) struct Trampolines<'f> {
    func: &'f mut Function,
    frames: Frames,
    calls: FxHashMap<FuncId, Calls>,
    /// How many points have numbers.
    points: u32,
}

fn ends_in_call(func: &Function, block: Block) -> bool {
    func[block].insts.last().is_some_and(|&value| matches!(func[value].op, Op::Call(_)))
}

impl Trampolines<'_> {
    /// Removes a kernel's calls. `shared` has the functions that it reaches, callers first.
    pub fn build(func: &mut Function, regions: &Regions, shared: &mut [(FuncId, Function)]) -> Result<()> {
        let Regions { order, heads } = regions;
        let mut this =
            Trampolines { func, frames: Frames::default(), calls: FxHashMap::default(), points: 0 };
        this.load_results(order)?;
        let mut calls = BTreeMap::<Block, Vec<usize>>::new();
        for (position, block) in
            order.iter().enumerate().filter(|(_, block)| ends_in_call(this.func, **block))
        {
            calls.entry(heads[block.index()]).or_default().push(position);
        }
        // What is defined before a trampoline stays available throughout it.
        let next_call = |position: usize| {
            let head = Some(heads[order[position].index()]).filter(|&head| head != order[position])?;
            first_from(calls.get(&head)?, position)
        };
        let mut heights = Heights::new();
        this.frames.spill(this.func, order, next_call, &mut heights);

        let orders: Vec<Vec<Block>> = shared.iter_mut().map(|(_, body)| Preds::new(body).order).collect();
        for (&head, positions) in &calls {
            let [start, header] = [(); 2].map(|()| this.func.add_block());
            this.func.add_param(header, Ty::I32);
            this.func[header].hint = Some(LoopHint::Trampoline);
            (this.func[start].exit, this.func[start].edges) =
                (take(&mut this.func[head].exit), take(&mut this.func[head].edges));
            this.points = 0;
            this.go_to(head, header, 0);

            let mut end = this.add_end();
            let calling: Vec<Block> = positions.iter().map(|&position| order[position]).collect();
            this.add_part([header, end], start, &calling, &heights);
            for ((id, body), order) in shared.iter().zip(&orders) {
                if let Some(calls) = this.calls.remove(id) {
                    end = this.add_function(end, body, order, calls)?;
                }
            }
            let point = this.func[end].params[0];
            Builder { func: this.func, block: end }.jump(header, &[point]);
        }
        this.frames.finish(this.func);
        Ok(())
    }

    /// A block where one part of a trip ends and the next begins. Its parameter is the point to go on from.
    fn add_end(&mut self) -> Block {
        let block = self.func.add_block();
        self.func.add_param(block, Ty::I32);
        block
    }

    fn go_to(&mut self, block: Block, to: Block, point: u32) {
        let mut b = Builder { func: self.func, block };
        let point = b.u32(point);
        b.jump(to, &[point]);
    }

    /// Has what follows each call take its results from their slots.
    fn load_results(&mut self, order: &[Block]) -> Result<()> {
        for &block in order {
            ir::rewrite_block(self.func, block, |b, value| {
                Ok(match b.func[value].op {
                    Op::Lane(lane) if matches!(b.func[b.func[value].args[0]].op, Op::Call(_)) => {
                        Rewrite::Replace(self.frames.load(b, Slot::Passed(lane as usize), b.ty(value)))
                    }
                    _ => Rewrite::Keep,
                })
            })?;
        }
        Ok(())
    }

    /// Numbers the points of a function or region, and leads to them from `begin`. Its calls go to `end`.
    fn add_part(&mut self, [begin, end]: [Block; 2], start: Block, calling: &[Block], heights: &Heights) {
        let (first, mut edges) = (self.points, smallvec![Edge::from(start)]);
        for (&block, returns_to) in calling.iter().zip(first + 1..) {
            let call = self.func[block].insts.pop().expect("a call ends the block");
            let Op::Call(id) = self.func[call].op else { unreachable!("a call ends the block") };
            edges.push(std::mem::replace(&mut self.func[block].edges[0], end.into()));
            let calls = self.calls.entry(id).or_default();
            calls.sites.push(Site { block, args: self.func[call].args.clone(), returns_to });
            for (&ty, &height) in heights {
                calls.heights.entry(ty).and_modify(|other| *other = height.max(*other)).or_insert(height);
            }
        }
        let count = edges.len() as u32;
        self.points += count;

        let (dispatch, point) = (self.func.add_block(), self.func[begin].params[0]);
        let mut b = Builder { func: self.func, block: begin };
        let own = b.bin_imm(BinOp::Sub, point, first.into());
        let is_here = b.cmp_imm(CmpOp::ULt, own, count.into());
        b.end(Exit::Branch(is_here), smallvec![dispatch.into(), Edge { to: end, args: smallvec![point] }]);
        b.block = dispatch;
        b.end(Exit::Switch(own, (1..count).map(|edge| (edge.into(), edge)).collect()), edges);
    }

    /// Adds the one copy of a function after `begin`, and yields the block where its part ends.
    fn add_function(
        &mut self,
        begin: Block,
        body: &Function,
        order: &[Block],
        calls: Calls,
    ) -> Result<Block> {
        let Calls { sites, mut heights } = calls;
        check_size(self.func.values.len() + body.values.len(), crate::limits::INSTRUCTIONS)?;
        sites.iter().try_for_each(|site| check_arguments(self.func, &site.args, body))?;
        let (start, end) = (self.func.add_block(), self.add_end());
        let (args, returns_to) = self.pass_arguments(&sites, start);

        let mut copier = Copier::new(body);
        copier.copy(&mut Builder { func: self.func, block: start }, Block::ENTRY, &args, |_| true);
        let copies: FxHashMap<Block, Block> = copier.copied.into_iter().collect();
        let mut blocks = Vec::new();
        for &block in order.iter().filter_map(|original| copies.get(original)) {
            blocks.extend(regions::split(self.func, block, |_| false));
        }
        self.load_results(&blocks)?;
        for &block in &blocks {
            if let Exit::Return(results) = self.func[block].exit.clone() {
                let mut b = Builder { func: self.func, block };
                for (position, result) in results.into_iter().enumerate() {
                    self.frames.store(&mut b, Slot::Passed(position), result);
                }
                b.jump(end, &[returns_to]);
            }
        }

        let positions: Vec<usize> =
            (0..blocks.len()).filter(|&at| ends_in_call(self.func, blocks[at])).collect();
        self.frames.spill(self.func, &blocks, |position| first_from(&positions, position), &mut heights);
        let calling: Vec<Block> = positions.iter().map(|&position| blocks[position]).collect();
        self.add_part([begin, end], start, &calling, &heights);
        Ok(end)
    }

    /// Ends each call's block, and yields the arguments and the point to return to as the block `start` sees them.
    /// An argument that is always the same needs no slot, and so a pointer keeps its known object.
    fn pass_arguments(&mut self, sites: &[Site], start: Block) -> (Values, Value) {
        let mut lists = Vec::new();
        for site in sites {
            let mut b = Builder { func: self.func, block: site.block };
            lists.push(site.args.iter().copied().chain([b.u32(site.returns_to)]).collect::<Values>());
            let end = b.func[site.block].edges[0].to;
            self.go_to(site.block, end, self.points);
        }
        let mut args = Values::new();
        for (position, &first) in lists[0].iter().enumerate() {
            if is_fixed(self.func, first) && lists.iter().all(|list| list[position] == first) {
                self.frames.hoist(self.func, first);
                args.push(first);
                continue;
            }
            let slot = Slot::Passed(position);
            for (site, list) in sites.iter().zip(&lists) {
                self.frames.store(&mut Builder { func: self.func, block: site.block }, slot, list[position]);
            }
            let ty = self.func[first].ty;
            args.push(self.frames.load(&mut Builder { func: self.func, block: start }, slot, ty));
        }
        let returns_to = args.pop().expect("it was added to each list");
        (args, returns_to)
    }
}

/// The first of some sorted positions that is not before `position`.
fn first_from(positions: &[usize], position: usize) -> Option<usize> {
    positions.get(positions.partition_point(|&other| other < position)).copied()
}
