//! Rewriting a SPIR-V module, an instruction at a time.

const HEADER_WORDS: usize = 5;
const ID_BOUND: usize = 3;
const OP_TYPES: std::ops::RangeInclusive<u32> = 19..=39;

pub(crate) const OP_EXT_INST: u32 = 12;
pub(crate) const OP_DECORATE: u32 = 71;
pub(crate) const GLSL_FMA: u32 = 50;
pub(crate) const OP_TYPE_INT: u32 = 21;
pub(crate) const OP_TYPE_FLOAT: u32 = 22;
pub(crate) const OP_CONSTANT: u32 = 43;
pub(crate) const OP_BITCAST: u32 = 124;
pub(crate) const OP_I_SUB: u32 = 130;
pub(crate) const OP_BITWISE_AND: u32 = 199;
pub(crate) const OP_FMA: u32 = 4427;
pub(crate) const OP_F_ADD: u32 = 129;
pub(crate) const OP_F_MUL: u32 = 133;
const NO_CONTRACTION: u32 = 42;

/// Each instruction's opcode and operands.
pub(crate) fn instructions(module: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    let mut rest = &module[HEADER_WORDS..];
    std::iter::from_fn(move || {
        let first = *rest.first()?;
        let words = rest.split_off(..(first >> 16) as usize).expect("the module is whole");
        Some((first & 0xffff, &words[1..]))
    })
}

/// Makes a module of what `edit` puts for each instruction of another.
pub(crate) fn rewrite(module: &[u32], mut edit: impl FnMut(&mut Writer, u32, &[u32])) -> Vec<u32> {
    let mut writer = Writer { head: module[..HEADER_WORDS].to_vec(), body: Vec::new() };
    instructions(module).for_each(|(opcode, operands)| edit(&mut writer, opcode, operands));
    [writer.head, writer.body].concat()
}

pub(crate) struct Writer {
    /// It ends with the decorations.
    head: Vec<u32>,
    body: Vec<u32>,
}

impl Writer {
    pub fn new_id(&mut self) -> u32 {
        self.head[ID_BOUND] += 1;
        self.head[ID_BOUND] - 1
    }

    pub fn put(&mut self, opcode: u32, operands: &[u32]) {
        let in_head = opcode == OP_DECORATE || self.body.is_empty() && !OP_TYPES.contains(&opcode);
        let words = if in_head { &mut self.head } else { &mut self.body };
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    }

    /// Puts an instruction with a new result.
    pub fn value(&mut self, opcode: u32, ty: u32, operands: &[u32]) -> u32 {
        let id = self.new_id();
        self.put(opcode, &[&[ty, id], operands].concat());
        id
    }

    /// Puts a product and a sum that cannot be fused again.
    pub fn put_split_fma(&mut self, ty: u32, sum: u32, [a, b, c]: [u32; 3]) {
        let product = self.new_id();
        self.put(OP_DECORATE, &[product, NO_CONTRACTION]);
        self.put(OP_F_MUL, &[ty, product, a, b]);
        self.put(OP_F_ADD, &[ty, sum, product, c]);
    }
}
