//! Lists the symbols of an LLVM bitcode file, without decoding their bodies.
//!
//! The registry's readers refuse the zero-width fields that clang writes for a module's first type.

use std::ops::Range;

const MAGIC: &[u8] = b"BC\xc0\xde";
const MODULE_BLOCK: u64 = 8;
const STRING_TABLE_BLOCK: u64 = 23;
const VARIABLE_RECORD: u64 = 7;
const FUNCTION_RECORD: u64 = 8;
const KERNEL_CONVENTION: u64 = 76;

/// A function that a module defines or declares.
pub(crate) struct Function {
    /// Where its name is in the file.
    pub name: Range<usize>,
    pub is_kernel: bool,
    pub has_body: bool,
    pub has_default_visibility: bool,
    /// The logarithm of its alignment, if it has one.
    pub log_alignment: Option<u64>,
}

/// The functions and where the variables' names are, or `None` if the file is malformed.
pub(crate) fn symbols(file: &[u8]) -> Option<(Vec<Function>, Vec<Range<usize>>)> {
    file.starts_with(MAGIC).then_some(())?;
    let mut bits = Bits { file, position: MAGIC.len() * 8 };
    let mut records = Vec::new();
    let strings = loop {
        (bits.fixed(2)? == ENTER_BLOCK).then_some(())?;
        let block = bits.skip_block()?;
        match block.id {
            MODULE_BLOCK => records = block.records()?,
            STRING_TABLE_BLOCK => break block.records()?.pop()?.blob,
            _ => {}
        }
    };
    let name = |record: &Record| {
        let [_, offset, size, ..] = record.fields[..] else { return None };
        let start = strings.start.checked_add(offset as usize)?;
        Some(start..start.checked_add(size as usize).filter(|&end| end <= strings.end)?)
    };
    let function = |record: &Record| {
        let [_, _, _, _, convention, is_declaration, _, _, alignment, _, visibility, ..] = record.fields[..]
        else {
            return None;
        };
        Some(Function {
            name: name(record)?,
            is_kernel: convention == KERNEL_CONVENTION,
            has_body: is_declaration == 0,
            has_default_visibility: visibility == 0,
            log_alignment: alignment.checked_sub(1),
        })
    };
    let of_kind = |kind| records.iter().filter(move |record| record.fields.first() == Some(&kind));
    let functions = of_kind(FUNCTION_RECORD).map(function).collect::<Option<_>>()?;
    Some((functions, of_kind(VARIABLE_RECORD).map(name).collect::<Option<_>>()?))
}

// What can come next in a block. Higher numbers are records in an abbreviated form.
const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const PLAIN_RECORD: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;

#[derive(Default)]
struct Record {
    /// The kind of record, then its operands.
    fields: Vec<u64>,
    blob: Range<usize>,
}

/// How an abbreviation stores a field.
#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u64),
    Variable(u64),
    /// A count, and that many fields in the next encoding.
    Array,
    Blob,
}

struct Block<'a> {
    id: u64,
    /// The width of the number that starts each entry.
    width: u64,
    bits: Bits<'a>,
}

impl Block<'_> {
    /// The block's own records, without those of the blocks in it.
    fn records(self) -> Option<Vec<Record>> {
        let Block { width, mut bits, .. } = self;
        let (mut records, mut abbreviations) = (Vec::new(), Vec::new());
        loop {
            match bits.fixed(width)? {
                END_BLOCK => return Some(records),
                ENTER_BLOCK => _ = bits.skip_block()?,
                DEFINE_ABBREVIATION => {
                    let encodings = (0..bits.variable(5)?).map(|_| bits.encoding());
                    abbreviations.push(encodings.collect::<Option<Vec<_>>>()?);
                }
                PLAIN_RECORD => {
                    let plain = [Encoding::Variable(6), Encoding::Array, Encoding::Variable(6)];
                    records.push(bits.record(&plain)?);
                }
                id => records.push(bits.record(abbreviations.get((id - FIRST_ABBREVIATION) as usize)?)?),
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Bits<'a> {
    file: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    fn fixed(&mut self, width: u64) -> Option<u64> {
        (0..width).try_fold(0, |value, place| {
            let bit = self.file.get(self.position / 8)? >> (self.position % 8) & 1;
            self.position += 1;
            Some(value | u64::from(bit).checked_shl(place as u32)?)
        })
    }

    /// A number in chunks, each of whose top bit says that another follows.
    fn variable(&mut self, width: u64) -> Option<u64> {
        let (mut value, mut place) = (0, 0);
        loop {
            value |= self.fixed(width.checked_sub(1)?)?.checked_shl(place)?;
            place += width as u32 - 1;
            if self.fixed(1)? == 0 {
                return Some(value);
            }
        }
    }

    /// Passes over bytes that start and end at whole words, and says where they are.
    fn skip_bytes(&mut self, count: u64) -> Option<Range<usize>> {
        let start = self.position.next_multiple_of(32) / 8;
        let end = start.checked_add(count as usize).filter(|&end| end <= self.file.len())?;
        self.position = end.next_multiple_of(4) * 8;
        Some(start..end)
    }

    fn skip_block(&mut self) -> Option<Block<'a>> {
        let (id, width) = (self.variable(8)?, self.variable(4)?);
        self.position = self.position.next_multiple_of(32);
        let words = self.fixed(32)?;
        let block = Block { id, width, bits: *self };
        self.skip_bytes(words * 4).map(|_| block)
    }

    fn encoding(&mut self) -> Option<Encoding> {
        if self.fixed(1)? == 1 {
            return self.variable(8).map(Encoding::Literal);
        }
        match self.fixed(3)? {
            1 => self.variable(5).map(Encoding::Fixed),
            2 => self.variable(5).map(Encoding::Variable),
            3 => Some(Encoding::Array),
            // A character from a set of 64.
            4 => Some(Encoding::Fixed(6)),
            5 => Some(Encoding::Blob),
            _ => None,
        }
    }

    fn field(&mut self, encoding: Encoding) -> Option<u64> {
        match encoding {
            Encoding::Literal(value) => Some(value),
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Variable(width) => self.variable(width),
            Encoding::Array | Encoding::Blob => None,
        }
    }

    fn record(&mut self, abbreviation: &[Encoding]) -> Option<Record> {
        let mut record = Record::default();
        let mut encodings = abbreviation.iter().copied();
        while let Some(encoding) = encodings.next() {
            match encoding {
                Encoding::Array => {
                    let element = encodings.next()?;
                    // Elements may take no bits, so the end of the file would not stop a wild count.
                    let count = self.variable(6).filter(|&count| count <= self.file.len() as u64 * 8)?;
                    for _ in 0..count {
                        record.fields.push(self.field(element)?);
                    }
                }
                Encoding::Blob => {
                    let count = self.variable(6)?;
                    record.blob = self.skip_bytes(count)?;
                }
                _ => record.fields.push(self.field(encoding)?),
            }
        }
        Some(record)
    }
}
