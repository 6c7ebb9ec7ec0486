//! Long runs of branches, which a careless translation nests as deeply as they are long.

use super::Generator;
use crate::{
    code::{Code, code},
    generate::Chooser,
    number::UINT,
};

impl Generator {
    /// Work-items leave at different links, by their `key`, and some reach the end.
    pub fn chain(&mut self) -> Code {
        let length = if self.chance(12) { self.random.usize(60..160) } else { self.random.usize(3..12) };
        let key =
            code!["{\nuint key = (", self.expression(UINT, 1), format!(" + me * 7) % {};\n", length + 2)];
        let mut links = |link: &dyn Fn(&mut Generator, Code) -> Code| {
            let make = |index| {
                let test = self.link_test(index, length);
                link(self, test).reducible("", "")
            };
            Code::Sequence((0..length).map(make).collect())
        };
        let chain = match length % 5 {
            0 => {
                let arms = links(&|g, test| code!["if (", test, ") {\n", g.stir(), "\n} else "]);
                code![arms, "{\n", self.stir(), "\n}"]
            }
            1 => code!["x ^=\n", links(&|g, test| code![test, " ? ", g.link_value(), " :\n"]), "key;"],
            2 => {
                let tests = links(&|g, test| code!["!(", test, ") && ", g.link_effect(" != 0 &&"), "\n"]);
                code!["if (", tests, "key) {\n", self.stir(), "\n}"]
            }
            3 => {
                let tests = links(&|g, test| code![test, " || ", g.link_effect(" == 0 ||"), "\n"]);
                code!["if (", tests, "!key) {\n", self.stir(), "\n}"]
            }
            _ => {
                let ([before, after], exit) = self.early_exit(true);
                let make = |index| {
                    code!["if (", self.link_test(index, length), ") ", &*exit, "\n", self.stir()]
                        .declaration()
                };
                code![before, Code::Sequence((0..length).map(make).collect()), after]
            }
        };
        code![key, chain, "\n}"]
    }

    /// Two loops with constant bounds, which invite unrolling, and an exit from both.
    pub fn search(&mut self) -> Code {
        let most = if self.chance(20) { 11 } else { 5 };
        let [rows, columns] = [(); 2].map(|()| self.random.usize(most - 3..=most));
        let ([before, after], exit) = self.early_exit(false);
        let hint = self.pick(&["", "", "#pragma unroll\n"]);
        let loops = format!(
            "{hint}for (int row = 0; row < {rows}; row++) {{\n{hint}for (int column = 0; column < {columns}; column++) {{\n"
        );
        let test = format!("if ((me * 5 + x % 2) % {} == row * {columns} + column) ", rows * columns + 3);
        code![before, loops, "x = x * 3 + ", self.expression(UINT, 0), ";\n", test, exit, "\n}\n}\n", after]
    }

    /// What goes around some statements, and a statement that leaves them.
    fn early_exit(&mut self, may_break: bool) -> ([String; 2], String) {
        if let Some(result) = self.function.early_result.clone().filter(|_| self.random.bool()) {
            (Default::default(), format!("return {};", result.to_string().trim()))
        } else if may_break && self.chance(50) {
            (["do {\n".into(), "} while (0);".into()], "break;".into())
        } else {
            let label = self.function.label_count;
            self.function.label_count += 1;
            ([String::new(), format!("l{label}:;")], format!("goto l{label};"))
        }
    }

    /// A long chain has few elaborate links, to keep its cost down.
    fn link_test(&mut self, index: usize, length: usize) -> Code {
        match self.random.usize(..length.max(8)) {
            0 | 1 => code![format!("key <= {index} && "), self.condition(0)],
            _ => format!("key {} {index}", self.pick(&["==", "==", "<="])).into(),
        }
    }

    fn link_value(&mut self) -> Code {
        if self.chance(15) {
            self.expression(UINT, 0)
        } else {
            format!("key * {}u", self.random.u16(..)).into()
        }
    }

    /// Often nothing, or else an operand with a side effect.
    fn link_effect(&mut self, rest: &str) -> Code {
        if self.chance(50) { format!("(x += {}){rest}", self.random.u16(..)).into() } else { Code::Empty }
    }

    fn stir(&mut self) -> Code {
        code!["x = x * 3 + ", self.link_value(), ";"]
    }
}
