//! Sub-group operations, in forms whose effect is the same for any size and layout of sub-groups.
//!
//! Each either adds what a sub-group found to the kernel's total, or changes `x` by whether a law holds.

use super::{GROUP, Generator, places::Form, statements::Position};
use crate::{
    code::{Code, code},
    generate::Chooser,
    number::{Number, UINT},
};

const LANES: &str = "uint lane = get_sub_group_local_id(), lanes = get_sub_group_size();\n";

impl Generator {
    pub fn sub_group_operation(&mut self, at: Position) -> Option<Code> {
        let integer = Number { bytes: self.pick(&[4, 4, 8]), ..UINT };
        let any = self.number().scalar();
        let distance = self.random.usize(1..GROUP);
        let (ty, text) = match self.random.u32(if at.uniform { 0..10 } else { 0..2 }) {
            0 => {
                let sum = "sub_group_non_uniform_reduce_add(own)";
                (integer, format!("uint sum = {sum};\nif (sub_group_elect()) atomic_add(total, sum);"))
            }
            1 => {
                let count = "sub_group_ballot_bit_count(sub_group_ballot(own & 1))";
                (UINT, format!("uint count = {count};\nif (sub_group_elect()) atomic_add(total, count);"))
            }
            2 => {
                let (sum, lane) = self.pick(&[("reduce", "0"), ("scan_inclusive", "lanes - 1")]);
                (
                    integer,
                    format!(
                        "uint sum = sub_group_{sum}_add(own);\nif (lane == {lane}) atomic_add(total, sum);"
                    ),
                )
            }
            3 => (
                integer,
                "x ^= sub_group_scan_inclusive_add(own) - sub_group_scan_exclusive_add(own);".into(),
            ),
            4 | 5 => {
                let (name, order) = self.pick(&[("min", "<="), ("max", ">=")]);
                let no_nan = if any.is_float() { "if (isnan(own)) own = 1;\n" } else { "" };
                let law = format!("x = x * 5 + (best {order} own) + 2 * (sub_group_any(best == own) != 0);");
                (any, format!("{no_nan}{any} best = sub_group_reduce_{name}(own);\n{law}"))
            }
            6 => {
                let there = format!("{any} there = sub_group_shuffle(own, (lane + {distance}) % lanes);");
                let back = format!("sub_group_shuffle(there, (lane + lanes - {distance} % lanes) % lanes)");
                let bits = if any.is_float() { format!("{any}_bits") } else { String::new() };
                let source = format!("sub_group_shuffle(lane, (lane + {distance}) % lanes)");
                (any, format!("{there}\nx ^= {bits}({back});\nx += {source} - (lane + {distance}) % lanes;"))
            }
            7 => {
                let sum = "sub_group_reduce_add(lane == chosen ? own : 0)";
                let law = format!("x = x * 3 + (sub_group_broadcast(own, chosen) == {sum});");
                (integer, format!("uint chosen = {distance} % lanes;\n{law}"))
            }
            8 => {
                let (vote, count) = self.pick(&[("any", "!= 0"), ("all", "== lanes")]);
                let count = format!("(sub_group_reduce_add(own % 8 != 0 ? 1u : 0u) {count})");
                (UINT, format!("x = x * 3 + ((sub_group_{vote}(own % 8 != 0) != 0) == {count});"))
            }
            _ => return self.sub_group_exchange(distance),
        };
        Some(code![format!("{{\n{LANES}{ty} own = "), self.expression(ty, 2), ";\n", text, "\n}"])
    }

    /// Some sub-groups pass a value through memory, between barriers that the others never reach.
    fn sub_group_exchange(&mut self, distance: usize) -> Option<Code> {
        let shared = self.function.roots.iter().filter(|root| root.form == Form::PerItem);
        let root = self.random.choice(shared.collect::<Vec<_>>())?.clone();
        let (part, ty) = self.number_within(root.place(Code::Empty), 0);
        let part = format!("{}{}", part.to_string().trim(), if ty.lanes > 1 { ".s0" } else { "" });
        // A view of a blob is not a suffix.
        if ty.is_float() || part.starts_with('(') {
            return None;
        }
        let (name, barrier) = (root.name, "sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
        let text = format!(
            "if (get_sub_group_id() % 2 == {}) {{
{LANES}uint peer = (lane + {distance}) % lanes;
{barrier}
{} seen = {name}[sub_group_shuffle(me, peer)]{part};
{barrier}
x += seen != sub_group_shuffle({name}[me]{part}, peer);
}}",
            distance % 2,
            ty.scalar()
        );
        Some(text.into())
    }
}
