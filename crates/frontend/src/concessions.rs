//! What a program may do that clang refuses at first.
//!
//! Each concession would cost every build some time, or take a name from programs that need none. So it
//! is made only once clang has complained.

use std::collections::BTreeSet;

use crate::toolchain::Toolchain;

/// How an attempt differs from the first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Concessions {
    /// Every built-in function is declared before the program.
    pub declare_all: bool,
    /// The extensions' macros that the program defines for itself.
    pub own_names: Vec<&'static str>,
    /// The names of built-in functions that the program gives to variables, types or constants at file scope.
    pub renamed: BTreeSet<String>,
    /// `asm` is a keyword.
    pub asm_keyword: bool,
    /// `as_uint` and its kin can be named outside functions.
    pub casts_at_file_scope: bool,
    /// OpenCL C 1.x has the `static` and program-scope variables of 3.0, as in vendors' compilers.
    pub program_variables: bool,
}

impl Concessions {
    /// Adds those that could cure the errors in clang's log. Returns whether any is new.
    pub(crate) fn make_for(&mut self, log: &str, toolchain: &Toolchain) -> bool {
        let before = self.clone();
        let has_error = |text: &str| log.contains(&format!("error: {text}"));
        let redefined = log.split("error: redefinition of '").skip(1).filter_map(|rest| {
            let (name, rest) = rest.split_once('\'')?;
            rest.starts_with(" as different kind").then(|| name.to_owned())
        });
        self.renamed.extend(redefined.filter(|name| toolchain.has_built_in_among(&[name.clone()].into())));
        self.asm_keyword |=
            ["use of undeclared identifier 'asm'", "unknown type name 'asm'"].into_iter().any(has_error);
        self.casts_at_file_scope |= has_error("statement expression not allowed at file scope");
        self.program_variables |= [
            "variables in function scope cannot be declared static",
            "program scope variable must reside in constant address space",
            "extern variable must reside in constant address space",
        ]
        .into_iter()
        .any(has_error);
        *self != before
    }
}
