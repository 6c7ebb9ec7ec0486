//! Carries the program's own functions through llvm-spirv with their meaning intact.
//!
//! llvm-spirv knows a built-in by its mangled name alone, so it would replace a program's overload of `mix`,
//! or its `convert_rgb`. Those names are disguised in the bitcode and restored in the SPIR-V. So are those
//! of the intrinsics and built-ins that it would expand wrongly, or abort on, and that the translator knows.
//!
//! Any number of units may define an `inline` function, and one that does not may call it. Each definition
//! gets SPIR-V's `LinkOnceODR` linkage.

use std::collections::{HashMap, HashSet};

use crate::bitcode;

const MANGLED: &[u8] = b"_Z";
const INTRINSIC: &[u8] = b"llvm.";
/// Takes the place of the first letter of either. No identifier starts like this.
const DISGUISE: u8 = b'?';

/// Parts of the names of the intrinsics to disguise.
const INTRINSICS: [&str; 6] =
    [".with.overflow.", ".sat.", ".vector.reduce.", ".fsh", ".is.fpclass.", "llvm.annotation."];

/// The alignment by which the prelude marks `inline` functions.
const INLINE_LOG_ALIGNMENT: u64 = 12;

const HEADER_WORDS: usize = 5;
const OP_NAME: u32 = 5;
const OP_EXTENSION: u32 = 10;
const OP_CAPABILITY: u32 = 17;
const OP_TYPE_INT: u32 = 21;
const OP_TYPE_ARRAY: u32 = 28;
const OP_CONSTANT: u32 = 43;
const OP_DECORATE: u32 = 71;
const OP_SWITCH: u32 = 251;
const LINKAGE_ATTRIBUTES: u32 = 41;
const EXPORT: u32 = 0;
const LINK_ONCE_ODR: u32 = 2;
const LINK_ONCE_EXTENSION: &[u8; 24] = b"SPV_KHR_linkonce_odr\0\0\0\0";

type Literal = Vec<[u8; 4]>;

/// What the SPIR-V needs to be told about the bitcode.
#[derive(Default)]
pub(crate) struct Symbols {
    inline: HashSet<Vec<u8>>,
    /// The literal of each name beyond ASCII, by the one that llvm-spirv may write for it.
    garbled: HashMap<Literal, Literal>,
    /// The names in the source of the functions that were disguised.
    pub overloads: HashSet<String>,
}

impl Symbols {
    /// Disguises the program's overloads. `None` if the bitcode is malformed.
    pub(crate) fn disguise(bitcode: &mut [u8]) -> Option<Symbols> {
        let mut symbols = Symbols::default();
        let (functions, variables) = bitcode::symbols(bitcode)?;
        for function in functions.iter().filter(|function| !function.is_kernel) {
            let name = &mut bitcode[function.name.clone()];
            if function.has_body && function.log_alignment == Some(INLINE_LOG_ALIGNMENT) {
                symbols.inline.insert(name.to_vec());
            }
            // The prelude changes the visibility of all that is declared after it.
            if (function.has_body || !function.has_default_visibility)
                && let Some(identifier) = identifier(name)
                && (function.has_body || !identifier.starts_with("__spirv_"))
            {
                symbols.overloads.insert(identifier.to_owned());
                name[0] = DISGUISE;
            } else if str::from_utf8(name).is_ok_and(is_left_to_translator) {
                name[0] = DISGUISE;
            }
        }
        let names =
            functions.into_iter().map(|function| function.name).chain(variables).map(|at| &bitcode[at]);
        symbols.garbled = names.filter(|name| !name.is_ascii()).map(garbled_and_true).collect();
        Some(symbols)
    }

    /// Corrects the linkage names beyond ASCII, if all are garbled, and the debug names that go with them.
    fn correct_garbled_names(&self, spirv: &mut [u8]) {
        let mut names = HashMap::new();
        for instruction in instructions(spirv) {
            if let (OP_DECORATE, [id, decoration, name @ .., _]) = instruction
                && *decoration == LINKAGE_ATTRIBUTES.to_ne_bytes()
                && !name.as_flattened().is_ascii()
            {
                let Some(correct) = self.garbled.get(&*name) else { return };
                names.insert(*id, (name.to_vec(), correct));
            }
        }
        for instruction in instructions(spirv) {
            if let (OP_NAME, [id, name @ ..]) | (OP_DECORATE, [id, _, name @ .., _]) = instruction
                && let Some((garbled, correct)) = names.get(id)
                && name == &garbled[..]
            {
                name.copy_from_slice(correct);
            }
        }
    }

    /// Restores the names in llvm-spirv's output, and sets the linkage of `inline` functions.
    pub(crate) fn restore(&self, spirv: &mut Vec<u8>) {
        if !self.garbled.is_empty() {
            self.correct_garbled_names(spirv);
        }
        let (mut capabilities_end, mut links_once) = (HEADER_WORDS, false);
        for (opcode, operands) in instructions(spirv) {
            match (opcode, operands) {
                (OP_CAPABILITY, operands) => capabilities_end += 1 + operands.len(),
                (OP_NAME, [_, name @ ..]) => _ = reveal(name),
                (OP_DECORATE, [_, decoration, name @ .., linkage])
                    if *decoration == LINKAGE_ATTRIBUTES.to_ne_bytes() =>
                {
                    let name = reveal(name);
                    if self.inline.contains(name) && *linkage == EXPORT.to_ne_bytes() {
                        (*linkage, links_once) = (LINK_ONCE_ODR.to_ne_bytes(), true);
                    }
                }
                _ => {}
            }
        }
        if links_once {
            let first = (1 + LINK_ONCE_EXTENSION.len() as u32 / 4) << 16 | OP_EXTENSION;
            let at = capabilities_end * 4;
            spirv.splice(at..at, first.to_ne_bytes().into_iter().chain(*LINK_ONCE_EXTENSION));
        }
    }
}

fn is_left_to_translator(name: &str) -> bool {
    // llvm-spirv 15 aborts on atomic arithmetic with halves, and 19 wants an extension that 15 refuses.
    let computes_half = identifier(name.as_bytes()).is_some_and(|name| name.starts_with("atomic_fetch_"))
        && name.contains("U7_AtomicDh");
    computes_half
        || name.as_bytes().starts_with(INTRINSIC) && INTRINSICS.iter().any(|part| name.contains(part))
}

/// A name's literal as llvm-spirv writes it for linkage, adding up signed bytes, and as it should be.
fn garbled_and_true(name: &[u8]) -> (Literal, Literal) {
    let mut literal = vec![[0; 4]; name.len() / 4 + 1];
    literal.as_flattened_mut()[..name.len()].copy_from_slice(name);
    let sum = |word: &[u8; 4]| {
        word.iter().rfold(0, |sum: i32, &byte| (sum << 8).wrapping_add(byte.cast_signed().into()))
    };
    (literal.iter().map(|word| sum(word).to_ne_bytes()).collect(), literal)
}

/// The opcode and operands of each instruction, up to the first that is malformed.
fn instructions(spirv: &mut [u8]) -> impl Iterator<Item = (u32, &mut [[u8; 4]])> {
    let mut rest = spirv.as_chunks_mut::<4>().0.get_mut(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let first = u32::from_ne_bytes(*rest.first()?);
        let (_, operands) = rest.split_off_mut(..(first >> 16) as usize)?.split_first_mut()?;
        Some((first & 0xffff, operands))
    })
}

/// True of each module with a `switch` on an integer of unusual width, and of hardly any other.
pub(crate) fn may_have_wide_switch(spirv: &mut [u8]) -> bool {
    let (mut types, mut values) = (Vec::new(), HashSet::new());
    instructions(spirv).any(|instruction| {
        match instruction {
            (OP_TYPE_INT, [id, width, ..]) if !matches!(u32::from_ne_bytes(*width), 8 | 16 | 32 | 64) => {
                types.push(*id)
            }
            (OP_SWITCH, [selector, ..]) => return values.contains(selector),
            (_, [ty, id, ..]) if types.contains(ty) => _ = values.insert(*id),
            _ => {}
        }
        false
    })
}

/// Makes zero the length of each array for which a number has stood in.
pub(crate) fn restore_zero_lengths(spirv: &mut [u8], stand_in: u32) {
    let arrays = instructions(spirv).filter(|&(opcode, _)| opcode == OP_TYPE_ARRAY);
    let lengths: HashSet<_> = arrays.filter_map(|(_, operands)| operands.get(2).copied()).collect();
    for instruction in instructions(spirv) {
        if let (OP_CONSTANT, [_, id, low, ..]) = instruction
            && lengths.contains(id)
            && *low == stand_in.to_ne_bytes()
        {
            *low = [0; 4];
        }
    }
}

/// The source's name for a mangled function: `mix` for `_Z3mixjjj`, or for the static `_ZL3mixjjj`.
fn identifier(name: &[u8]) -> Option<&str> {
    let rest = str::from_utf8(name.strip_prefix(MANGLED)?).ok()?.trim_start_matches('L');
    let (length, rest) = rest.split_at(rest.find(|character: char| !character.is_ascii_digit())?);
    rest.get(..length.parse().ok()?)
}

/// Takes any disguise off a string literal, and returns its text.
fn reveal(literal: &mut [[u8; 4]]) -> &[u8] {
    let text = literal.as_flattened_mut();
    for prefix in [MANGLED, INTRINSIC] {
        if text.first() == Some(&DISGUISE) && text[1..].starts_with(&prefix[1..]) {
            text[0] = prefix[0];
        }
    }
    text.split(|&byte| byte == 0).next().unwrap_or_default()
}
