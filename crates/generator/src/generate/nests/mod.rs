//! Kernels in the manner of numerical codes: loop nests over several buffers, with bounds and strides
//! that are arguments.
//!
//! A work-item writes only its own cell, row or column of a buffer. It reads its own part, or any part
//! of a buffer that nothing writes. Most of the kernels cannot tell which group they are in.

mod accesses;
mod launches;
mod loops;
mod statements;

use fastrand::Rng;

use super::{Chooser, Draft, FIRST_SMALL_SEED};
use crate::{
    code::{Code, code},
    features::{Feature, Features},
    number::{DOUBLE, FLOAT, INT, LONG, Number, SHORT, UCHAR, UINT, ULONG},
};

/// The most work-items in a group, and so the length of a tile.
const LARGEST_GROUP: usize = 64;
/// The work-item's coordinates.
const IDS: [&str; 3] = ["i", "j", "l"];

#[derive(Clone)]
struct Buffer {
    name: String,
    element: Number,
    written: bool,
    layout: Layout,
}

/// Which elements are a work-item's own.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Cell,
    Row,
    Column,
}

#[derive(Clone, Copy, PartialEq)]
enum Aliasing {
    /// The pointers say `restrict`.
    Never,
    /// Every access is to the work-item's own part, in one layout, so one buffer can be passed twice.
    Aligned,
    /// Buffers may overlap only where that happens to make no race, as in a launch of one work-item.
    Free,
}

/// How work-items beyond the problem's size are kept out.
#[derive(Clone, Copy, PartialEq)]
enum Guard {
    Absent,
    Branch,
    Return,
    GridStride,
}

struct Generator {
    random: Rng,
    seed: u64,
    /// The scalar type of all buffers but `table`.
    data: Number,
    /// The types of the ids, and of the arguments that give sizes.
    id: Number,
    size: Number,
    dimensions: usize,
    transposed: bool,
    /// All work-items in range take one path, and neighbours mostly access neighbouring elements.
    regular: bool,
    guard: Guard,
    aliasing: Aliasing,
    /// Contraction is on, so the only products are by `alpha`, a power of two.
    contracts: bool,
    buffers: Vec<Buffer>,
    /// Arrays in local memory. `tile0` is a variable, and `tile1` an argument.
    tiles: usize,
    /// The statements left before nesting stops.
    budget: i32,
    scope: Scope,
    /// The deepest nesting of loops, and the largest constant bound.
    deepest: usize,
    largest_bound: usize,
}

/// What the statement being written can use.
#[derive(Clone, Default)]
struct Scope {
    /// Those of the enclosing loops, innermost last. None is negative, or near `pitch`.
    counters: Vec<String>,
    /// The arguments that bound those loops. A nest uses each at most once.
    used_bounds: Vec<&'static str>,
    /// Elements that were accessed, and whether they may be written.
    recent: Vec<(Code, bool)>,
    /// Any part of a tile may be read, and none written.
    tiles_shared: bool,
    may_leave_loop: bool,
}

impl Chooser for Generator {
    fn random(&mut self) -> &mut Rng {
        &mut self.random
    }
}

pub fn generate(mut random: Rng, seed: u64, features: &Features) -> Draft {
    let wide = if features.has(Feature::Double) { DOUBLE } else { ULONG };
    let data =
        random.pick(&[FLOAT, FLOAT, FLOAT, FLOAT, FLOAT, UINT, UINT, UINT, INT, wide, ULONG, UCHAR, SHORT]);
    let (dimensions, regular) = (random.pick(&[1, 1, 1, 2, 2, 2, 3]), random.chance(30));
    let tiles = if regular { 0 } else { random.pick(&[0, 1, 0, 2]) };
    let guard = match random.u32(..8) {
        0 | 1 => Guard::Absent,
        2 | 3 if tiles == 0 => Guard::Return,
        4 if tiles == 0 && dimensions == 1 && !regular => Guard::GridStride,
        _ => Guard::Branch,
    };
    let mut generator = Generator {
        id: random.pick(&[INT, INT, INT, UINT, ULONG, LONG]),
        size: random.pick(&[INT, INT, INT, INT, UINT, UINT, ULONG, LONG]),
        transposed: random.chance(30),
        aliasing: random.pick(&[
            Aliasing::Never,
            Aliasing::Aligned,
            Aliasing::Aligned,
            Aliasing::Free,
            Aliasing::Free,
        ]),
        contracts: data.is_float() && random.chance(30),
        buffers: Vec::new(),
        budget: if seed < FIRST_SMALL_SEED { 16 } else { 6 } / if regular { 2 } else { 1 },
        scope: Scope::default(),
        deepest: 0,
        largest_bound: 0,
        random,
        seed,
        data,
        dimensions,
        regular,
        guard,
        tiles,
    };
    generator.choose_buffers();
    let code = generator.define_kernel();
    Draft { code, launches: generator.launches(features.has(Feature::Svm)) }
}

impl Generator {
    fn choose_buffers(&mut self) {
        let written = self.pick(&[1, 1, 2]);
        for index in 0..written + self.random.usize(1..3) {
            let (element, layout) = match self.buffers.first() {
                Some(first) if self.aliasing == Aliasing::Aligned => (first.element, first.layout),
                _ if self.regular => (self.data, self.pick(&[Layout::Cell, Layout::Cell, Layout::Column])),
                _ => (
                    Number { lanes: self.pick(&[1, 1, 1, 1, 1, 1, 2, 4]), ..self.data },
                    self.pick(&[Layout::Cell, Layout::Row, Layout::Row, Layout::Column]),
                ),
            };
            let name = format!("{}{index}", if index < written { "out" } else { "in" });
            self.buffers.push(Buffer { name, element, written: index < written, layout });
        }
    }

    /// In the order in which launches give them.
    fn parameters(&mut self) -> String {
        let (data, size) = (self.data, self.size);
        let restrict = if self.aliasing == Aliasing::Never { "restrict " } else { "" };
        let constness = self.pick(&["const ", "const ", ""]);
        let pointer = |Buffer { name, element, written, .. }: &Buffer| {
            format!("global {}{element} *{restrict}{name}, ", if *written { "" } else { constness })
        };
        let buffers: String = self.buffers.iter().map(pointer).collect();
        let table = self.pick(&["constant", "global const"]);
        let sizes =
            ["n", "m", "width", "height", "cells", "pitch", "stride"].map(|name| format!("{size} {name}"));
        let tile = if self.tiles > 1 { format!(", local {data} *tile1") } else { String::new() };
        format!(
            "{buffers}{table} int *table,\n{}, int shift, uint wrap, int top, {data} alpha{tile}",
            sizes.join(", ")
        )
    }

    fn define_kernel(&mut self) -> Code {
        let (data, contraction) = (self.data, if self.contracts { "ON" } else { "OFF" });
        let parameters = self.parameters();
        let mut parts = vec![
            format!("#pragma OPENCL FP_CONTRACT {contraction}\n").into(),
            self.define_helper(),
            format!("kernel void k{}({parameters}) {{\n", self.seed).into(),
        ];
        let by_group = self.tiles > 0 && self.chance(30);
        for (d, name) in IDS[..self.dimensions].iter().enumerate() {
            let value = match by_group {
                true => format!("get_group_id({d}) * get_local_size({d}) + get_local_id({d})"),
                false => format!("get_global_id({d})"),
            };
            parts.push(Code::from(format!("{} {name} = {value};", self.id)).declaration());
        }
        parts.push(Code::from(format!("{data} sum0 = 0, sum1 = alpha;")).declaration());
        parts.push(Code::from(format!("{data} few[4] = {{1, 2, 3, 4}};")).declaration());
        parts.push(if self.tiles > 0 { self.group_body() } else { self.lone_body() });
        parts.push("}\n".into());
        Code::Sequence(parts)
    }

    /// A sum that the caller cannot see to be one.
    fn define_helper(&mut self) -> Code {
        let (data, size) = (self.data, self.size);
        let parameters = format!("global {data} *to, global const {data} *from, {size} count");
        let body = format!("for ({size} k = 0; k < count; k++) {{\n*to += from[k];\n}}");
        Code::from(format!("void gather{}({parameters}) {{\n{body}\n}}", self.seed)).declaration()
    }

    /// True for the work-items that have a part of their own.
    fn in_range(&self) -> &'static str {
        match (self.guard, self.dimensions) {
            (Guard::Absent, _) => "1",
            (_, 1) => "i < width",
            _ => "i < width && j < height",
        }
    }

    fn guarded(&self, body: Code) -> Code {
        if self.guard == Guard::Absent { body } else { code!["if (", self.in_range(), ") {\n", body, "}\n"] }
    }

    fn lone_body(&mut self) -> Code {
        let body = code![self.main_block(), self.results()];
        match self.guard {
            Guard::Absent | Guard::Branch => self.guarded(body),
            Guard::Return => {
                code![Code::from(format!("if (!({})) return;", self.in_range())).declaration(), body]
            }
            Guard::GridStride => code!["for (; i < width; i += get_global_size(0)) {\n", body, "}\n"],
        }
    }

    fn group_body(&mut self) -> Code {
        let (data, id) = (self.data, self.id);
        let [me, size] = match self.dimensions {
            1 => ["get_local_id(0)", "get_local_size(0)"],
            _ => [
                "(get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0)",
                "get_local_size(0) * get_local_size(1) * get_local_size(2)",
            ],
        };
        let mut parts = vec![
            Code::from(format!("local {data} tile0[{LARGEST_GROUP}];")).declaration(),
            Code::from(format!("{id} me = {me}, group = {size};")).declaration(),
        ];
        parts.extend(
            (0..self.tiles).map(|tile| Code::from(format!("tile{tile}[me] = ({data})me;")).statement()),
        );
        parts.push(self.phase().statement());
        while self.budget > 0 {
            parts.push(self.phase().statement());
        }
        let results = self.results();
        code![Code::Sequence(parts), self.guarded(results)]
    }

    /// Adds the private and local variables to memory that is compared.
    fn results(&mut self) -> Code {
        let tiles = (0..self.tiles).map(|tile| format!("tile{tile}[me]"));
        let mut values: Vec<_> =
            ["sum0", "sum1", "few[i & 3]"].map(String::from).into_iter().chain(tiles).collect();
        values.retain(|value| value.starts_with("sum") || !self.regular && self.random.u32(..3) > 0);
        let terms = values.into_iter().map(|value| Code::from(format!(" + {value}")).reducible("", ""));
        code![self.written_element(), " += 1", Code::Sequence(terms.collect()), ";"].statement()
    }
}
