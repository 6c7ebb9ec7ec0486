//! Compiles calls of built-in functions.

use super::{
    arithmetic::{self, Rounding},
    compiler::{Compiler, Place, Value},
    expressions::dereference,
    machine::{Instruction, WORK_ITEM_FUNCTIONS},
    tokens::Parsed,
    types::Type,
};
use crate::number::{INT, Number, UINT, ULONG};

const NOTHING: Value = Value { ty: Type::Void, lanes: Vec::new() };

impl Compiler<'_> {
    pub fn built_in(&mut self, name: &str, arguments: &[Value]) -> Parsed<Value> {
        let unknown = || format!("{name} is not declared");
        let words: Vec<_> = name.split('_').collect();
        let number = |name| Number::parse(name).ok_or_else(unknown);
        match (&words[..], arguments) {
            (["sub", "group", operation @ ..] | ["get", "sub", "group", operation @ ..], _) => {
                self.sub_group_of_one(operation, arguments).ok_or_else(unknown)?
            }
            (["get", ..], [dimension]) => {
                let function = WORK_ITEM_FUNCTIONS.iter().position(|own| *own == name).ok_or_else(unknown)?;
                let dimension = (0..3).find(|&d| self.constant(d as u64) == dimension.lanes[0]);
                Ok(Value::scalar(ULONG, 3 * function + dimension.ok_or("expected a constant dimension")?))
            }
            (["convert", ty, modes @ ..], [value]) => {
                let all = [
                    ("rte", Rounding::Nearest),
                    ("rtz", Rounding::Zero),
                    ("rtp", Rounding::Up),
                    ("rtn", Rounding::Down),
                ];
                let rounding = all.into_iter().find(|(word, _)| modes.contains(word)).map(|(_, mode)| mode);
                self.convert(value, number(ty)?, rounding, modes.contains(&"sat"))
            }
            (["as", ty], [value]) => self.reinterpret(value, number(ty)?),
            (["atomic", operation], [pointer, value]) => {
                let operator =
                    [("add", "+"), ("sub", "-"), ("xor", "^")].into_iter().find(|(own, _)| own == operation);
                let operation =
                    arithmetic::operation(operator.ok_or_else(unknown)?.1, UINT).ok_or_else(unknown)?;
                let value = self.convert(value, UINT, None, false)?.lanes[0];
                self.emit(Instruction::Atomic { operation, ty: UINT, value, address: pointer.lanes[0] });
                Ok(NOTHING)
            }
            (["barrier"], [fences]) => {
                self.emit(Instruction::Barrier { fences: fences.lanes[0] });
                Ok(NOTHING)
            }
            (["mem", "fence"], [_]) => Ok(NOTHING),
            (["select"], [clear, set, condition]) => self.select(condition, set, clear),
            (["shuffle"], [source, mask]) => self.shuffle(source, mask),
            (["any" | "all"], [vector]) => {
                let bits = self.lanewise("signbit", vector.number()?, arguments)?.lanes;
                let join =
                    |all, &bit| self.compute_named(if name == "any" { "|" } else { "&" }, INT, &[all, bit]);
                Ok(Value::scalar(INT, bits.iter().try_fold(bits[0], join)?))
            }
            (_, [index, pointer]) if let Some(lanes) = name.strip_prefix("vload") => {
                self.vector_at(lanes, index, pointer).map(|place| self.load(&place))
            }
            (_, [value, index, pointer]) if let Some(lanes) = name.strip_prefix("vstore") => {
                self.vector_at(lanes, index, pointer).and_then(|place| self.store(&place, value))
            }
            (_, [first, ..]) => self.lanewise(name, first.number()?, arguments),
            _ => Err(unknown()),
        }
    }

    fn sub_group_of_one(&mut self, operation: &[&str], arguments: &[Value]) -> Option<Parsed<Value>> {
        let (zero, one) = (self.constant(0), self.constant(1));
        Some(Ok(match (operation.strip_prefix(&["non", "uniform"]).unwrap_or(operation), arguments) {
            (["size" | "elect"], []) => Value::scalar(UINT, one),
            (["local", "id"], []) => Value::scalar(UINT, zero),
            // The first register of `get_local_id`, which serves in one dimension.
            (["id"], []) => Value::scalar(UINT, 3),
            (["barrier"], [_]) => NOTHING,
            (["any" | "all" | "ballot"], [value]) => return Some(self.truth(value.clone())),
            (["scan", "exclusive", "add"], [value]) => Value { lanes: vec![zero], ..value.clone() },
            (
                ["reduce", _]
                | ["scan", "inclusive", _]
                | ["broadcast" | "shuffle"]
                | ["ballot", "bit", "count"],
                [value, ..],
            ) => value.clone(),
            _ => return None,
        }))
    }

    fn reinterpret(&mut self, value: &Value, to: Number) -> Parsed<Value> {
        let from = value.number()?;
        if from.size() != to.size() {
            return Err(format!("{from} and {to} differ in size"));
        }
        for &lane in value.lanes.iter().filter(|_| from.is_float()) {
            self.compute(arithmetic::NOT_NAN, from, &[lane]);
        }
        let [before, after] = [from, to].map(|ty| self.scratch(ty));
        self.store(&before, value)?;
        let result = self.load(&after);
        Ok(Value { lanes: result.lanes.iter().map(|&lane| self.unflushed(to, lane)).collect(), ..result })
    }

    fn shuffle(&mut self, source: &Value, mask: &Value) -> Parsed<Value> {
        let ty = source.number()?;
        let scratch = self.scratch(ty);
        self.store(&scratch, source)?;
        let (last, size) = (self.constant(ty.lanes as u64 - 1), self.constant(ty.bytes as u64));
        let mut lanes = Vec::new();
        for &lane in &mask.lanes {
            let index = self.compute_named("&", ULONG, &[lane, last])?;
            let address = self.compute(arithmetic::OFFSET, ULONG, &[scratch.base, index, size]);
            lanes.extend(self.load(&Place::new(Type::Number(ty.scalar()), address, 0)).lanes);
        }
        Ok(Value { ty: Type::Number(Number { lanes: lanes.len(), ..ty }), lanes })
    }

    /// What `vloadn` or `vstoren` reaches.
    fn vector_at(&mut self, lanes: &str, index: &Value, pointer: &Value) -> Parsed<Place> {
        let (Type::Number(element), Ok(lanes)) = (dereference(pointer.clone())?.ty, lanes.parse()) else {
            return Err("expected a pointer to numbers".into());
        };
        let size = self.constant((lanes * element.bytes) as u64);
        let address = self.compute(arithmetic::OFFSET, ULONG, &[pointer.lanes[0], index.lanes[0], size]);
        Ok(Place::new(Type::Number(Number { lanes, ..element }), address, 0))
    }
}
