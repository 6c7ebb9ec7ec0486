//! Loops whose trip counts mostly come from arguments.

use super::{Aliasing, Generator, Layout};
use crate::{
    code::{Code, code},
    generate::Chooser,
    number::{INT, LONG, SHORT, UCHAR, UINT, ULONG},
};

/// The most trips of a loop.
pub const MOST_TRIPS: usize = 70;

impl Generator {
    /// In a uniform loop, all of a group's work-items make the same trips.
    pub fn counted_loop(&mut self, uniform: bool, body: impl FnOnce(&mut Generator) -> Code) -> Code {
        let outer = self.scope.clone();
        let k = format!("k{}", outer.counters.len());
        let bound = self.bound();
        let [head, tail] = self.loop_around(&k, &bound, uniform || self.regular);
        self.scope.counters.push(k);
        self.scope.may_leave_loop = !uniform;
        self.deepest = self.deepest.max(self.scope.counters.len());
        let body = body(self);
        self.scope = outer;
        code![head, body, tail]
    }

    /// Launches keep the product of `n` and `m` small, and a large constant stands in for both.
    fn bound(&mut self) -> String {
        let free: Vec<_> =
            ["n", "m"].into_iter().filter(|name| !self.scope.used_bounds.contains(name)).collect();
        if !free.is_empty() && self.chance(85) {
            let name = self.pick(&free);
            self.scope.used_bounds.push(name);
            return name.into();
        }
        let is_large = free.len() == 2 && !self.regular && self.chance(50);
        let constant = self.random.usize(if is_large { 5..=MOST_TRIPS } else { 1..=4 });
        self.scope.used_bounds.extend(free.into_iter().filter(|_| is_large));
        self.largest_bound = self.largest_bound.max(constant);
        constant.to_string()
    }

    /// The text before and after a loop's body. The counter stays between 0 and the bound.
    fn loop_around(&mut self, k: &str, bound: &str, uniform: bool) -> [String; 2] {
        let ty =
            self.pick(&[INT, INT, INT, INT, self.size, self.size, UINT, UINT, LONG, ULONG, SHORT, UCHAR]);
        let (id, outer) = (if uniform { "1" } else { self.any_id() }, self.counter());
        let start = self.pick(&["0", "0", "0", "0", "0", "1", "2", id, &outer]);
        let step = self.pick(&["1", "1", "1", "1", "1", "2", "3", "4", "stride"]);
        let (up, down) = match step {
            "1" => (format!("{k}++"), format!("{k}--")),
            _ => (format!("{k} += {step}"), format!("{k} -= {step}")),
        };
        let hint = self.pick(&["", "", "", "", "", "", "", "", "#pragma unroll 4\n", "#pragma unroll 1\n"]);
        let plain = |parts: String| [format!("{hint}for ({parts}) {{\n"), "}".into()];
        let shifted =
            |parts: String, count: &str| [format!("for ({parts}) {{\n{ty} {k} = {count};\n"), "}".into()];
        match self.random.u32(..28) {
            0 | 1 => plain(format!("{ty} {k} = {start}; {k} <= {bound}; {up}")),
            2 => plain(format!("{ty} {k} = 0; {k} != {bound}; ++{k}")),
            3 => plain(format!("{ty} {k} = {start}; {bound} > {k} + 1; {up}")),
            4 | 5 => plain(format!(
                "{} {k} = (int){bound} - 1; {k} >= {}; {down}",
                ty.signed(),
                self.pick(&[0, 0, 1])
            )),
            6 => plain(format!("{ty} {k} = {bound}; {k} {} 0; {k}--", self.pick(&[">", "!="]))),
            7 => plain(format!("{ty} {k} = {bound}; {k}-- > 0;")),
            8 => plain(format!("{ty} {k} = 1; {k} < {bound}; {k} {}", self.pick(&["*= 2", "<<= 1"]))),
            9 => plain(format!("{ty} {k} = 0; {k} < {bound} && {k} <= {start}; {up}")),
            10 => [format!("{{\n{ty} {k} = 0;\ndo {{\n"), format!("}} while (++{k} < {bound});\n}}")],
            11 => [format!("{{\n{ty} {k} = 0;\nwhile ({k}++ < {bound}) {{\n"), "}\n}".into()],
            // `top` is near the largest int, and `wrap` near the largest uint.
            12 => {
                shifted(format!("int t{k} = top - (int){bound}; t{k} < top; t{k}++"), &format!("top - t{k}"))
            }
            13 => shifted(
                format!("uint t{k} = wrap; t{k} != wrap + (uint){bound}; t{k}++"),
                &format!("t{k} - wrap"),
            ),
            14 => shifted(format!("int t{k} = -(int){bound}; t{k} < 0; t{k} += {step}"), &format!("-t{k}")),
            15 | 16 if !uniform && let Some(text) = self.pointer_loop(k, bound, step) => text,
            _ => plain(format!("{ty} {k} = {start}; {k} < {bound}; {up}")),
        }
    }

    /// Walks a pointer along a row.
    fn pointer_loop(&mut self, k: &str, bound: &str, step: &str) -> Option<[String; 2]> {
        let is_free = self.aliasing != Aliasing::Aligned;
        let buffer =
            self.buffer(|b| b.element.lanes == 1 && (b.layout == Layout::Row || is_free && !b.written))?;
        let (p, row) = (format!("p{k}"), format!("{} + {}", buffer.name, self.row()));
        let pointer =
            format!("global {}{} *{p} = {row}", if buffer.written { "" } else { "const " }, self.data);
        let head =
            format!("{{\n{pointer};\nfor (int {k} = 0; {p} < {row} + {bound}; {k}++, {p} += {step}) {{\n");
        self.scope.recent.push((format!("{p}[{}]", self.random.usize(..2)).into(), buffer.written));
        Some([format!("{head}sum0 += *{p};\n"), "}\n}".into()])
    }
}
