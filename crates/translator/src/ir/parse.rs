//! Reads the text that `print` writes, for the tests of passes.
//!
//! It knows scalar arithmetic, memory, barriers and branches. A value must be defined above its uses. A parameter is
//! written with its type, as in `b1(v2.i32):`, and `;` starts a comment.

use std::fmt::Debug;

use super::*;

type Result<T> = std::result::Result<T, String>;

impl Function {
    pub fn parse(text: &str) -> Result<Function> {
        let mut parser = Parser { func: Function::new(), block: Block::ENTRY, names: FxHashMap::default() };
        for (line, number) in text.lines().zip(1..) {
            let line = line.split(';').next().unwrap_or_default().trim();
            if !line.is_empty() {
                parser.line(line).ok_or(format!("line {number}: cannot read `{line}`"))?;
            }
        }
        verify(&mut parser.func).map_err(|error| error.to_string())?;
        Ok(parser.func)
    }
}

struct Parser<'t> {
    func: Function,
    block: Block,
    names: FxHashMap<&'t str, Value>,
}

impl<'t> Parser<'t> {
    fn line(&mut self, line: &'t str) -> Option<()> {
        if let Some(label) = line.strip_suffix(':') {
            let (name, params) = call(label)?;
            self.block = self.block_named(name)?;
            for param in list(params) {
                let (name, ty) = typed(param)?;
                self.names.insert(name, self.func.add_param(self.block, ty));
            }
        } else if let Some((name, rest)) = line.split_once(" = ") {
            let (op, rest) = rest.split_once('.')?;
            let (ty, args) = rest.split_once(' ').unwrap_or((rest, ""));
            let inst = Inst { op: operation(op)?, ty: type_named(ty)?, args: self.values(args)? };
            let value = self.func.add_value(inst);
            self.func[self.block].insts.push(value);
            self.names.insert(name, value);
        } else {
            let mut parts = line.split("->").map(str::trim);
            let head = parts.next()?;
            let (exit, operands) = head.split_once(' ').unwrap_or((head, ""));
            self.func[self.block].exit = match (exit, self.values(operands)?) {
                ("Jump", _) => Exit::Jump,
                ("Branch", operands) => Exit::Branch(*operands.first()?),
                ("Return", operands) => Exit::Return(operands),
                _ => return None,
            };
            for (to, args) in parts.map(call).collect::<Option<Vec<_>>>()? {
                let edge = Edge { to: self.block_named(to)?, args: self.values(args)? };
                self.func[self.block].edges.push(edge);
            }
        }
        Some(())
    }

    fn block_named(&mut self, name: &str) -> Option<Block> {
        let block = Block(name.strip_prefix('b')?.parse().ok()?);
        let count = self.func.blocks.len().max(block.index() + 1);
        self.func.blocks.resize_with(count, BlockData::default);
        Some(block)
    }

    fn values(&mut self, text: &str) -> Option<Values> {
        let value = |text: &str| {
            self.names.get(text).copied().or_else(|| {
                let (name, ty) = typed(text)?;
                Some(self.func.floating(floating(name, ty)?, ty))
            })
        };
        list(text).map(value).collect()
    }
}

fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// Splits `name(inside)`.
fn call(text: &str) -> Option<(&str, &str)> {
    text.strip_suffix(')')?.split_once('(')
}

/// Splits `name.type`.
fn typed(text: &str) -> Option<(&str, Ty)> {
    let (name, ty) = text.rsplit_once('.')?;
    Some((name, type_named(ty)?))
}

fn type_named(name: &str) -> Option<Ty> {
    let types = [Ty::VOID, Ty::BOOL, Ty::PTR, Ty::I8, Ty::I16, Ty::I32, Ty::I64, Ty::F16, Ty::F32, Ty::F64];
    types
        .into_iter()
        .flat_map(|ty| [1, 2, 4].map(|lanes| ty.with_lanes(lanes)))
        .find(|ty| ty.to_string() == name)
}

fn named<T: Debug>(name: &str, all: impl IntoIterator<Item = T>) -> Option<T> {
    all.into_iter().find(|one| format!("{one:?}") == name)
}

fn floating(name: &str, ty: Ty) -> Option<Op> {
    use Input::*;
    if let Some(index) = name.strip_prefix("arg") {
        let (index, offset) = index.split_once('+').unwrap_or((index, "0"));
        return Some(Op::Argument { index: index.parse().ok()?, offset: offset.parse().ok()? });
    }
    let bits = match ty.is_float() {
        true => name.parse().ok().map(|number| eval::float_bits(ty, number)),
        false => name.parse().ok().map(|number: i64| number as u64 & ty.mask()),
    };
    let inputs = (0..3).flat_map(|d| [GlobalId(d), LocalId(d), GroupId(d), GroupSize(d), GroupCount(d)]);
    bits.map(Op::Const).or(named(name, inputs).map(Op::Input)).or(named(name, [Op::Undef]))
}

fn operation(name: &str) -> Option<Op> {
    use {BinOp::*, CastOp::*, CmpOp::*};
    if let Some((kind @ ("Load" | "Store"), details)) = call(name) {
        let words: Vec<&str> = details.split(' ').collect();
        let space = named(words[0], [Space::Global, Space::Local, Space::Private, Space::Generic])?;
        let [volatile, read_only] = ["volatile", "read_only"].map(|flag| words.contains(&flag));
        let mem = Mem { volatile, read_only, ..Mem::new(space, words.get(1)?.parse().ok()?) };
        return Some(if kind == "Load" { Op::Load(mem) } else { Op::Store(mem) });
    }
    let integer = [Add, SignedAdd, Sub, Mul, UDiv, SDiv, URem, SRem, And, Or, Xor, Shl, LShr, AShr];
    let indexed = (0..8).flat_map(|index| [Op::Slice(index), Op::Lane(index.into())]);
    (named(name, integer.into_iter().chain([FAdd, FSub, FMul, FDiv])).map(Op::Bin))
        .or(named(name, [Eq, Ne, ULt, ULe, SLt, SLe, FEq, FNe, FLt, FLe]).map(Op::Cmp))
        .or(named(name, [ZExt, SExt, Bitcast, FConvert, FToU, FToS, UToF, SToF]).map(Op::Cast))
        .or(named(name, indexed.chain([Op::Join, Op::Select, Op::PtrAdd, Op::Pack, Op::Barrier, Op::Fence])))
}

#[test]
fn printed_text_reads_back() {
    let text = "\
b0():
  v2 = PtrAdd.ptr arg0.ptr, -8.i64
  v3 = Load(Global 4 volatile).f32 v2
  Jump -> b1(v3)
b1(v4.f32):
  v6 = FMul.f32 v4, 0.5.f32
  v9 = ULt.bool GlobalId(1).i32, arg1+4.i32
  Branch v9 -> b1(v6) -> b2()
b2():
  Return
";
    assert_eq!(Function::parse(text).unwrap().to_string(), text);
    assert_eq!(
        Function::parse("b0():\n  v1 = Add.i32 v7, v7").unwrap_err(),
        "line 2: cannot read `v1 = Add.i32 v7, v7`"
    );
}
