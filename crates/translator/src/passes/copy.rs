//! Copies a region of blocks, folding as it goes and leaving out what then cannot be reached.

use crate::ir::{Block, Builder, Edge, Edges, Exit, Function, Value, Values};

/// Makes copies of parts of one function. What a region uses but does not define is kept as it is.
pub(super) struct Copier<'s> {
    source: &'s Function,
    values: Vec<Option<Value>>,
    blocks: Vec<Option<Block>>,
    /// An instruction that is not copied, and the value to use for it.
    pub assumed: Option<(Value, Value)>,
    /// The blocks of the latest copy, each after its original.
    pub copied: Vec<(Block, Block)>,
}

impl<'s> Copier<'s> {
    pub fn new(source: &'s Function) -> Copier<'s> {
        let (values, blocks) = (vec![None; source.values.len()], vec![None; source.blocks.len()]);
        Copier { source, values, blocks, assumed: None, copied: Vec::new() }
    }

    /// What stands for a value in the latest copy.
    pub fn value(&self, b: &mut Builder, old: Value) -> Value {
        match (self.values[old.index()], &self.source[old]) {
            (Some(new), _) => new,
            (None, inst) if inst.op.is_floating() => b.func.floating(inst.op, inst.ty),
            (None, _) => old,
        }
    }

    /// Appends `start` to the builder's block, with `args` for its parameters, and copies the blocks
    /// that it reaches `inside` the region. Edges that leave the region keep their targets.
    pub fn copy(&mut self, b: &mut Builder, start: Block, args: &[Value], inside: impl Fn(Block) -> bool) {
        let source = self.source;
        for (old, _) in self.copied.drain(..) {
            self.blocks[old.index()] = None;
            source[old]
                .params
                .iter()
                .chain(&source[old].insts)
                .for_each(|value| self.values[value.index()] = None);
        }
        source[start]
            .params
            .iter()
            .zip(args)
            .for_each(|(param, &arg)| self.values[param.index()] = Some(arg));

        // A block is only found by way of its dominators, so definitions are copied before their uses.
        let mut pending = vec![(start, b.block)];
        while let Some((old, new)) = pending.pop() {
            self.copied.push((old, new));
            let data = &source[old];
            b.block = new;
            b.func[new].hint = b.func[new].hint.or(data.hint);
            for &value in &data.insts {
                let inst = &source[value];
                let args: Values = inst.args.iter().map(|&arg| self.value(b, arg)).collect();
                let assumed = self.assumed.filter(|&(old, _)| old == value).map(|(_, new)| new);
                self.values[value.index()] = Some(assumed.unwrap_or_else(|| b.emit(inst.op, inst.ty, &args)));
            }
            let mut exit = data.exit.clone();
            exit.operands_mut().iter_mut().for_each(|value| *value = self.value(b, *value));
            let (exit, taken) = match b.func.known_edge(&exit) {
                Some(index) => (Exit::Jump, &data.edges[index..=index]),
                None => (exit, &data.edges[..]),
            };
            let mut edges = Edges::new();
            for edge in taken {
                let args = edge.args.iter().map(|&arg| self.value(b, arg)).collect();
                let to = match self.blocks[edge.to.index()] {
                    Some(to) => to,
                    None if !inside(edge.to) => edge.to,
                    None => {
                        let to = b.func.add_block();
                        for &param in &source[edge.to].params {
                            self.values[param.index()] = Some(b.func.add_param(to, source[param].ty));
                        }
                        self.blocks[edge.to.index()] = Some(to);
                        pending.push((edge.to, to));
                        to
                    }
                };
                edges.push(Edge { to, args });
            }
            b.end(exit, edges);
        }
    }
}
