//! Compiles declarations and statements.

use std::collections::HashMap;

use super::{
    compiler::{Compiler, Function, Place, Value},
    machine::{Instruction, Label, Program, Register},
    tokens::Parsed,
    types::{Field, Record, Type},
};
use crate::features::{Feature, Features};

/// Compiles a program whose last function is its kernel.
pub fn compile(source: &str, features: &Features) -> Result<Program, String> {
    let mut compiler = Compiler::new(source, features.has(Feature::SubnormalHalf));
    // Each work-item runs the initialisers of its own copy of the constants, then calls the kernel.
    let mut last = None;
    while !compiler.tokens.peek(0).is_empty() {
        last = compiler.external_declaration()?.or(last);
    }
    let kernel = last.ok_or("there is no kernel")?;
    compiler.emit(Instruction::Call { target: kernel.entry, link: kernel.link });
    let parameters = kernel.parameters.iter().map(|parameter| parameter.lanes[0]).collect();
    match compiler.program.labels.contains(&None) {
        true => Err("a label is missing".into()),
        false => Ok(Program { parameters, ..compiler.program }),
    }
}

/// Where the jumps of a function lead.
struct Jumps<'a> {
    function: Function,
    named: HashMap<&'a str, Label>,
    breaks: Vec<Label>,
    continues: Vec<Label>,
    /// The cases of each enclosing `switch`. The default has no value.
    switches: Vec<Vec<(Option<Register>, Label)>>,
}

impl<'a> Compiler<'a> {
    /// Gives the function, if it is one.
    fn external_declaration(&mut self) -> Parsed<Option<Function>> {
        if self.tokens.peek(0).starts_with('#') {
            if let Some(state) = self.tokens.take()?.strip_prefix("#pragma OPENCL FP_CONTRACT ") {
                self.contracts = state != "OFF";
            }
        } else if self.tokens.accept("typedef") {
            let is_record = matches!(self.tokens.peek(0), "struct" | "union");
            let ty = if is_record { self.record()? } else { self.type_name()?.0 };
            self.attribute()?;
            self.typedefs.insert(self.tokens.take()?, ty);
            self.tokens.expect(";")?;
        } else if self.tokens.peek(0) == "constant" {
            self.declaration()?;
        } else {
            return self.function().map(Some);
        }
        Ok(None)
    }

    /// An attribute's name and number, if there is one.
    fn attribute(&mut self) -> Parsed<Option<(&'a str, usize)>> {
        if !self.tokens.accept("__attribute__") {
            return Ok(None);
        }
        let ((), (), name) = (self.tokens.expect("(")?, self.tokens.expect("(")?, self.tokens.take()?);
        let number = if self.tokens.accept("(") { self.tokens.count()? } else { 1 };
        while self.tokens.accept(")") {}
        Ok(Some((name, number)))
    }

    fn record(&mut self) -> Parsed<Type> {
        let is_union = self.tokens.take()? == "union";
        let (attribute, align) = self.attribute()?.unwrap_or(("", 1));
        let mut record = Record { fields: Vec::new(), is_union, size: 0, align };
        self.tokens.expect("{")?;
        while !self.tokens.accept("}") {
            let (element, _) = self.type_name()?;
            let (name, ty, ()) =
                (self.tokens.take()?.into(), self.dimensions(element)?, self.tokens.expect(";")?);
            let align = if attribute == "packed" { 1 } else { ty.align() };
            let offset = if is_union { 0 } else { record.size.next_multiple_of(align) };
            (record.size, record.align) = (record.size.max(offset + ty.size()), record.align.max(align));
            record.fields.push(Field { name, offset, ty });
        }
        record.size = record.size.next_multiple_of(record.align);
        Ok(Type::Record(record.into()))
    }

    fn dimensions(&mut self, element: Type) -> Parsed<Type> {
        if !self.tokens.accept("[") {
            return Ok(element);
        }
        let (length, ()) = (self.tokens.count()?, self.tokens.expect("]")?);
        Ok(Type::Array(self.dimensions(element)?.into(), length))
    }

    fn function(&mut self) -> Parsed<Function> {
        let (entry, after, outer_variables) = (self.label(), self.label(), self.variables.len());
        self.start_function();
        self.emit(Instruction::Jump(after));
        self.place_label(entry);
        let ((result, _), name, ()) = (self.type_name()?, self.tokens.take()?, self.tokens.expect("(")?);
        let mut parameters = Vec::new();
        while !self.tokens.accept(")") {
            let (ty, _) = self.type_name()?;
            let (value, place) = (self.fresh(ty.clone(), Self::register), self.allocate(ty, false));
            self.store(&place, &value)?;
            self.variables.push((self.tokens.take()?, place));
            parameters.push(value);
            self.tokens.accept(",");
        }
        let function =
            Function { entry, link: self.register(), parameters, result: self.fresh(result, Self::register) };
        let mut jumps = Jumps {
            function,
            named: HashMap::new(),
            breaks: Vec::new(),
            continues: Vec::new(),
            switches: Vec::new(),
        };
        self.statement(&mut jumps)?;
        self.emit(Instruction::Return { link: jumps.function.link });
        self.place_label(after);
        self.variables.truncate(outer_variables);
        self.functions.insert(name, jumps.function.clone());
        Ok(jumps.function)
    }

    /// Stars belong to the type, so a pointer is declared alone.
    fn declaration(&mut self) -> Parsed {
        let (element, is_local) = self.type_name()?;
        loop {
            let (name, ty) = (self.tokens.take()?, self.dimensions(element.clone())?);
            let place = self.allocate(ty, is_local);
            if self.tokens.accept("=") {
                self.initialiser(&place)?;
            }
            self.variables.push((name, place));
            if !self.tokens.accept(",") {
                return self.tokens.expect(";");
            }
        }
    }

    fn initialiser(&mut self, place: &Place) -> Parsed {
        if !self.tokens.accept("{") {
            let value = self.expression()?;
            return self.store(place, &value).map(drop);
        }
        for (offset, ty) in place.ty.members() {
            let member = Place::new(ty, place.base, place.offset + offset);
            if self.tokens.peek(0) == "}" {
                let zeros =
                    Value { ty: member.ty.clone(), lanes: vec![self.constant(0); member.lanes().len()] };
                self.store(&member, &zeros)?;
            } else {
                self.initialiser(&member)?;
                self.tokens.accept(",");
            }
        }
        self.tokens.expect("}")
    }

    fn statement(&mut self, jumps: &mut Jumps<'a>) -> Parsed {
        self.start_statement();
        let first = self.tokens.peek(0);
        if self.starts_type(first) {
            return self.declaration();
        }
        let is_keyword = matches!(
            first,
            "{" | ";"
                | "if"
                | "for"
                | "while"
                | "do"
                | "switch"
                | "case"
                | "break"
                | "continue"
                | "goto"
                | "return"
        );
        if !is_keyword && !first.starts_with('#') && self.tokens.peek(1) != ":" {
            return self.expression().and_then(|_| self.tokens.expect(";"));
        }
        let outer_variables = self.variables.len();
        match self.tokens.take()? {
            ";" => {}
            "{" => {
                while !self.tokens.accept("}") {
                    self.statement(jumps)?;
                }
            }
            "if" => self.branch(jumps)?,
            "for" | "while" | "do" => self.iteration(first, jumps)?,
            "switch" => self.switch(jumps)?,
            "break" | "continue" | "goto" | "return" => self.jump(first, jumps)?,
            "case" | "default" => {
                let value = if first == "case" { Some(self.tokens.count()? as u64) } else { None };
                let case = (value.map(|value| self.constant(value)), self.label());
                jumps.switches.last_mut().ok_or("a case outside a switch")?.push(case);
                self.labelled(case.1, jumps)?;
            }
            directive if directive.starts_with('#') => self.statement(jumps)?,
            name => {
                let label = *jumps.named.entry(name).or_insert_with(|| self.label());
                self.labelled(label, jumps)?;
            }
        }
        self.variables.truncate(outer_variables);
        Ok(())
    }

    fn labelled(&mut self, label: Label, jumps: &mut Jumps<'a>) -> Parsed {
        self.place_label(label);
        self.tokens.expect(":")?;
        self.statement(jumps)
    }

    fn jump(&mut self, keyword: &str, jumps: &mut Jumps<'a>) -> Parsed {
        let instruction = match keyword {
            "break" => Instruction::Jump(*jumps.breaks.last().ok_or("nothing to break from")?),
            "continue" => Instruction::Jump(*jumps.continues.last().ok_or("nothing to continue")?),
            "goto" => {
                Instruction::Jump(*jumps.named.entry(self.tokens.take()?).or_insert_with(|| self.label()))
            }
            _ => {
                if self.tokens.peek(0) != ";" {
                    let value = self.expression()?;
                    let value = self.cast(&value, &jumps.function.result.ty)?;
                    self.copy(&jumps.function.result, &value);
                }
                Instruction::Return { link: jumps.function.link }
            }
        };
        self.emit(instruction);
        self.tokens.expect(";")
    }

    /// Reads a condition between two tokens, and jumps if it fails.
    fn test(&mut self, [before, after]: [&str; 2], otherwise: Label) -> Parsed {
        if !before.is_empty() {
            self.tokens.expect(before)?;
        }
        let condition = self.expression()?;
        self.jump_unless(condition, otherwise)?;
        self.tokens.expect(after)
    }

    fn branch(&mut self, jumps: &mut Jumps<'a>) -> Parsed {
        let (otherwise, end) = (self.label(), self.label());
        self.test(["(", ")"], otherwise)?;
        self.statement(jumps)?;
        self.emit(Instruction::Jump(end));
        self.place_label(otherwise);
        if self.tokens.accept("else") {
            self.statement(jumps)?;
        }
        self.place_label(end);
        Ok(())
    }

    fn iteration(&mut self, keyword: &str, jumps: &mut Jumps<'a>) -> Parsed {
        let [next, body, end] = [(); 3].map(|()| self.label());
        if keyword == "for" {
            self.tokens.expect("(")?;
            self.statement(jumps)?;
            let test = self.label();
            self.place_label(test);
            self.test(["", ";"], end)?;
            self.emit(Instruction::Jump(body));
            self.place_label(next);
            while !self.tokens.accept(")") {
                self.expression()?;
                self.tokens.accept(",");
            }
            self.emit(Instruction::Jump(test));
        } else if keyword == "while" {
            self.place_label(next);
            self.test(["(", ")"], end)?;
        }
        self.place_label(body);
        jumps.breaks.push(end);
        jumps.continues.push(next);
        self.statement(jumps)?;
        jumps.breaks.pop();
        jumps.continues.pop();
        if keyword == "do" {
            self.place_label(next);
            self.tokens.expect("while")?;
            self.test(["(", ")"], end)?;
            self.tokens.expect(";")?;
        }
        self.emit(Instruction::Jump(if keyword == "do" { body } else { next }));
        self.place_label(end);
        Ok(())
    }

    /// The comparisons come after the body, when the cases are known.
    fn switch(&mut self, jumps: &mut Jumps<'a>) -> Parsed {
        let (dispatch, end) = (self.label(), self.label());
        let ((), value, ()) = (self.tokens.expect("(")?, self.expression()?, self.tokens.expect(")")?);
        self.emit(Instruction::Jump(dispatch));
        jumps.breaks.push(end);
        jumps.switches.push(Vec::new());
        self.statement(jumps)?;
        jumps.breaks.pop();
        self.emit(Instruction::Jump(end));
        self.place_label(dispatch);
        let mut default = end;
        for (case, label) in jumps.switches.pop().unwrap_or_default() {
            match case {
                Some(case) => self.emit(Instruction::JumpIfEqual(value.lanes[0], case, label)),
                None => default = label,
            }
        }
        self.emit(Instruction::Jump(default));
        self.place_label(end);
        Ok(())
    }
}
