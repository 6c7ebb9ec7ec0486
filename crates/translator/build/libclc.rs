//! Cuts libclc down to the scalar functions that we call, and what they reach.
//!
//! The whole module is 2.5 MB, and every process that builds a kernel would have to index it.

use std::{collections::HashMap, env, fs, ops::Range, path::PathBuf};

use crate::Result;

const DEFAULT_PATH: &str = "/usr/lib/clc/spirv64-mesa3d-.spv";

const UNARY: &[&str] = &[
    "acos", "acosh", "acospi", "asin", "asinh", "asinpi", "atan", "atanh", "atanpi", "cbrt", "cosh", "erf",
    "erfc", "expm1", "log1p", "sinh",
];
const BINARY: &[&str] = &["atan2", "atan2pi", "hypot"];

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;
const BOUND_WORD: usize = 3;

const UNDEF: u16 = 1;
const EXT_INST_IMPORT: u16 = 11;
const EXT_INST: u16 = 12;
const MEMORY_MODEL: u16 = 14;
const CAPABILITY: u16 = 17;
const TYPE_VOID: u16 = 19;
const TYPE_INT: u16 = 21;
const TYPE_FLOAT: u16 = 22;
const TYPE_VECTOR: u16 = 23;
const TYPE_POINTER: u16 = 32;
const TYPE_PIPE: u16 = 38;
const CONSTANT_TRUE: u16 = 41;
const CONSTANT: u16 = 43;
const CONSTANT_NULL: u16 = 46;
const FUNCTION: u16 = 54;
const FUNCTION_END: u16 = 56;
const VARIABLE: u16 = 59;
const LOAD: u16 = 61;
const STORE: u16 = 62;
const COPY_MEMORY_SIZED: u16 = 64;
const DECORATE: u16 = 71;
const VECTOR_SHUFFLE: u16 = 79;
const COMPOSITE_EXTRACT: u16 = 81;
const COMPOSITE_INSERT: u16 = 82;
const LOOP_MERGE: u16 = 246;
const BRANCH_CONDITIONAL: u16 = 250;
const SWITCH: u16 = 251;
const LIFETIME_START: u16 = 256;
const LIFETIME_STOP: u16 = 257;

const LINKAGE_ATTRIBUTES: u32 = 41;
const EXPORT: u32 = 0;

/// The functions to keep: libclc's name for each, and ours.
fn wanted() -> Vec<(String, String)> {
    let mut names = Vec::new();
    for (code, suffix) in [("f", "f32"), ("d", "f64")] {
        for (functions, arity) in [(UNARY, 1), (BINARY, 2)] {
            for name in functions {
                names.push((
                    format!("_Z{}{name}{}", name.len(), code.repeat(arity)),
                    format!("{name}_{suffix}"),
                ));
            }
        }
        names.push((format!("_Z8lgamma_r{code}Pi"), format!("clc_lgamma_r_{suffix}")));
    }
    names
}

/// Reads the installed libclc and returns the smaller module.
pub fn extract() -> Result<Vec<u8>> {
    let path = env::var_os("CLINKER_LIBCLC").map_or(DEFAULT_PATH.into(), PathBuf::from);
    println!("cargo::rerun-if-changed={}", path.display());
    let bytes = fs::read(&path).map_err(|error| {
        format!(
            "cannot read {}: {error}. Install libclc (on Debian 12: apt install libclc-15), or name its \
             spirv64-mesa3d-.spv in CLINKER_LIBCLC",
            path.display()
        )
    })?;
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let stripped = strip(&words).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(stripped.into_iter().flat_map(u32::to_le_bytes).collect())
}

fn opcode(inst: &[u32]) -> u16 {
    inst[0] as u16
}

/// Which words of an instruction are ids.
fn id_positions(inst: &[u32]) -> impl Iterator<Item = usize> {
    (1..inst.len()).filter(|&position| match opcode(inst) {
        CAPABILITY | MEMORY_MODEL => false,
        EXT_INST_IMPORT | DECORATE | TYPE_INT | TYPE_FLOAT | LIFETIME_START | LIFETIME_STOP => position == 1,
        TYPE_VECTOR | CONSTANT | STORE | LOOP_MERGE => position <= 2,
        LOAD | COPY_MEMORY_SIZED | COMPOSITE_EXTRACT | BRANCH_CONDITIONAL => position <= 3,
        VECTOR_SHUFFLE | COMPOSITE_INSERT => position <= 4,
        TYPE_POINTER => position != 2,
        FUNCTION | VARIABLE => position != 3,
        EXT_INST => position != 4,
        SWITCH => position == 1 || position % 2 == 0,
        _ => true,
    })
}

fn instructions(words: &[u32]) -> Result<Vec<&[u32]>> {
    let mut rest = words.get(HEADER_WORDS..).filter(|_| words[0] == MAGIC).ok_or("this is not SPIR-V")?;
    let mut insts = Vec::new();
    while let Some(first) = rest.first() {
        insts.push(rest.split_off(..(first >> 16).max(1) as usize).ok_or("the module is cut short")?);
    }
    Ok(insts)
}

/// The instructions that define each module-scope id.
fn definitions(insts: &[&[u32]]) -> HashMap<u32, Range<usize>> {
    let mut found = HashMap::new();
    let mut function = None;
    for (index, inst) in insts.iter().enumerate() {
        let (id, start) = match (opcode(inst), function) {
            (FUNCTION, _) => {
                function = Some((inst[2], index));
                continue;
            }
            (FUNCTION_END, Some(function)) => function,
            (EXT_INST_IMPORT | TYPE_VOID..=TYPE_PIPE, None) => (inst[1], index),
            (UNDEF | CONSTANT_TRUE..=CONSTANT_NULL | VARIABLE, None) => (inst[2], index),
            _ => continue,
        };
        found.insert(id, start..index + 1);
    }
    found
}

/// The words of an `OpDecorate` after its target, for an export of `name`.
fn export(name: &str) -> Vec<u32> {
    let mut text = name.as_bytes().to_vec();
    text.resize((name.len() + 1).next_multiple_of(4), 0);
    let text = text.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    [LINKAGE_ATTRIBUTES].into_iter().chain(text).chain([EXPORT]).collect()
}

fn strip(words: &[u32]) -> Result<Vec<u32>> {
    let insts = instructions(words)?;
    let definitions = definitions(&insts);
    let decorations = insts.iter().filter(|inst| opcode(inst) == DECORATE);
    let targets: HashMap<_, _> = decorations.map(|inst| (&inst[2..], inst[1])).collect();

    let (mut pending, mut exports) = (Vec::new(), Vec::new());
    for (theirs, ours) in wanted() {
        let id = *targets.get(&export(&theirs)[..]).ok_or_else(|| format!("{theirs} is missing"))?;
        let tail = export(&ours);
        exports.push([&[(tail.len() as u32 + 2) << 16 | u32::from(DECORATE), id], &tail[..]].concat());
        pending.push(id);
    }

    let mut keep: Vec<_> =
        insts.iter().map(|inst| matches!(opcode(inst), CAPABILITY | MEMORY_MODEL)).collect();
    while let Some(id) = pending.pop() {
        for index in definitions.get(&id).filter(|range| !keep[range.start]).cloned().unwrap_or_default() {
            keep[index] = true;
            pending.extend(id_positions(insts[index]).map(|position| insts[index][position]));
        }
    }

    // Ids are renumbered, as readers keep tables as long as the largest.
    let mut out = words[..HEADER_WORDS].to_vec();
    let mut numbers = HashMap::new();
    let mut write = |inst: &[u32]| {
        let start = out.len();
        out.extend(inst);
        for position in id_positions(inst) {
            let next = numbers.len() as u32 + 1;
            out[start + position] = *numbers.entry(inst[position]).or_insert(next);
        }
    };
    for (inst, _) in insts.iter().zip(keep).filter(|(_, keep)| *keep) {
        write(inst);
        if opcode(inst) == MEMORY_MODEL {
            exports.iter().for_each(|export| write(export));
        }
    }
    out[BOUND_WORD] = numbers.len() as u32 + 1;
    Ok(out)
}
