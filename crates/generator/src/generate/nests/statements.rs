//! The statements of one work-item, and the phases of a group between its barriers.

use super::{Aliasing, Generator, Layout};
use crate::{
    code::{Code, code},
    generate::Chooser,
    number::UINT,
};

const MOST_NESTED_LOOPS: usize = 3;
const LOCAL_BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE);\n";
const GLOBAL_BARRIER: &str = "barrier(CLK_GLOBAL_MEM_FENCE);\n";

impl Generator {
    /// Uses up the budget, and has a loop, unless it is only an assignment or two.
    pub fn main_block(&mut self) -> Code {
        let first = if self.chance(50) { self.assignment().statement() } else { Code::Empty };
        let is_flat = self.regular && self.chance(40);
        let second = if is_flat { self.assignment() } else { self.counted_loop(false, Generator::block) };
        let mut parts = vec![first, second.statement()];
        while self.budget > 0 && !is_flat {
            parts.push(self.statement().statement());
        }
        Code::Sequence(parts)
    }

    fn block(&mut self) -> Code {
        let length = self.pick(&[1, 1, 2, 2, 3]);
        Code::Sequence((0..length).map(|_| self.statement().statement()).collect()).statement()
    }

    fn statement(&mut self) -> Code {
        self.budget -= 1;
        let (may_nest, loops) = (self.budget > 0, self.scope.counters.len());
        let special = match self.random.u32(..24) {
            0..=4 if may_nest && loops < MOST_NESTED_LOOPS => {
                Some(self.counted_loop(false, Generator::block))
            }
            5..=9 if loops == 0 => Some(self.counted_loop(false, Generator::block)),
            10..=12 if may_nest => Some(self.branch()),
            13 | 14 if self.scope.may_leave_loop => {
                let jump =
                    self.pick(&["break;", "continue;", if self.tiles == 0 { "return;" } else { "break;" }]);
                Some(code!["if ", self.condition(), " ", jump])
            }
            15 => self.vector_store(),
            16 if !self.regular => self.ordered_access(),
            17 if self.scope.used_bounds.is_empty() => self.call(),
            _ => None,
        };
        special.unwrap_or_else(|| self.assignment())
    }

    fn branch(&mut self) -> Code {
        let taken = code!["if ", self.condition(), " {\n", self.block(), "}"];
        if self.chance(65) {
            taken
        } else {
            code![taken, code![" else {\n", self.block(), "}"].reducible("", "")]
        }
    }

    fn assignment(&mut self) -> Code {
        let target = match self.random.u32(..16) {
            0..=3 => self.pick(&["sum0", "sum1"]).into(),
            4 if !self.regular => format!("few[{} & 3]", self.counter()).into(),
            5..=7 if self.tiles > 0 && !self.scope.tiles_shared => self.tile_element(),
            _ => self.written_element(),
        };
        match self.pick(&[" = ", " = ", " += ", " += ", " += ", " -= ", " *= "]) {
            " *= " => code![target.clone(), " = ", target, " * alpha + ", self.value(1), ";"],
            operator => code![target, operator, self.value(2), ";"],
        }
    }

    fn vector_store(&mut self) -> Option<Code> {
        let target = self
            .buffer(|buffer| buffer.written && (buffer.element.lanes > 1 || buffer.layout == Layout::Row))?;
        let source = self.buffer(|buffer| buffer.element == target.element)?;
        let (to, from) = (self.own_index(target.layout), self.read_index(&source));
        let (target, source, lanes) = (target.name, source.name, target.element.lanes);
        let term = code![format!("({})", self.data), self.value(1)];
        Some(match lanes {
            1 => code![
                format!("vstore2(vload2(0, {source} + {from}) + "),
                term,
                format!(", 0, {target} + {to});")
            ],
            _ => code![format!("{target}[{to}] += {source}[{from}] - "), term, ";"],
        })
    }

    /// Something that other accesses must not be moved across.
    fn ordered_access(&mut self) -> Option<Code> {
        let buffer = self.buffer(|buffer| buffer.written && buffer.element.lanes == 1)?;
        let address = format!("&{}[{}]", buffer.name, self.own_index(buffer.layout));
        Some(match self.random.u32(..4) {
            0 => "mem_fence(CLK_GLOBAL_MEM_FENCE);".into(),
            1 | 2 if self.data == UINT => code![format!("atomic_xor({address}, "), self.value(1), ");"],
            _ => code![format!("*(volatile global {} *){address} += ", self.data), self.value(1), ";"],
        })
    }

    fn call(&mut self) -> Option<Code> {
        let target = self.buffer(|buffer| buffer.written && buffer.element.lanes == 1)?;
        let is_free = self.aliasing != Aliasing::Aligned;
        let source =
            self.buffer(|b| b.element.lanes == 1 && (b.layout == Layout::Row || is_free && !b.written))?;
        let (to, row) = (self.own_index(target.layout), self.row());
        Some(format!("gather{}(&{}[{to}], {} + {row}, n);", self.seed, target.name, source.name).into())
    }

    /// Something that all of a group's work-items go through together.
    pub fn phase(&mut self) -> Code {
        self.budget -= 1;
        match self.random.u32(..10) {
            0 | 1 => {
                let body = self.block();
                self.guarded(body)
            }
            2 => self.reduction(),
            3 => self.exchange(),
            4..=6 => self.counted_loop(true, Generator::share),
            _ => self.share(),
        }
    }

    /// Fills a tile, and then reads any part of it.
    fn share(&mut self) -> Code {
        let fill = code![self.tile_element(), " = ", self.value(1), ";"].statement();
        self.scope.tiles_shared = true;
        let work = code![code!["sum1 += ", self.tile_element(), ";"].statement(), self.block()];
        self.scope.tiles_shared = false;
        code![self.guarded(fill), LOCAL_BARRIER, self.guarded(work), LOCAL_BARRIER]
    }

    fn reduction(&mut self) -> Code {
        let tile = format!("tile{}", self.random.usize(..self.tiles));
        let step =
            format!("if (me < gap && me + gap < group) {tile}[me] += {tile}[me + gap];\n{LOCAL_BARRIER}");
        let start = self.pick(&["group / 2", "8"]);
        let steps = format!("for ({} gap = {start}; gap > 0; gap >>= 1) {{\n{step}}}\n", self.id);
        code![LOCAL_BARRIER, steps, format!("sum0 += {tile}[0];\n"), LOCAL_BARRIER]
    }

    /// Reads what a neighbour in the group wrote to global memory.
    fn exchange(&mut self) -> Code {
        let (id, next) = (self.id, "i - get_local_id(0) + (get_local_id(0) + 1) % get_local_size(0)");
        let read = code!["sum0 += ", self.written_element(), ";\n"];
        let as_neighbour = format!("{{\n{id} next = {next};\n{id} i = next;\n");
        code![GLOBAL_BARRIER, as_neighbour, self.guarded(read), "}\n", GLOBAL_BARRIER]
    }
}
