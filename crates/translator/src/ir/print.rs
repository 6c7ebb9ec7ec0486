//! The IR as text, for diagnostics and dumps.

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

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self.op {
            Op::Const(bits) if self.ty.is_float() => write!(f, "{:?}", eval::float_value(self.ty, bits))?,
            Op::Const(bits) => write!(f, "{}", self.ty.signed(bits))?,
            Op::Bin(op) => write!(f, "{op:?}")?,
            Op::Cmp(op) => write!(f, "{op:?}")?,
            Op::Cast(op) => write!(f, "{op:?}")?,
            Op::Load(mem) => write!(f, "Load({:?}, {})", mem.space, mem.align)?,
            Op::Store(mem) => write!(f, "Store({:?}, {})", mem.space, mem.align)?,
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
            writeln!(f, "b{index}({}):", self.list(&block.params))?;
            for &value in &block.insts {
                writeln!(f, "  {value} = {} {}", self[value], self.list(&self[value].args))?;
            }
            write!(f, "  {exit} {}", self.list(block.exit.operands()))?;
            for edge in &block.edges {
                write!(f, " -> b{}({})", edge.to.0, self.list(&edge.args))?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
