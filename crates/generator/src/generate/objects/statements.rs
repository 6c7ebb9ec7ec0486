//! Statements. Every loop has a bound and every `goto` uses fuel, so programs end.

use super::{
    GROUP, Generator, Parameter,
    places::Form,
    types::{Space, Type},
};
use crate::{
    code::{Code, code},
    generate::Chooser,
    number::{Number, UCHAR, UINT},
};

/// How deeply statements nest; each level has its own loop counter.
pub const NESTING: usize = 4;
const DEPTH: u32 = 2;
const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n";

/// Where a statement stands.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub nesting: usize,
    /// All work-items of the group get here together, so it may be a barrier.
    pub uniform: bool,
    pub may_break: bool,
    pub may_continue: bool,
}

impl Position {
    fn divergent(self) -> Position {
        Position { nesting: self.nesting + 1, uniform: false, ..self }
    }
}

impl Generator {
    pub fn block(&mut self, at: Position) -> Code {
        let length = self.random.usize(1..=3) + if at.nesting == 0 { self.sized(4, 1) } else { 0 };
        Code::Sequence((0..length).map(|_| self.labelled_statement(at)).collect()).statement()
    }

    fn labelled_statement(&mut self, at: Position) -> Code {
        let label = self.chance(25).then(|| self.function.unplaced_labels.pop()).flatten();
        code![label.map_or(Code::Empty, label_code), self.statement(at).statement()]
    }

    fn statement(&mut self, at: Position) -> Code {
        self.function.budget -= 1;
        let may_nest = at.nesting < NESTING && self.function.budget > 0;
        if !self.function.labels.is_empty() && self.chance(25) {
            let label = self.pick(&self.function.labels.clone());
            return code!["if (", self.condition(1), format!(" && fuel-- > 0) goto l{label};")];
        }
        let special = match self.random.u32(..if self.has_sub_groups { 42 } else { 28 }) {
            0..=2 if may_nest => Some(self.branch(at)),
            3..=5 if may_nest => Some(self.bounded_loop(at)),
            6 if may_nest => Some(self.switch(at)),
            7 | 8 if may_nest && self.function.labels.is_empty() => Some(self.goto_region(at)),
            9 | 10 if may_nest && at.uniform => Some(self.uniform_construct(at)),
            11..=13 if at.uniform => self.exchange(),
            9..=12 => self.jump(at),
            14 | 15 => self.copy(),
            16 | 17 => self.repoint(),
            18..=20 => self.call(at),
            21 => self.unaligned_store(),
            22 => Some(code![
                self.pick(&["atomic_add", "atomic_sub"]),
                "(total, ",
                self.expression(UINT, DEPTH),
                ");"
            ]),
            23 => Some(self.chain()),
            24 if at.nesting < 2 => Some(self.search()),
            25..=39 if self.has_sub_groups => self.sub_group_operation(at),
            _ => None,
        };
        special.unwrap_or_else(|| self.assignment())
    }

    fn assignment(&mut self) -> Code {
        let (mut place, mut ty) = self.number_place(true, DEPTH);
        if ty.lanes > 1 && self.chance(40) {
            let mut lanes: Vec<_> = (0..ty.lanes).map(|lane| format!("{lane:x}")).collect();
            self.random.shuffle(&mut lanes);
            ty = Number { lanes: self.pick(&[1, 2, 3, 4]).min(ty.lanes), ..ty };
            place = code![place, ".s", lanes[..ty.lanes].concat()];
        }
        let operator = self.pick(&[" = ", mixing(ty), if ty.is_signed() { " = " } else { " += " }]);
        code![place, operator, self.expression(ty, DEPTH + 1), ";"]
    }

    /// Assigns a whole object, perhaps to itself or from another address space.
    fn copy(&mut self) -> Option<Code> {
        let target =
            self.find(1, |place| place.space != Space::Constant && !matches!(place.ty, Type::Number(_)))?;
        let source = self.find(1, |place| place.ty == target.ty)?;
        Some(code![target.code, " = ", source.code, ";"])
    }

    fn repoint(&mut self) -> Option<Code> {
        let pointers =
            self.function.roots.iter().filter(|root| matches!(root.form, Form::Pointer | Form::Pointers));
        let root = self.random.choice(pointers.collect::<Vec<_>>())?.clone();
        Some(code![self.pointer_slot(&root, 1), " = ", self.pointer_to(&root.ty, root.space, DEPTH)?, ";"])
    }

    fn unaligned_store(&mut self) -> Option<Code> {
        let ty = Number { lanes: self.pick(&[2, 3, 4, 8, 16]), ..UCHAR };
        let (span, _) = self.span_of_blob(ty.lanes, 1, true, 1)?;
        Some(code![format!("vstore{}(", ty.lanes), self.expression(ty, DEPTH), ", 0, ", span, ");"])
    }

    /// The result passes through a temporary, since the call may change what chooses its destination.
    fn call(&mut self, at: Position) -> Option<Code> {
        let callable = self.helpers.iter().filter(|helper| at.uniform || !helper.has_barriers);
        let helper = self.random.choice(callable.collect::<Vec<_>>())?.clone();
        if self.function.calls_left == 0 {
            return None;
        }
        let mut arguments = vec!["me, total, scratch, spare, shared".into()];
        for parameter in &helper.parameters {
            arguments.push(match parameter {
                Parameter::Value(Type::Number(number)) => self.expression(*number, 1),
                Parameter::Value(ty) => self.find(1, |place| place.ty == *ty)?.code,
                Parameter::Pointer(ty, space) => self.pointer_to(ty, *space, 1)?,
            });
        }
        let store = match helper.result {
            Type::Number(number) => {
                let (place, ty) = self.number_place(true, 1);
                code![place, mixing(ty), self.convert("result".into(), number, ty)]
            }
            _ => code![
                self.find(1, |place| place.ty == helper.result && place.space != Space::Constant)?.code,
                " = result"
            ],
        };
        self.function.calls_left -= 1;
        let start = format!("{{\n{} = {}(", helper.result.declare("result"), helper.name);
        Some(code![start, Code::join(arguments, ", "), ");\n", store, ";\n}"])
    }

    fn jump(&mut self, at: Position) -> Option<Code> {
        let jump = match self.random.u32(..4) {
            0 | 1 if at.may_break => "break;".into(),
            2 if at.may_continue => "continue;".into(),
            3 => code!["return ", self.function.early_result.clone()?, ";"],
            _ => return None,
        };
        Some(code!["if (", self.condition(1), ") ", jump])
    }

    fn branch(&mut self, at: Position) -> Code {
        let taken = code!["if (", self.condition(DEPTH), ") {\n", self.block(at.divergent()), "}"];
        if self.chance(50) {
            taken
        } else {
            code![taken, code![" else {\n", self.block(at.divergent()), "}"].reducible("", "")]
        }
    }

    fn bounded_loop(&mut self, at: Position) -> Code {
        let (i, bound) = (format!("i{}", at.nesting), self.random.usize(2..6));
        let limit = code!["(", self.index(bound, DEPTH), ")"];
        let inside = Position { may_break: true, may_continue: true, ..at.divergent() };
        let [first, last] = [(); 2].map(|()| self.chance(40).then(|| self.jump(inside)).flatten());
        let exit = |jump: Option<Code>| jump.unwrap_or_default().statement();
        let body = code![exit(first), self.block(inside), exit(last)];
        match self.random.u32(..4) {
            0 => code![format!("{i} = 0;\ndo {{\n"), body, format!("}} while ({i}++ < "), limit, ");"],
            1 => {
                code![format!("{i} = 0;\nwhile ({i}++ < {bound} && "), self.condition(1), ") {\n", body, "}"]
            }
            _ => code![format!("for ({i} = 0; {i} <= "), limit, format!("; {i}++) {{\n"), body, "}"],
        }
    }

    /// Cases fall through at random, and now and then one lies inside a loop.
    fn switch(&mut self, at: Position) -> Code {
        let mut labels: Vec<_> =
            (0..6).map(|value| format!("case {value}")).chain(["default".into()]).collect();
        self.random.shuffle(&mut labels);
        let (i, inside) = (format!("i{}", at.nesting), Position { may_break: true, ..at.divergent() });
        let mut cases = Vec::new();
        for label in &labels[..self.random.usize(1..5)] {
            let mut case = code![format!("{label}:;\n"), self.block(inside)];
            if self.chance(12) {
                case = code![format!("for ({i} = 0; {i} < 2; {i}++) {{\n"), case, "}\n"];
            }
            cases.push(code![case, if self.chance(60) { "break;" } else { "" }].declaration());
        }
        let ty = self.integer().scalar().unsigned();
        code!["switch ((", self.expression(ty, DEPTH), " + me) % 6) {\n", Code::Sequence(cases), "}"]
    }

    /// Statements with labels at any depth and jumps between them, which make irreducible loops.
    fn goto_region(&mut self, at: Position) -> Code {
        let first = self.function.label_count;
        self.function.label_count += self.random.usize(1..4);
        self.function.labels = (first..self.function.label_count).collect();
        self.function.unplaced_labels = self.function.labels.clone();
        let body = code![self.block(at.divergent()), self.block(at.divergent())];
        self.function.labels.clear();
        code![body, Code::Sequence(self.function.unplaced_labels.drain(..).map(label_code).collect())]
    }

    fn uniform_construct(&mut self, at: Position) -> Code {
        let i = format!("i{}", at.nesting);
        let start = match self.chance(60) {
            true => format!("for ({i} = 0; {i} < get_num_groups(0) + get_group_id(0); {i}++) {{\n"),
            false => format!("if (get_group_id(0) == {}) {{\n", self.random.u32(..2)),
        };
        let inside = Position { nesting: at.nesting + 1, ..at };
        code![
            start,
            self.block(inside),
            self.exchange().unwrap_or_default().statement(),
            self.block(inside),
            "}"
        ]
    }

    /// Reads another work-item's memory between two barriers.
    fn exchange(&mut self) -> Option<Code> {
        let shared = self.function.roots.iter().filter(|root| root.form == Form::PerItem);
        let root = self.random.choice(shared.collect::<Vec<_>>())?.clone();
        let theirs =
            root.place(format!("{}[(me + {}) % {GROUP}]", root.name, self.random.usize(1..GROUP)).into());
        let ((source, from), (target, to)) = (self.number_within(theirs, 1), self.number_place(true, 1));
        let value = self.convert("seen".into(), from, to);
        Some(code![
            "{\n",
            BARRIER,
            format!("{from} seen = "),
            source,
            ";\n",
            BARRIER,
            target,
            mixing(to),
            value,
            ";\n}"
        ])
    }
}

/// An assignment that keeps something of the old value, and cannot overflow.
fn mixing(ty: Number) -> &'static str {
    if ty.is_float() { " -= " } else { " ^= " }
}

fn label_code(label: usize) -> Code {
    Code::from(format!("l{label}:;")).declaration()
}
