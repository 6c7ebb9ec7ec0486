//! Finds the arms that must follow their switch, so that their work-items run them together.
//!
//! Within a switch, Vulkan keeps together only work-items with equal selectors, and NVIDIA's driver does part the
//! others: each value in a `default` arm gets a sub-group operation of its own. After it, they have all met again.

use crate::ir::{Dominators, Exit, Function, Preds};

/// For each block, whether several selectors lead to it, and it dominates something that work-items do together.
pub(super) fn shared_arms(func: &Function, preds: &Preds) -> Vec<bool> {
    let mut is_shared = vec![false; func.blocks.len()];
    for data in &func.blocks {
        let Exit::Switch(_, cases) = &data.exit else { continue };
        let mut has_case = vec![false; data.edges.len()];
        is_shared[data.edges[0].to.index()] = true;
        for &(_, edge) in cases {
            is_shared[data.edges[edge as usize].to.index()] |=
                std::mem::replace(&mut has_case[edge as usize], true);
        }
    }
    if !is_shared.contains(&true) {
        return is_shared;
    }
    let dominators = Dominators::new(func, preds);
    let mut dominates_one = vec![false; func.blocks.len()];
    for &block in dominators.preorder[1..].iter().rev() {
        dominates_one[block.index()] |= func[block].insts.iter().any(|&value| func[value].op.cooperates());
        dominates_one[dominators.parent(block).index()] |= dominates_one[block.index()];
        is_shared[block.index()] &= dominates_one[block.index()];
    }
    is_shared
}
