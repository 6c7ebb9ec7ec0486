//! Compiles expressions.

use super::{
    arithmetic,
    compiler::{Compiler, Place, Value},
    machine::Instruction,
    memory::{ADDRESS_BITS, GLOBAL_FENCE, LOCAL_FENCE},
    tokens::Parsed,
    types::Type,
};
use crate::number::{Class, DOUBLE, FLOAT, INT, LONG, Number, UINT, ULONG};

enum Operand {
    Value(Value),
    Place(Place),
}

impl Operand {
    fn place(self) -> Parsed<Place> {
        match self {
            Operand::Place(place) => Ok(place),
            Operand::Value(_) => Err("expected an lvalue".into()),
        }
    }
}

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" => 6,
        "<" | "<=" | ">" | ">=" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        _ => return None,
    })
}

fn promoted(ty: Number) -> Number {
    if ty.lanes == 1 && ty.bytes < INT.bytes && !ty.is_float() { INT } else { ty }
}

/// The usual arithmetic conversions.
fn common(a: Number, b: Number) -> Number {
    let rank = |ty: &Number| (ty.lanes, ty.is_float(), ty.bytes, ty.class == Class::Unsigned);
    std::cmp::max_by_key(promoted(a), promoted(b), rank)
}

/// Hexadecimal floats have no point.
fn number_literal(text: &str) -> Option<(Number, u64)> {
    let hexadecimal = text.strip_prefix("0x");
    if text.contains(['.', 'p']) {
        let ty = if text.ends_with('f') { FLOAT } else { DOUBLE };
        let value = match hexadecimal.and_then(|text| text.trim_end_matches('f').split_once('p')) {
            Some((digits, exponent)) => {
                // In two steps, since the power alone may be too small for a double.
                let exponent: i32 = exponent.parse().ok()?;
                u64::from_str_radix(digits, 16).ok()? as f64
                    * 2f64.powi(exponent / 2)
                    * 2f64.powi(exponent - exponent / 2)
            }
            None if ty == FLOAT => text.trim_end_matches('f').parse::<f32>().ok()?.into(),
            None => text.parse().ok()?,
        };
        return Some((ty, value.to_bits()));
    }
    let digits = hexadecimal.unwrap_or(text).trim_end_matches(['u', 'l']);
    let value = u64::from_str_radix(digits, if hexadecimal.is_some() { 16 } else { 10 }).ok()?;
    let fits = |ty: &Number| {
        let allowed =
            if ty.is_signed() { !text.contains('u') } else { text.contains('u') || hexadecimal.is_some() };
        allowed
            && (ty.bytes == 8 || !text.contains('l'))
            && value <= u64::MAX >> (64 - ty.bits() + u32::from(ty.is_signed()))
    };
    Some(([INT, UINT, LONG, ULONG].into_iter().find(fits)?, value))
}

/// The lanes that `xy` or `s01` picks.
fn components(name: &str, lanes: usize) -> Parsed<Vec<usize>> {
    let (letters, alphabet) =
        name.strip_prefix('s').map_or((name, "xyzw"), |digits| (digits, "0123456789abcdef"));
    let lane = |letter| alphabet.find(letter).filter(|&lane| lane < lanes);
    letters.chars().map(lane).collect::<Option<_>>().ok_or_else(|| format!("there is no member {name}"))
}

impl Compiler<'_> {
    pub fn expression(&mut self) -> Parsed<Value> {
        let operand = self.assignment()?;
        Ok(self.value(operand))
    }

    fn value(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Value(value) => value,
            Operand::Place(place) => self.load(&place),
        }
    }

    fn assignment(&mut self) -> Parsed<Operand> {
        let left = self.conditional()?;
        let Some(operator) = self.tokens.peek(0).strip_suffix('=') else { return Ok(left) };
        self.tokens.take()?;
        let (place, mut value) = (left.place()?, self.expression()?);
        if !operator.is_empty() {
            let old = self.load(&place);
            value = self.operate(operator, old, value)?;
        }
        self.store(&place, &value).map(Operand::Value)
    }

    fn conditional(&mut self) -> Parsed<Operand> {
        let condition = self.binary(0)?;
        if !self.tokens.accept("?") {
            return Ok(condition);
        }
        let condition = self.value(condition);
        if condition.lanes.len() > 1 {
            let (first, (), second) = (self.expression()?, self.tokens.expect(":")?, self.expression()?);
            return self.select(&condition, &first, &second).map(Operand::Value);
        }
        // The first arm is converted after the second, when their common type is known.
        let [otherwise, finish_first, end] = [(); 3].map(|()| self.label());
        self.jump_unless(condition, otherwise)?;
        let first = self.expression()?;
        self.emit(Instruction::Jump(finish_first));
        self.tokens.expect(":")?;
        self.place_label(otherwise);
        let second = self.expression()?;
        let ty = match (&first.ty, &second.ty) {
            (Type::Number(a), Type::Number(b)) => Type::Number(common(*a, *b)),
            (ty, _) => ty.clone(),
        };
        let result = self.fresh(ty, Self::temporary);
        for (arm, next) in [(second, finish_first), (first, end)] {
            let arm = self.cast(&arm, &result.ty)?;
            self.copy(&result, &arm);
            self.emit(Instruction::Jump(end));
            self.place_label(next);
        }
        Ok(Operand::Value(result))
    }

    /// Reads operators that bind more tightly than a precedence.
    fn binary(&mut self, above: u8) -> Parsed<Operand> {
        let mut left = self.unary()?;
        while let Some(level) = precedence(self.tokens.peek(0)).filter(|&level| level > above) {
            let (operator, first) = (self.tokens.take()?, self.value(left));
            left = Operand::Value(if let "&&" | "||" = operator {
                let (result, end) = (self.truth(first)?, self.label());
                let decided = self.constant((operator == "||").into());
                self.emit(Instruction::JumpIfEqual(result.lanes[0], decided, end));
                let second = self.binary(level).map(|operand| self.value(operand))?;
                let second = self.truth(second)?;
                self.copy(&result, &second);
                self.place_label(end);
                result
            } else {
                let second = self.binary(level).map(|operand| self.value(operand))?;
                self.operate(operator, first, second)?
            });
        }
        Ok(left)
    }

    pub fn operate(&mut self, operator: &str, left: Value, right: Value) -> Parsed<Value> {
        if let (Type::Pointer(pointee), "+" | "-", Type::Number(_)) = (&left.ty, operator, &right.ty) {
            let size = pointee.size() as u64;
            let step = self.constant(if operator == "+" { size } else { size.wrapping_neg() });
            let address = self.compute(arithmetic::OFFSET, ULONG, &[left.lanes[0], right.lanes[0], step]);
            return Ok(Value { lanes: vec![address], ..left });
        }
        if let (Type::Pointer(_), Type::Pointer(_)) = (&left.ty, &right.ty) {
            let mask = Value::scalar(ULONG, self.constant((1 << ADDRESS_BITS) - 1));
            let [left, right] =
                [left, right].map(|pointer| self.lanewise("&", ULONG, &[pointer, mask.clone()]));
            return self.lanewise(operator, ULONG, &[left?, right?]);
        }
        let ty = match operator {
            "<<" | ">>" => promoted(left.number()?),
            _ => common(left.number()?, right.number()?),
        };
        self.lanewise(operator, ty, &[left, right])
    }

    /// Applies `++` or `--`, and gives the values before and after.
    fn step(&mut self, operator: &str, operand: Operand) -> Parsed<[Value; 2]> {
        let place = operand.place()?;
        let (old, one) = (self.load(&place), Value::scalar(INT, self.constant(1)));
        let new = self.operate(&operator[1..], old.clone(), one)?;
        Ok([old, self.store(&place, &new)?])
    }

    fn unary(&mut self) -> Parsed<Operand> {
        if self.tokens.peek(0) == "(" && self.starts_type(self.tokens.peek(1)) {
            return self.cast_expression();
        }
        if !matches!(self.tokens.peek(0), "-" | "~" | "!" | "*" | "&" | "++" | "--") {
            let primary = self.primary()?;
            return self.postfix(primary);
        }
        let (operator, operand) = (self.tokens.take()?, self.unary()?);
        Ok(Operand::Value(match operator {
            "++" | "--" => self.step(operator, operand).map(|[_, new]| new)?,
            "&" => operand.place().map(|place| self.address(&place, &place.ty))?,
            "*" => return dereference(self.value(operand)).map(Operand::Place),
            "!" => {
                let (value, zero) = (self.value(operand), Value::scalar(INT, self.constant(0)));
                self.operate("==", value, zero)?
            }
            _ => {
                let value = self.value(operand);
                self.lanewise(
                    if operator == "-" { "negate" } else { "~" },
                    promoted(value.number()?),
                    &[value],
                )?
            }
        }))
    }

    /// A cast, or a vector literal.
    fn cast_expression(&mut self) -> Parsed<Operand> {
        let ((), (ty, _), ()) = (self.tokens.expect("(")?, self.type_name()?, self.tokens.expect(")")?);
        let vector = match ty {
            Type::Number(number) if number.lanes > 1 && self.tokens.accept("(") => number,
            _ => {
                let value = self.unary().map(|operand| self.value(operand))?;
                return self.cast(&value, &ty).map(Operand::Value);
            }
        };
        let mut lanes = Vec::new();
        for piece in self.arguments()? {
            lanes.extend(
                self.convert(&piece, Number { lanes: piece.lanes.len(), ..vector }, None, false)?.lanes,
            );
        }
        let pieces = Value { ty: Type::Number(Number { lanes: lanes.len(), ..vector }), lanes };
        let value = self.cast(&pieces, &ty)?;
        self.postfix(Operand::Value(value))
    }

    /// What follows an opening parenthesis.
    fn arguments(&mut self) -> Parsed<Vec<Value>> {
        let mut values = Vec::new();
        while !self.tokens.accept(")") {
            if !values.is_empty() {
                self.tokens.expect(",")?;
            }
            values.push(self.expression()?);
        }
        Ok(values)
    }

    fn primary(&mut self) -> Parsed<Operand> {
        let (ty, value) = match self.tokens.take()? {
            "(" => return self.assignment().and_then(|inner| self.tokens.expect(")").map(|()| inner)),
            "INFINITY" => (FLOAT, f64::INFINITY.to_bits()),
            "NAN" => (FLOAT, f64::NAN.to_bits()),
            "CLK_LOCAL_MEM_FENCE" => (UINT, LOCAL_FENCE),
            "CLK_GLOBAL_MEM_FENCE" => (UINT, GLOBAL_FENCE),
            text if text.starts_with(|c: char| c.is_ascii_digit()) => {
                number_literal(text).ok_or_else(|| format!("cannot read {text}"))?
            }
            name if self.tokens.accept("(") => {
                let arguments = self.arguments()?;
                return self.call(name, &arguments).map(Operand::Value);
            }
            name => {
                let variable = self.variables.iter().rfind(|(own, _)| *own == name);
                return Ok(Operand::Place(
                    variable.ok_or_else(|| format!("{name} is not declared"))?.1.clone(),
                ));
            }
        };
        Ok(Operand::Value(Value::scalar(ty, self.constant(value))))
    }

    fn call(&mut self, name: &str, arguments: &[Value]) -> Parsed<Value> {
        let Some(function) = self.functions.get(name).cloned() else { return self.built_in(name, arguments) };
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            let argument = self.cast(argument, &parameter.ty)?;
            self.copy(parameter, &argument);
        }
        self.emit(Instruction::Call { target: function.entry, link: function.link });
        let result = self.fresh(function.result.ty.clone(), Self::temporary);
        self.copy(&result, &function.result);
        Ok(result)
    }

    fn postfix(&mut self, mut operand: Operand) -> Parsed<Operand> {
        while matches!(self.tokens.peek(0), "[" | "." | "++" | "--") {
            operand = match self.tokens.take()? {
                "[" => Operand::Place(self.element(operand)?),
                "." => member(operand, self.tokens.take()?)?,
                operator => Operand::Value(self.step(operator, operand).map(|[old, _]| old)?),
            };
        }
        Ok(operand)
    }

    fn element(&mut self, array: Operand) -> Parsed<Place> {
        let (index, ()) = (self.expression()?, self.tokens.expect("]")?);
        if let Operand::Place(Place { ty: Type::Array(_, length), .. }) = array {
            let length = self.constant(length as u64);
            self.compute(arithmetic::BELOW, ULONG, &[index.lanes[0], length]);
        }
        let start = self.value(array);
        dereference(self.operate("+", start, index)?)
    }
}

pub fn dereference(pointer: Value) -> Parsed<Place> {
    match pointer.ty {
        Type::Pointer(pointee) => Ok(Place::new((*pointee).clone(), pointer.lanes[0], 0)),
        _ => Err("expected a pointer".into()),
    }
}

fn member(operand: Operand, name: &str) -> Parsed<Operand> {
    let part = |vector: Number| {
        components(name, vector.lanes)
            .map(|picked| (Type::Number(Number { lanes: picked.len(), ..vector }), picked))
    };
    Ok(match operand {
        Operand::Value(value) => {
            let (ty, picked) = part(value.number()?)?;
            Operand::Value(Value { ty, lanes: picked.iter().map(|&lane| value.lanes[lane]).collect() })
        }
        Operand::Place(place) => Operand::Place(match &place.ty {
            Type::Number(vector) => {
                let ((ty, picked), lanes) = (part(*vector)?, place.lanes());
                Place { ty, swizzle: Some(picked.iter().map(|&lane| lanes[lane]).collect()), ..place }
            }
            Type::Record(record)
                if let Some(field) = record.fields.iter().find(|field| field.name == name) =>
            {
                Place::new(field.ty.clone(), place.base, place.offset + field.offset)
            }
            _ => return Err(format!("there is no member {name}")),
        }),
    })
}
