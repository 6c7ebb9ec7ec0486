//! Indices, the elements that they reach, and values made of those.

use super::{Aliasing, Buffer, Generator, IDS, Layout};
use crate::{
    code::{Code, code},
    generate::Chooser,
    number::INT,
};

impl Generator {
    pub fn buffer(&mut self, wanted: impl Fn(&Buffer) -> bool) -> Option<Buffer> {
        self.random.choice(self.buffers.iter().filter(|&buffer| wanted(buffer)).collect::<Vec<_>>()).cloned()
    }

    pub fn any_id(&mut self) -> &'static str {
        self.pick(&IDS[..self.dimensions])
    }

    /// Mostly the innermost.
    pub fn counter(&mut self) -> String {
        let counters = self.scope.counters.clone();
        match counters.last() {
            Some(innermost) if self.chance(65) => innermost.clone(),
            Some(_) if self.chance(75) => self.pick(&counters),
            _ => self.random.usize(..3).to_string(),
        }
    }

    /// A position within a row or a column, at least four from its end. It may be a sum.
    fn position(&mut self) -> String {
        let k = self.counter();
        match self.random.u32(..20) {
            0..=3 => format!("{k} + {}", self.random.usize(1..4)),
            4 => format!("{k} + 2 + shift"),
            5 => format!("pitch - 5 - {k}"),
            6 => format!("({k} {})", self.pick(&["& 3", "/ 2", "% 3", ">> 2", "^ 1"])),
            _ => k,
        }
    }

    /// A number that no other work-item in range has.
    fn cell(&self) -> &'static str {
        match (self.dimensions, self.transposed) {
            (1, _) => "i",
            (2, false) => "(j * width + i)",
            (2, true) => "(i * height + j)",
            (_, false) => "((l * height + j) * width + i)",
            (_, true) => "((l * width + i) * height + j)",
        }
    }

    /// The first element of the work-item's row.
    pub fn row(&self) -> String {
        format!("{} * pitch", self.cell())
    }

    pub fn own_index(&mut self, layout: Layout) -> String {
        match layout {
            Layout::Cell => self.cell().into(),
            Layout::Row => format!("{} + {}", self.row(), self.position()),
            Layout::Column => format!("({}) * cells + {}", self.position(), self.cell()),
        }
    }

    /// An index to read at, which may be a sum.
    pub fn read_index(&mut self, buffer: &Buffer) -> String {
        if buffer.written || self.aliasing == Aliasing::Aligned {
            return self.own_index(buffer.layout);
        }
        let (id, other, k, position) = (self.any_id(), self.any_id(), self.counter(), self.position());
        let bound = self.pick(&["n", "m", "pitch"]);
        if self.regular && self.chance(90) {
            let row = if self.dimensions > 1 { "j" } else { "1" };
            let own = self.own_index(buffer.layout);
            return self.pick(&[
                format!("{row} * {bound} + {position}"),
                format!("{k} * pitch + i"),
                position,
                own,
            ]);
        }
        match self.random.u32(..20) {
            0..=4 => format!("{id} * {bound} + {position}"),
            5..=7 => format!("{k} * {bound} + {id}"),
            8 | 9 => position,
            10 => {
                format!("({id} + 1) * width + {other} {}", self.pick(&["- 1", "+ 1", "- width", "+ width"]))
            }
            11 => format!("table[{id} + {k}] + 9"),
            12 => format!("({id} + {k}) % width"),
            13 => format!("max((int){id} - {}, 0) + {k} * stride", self.random.usize(1..4)),
            14 => format!("(uchar)({id} + {k} + 250)"),
            15 => format!("({id} {}) + 4 * {k}", self.pick(&[">> 1", "& 7", "/ 3", "* 2"])),
            16 => format!("mad24((int){id}, (int){bound}, (int){k})"),
            _ => self.own_index(buffer.layout),
        }
    }

    /// One of several spellings. `wrap` is -8, so some sums wrap around and some indices are negative.
    fn subscript(&mut self, name: &str, index: &str) -> String {
        match self.random.u32(..if self.regular { 80 } else { 24 }) {
            0 => format!("{name}[(uint)({index}) + wrap + 8u]"),
            1 => format!("{name}[(uint)({index}) - wrap + 0xfffffff8u]"),
            2 => format!("({name} + 8)[(int)({index}) + (int)wrap]"),
            3 => format!("({name} + 9)[(int)({index}) - 9]"),
            4 | 5 => format!("(*({name} + {index}))"),
            _ => format!("{name}[{index}]"),
        }
    }

    /// A scalar within the element at an index.
    fn scalar_at(&mut self, buffer: &Buffer, index: &str) -> Code {
        let twin = self.buffer(|other| {
            (other.element, other.layout, other.written) == (buffer.element, buffer.layout, buffer.written)
        });
        let name = match twin.filter(|twin| twin.name != buffer.name && self.chance(12)) {
            Some(twin) => format!("({} & 1 ? {} : {})", self.counter(), buffer.name, twin.name),
            None => buffer.name.clone(),
        };
        let lane = if buffer.element.lanes > 1 {
            self.pick(&[".x", ".y", ".z", ".w"][..buffer.element.lanes])
        } else {
            ""
        };
        let element = code![self.subscript(&name, index), lane];
        self.scope.recent.push((element.clone(), buffer.written));
        element
    }

    /// Often an element that was accessed before.
    fn recent(&mut self, written: bool) -> Option<Code> {
        let fitting = self.scope.recent.iter().filter(|(_, may_write)| *may_write || !written);
        let (element, _) = self.random.choice(fitting.collect::<Vec<_>>())?.clone();
        self.chance(30).then_some(element)
    }

    pub fn written_element(&mut self) -> Code {
        self.recent(true).unwrap_or_else(|| {
            let buffer = self.buffer(|buffer| buffer.written).expect("each kernel has an output");
            // With no counter, or only outer ones, the element stays the same for a whole loop.
            let counters = self.scope.counters.clone();
            if self.chance(50) {
                self.scope.counters.pop();
            }
            let index = self.own_index(buffer.layout);
            self.scope.counters = counters;
            self.scalar_at(&buffer, &index)
        })
    }

    fn load(&mut self) -> Code {
        if let Some(element) = self.recent(false) {
            return element;
        }
        if self.tiles > 0 && self.chance(if self.scope.tiles_shared { 50 } else { 10 }) {
            return self.tile_element();
        }
        let written = self.chance(20);
        let buffer = self.buffer(|buffer| buffer.written == written).expect("each kernel has both kinds");
        let index = self.read_index(&buffer);
        let has_neighbours = buffer.layout == Layout::Row || !written && self.aliasing != Aliasing::Aligned;
        match self.random.u32(..if self.regular { 48 } else { 16 }) {
            0 | 1 if has_neighbours => {
                let count = self.random.usize(2..5);
                let terms: Vec<_> =
                    (0..count).map(|next| self.scalar_at(&buffer, &format!("{index} + {next}"))).collect();
                code![format!("({})(", self.data), Code::join(terms, " + "), ")"]
            }
            2 if has_neighbours && buffer.element.lanes == 1 => {
                format!("vload4(0, {} + {index}).s{}", buffer.name, self.random.usize(..4)).into()
            }
            _ => self.scalar_at(&buffer, &index),
        }
    }

    pub fn tile_element(&mut self) -> Code {
        let k = self.counter();
        let index = match self.random.u32(..4) {
            _ if !self.scope.tiles_shared => "me".into(),
            0 => format!("(me + {k} + 1) % group"),
            1 => "group - 1 - me".into(),
            2 => format!("min((int){k}, (int)group - 1)"),
            _ => format!("{k} % group"),
        };
        format!("tile{}[{index}]", self.random.usize(..self.tiles)).into()
    }

    /// An expression of the data type, which needs no parentheses.
    pub fn value(&mut self, depth: u32) -> Code {
        let data = self.data;
        let cast = if data.bytes < INT.bytes { format!("({data})") } else { String::new() };
        let code = match self.random.u32(if depth == 0 { 0..10 } else { 5..24 }) {
            0 => self.pick(&["alpha", "sum0", "sum1"]).into(),
            1 => format!("({data}){}", if self.chance(60) { self.counter() } else { self.any_id().into() })
                .into(),
            2..=9 => self.load(),
            10..=15 => code![cast, "(", Code::join(self.factors(), " * "), ")"],
            16 if data.is_float() => {
                let name = if self.contracts { "mad(" } else { "fma(" };
                code![name, Code::join(self.factors(), ", "), ", ", self.value(depth - 1), ")"]
            }
            17 => code![
                cast,
                "(",
                self.condition(),
                " ? ",
                self.value(depth - 1),
                " : ",
                self.value(depth - 1),
                ")"
            ],
            _ => {
                let operator = self.pick(&[" + ", " - ", if data.is_float() { " + " } else { " ^ " }]);
                code![cast, "(", self.value(depth - 1), operator, self.value(depth - 1), ")"]
            }
        };
        code.reducible("value", "alpha")
    }

    fn factors(&mut self) -> [Code; 2] {
        [if self.contracts || self.chance(20) { "alpha".into() } else { self.load() }, self.load()]
    }

    pub fn condition(&mut self) -> Code {
        let (id, k, small) = (self.any_id(), self.counter(), self.random.usize(..12));
        let comparison = self.pick(&["<", "<=", ">", ">=", "==", "!="]);
        let code = match self.random.u32(..10) {
            _ if self.regular => {
                format!("{k} {comparison} {}", self.pick(&["n", "m - 1", "stride", "2"])).into()
            }
            0..=2 => code![self.load(), self.pick(&[" < ", " > "]), self.value(0)],
            3 => format!("({id} + {k}) % {} == 0", self.random.usize(2..5)).into(),
            4 | 5 => format!("{k} {comparison} {}", self.pick(&[id, id, "n", "m", "n - 1", "5"])).into(),
            6 => {
                format!("{id} - {small} {comparison} {}", self.pick(&["0", "n", "shift", "width / 2"])).into()
            }
            7 => {
                let query = self.pick(&["get_global_id", "get_global_size", "get_global_offset"]);
                format!("{query}({}) {comparison} {small}", self.random.usize(..3)).into()
            }
            8 => format!("{} {comparison} {small}", self.pick(&["n", "m", "stride", "shift"])).into(),
            _ => format!("{id} > 0 && {id} < width - 1").into(),
        };
        code!["(", code, ")"].reducible("condition", "(i & 1)")
    }
}
