//! The state of a compilation, and how values move between registers, memory and types.

use std::collections::HashMap;

use super::{
    arithmetic::{self, Conversion, Operation, Rounding},
    machine::{Instruction, Label, Program, Register, WORK_ITEM_FUNCTIONS},
    memory::{LOCAL, PRIVATE},
    tokens::{Parsed, Tokens},
    types::{Lane, Type},
};
use crate::number::{INT, Number, ULONG};

/// Private memory starts with room for the largest vector, through which values change their type.
const SCRATCH_BYTES: usize = 128;

/// A register for each scalar of a type.
#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub lanes: Vec<Register>,
}

/// An lvalue.
#[derive(Clone)]
pub struct Place {
    pub ty: Type,
    pub base: Register,
    pub offset: usize,
    /// The chosen components, if it is part of a vector.
    pub swizzle: Option<Vec<Lane>>,
}

#[derive(Clone)]
pub struct Function {
    pub entry: Label,
    pub link: Register,
    pub parameters: Vec<Value>,
    pub result: Value,
}

pub struct Compiler<'a> {
    pub tokens: Tokens<'a>,
    pub program: Program,
    pub typedefs: HashMap<&'a str, Type>,
    pub functions: HashMap<&'a str, Function>,
    /// Those in scope, innermost last.
    pub variables: Vec<(&'a str, Place)>,
    /// `FP_CONTRACT` is on.
    pub contracts: bool,
    keeps_subnormal_halves: bool,
    constants: HashMap<u64, Register>,
    /// The current function's registers for intermediate values, which each statement uses anew.
    temporaries: Vec<Register>,
    temporaries_used: usize,
}

impl Value {
    pub fn scalar(ty: Number, register: Register) -> Value {
        Value { ty: Type::Number(ty), lanes: vec![register] }
    }

    /// Its type, if it is a number. A pointer counts as its address.
    pub fn number(&self) -> Parsed<Number> {
        match self.ty {
            Type::Number(number) => Ok(number),
            Type::Pointer(_) => Ok(ULONG),
            _ => Err("expected a number".into()),
        }
    }
}

impl Place {
    pub fn new(ty: Type, base: Register, offset: usize) -> Place {
        Place { ty, base, offset, swizzle: None }
    }

    pub fn lanes(&self) -> Vec<Lane> {
        self.swizzle.clone().unwrap_or_else(|| self.ty.lanes(self.offset))
    }
}

impl<'a> Compiler<'a> {
    pub fn new(source: &'a str, keeps_subnormal_halves: bool) -> Compiler<'a> {
        let registers = vec![0; 3 * WORK_ITEM_FUNCTIONS.len()];
        Compiler {
            tokens: Tokens::new(source),
            program: Program { registers, private_bytes: SCRATCH_BYTES, ..Program::default() },
            typedefs: HashMap::new(),
            functions: HashMap::new(),
            variables: Vec::new(),
            contracts: true,
            keeps_subnormal_halves,
            constants: HashMap::new(),
            temporaries: Vec::new(),
            temporaries_used: 0,
        }
    }

    pub fn emit(&mut self, instruction: Instruction) {
        self.program.instructions.push(instruction);
    }

    pub fn label(&mut self) -> Label {
        self.program.labels.push(None);
        self.program.labels.len() - 1
    }

    pub fn place_label(&mut self, label: Label) {
        self.program.labels[label] = Some(self.program.instructions.len());
    }

    /// A register that nothing else uses.
    pub fn register(&mut self) -> Register {
        self.program.registers.push(0);
        self.program.registers.len() - 1
    }

    pub fn constant(&mut self, value: u64) -> Register {
        *self.constants.entry(value).or_insert_with(|| {
            self.program.registers.push(value);
            self.program.registers.len() - 1
        })
    }

    pub fn temporary(&mut self) -> Register {
        if self.temporaries_used == self.temporaries.len() {
            let register = self.register();
            self.temporaries.push(register);
        }
        self.temporaries_used += 1;
        self.temporaries[self.temporaries_used - 1]
    }

    pub fn start_statement(&mut self) {
        self.temporaries_used = 0;
    }

    pub fn start_function(&mut self) {
        self.temporaries.clear();
        self.start_statement();
    }

    /// A value whose registers come from [`Self::register`] or [`Self::temporary`].
    pub fn fresh(&mut self, ty: Type, register: fn(&mut Self) -> Register) -> Value {
        Value { lanes: ty.lanes(0).iter().map(|_| register(self)).collect(), ty }
    }

    pub fn allocate(&mut self, ty: Type, is_local: bool) -> Place {
        let base = self.constant(if is_local { LOCAL } else { PRIVATE });
        let used = if is_local { &mut self.program.local_bytes } else { &mut self.program.private_bytes };
        let offset = used.next_multiple_of(ty.align());
        *used = offset + ty.size();
        Place::new(ty, base, offset)
    }

    pub fn scratch(&mut self, ty: Number) -> Place {
        Place::new(Type::Number(ty), self.constant(PRIVATE), 0)
    }

    /// Applies an operation to one to three scalars.
    pub fn compute(&mut self, operation: Operation, ty: Number, operands: &[Register]) -> Register {
        let (result, operands) = (self.temporary(), std::array::from_fn(|i| *operands.get(i).unwrap_or(&0)));
        self.emit(Instruction::Compute { operation, ty: ty.scalar(), result, operands });
        result
    }

    /// Applies an operator or a built-in function to scalars.
    pub fn compute_named(&mut self, name: &str, ty: Number, operands: &[Register]) -> Parsed<Register> {
        let operation = match name {
            "*" if ty.is_float() && self.contracts => arithmetic::EXACT_PRODUCT,
            _ => arithmetic::operation(name, ty).ok_or_else(|| format!("there is no {name} for {ty}"))?,
        };
        Ok(self.compute(operation, ty, operands))
    }

    /// Refuses a value that a device may flush to zero.
    pub fn unflushed(&mut self, ty: Number, value: Register) -> Register {
        let flushes = ty.is_float() && (ty.bytes == 4 || ty.bytes == 2 && !self.keeps_subnormal_halves);
        if flushes { self.compute(arithmetic::NORMAL, ty, &[value]) } else { value }
    }

    pub fn copy(&mut self, to: &Value, from: &Value) {
        for (&result, &from) in to.lanes.iter().zip(&from.lanes) {
            self.emit(Instruction::Compute {
                operation: arithmetic::COPY,
                ty: ULONG,
                result,
                operands: [from; 3],
            });
        }
    }

    /// A pointer to a type, from a place's address.
    pub fn address(&mut self, place: &Place, pointee: &Type) -> Value {
        let operands = [place.base, self.constant(place.offset as u64), self.constant(1)];
        let address = self.compute(arithmetic::OFFSET, ULONG, &operands);
        Value { ty: Type::Pointer(pointee.clone().into()), lanes: vec![address] }
    }

    /// An array gives a pointer to its first element.
    pub fn load(&mut self, place: &Place) -> Value {
        if let Type::Array(element, _) = &place.ty {
            return self.address(place, element);
        }
        let load = |Lane { offset, ty }| {
            let result = self.temporary();
            self.emit(Instruction::Load { ty, result, base: place.base, offset: offset as u64 });
            result
        };
        Value { ty: place.ty.clone(), lanes: place.lanes().into_iter().map(load).collect() }
    }

    /// Converts a value to a place's type, and stores it.
    pub fn store(&mut self, place: &Place, value: &Value) -> Parsed<Value> {
        let stored = self.cast(value, &place.ty)?;
        for (Lane { offset, ty }, &value) in place.lanes().into_iter().zip(&stored.lanes) {
            self.emit(Instruction::Store { ty, value, base: place.base, offset: offset as u64 });
        }
        Ok(stored)
    }

    /// A cast or an implicit conversion.
    pub fn cast(&mut self, value: &Value, ty: &Type) -> Parsed<Value> {
        match ty {
            Type::Number(number) => self.convert(value, *number, None, false),
            _ => Ok(Value { ty: ty.clone(), lanes: value.lanes.clone() }),
        }
    }

    /// Converts each lane, or repeats a scalar.
    pub fn convert(
        &mut self,
        value: &Value,
        to: Number,
        rounding: Option<Rounding>,
        saturates: bool,
    ) -> Parsed<Value> {
        let from = value.number()?;
        if from.lanes != 1 && from.lanes != to.lanes {
            return Err(format!("cannot convert {from} to {to}"));
        }
        let conversion = Conversion { from: from.scalar(), to: to.scalar(), rounding, saturates };
        let mut lanes = value.lanes.clone();
        if conversion.from != conversion.to {
            for lane in &mut lanes {
                let result = self.temporary();
                self.emit(Instruction::Convert { conversion, result, operand: *lane });
                *lane = self.unflushed(to, result);
            }
        }
        lanes.resize(to.lanes, lanes[0]);
        Ok(Value { ty: Type::Number(to), lanes })
    }

    /// Applies an operator or a built-in function to each lane of operands that are first converted to a type.
    pub fn lanewise(&mut self, name: &str, ty: Number, operands: &[Value]) -> Parsed<Value> {
        let is_test = ["==", "!=", "<", "<=", ">", ">="].contains(&name) || name.starts_with("is");
        let operands =
            operands.iter().map(|value| self.convert(value, ty, None, false)).collect::<Parsed<Vec<_>>>()?;
        let mut lanes = Vec::new();
        for lane in 0..ty.lanes {
            let scalars: Vec<_> = operands.iter().map(|value| value.lanes[lane]).collect();
            let result = self.compute_named(name, ty, &scalars)?;
            lanes.push(match (is_test, ty.lanes) {
                (false, _) => self.unflushed(ty, result),
                (true, 1) => result,
                (true, _) => self.compute_named("negate", INT, &[result])?,
            });
        }
        let truth = if ty.lanes == 1 { INT } else { ty.signed() };
        Ok(Value { ty: Type::Number(if is_test { truth } else { ty }), lanes })
    }

    /// Picks each lane from `set` where the condition holds: a scalar's is not zero, a vector's has its top bit.
    pub fn select(&mut self, condition: &Value, set: &Value, clear: &Value) -> Parsed<Value> {
        let ty = condition.number()?;
        let bits = if ty.lanes == 1 {
            condition.clone()
        } else {
            self.lanewise("signbit", ty, std::slice::from_ref(condition))?
        };
        let choices = bits.lanes.iter().zip(set.lanes.iter().zip(&clear.lanes));
        let lanes =
            choices.map(|(&bit, (&a, &b))| self.compute(arithmetic::CHOOSE, ty, &[bit, a, b])).collect();
        Ok(Value { ty: set.ty.clone(), lanes })
    }

    /// An `int` that is 1 if a scalar is not zero.
    pub fn truth(&mut self, value: Value) -> Parsed<Value> {
        let zero = Value::scalar(INT, self.constant(0));
        self.lanewise("!=", value.number()?, &[value, zero])
    }

    pub fn jump_unless(&mut self, condition: Value, target: Label) -> Parsed {
        let condition = if condition.number()?.is_float() { self.truth(condition)? } else { condition };
        let zero = self.constant(0);
        self.emit(Instruction::JumpIfEqual(condition.lanes[0], zero, target));
        Ok(())
    }

    pub fn starts_type(&self, token: &str) -> bool {
        QUALIFIERS.contains(&token)
            || token == "void"
            || Number::parse(token).is_some()
            || self.typedefs.contains_key(token)
    }

    /// Says whether `local` was among the qualifiers.
    fn skip_qualifiers(&mut self) -> Parsed<bool> {
        let mut is_local = false;
        while QUALIFIERS.contains(&self.tokens.peek(0)) {
            is_local |= self.tokens.take()? == "local";
        }
        Ok(is_local)
    }

    /// Reads a type's name and stars, and says whether an object of it is in local memory.
    pub fn type_name(&mut self) -> Parsed<(Type, bool)> {
        let mut is_local = self.skip_qualifiers()?;
        let mut ty = match self.tokens.take()? {
            "void" => Type::Void,
            name => (Number::parse(name).map(Type::Number).or_else(|| self.typedefs.get(name).cloned()))
                .ok_or_else(|| format!("{name} is not a type"))?,
        };
        while self.tokens.accept("*") {
            (ty, is_local) = (Type::Pointer(ty.into()), self.skip_qualifiers()?);
        }
        Ok((ty, is_local))
    }
}

const QUALIFIERS: [&str; 9] =
    ["kernel", "const", "volatile", "restrict", "private", "global", "local", "constant", "generic"];
