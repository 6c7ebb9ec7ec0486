//! The IR as text, for diagnostics, dumps and the tests of passes.

use std::fmt::{Display, Formatter, Result};

use super::*;

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self.kind {
            Kind::Void => f.write_str("void")?,
            Kind::Bool => f.write_str("bool")?,
            Kind::Ptr => f.write_str("ptr")?,
            Kind::Int => write!(f, "i{}", self.bits())?,
            Kind::Float => write!(f, "f{}", self.bits())?,
        }
        if self.lanes > 1 { write!(f, "x{}", self.lanes) } else { Ok(()) }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "v{}", self.0)
    }
}

impl Display for Mem {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{:?} {}", self.space, self.align)?;
        let flags = [(self.volatile, " volatile"), (self.read_only, " read_only")];
        flags.into_iter().filter(|&(set, _)| set).try_for_each(|(_, name)| f.write_str(name))
    }
}

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self.op {
            Op::Const(bits) if self.ty.is_float() => write!(f, "{:?}", eval::float_value(self.ty, bits))?,
            Op::Const(bits) => write!(f, "{}", self.ty.signed(bits))?,
            Op::Bin(op) => write!(f, "{op:?}")?,
            Op::Cmp(op) => write!(f, "{op:?}")?,
            Op::Cast(op) => write!(f, "{op:?}")?,
            Op::Argument { index, offset: 0 } => write!(f, "arg{index}")?,
            Op::Argument { index, offset } => write!(f, "arg{index}+{offset}")?,
            Op::Input(input) => write!(f, "{input:?}")?,
            Op::Load(mem) => write!(f, "Load({mem})")?,
            Op::Store(mem) => write!(f, "Store({mem})")?,
            Op::Atomic(op, mem) => write!(f, "{op:?}({mem})")?,
            op => write!(f, "{op:?}")?,
        }
        write!(f, ".{}", self.ty)
    }
}

impl Function {
    fn list(&self, values: &[Value]) -> String {
        let show = |&value: &Value| {
            if self[value].op.is_floating() { self[value].to_string() } else { value.to_string() }
        };
        values.iter().map(show).collect::<Vec<_>>().join(", ")
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> Result {
        for (index, block) in self.blocks.iter().enumerate() {
            let exit = match &block.exit {
                Exit::Unreachable if block.insts.is_empty() => continue,
                Exit::Unreachable => "Unreachable".into(),
                Exit::Jump => "Jump".into(),
                Exit::Branch(_) => "Branch".into(),
                Exit::Switch(_, cases) => format!("Switch{cases:?}"),
                Exit::Return(_) => "Return".into(),
            };
            let params: Vec<_> =
                block.params.iter().map(|&param| format!("{param}.{}", self[param].ty)).collect();
            writeln!(f, "b{index}({}):", params.join(", "))?;
            for &value in &block.insts {
                writeln!(f, "  {value} = {} {}", self[value], self.list(&self[value].args))?;
            }
            f.write_str(format!("  {exit} {}", self.list(block.exit.operands())).trim_end())?;
            for edge in &block.edges {
                write!(f, " -> b{}({})", edge.to.0, self.list(&edge.args))?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
