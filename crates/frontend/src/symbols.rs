//! Carries the program's own functions through llvm-spirv with their meaning intact.
//!
//! llvm-spirv knows a built-in by its mangled name alone, so it would replace a program's overload of `mix`,
//! or its `convert_rgb`. Those names are disguised in the bitcode and restored in the SPIR-V.
//!
//! Any number of units may define an `inline` function, and one that does not may call it. Each definition
//! gets SPIR-V's `LinkOnceODR` linkage.

use std::collections::HashSet;

use crate::bitcode;

const MANGLED: &[u8] = b"_Z";
/// No identifier starts like this.
const DISGUISED: &[u8] = b"?Z";

/// The alignment by which the prelude marks `inline` functions.
const INLINE_LOG_ALIGNMENT: u64 = 12;

const HEADER_WORDS: usize = 5;
const OP_NAME: u32 = 5;
const OP_EXTENSION: u32 = 10;
const OP_CAPABILITY: u32 = 17;
const OP_DECORATE: u32 = 71;
const LINKAGE_ATTRIBUTES: u32 = 41;
const EXPORT: u32 = 0;
const LINK_ONCE_ODR: u32 = 2;
const LINK_ONCE_EXTENSION: &[u8; 24] = b"SPV_KHR_linkonce_odr\0\0\0\0";

/// What the SPIR-V needs to be told about the bitcode.
#[derive(Default)]
pub(crate) struct Symbols {
    inline: HashSet<Vec<u8>>,
    /// The names in the source of the functions that were disguised.
    pub overloads: HashSet<String>,
}

impl Symbols {
    /// Disguises the program's overloads. `None` if the bitcode is malformed.
    pub(crate) fn disguise(bitcode: &mut [u8]) -> Option<Symbols> {
        let mut symbols = Symbols::default();
        for function in bitcode::functions(bitcode)?.into_iter().filter(|function| !function.is_kernel) {
            let name = &mut bitcode[function.name];
            if function.has_body && function.log_alignment == Some(INLINE_LOG_ALIGNMENT) {
                symbols.inline.insert(name.to_vec());
            }
            // The prelude changes the visibility of all that is declared after it.
            if (function.has_body || !function.has_default_visibility)
                && let Some(identifier) = identifier(name)
                && (function.has_body || !identifier.starts_with("__spirv_"))
            {
                symbols.overloads.insert(identifier.to_owned());
                name[..DISGUISED.len()].copy_from_slice(DISGUISED);
            }
        }
        Some(symbols)
    }

    /// Restores the names in llvm-spirv's output, and sets the linkage of `inline` functions.
    pub(crate) fn restore(&self, spirv: &mut Vec<u8>) {
        let (mut at, mut capabilities_end, mut links_once) = (HEADER_WORDS, HEADER_WORDS, false);
        let words = spirv.as_chunks_mut::<4>().0;
        while let Some(first) = words.get(at).copied().map(u32::from_ne_bytes) {
            let end = at + (first >> 16) as usize;
            let Some(operands) = words.get_mut(at + 1..end) else { break };
            match (first & 0xffff, operands) {
                (OP_CAPABILITY, _) => capabilities_end = end,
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
            at = end;
        }
        if links_once {
            let first = (1 + LINK_ONCE_EXTENSION.len() as u32 / 4) << 16 | OP_EXTENSION;
            let at = capabilities_end * 4;
            spirv.splice(at..at, first.to_ne_bytes().into_iter().chain(*LINK_ONCE_EXTENSION));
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
    if text.starts_with(DISGUISED) {
        text[..MANGLED.len()].copy_from_slice(MANGLED);
    }
    text.split(|&byte| byte == 0).next().unwrap_or_default()
}
