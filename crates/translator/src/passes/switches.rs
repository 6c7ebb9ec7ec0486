//! Has the work-items that take one arm of a switch take it together.
//!
//! Vulkan keeps together only those with equal selectors, and NVIDIA's driver does part the others: each value in a
//! `default` arm gets a sub-group operation of its own. So where that could show, the selector becomes the arm's number.
//!
//! Needs: no later folding of selections into switches.

use super::{Context, Kernel, Result};
use crate::ir::{Block, Builder, CmpOp, Dominators, Exit, Preds, Ty, Value};

pub(super) fn number_arms(_: Context, kernel: &mut Kernel) -> Result<()> {
    let func = &mut kernel.func;
    if !func.blocks.iter().any(|block| matches!(block.exit, Exit::Switch(..))) {
        return Ok(());
    }
    let preds = Preds::new(func);
    let dominators = Dominators::new(func, &preds);
    // For each block, whether it dominates a convergent operation.
    let mut converges = vec![false; func.blocks.len()];
    for &block in dominators.preorder[1..].iter().rev() {
        converges[block.index()] |= func[block].insts.iter().any(|&value| func[value].op.is_convergent());
        converges[dominators.parent(block).index()] |= converges[block.index()];
    }
    // Where several paths arrive, work-items meet again in any case.
    let is_arm = |to: Block| {
        preds.of(to).iter().filter(|&&(source, _)| !dominators.dominates(to, source)).take(2).count() == 1
    };
    for &block in &preds.order {
        let (Exit::Switch(selector, cases), edges) = (func[block].exit.clone(), &func[block].edges) else {
            continue;
        };
        let mut values = vec![0; edges.len()];
        values[0] = 2;
        cases.iter().for_each(|&(_, edge)| values[edge as usize] += 1);
        if edges
            .iter()
            .zip(values)
            .any(|(edge, values)| values > 1 && converges[edge.to.index()] && is_arm(edge.to))
        {
            let numbers = (1..edges.len() as u32).map(|edge| (edge.into(), edge)).collect();
            let arm = arm_number(&mut Builder { func, block }, selector, &cases);
            func[block].exit = Exit::Switch(arm, numbers);
        }
    }
    Ok(())
}

fn arm_number(b: &mut Builder, selector: Value, cases: &[(u64, u32)]) -> Value {
    // Cases that are their arms' numbers already, as all of a trampoline's are, need one test between them.
    let numbered = cases.iter().zip(1..).take_while(|&(&case, arm)| case == (arm.into(), arm)).count();
    let mut first = b.u32(0);
    if numbered > 0 {
        let is_numbered = b.cmp_imm(CmpOp::ULe, selector, numbered as u64);
        let own = b.resize(selector, Ty::I32, false);
        first = b.select(is_numbered, own, first);
    }
    cases[numbered..].iter().fold(first, |other, &(case, arm)| {
        let (matches, arm) = (b.cmp_imm(CmpOp::Eq, selector, case), b.u32(arm));
        b.select(matches, arm, other)
    })
}
