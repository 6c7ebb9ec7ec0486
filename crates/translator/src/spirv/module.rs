//! Indexes a module's words, so that functions can be decoded one at a time, when first needed.

use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{self, AddressingModel, Decoration, ExecutionModel, Op};

use crate::{Diagnostic, SpecConstant, limits, refuse};

const HEADER_WORDS: usize = 5;

/// For each opcode, how many of its leading words are its result type and id.
static RESULT_WORDS: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut table = vec![0; 1 << 16];
    for grammar in INSTRUCTION_TABLE.iter() {
        let kinds = grammar.operands.iter().map(|operand| operand.kind);
        let results =
            kinds.take_while(|kind| matches!(kind, OperandKind::IdResultType | OperandKind::IdResult));
        table[grammar.opcode as usize] = results.count() as u8;
    }
    table
});

/// One instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction<'m> {
    pub op: Op,
    /// The result type, or zero.
    pub ty: u32,
    /// The result id, or zero.
    pub id: u32,
    /// The words after those.
    pub operands: &'m [u32],
}

impl<'m> Instruction<'m> {
    /// Decodes the instruction at the start of `words`, and says how long it is.
    fn decode(words: &'m [u32]) -> Result<(Instruction<'m>, usize), Diagnostic> {
        let (opcode, length) = (words[0] & 0xffff, words[0] as usize >> 16);
        let Some(op) = Op::from_u32(opcode) else { refuse!("unknown opcode {opcode}") };
        let (ty, id, operands) = match (RESULT_WORDS[opcode as usize], words.get(1..length)) {
            (0, Some(operands)) => (0, 0, operands),
            (1, Some([id @ (1..), operands @ ..])) => (0, *id, operands),
            (2, Some([ty, id @ (1..), operands @ ..])) => (*ty, *id, operands),
            _ => refuse!("Op{op:?} is cut short"),
        };
        Ok((Instruction { op, ty, id, operands }, length))
    }

    /// The operand at `index`.
    pub fn word(&self, index: usize) -> Result<u32, Diagnostic> {
        match self.operands.get(index) {
            Some(&word) => Ok(word),
            None => refuse!("Op{:?} has too few operands", self.op),
        }
    }

    /// The operands from `index` on.
    pub fn rest(&self, index: usize) -> &'m [u32] {
        self.operands.get(index..).unwrap_or_default()
    }
}

/// The string literal at the start of `words`.
fn text(words: &[u32]) -> String {
    let bytes: Vec<u8> =
        words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A Kernel SPIR-V module whose framing has been checked.
pub struct Module {
    words: Vec<u32>,
    /// Where each id is defined; zero if it is not.
    definitions: Vec<u32>,
    /// Each target of a decoration or name, and where that instruction is, sorted.
    annotations: Vec<(u32, u32)>,
    /// Where the instructions outside functions are, other than annotations and constants.
    declarations: Vec<u32>,
    spec_constants: Vec<SpecConstant>,
}

impl Module {
    /// Reads a module in either byte order.
    pub fn parse(bytes: &[u8]) -> Result<Module, Diagnostic> {
        if bytes.len() > limits::MODULE_BYTES {
            refuse!("the module is larger than {} bytes", limits::MODULE_BYTES);
        }
        let (chunks, []) = bytes.as_chunks::<4>() else { refuse!("not SPIR-V: not a whole number of words") };
        let mut words: Vec<u32> = chunks.iter().map(|&chunk| u32::from_le_bytes(chunk)).collect();
        if words.first() == Some(&spirv::MAGIC_NUMBER.swap_bytes()) {
            words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        let [spirv::MAGIC_NUMBER, version, _, bound, _, ..] = words[..] else {
            refuse!("not SPIR-V: no header")
        };
        if version >> 16 != 1 {
            refuse!("SPIR-V version {version:#x} is unknown");
        }
        if bound > limits::IDS {
            refuse!("the module's id bound is above {}", limits::IDS);
        }
        let mut module = Module {
            words,
            definitions: vec![0; bound as usize],
            annotations: Vec::new(),
            declarations: Vec::new(),
            spec_constants: Vec::new(),
        };
        module.index()?;
        module.check_models()?;
        module.spec_constants = module.find_spec_constants()?;
        Ok(module)
    }

    /// The specialization constants that the module declares.
    pub fn spec_constants(&self) -> &[SpecConstant] {
        &self.spec_constants
    }

    fn index(&mut self) -> Result<(), Diagnostic> {
        let (mut offset, mut in_function) = (HEADER_WORDS, false);
        let mut groups = Vec::new();
        while offset < self.words.len() {
            let (inst, length) = Instruction::decode(&self.words[offset..])?;
            if inst.id != 0 {
                match self.definitions.get_mut(inst.id as usize) {
                    Some(slot @ 0) => *slot = offset as u32,
                    _ => refuse!("%{} is defined twice, or is past the id bound", inst.id),
                }
            }
            match inst.op {
                Op::FunctionEnd => in_function = false,
                Op::Function if in_function => refuse!("a function has no end"),
                _ if in_function => {}
                Op::Decorate | Op::DecorateId | Op::Name => {
                    inst.word(1)?;
                    self.annotations.push((inst.word(0)?, offset as u32));
                }
                Op::GroupDecorate => groups.push((inst.word(0)?, inst.rest(1))),
                op if op.is_constant() => {}
                op => {
                    in_function = op == Op::Function;
                    self.declarations.push(offset as u32);
                }
            }
            offset += length;
        }
        if in_function {
            refuse!("a function has no end");
        }
        self.annotations.sort_unstable();
        let mut shared = Vec::new();
        for (group, targets) in groups {
            for &(_, offset) in self.annotations_of(group) {
                shared.extend(targets.iter().map(|&target| (target, offset)));
                if shared.len() > limits::IDS as usize {
                    refuse!("decoration groups apply more than {} decorations", limits::IDS);
                }
            }
        }
        self.annotations.extend(shared);
        self.annotations.sort();
        Ok(())
    }

    fn check_models(&self) -> Result<(), Diagnostic> {
        let model = self.declarations().find(|inst| inst.op == Op::MemoryModel);
        if model.map(|inst| inst.word(0)).transpose()? != Some(AddressingModel::Physical64 as u32) {
            refuse!("the module does not use the Physical64 addressing model");
        }
        for inst in self.declarations().filter(|inst| inst.op == Op::EntryPoint) {
            if inst.word(0)? != ExecutionModel::Kernel as u32 {
                refuse!("entry point `{}` is not a kernel", text(inst.rest(2)));
            }
        }
        Ok(())
    }

    fn find_spec_constants(&self) -> Result<Vec<SpecConstant>, Diagnostic> {
        let mut found = Vec::new();
        for &(target, offset) in &self.annotations {
            let inst = self.at(offset);
            if inst.op != Op::Decorate || inst.word(1)? != Decoration::SpecId as u32 {
                continue;
            }
            let constant = self.definition(target)?;
            let size = match constant.op {
                Op::SpecConstantTrue | Op::SpecConstantFalse => 1,
                Op::SpecConstant => self.definition(constant.ty)?.word(0)? as usize / 8,
                _ => continue,
            };
            let float = self.definition(constant.ty)?.op == Op::TypeFloat;
            found.push(SpecConstant { id: inst.word(2)?, size, float });
        }
        Ok(found)
    }

    fn decode_at(&self, offset: usize) -> (Instruction<'_>, usize) {
        Instruction::decode(&self.words[offset..]).expect("indexing decoded every instruction")
    }

    fn at(&self, offset: u32) -> Instruction<'_> {
        self.decode_at(offset as usize).0
    }

    /// The instructions outside functions, and each `OpFunction`; not annotations or constants.
    pub(crate) fn declarations(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.declarations.iter().map(|&offset| self.at(offset))
    }

    /// Every instruction, in order.
    pub(crate) fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        self.instructions_from(HEADER_WORDS)
    }

    fn instructions_from(&self, mut offset: usize) -> impl Iterator<Item = Instruction<'_>> {
        std::iter::from_fn(move || {
            let (inst, length) = (offset < self.words.len()).then(|| self.decode_at(offset))?;
            offset += length;
            Some(inst)
        })
    }

    /// The size of the module.
    pub(crate) fn word_count(&self) -> u32 {
        self.words.len() as u32
    }

    /// The index of the word before the operands of one of this module's instructions.
    pub(crate) fn position(&self, inst: Instruction) -> u32 {
        ((inst.operands.as_ptr().addr() - self.words.as_ptr().addr()) / size_of::<u32>() - 1) as u32
    }

    /// The instruction that defines `id`.
    pub(crate) fn definition(&self, id: u32) -> Result<Instruction<'_>, Diagnostic> {
        match self.definitions.get(id as usize) {
            Some(&offset @ 1..) => Ok(self.at(offset)),
            _ => refuse!("%{id} is not defined"),
        }
    }

    /// The instructions that follow the definition of `id`, which must be an `op`, to its function's end.
    pub(crate) fn after(&self, id: u32, op: Op) -> Result<impl Iterator<Item = Instruction<'_>>, Diagnostic> {
        if self.definition(id)?.op != op {
            refuse!("%{id} is not an Op{op:?}");
        }
        let all = self.instructions_from(self.definitions[id as usize] as usize);
        let inside = all.skip(1).take_while(|inst| inst.op != Op::FunctionEnd);
        Ok(inside.filter(|inst| !matches!(inst.op, Op::Line | Op::NoLine | Op::Nop)))
    }

    /// The parameters of a function.
    pub(crate) fn params(&self, function: u32) -> Result<impl Iterator<Item = Instruction<'_>>, Diagnostic> {
        Ok(self.after(function, Op::Function)?.take_while(|inst| inst.op == Op::FunctionParameter))
    }

    /// The label of a function's first block; `None` for a declaration.
    pub(crate) fn first_label(&self, function: u32) -> Result<Option<u32>, Diagnostic> {
        Ok(self.after(function, Op::Function)?.find(|inst| inst.op == Op::Label).map(|inst| inst.id))
    }

    fn annotations_of(&self, id: u32) -> &[(u32, u32)] {
        let rest = &self.annotations[self.annotations.partition_point(|&(target, _)| target < id)..];
        &rest[..rest.iter().take_while(|&&(target, _)| target == id).count()]
    }

    /// The operands of each such decoration of `id`.
    pub(crate) fn decorations(&self, id: u32, decoration: Decoration) -> impl Iterator<Item = &[u32]> {
        let all = self.annotations_of(id).iter().map(|&(_, offset)| self.at(offset));
        all.filter(move |inst| inst.op != Op::Name && inst.operands[1] == decoration as u32)
            .map(|inst| inst.rest(2))
    }

    /// Whether `id` has the decoration.
    pub(crate) fn is_decorated(&self, id: u32, decoration: Decoration) -> bool {
        self.decorations(id, decoration).next().is_some()
    }

    /// The first operand of such a decoration of `id`.
    pub(crate) fn decoration(&self, id: u32, decoration: Decoration) -> Option<u32> {
        self.decorations(id, decoration).next()?.first().copied()
    }

    /// Whether a function parameter has the attribute.
    pub(crate) fn has_attribute(&self, id: u32, attribute: spirv::FunctionParameterAttribute) -> bool {
        self.decorations(id, Decoration::FuncParamAttr).any(|operands| operands == [attribute as u32])
    }

    /// The name and kind of a symbol that other modules can see or must supply.
    pub(crate) fn linkage(&self, id: u32) -> Option<(String, spirv::LinkageType)> {
        let (&kind, name) = self.decorations(id, Decoration::LinkageAttributes).next()?.split_last()?;
        // llvm-spirv marks some internal functions with a linkage type of its own.
        Some((text(name), spirv::LinkageType::from_u32(kind)?))
    }

    /// The texts of the `annotate` attributes on `id`.
    pub(crate) fn annotation_texts(&self, id: u32) -> impl Iterator<Item = String> {
        self.decorations(id, Decoration::UserSemantic).map(text)
    }

    /// The debug name of `id`.
    pub(crate) fn name(&self, id: u32) -> Option<String> {
        let mut all = self.annotations_of(id).iter().map(|&(_, offset)| self.at(offset));
        all.find(|inst| inst.op == Op::Name).map(|inst| inst.text(1))
    }

    /// The members of a struct type or a composite constant, which may go on in the next instructions.
    pub(crate) fn members(&self, composite: Instruction) -> impl Iterator<Item = u32> {
        let mut all = self.instructions_from(self.definitions[composite.id as usize] as usize);
        let goes_on = |inst: &Instruction| {
            use Op::*;
            matches!(
                inst.op,
                TypeStructContinuedINTEL
                    | ConstantCompositeContinuedINTEL
                    | SpecConstantCompositeContinuedINTEL
            )
        };
        all.next().into_iter().chain(all.take_while(goes_on)).flat_map(|inst| inst.operands).copied()
    }

    /// What to call `id` in a message.
    pub(crate) fn quote(&self, id: u32) -> String {
        let name = self.linkage(id).map(|(name, _)| name).or_else(|| self.name(id));
        name.map_or_else(|| format!("%{id}"), |name| format!("`{}`", name.escape_debug()))
    }

    /// What to call `id` in a message, and where it is.
    pub(crate) fn describe(&self, id: u32) -> String {
        self.quote(id) + &self.place(id)
    }

    /// " at file:line" for an instruction, or for the start of a function's body. Empty without line tables.
    pub(crate) fn place(&self, id: u32) -> String {
        self.definition(id).map_or_else(|_| String::new(), |inst| self.place_of(inst))
    }

    /// [`Module::place`] for one of this module's instructions, which need have no id.
    pub(crate) fn place_of(&self, inst: Instruction) -> String {
        let target = self.position(inst);
        let start = self.declarations[..self.declarations.partition_point(|&offset| offset <= target)].last();
        let (mut offset, mut line) = (start.map_or(target, |&start| start) as usize, None);
        let in_function = self.at(offset as u32).op == Op::Function;
        while in_function && (offset < target as usize || line.is_none()) {
            let (inst, length) = self.decode_at(offset);
            match (inst.op, inst.operands) {
                (Op::FunctionEnd, _) => break,
                (Op::Line, &[file, number @ (1..), _]) => line = self.definition(file).ok().zip(Some(number)),
                _ => {}
            }
            offset += length;
        }
        line.map_or_else(String::new, |(file, number)| {
            format!(" at {}:{number}", file.text(0).trim_start_matches("./").escape_debug())
        })
    }
}

impl Instruction<'_> {
    /// The string literal that starts at operand `index`.
    pub fn text(&self, index: usize) -> String {
        text(self.rest(index))
    }
}
