//! Thread coarsening: has one invocation do the work of several neighbouring work-items, in step.
//!
//! What the neighbours have in common is then computed and loaded once, and their other loads overlap or merge.
//! They must take the same path. The exceptions are tests of the ids that come before any effect, such as
//! `if (i < n)`: where those disagree, the invocation starts again, and runs its work-items one after another.
//!
//! Leaves: `layout.coarsening`.

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::{free_range, image_accesses, weighted_accesses};
use crate::analysis::{Aliases, Alignments, Forest, Stride, Uniformity};
use crate::ir::{
    BinOp, Block, Builder, CmpOp, Edge, Edges, Exit, Function, Input, Inst, LoopHint, Op, Preds, Ty, Value,
    Values,
};
use crate::passes::memory::forward::forward_loads;
use crate::passes::{Context, Kernel, Result, simplify};

const FACTOR: u32 = 4;
/// The most instructions that a kernel may have, for each of which the neighbours may need more registers.
const MAX_SIZE: usize = 1024;
/// A kernel within these, in all and for each access, is waiting for memory. Any other gains only by sharing.
const LIGHT_SIZE: usize = 256;
const LIGHT_ARITHMETIC: usize = 24;

pub(in crate::passes) fn coarsen(cx: Context, kernel: &mut Kernel) -> Result<()> {
    let Some((range, groups)) = free_range(kernel).zip(kernel.env.facts.group_count()) else {
        return Ok(());
    };
    let mut invocations: u128 = range.iter().map(|&size| u128::from(size)).product();
    // Only a loop gains from sharing in a second dimension.
    let has_loop = weighted_accesses(&mut kernel.func)?.iter().any(|&(_, weight)| weight > 1);
    for dimension in [1, 0] {
        // Sharing in one dimension gains too little to be worth a device that is only just busy.
        let spare = if kernel.layout.coarsening == [1; 3] { 2 } else { 1 };
        let fits = groups[dimension].is_multiple_of(FACTOR)
            && invocations >= u128::from(FACTOR * spare) * u128::from(cx.target.busy_invocations);
        if fits && try_dimension(cx, kernel, dimension as u8, range[dimension])? {
            kernel.layout.coarsening[dimension] = FACTOR;
            invocations /= u128::from(FACTOR);
            if !has_loop {
                break;
            }
        }
    }
    Ok(())
}

/// Returns whether the kernel was changed.
fn try_dimension(cx: Context, kernel: &mut Kernel, dimension: u8, extent: u32) -> Result<bool> {
    let size = kernel.func.insts().count();
    if size > MAX_SIZE {
        return Ok(false);
    }
    let uniformity = Uniformity::new(&kernel.func, dimension);
    let accesses = weighted_accesses(&mut kernel.func)?;
    let texels = image_accesses(&kernel.func);
    if !can_run_in_step(&mut kernel.func, &uniformity)?
        || dimension == 0 && (texels > 0 || !stays_dense(kernel, &uniformity, &accesses))
    {
        return Ok(false);
    }
    let has_fallback = kernel.func.block_ids().any(|block| may_disagree(&kernel.func, &uniformity, block));
    let coarse = in_step(&mut kernel.func, &uniformity, dimension, extent);
    let fine = std::mem::replace(&mut kernel.func, coarse);
    simplify::simplify(cx, &mut kernel.func)?;
    forward_loads(cx, kernel)?;
    // Images lie in tiles, and rows that are written apart fill only parts of their cache lines.
    let writes_image = fine.insts().any(|(_, inst)| matches!(inst.op, Op::ImageWrite(_)));
    let is_light = !writes_image && size <= LIGHT_SIZE.min(LIGHT_ARITHMETIC * (accesses.len() + texels));
    let saves_a_copy =
        kernel.func.insts().count() <= size * (FACTOR as usize - 1 + usize::from(has_fallback));
    if !is_light && !saves_a_copy {
        kernel.func = fine;
    }
    Ok(is_light || saves_a_copy)
}

fn may_disagree(func: &Function, uniformity: &Uniformity, block: Block) -> bool {
    func[block].exit.operands().iter().any(|&value| uniformity.varies(value))
}

fn can_run_in_step(func: &mut Function, uniformity: &Uniformity) -> Result<bool> {
    let preds = Preds::new(func);
    let forest = Forest::new(func, &preds)?;
    // A block is untouched if no path to its end has a loop or an access. Only ids and arguments decide its branch.
    let mut untouched = vec![false; func.blocks.len()];
    for &block in &preds.order {
        // Neighbours often differ in a remainder or a bit, but seldom in which side of a bound they are on.
        let is_plain = |&value: &Value| match func[value].op {
            Op::Bin(BinOp::URem | BinOp::SRem | BinOp::And | BinOp::Xor) => {
                func[value].ty == Ty::BOOL || !uniformity.varies(value)
            }
            op => op.is_pure(),
        };
        untouched[block.index()] = forest.home(block) == Forest::ROOT
            && preds.of(block).iter().all(|(source, _)| untouched[source.index()])
            && func[block].insts.iter().all(is_plain);
        if may_disagree(func, uniformity, block)
            && !(untouched[block.index()] && matches!(func[block].exit, Exit::Branch(_)))
        {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether the neighbours' accesses become single wide ones. In the first dimension, they would otherwise no longer
/// be dense between invocations. A loop over a table that they share makes up for a few others outside it.
fn stays_dense(kernel: &mut Kernel, uniformity: &Uniformity, accesses: &[(Value, u32)]) -> bool {
    let preds = Preds::new(&mut kernel.func);
    let (env, func) = (kernel.env, &kernel.func);
    let aliases = Aliases::new(env, func);
    let alignments = Alignments::for_id_multiple(env, func, &preds, FACTOR);
    let (mut shared, mut spread) = (0, 0);
    for &(access, weight) in accesses {
        let (location, known) = (aliases.location(access), alignments.of(func[access].args[0]));
        let wide = FACTOR * location.size;
        let is_vector = wide <= 16 && wide <= known.modulus() && known.misalignment(0, wide) == 0;
        match uniformity.stride(func, &aliases, location) {
            Stride::Zero if weight > 1 => shared += weight,
            Stride::Zero => {}
            Stride::Dense(bytes) if bytes == location.size && is_vector => {}
            _ if weight > 1 => return false,
            _ => spread += weight,
        }
    }
    FACTOR * spread <= shared
}

fn in_step(source: &mut Function, uniformity: &Uniformity, dimension: u8, extent: u32) -> Function {
    let order = Preds::new(source).order;
    let mut func = Function::new();
    func.is_variant = source.is_variant;
    let mut b = Builder::new(&mut func);
    let [alone, done] = [(); 2].map(|()| b.func.add_block());
    let own_id = b.input(Input::GlobalId(dimension));
    let first = b.bin_imm(BinOp::Mul, own_id, FACTOR.into());
    let ids: Values = (0..FACTOR).map(|index| b.bin_imm(BinOp::SignedAdd, first, index.into())).collect();
    let copier = Replicator { source, order: &order, uniformity, dimension, extent };
    copier.replicate(&mut b, &ids, alone, done);

    b.block = alone;
    let start = [b.u32(0)];
    let body = |b: &mut Builder, state: &[Value]| {
        b.func[b.block].hint = Some(LoopHint::Keep);
        let (id, next) = (b.bin(BinOp::Add, first, state[0]), b.func.add_block());
        copier.replicate(b, &[id], next, next);
        b.block = next;
        smallvec![b.bin_imm(BinOp::Add, state[0], 1)]
    };
    b.repeat(&start, |b, state| b.cmp_imm(CmpOp::ULt, state[0], FACTOR.into()), body);
    b.jump(done, &[]);
    b.block = done;
    b.end(Exit::Return(Values::new()), Edges::new());
    func
}

struct Replicator<'a> {
    source: &'a Function,
    order: &'a [Block],
    uniformity: &'a Uniformity,
    dimension: u8,
    /// The global size in that dimension.
    extent: u32,
}

impl Replicator<'_> {
    /// An offset from the id is added as the neighbours' own are, so that equal sums are found to be equal.
    fn operation(&self, inst: &Inst) -> Op {
        let (Op::Bin(BinOp::Add), &[id, offset]) = (inst.op, &inst.args[..]) else { return inst.op };
        let fits = |offset: u64| (offset as i32).checked_add_unsigned(self.extent).is_some();
        let is_id = self.source[id].op == Op::Input(Input::GlobalId(self.dimension));
        if is_id && self.source.constant(offset).is_some_and(fits) {
            Op::Bin(BinOp::SignedAdd)
        } else {
            inst.op
        }
    }

    /// Copies the kernel for the work-items with these `ids`. It ends at `done`, or at `alone` if they disagree.
    fn replicate(&self, b: &mut Builder, ids: &[Value], alone: Block, done: Block) {
        let source = self.source;
        let count = |value: Value| if self.uniformity.varies(value) { ids.len() } else { 1 };
        let (mut blocks, mut copies) = (FxHashMap::default(), FxHashMap::<Value, Values>::default());
        for &old in self.order {
            let new = b.func.add_block();
            blocks.insert(old, new);
            b.func[new].hint = source[old].hint;
            for &param in &source[old].params {
                copies.insert(
                    param,
                    (0..count(param)).map(|_| b.func.add_param(new, source[param].ty)).collect(),
                );
            }
        }
        b.jump(blocks[&Block::ENTRY], &[]);
        let copy = |b: &mut Builder, copies: &FxHashMap<Value, Values>, old: Value, item: usize| match source
            [old]
            .op
        {
            op if op == Op::Input(Input::GlobalId(self.dimension)) => ids[item],
            op if op.is_floating() => b.func.floating(op, source[old].ty),
            _ => copies[&old][item % copies[&old].len()],
        };
        for &old in self.order {
            b.block = blocks[&old];
            for &value in &source[old].insts {
                let emit = |item| {
                    let args: Values =
                        source[value].args.iter().map(|&arg| copy(b, &copies, arg, item)).collect();
                    b.emit(self.operation(&source[value]), source[value].ty, &args)
                };
                let made = (0..count(value)).map(emit).collect();
                copies.insert(value, made);
            }
            let mut edges = Edges::new();
            for edge in &source[old].edges {
                let args = source
                    .passed(edge)
                    .flat_map(|(arg, param)| (0..count(param)).map(move |item| (arg, item)));
                edges.push(Edge {
                    to: blocks[&edge.to],
                    args: args.map(|(arg, item)| copy(b, &copies, arg, item)).collect(),
                });
            }
            let mut exit = source[old].exit.clone();
            if let Exit::Branch(condition) = exit
                && count(condition) > 1
            {
                let each: Values = (0..ids.len()).map(|item| copy(b, &copies, condition, item)).collect();
                let differs = each[1..].iter().fold(b.bool(false), |any, &other| {
                    let differs = b.bin(BinOp::Xor, each[0], other);
                    b.bin(BinOp::Or, any, differs)
                });
                let agreed = b.func.add_block();
                b.end(Exit::Branch(differs), smallvec![alone.into(), agreed.into()]);
                b.block = agreed;
            }
            exit.operands_mut().iter_mut().for_each(|value| *value = copy(b, &copies, *value, 0));
            if edges.is_empty() { b.jump(done, &[]) } else { b.end(exit, edges) }
        }
    }
}
