//! Program binaries. They hold Kernel SPIR-V, so they outlive upgrades of Clinker and of the driver.
//!
//! `docs/programs.md` gives the format. Add to it only under a new version, and keep reading the old.

use std::{collections::BTreeMap, sync::Arc};

use clinker_frontend::{Options, Standard};
use opencl_sys::*;

use crate::{Error, Result, ensure};

const MAGIC: &[u8; 8] = b"CLINKER\0";
const VERSION: u32 = 1;

const FAST_MATH: u32 = 1;
const ARG_INFO: u32 = 2;
const EXACT_DIVIDE_SQRT: u32 = 4;
const UNIFORM_GROUPS: u32 = 8;
const IGNORES_LINK_OPTIONS: u32 = 16;

/// How far a binary has come. The values are those of `cl_program_binary_type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryKind {
    /// The result of `clCompileProgram`.
    Object = 1,
    /// The result of linking with `-create-library`.
    Library = 2,
    /// A whole program.
    Executable = 4,
}

/// One module, with what was decided when it was compiled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Unit {
    pub spirv: Arc<[u8]>,
    pub spec_values: BTreeMap<u32, u64>,
    flags: u32,
}

impl Unit {
    pub fn from_source(spirv: Arc<[u8]>, options: &Options) -> Unit {
        let flags = if options.standard < Standard::V2_0 { UNIFORM_GROUPS } else { 0 };
        Unit { spirv, spec_values: BTreeMap::new(), flags }.with_options(options)
    }

    pub fn from_il(spirv: Arc<[u8]>, spec_values: BTreeMap<u32, u64>, options: &Options) -> Unit {
        Unit { spirv, spec_values, flags: ARG_INFO }.with_options(options)
    }

    /// Adds the options of a build or link, unless a library has shut them out.
    pub fn with_options(mut self, options: &Options) -> Unit {
        let flags = [
            (options.fast_math, FAST_MATH),
            (options.exact_divide_sqrt, EXACT_DIVIDE_SQRT),
            (options.arg_info, ARG_INFO),
            (options.uniform_groups, UNIFORM_GROUPS),
            (options.create_library && !options.enable_link_options, IGNORES_LINK_OPTIONS),
        ];
        if self.flags & IGNORES_LINK_OPTIONS == 0 {
            self.flags |= flags.iter().filter(|(on, _)| *on).map(|(_, flag)| flag).sum::<u32>();
        }
        self
    }
}

/// A compiled object, a library or a whole program, for any device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Binary {
    pub(super) kind: BinaryKind,
    pub(super) units: Vec<Unit>,
}

impl Binary {
    /// How far it has come.
    pub fn kind(&self) -> BinaryKind {
        self.kind
    }

    /// Inlining mixes the units' code, so a relaxation holds only if every unit allows it.
    pub(super) fn translator_options(&self) -> clinker_translator::Options {
        static INLINE_LIMIT: std::sync::LazyLock<Option<usize>> =
            std::sync::LazyLock::new(crate::settings::inline_limit);
        clinker_translator::Options {
            fast_math: self.all(FAST_MATH),
            exact_divide_sqrt: self.any(EXACT_DIVIDE_SQRT),
            check: crate::check::chosen(),
            inline_limit: *INLINE_LIMIT,
        }
    }

    /// Whether a global size must be a multiple of the work-group size.
    pub(super) fn needs_uniform_groups(&self) -> bool {
        self.all(UNIFORM_GROUPS)
    }

    /// Whether `clGetKernelArgInfo` answers.
    pub(super) fn has_arg_info(&self) -> bool {
        self.any(ARG_INFO)
    }

    fn any(&self, flag: u32) -> bool {
        self.units.iter().any(|unit| unit.flags & flag != 0)
    }

    fn all(&self, flag: u32) -> bool {
        self.units.iter().all(|unit| unit.flags & flag != 0)
    }

    /// The bytes of `CL_PROGRAM_BINARIES`.
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        bytes.extend(
            [VERSION, self.kind as u32, self.units.len() as u32].map(u32::to_le_bytes).as_flattened(),
        );
        for unit in &self.units {
            bytes.extend([unit.flags, unit.spec_values.len() as u32].map(u32::to_le_bytes).as_flattened());
            for (id, value) in &unit.spec_values {
                bytes.extend(id.to_le_bytes());
                bytes.extend(value.to_le_bytes());
            }
            bytes.extend((unit.spirv.len() as u64).to_le_bytes());
            bytes.extend_from_slice(&unit.spirv);
        }
        let checksum = blake3::hash(&bytes);
        bytes.extend(checksum.as_bytes());
        bytes
    }

    /// Reads what [`Binary::encode`] wrote, in this version of Clinker or an earlier one.
    pub fn decode(bytes: &[u8]) -> Result<Binary> {
        let mut reader = Reader(bytes);
        ensure!(bytes.starts_with(MAGIC), CL_INVALID_BINARY, "this is not a Clinker program binary");
        reader.take(MAGIC.len())?;
        let version = reader.u32()?;
        ensure!(version == VERSION, CL_INVALID_BINARY, "a binary of version {version} needs a newer Clinker");
        let kind = reader.u32()?;
        let kinds = [BinaryKind::Object, BinaryKind::Library, BinaryKind::Executable];
        let kind = kinds.into_iter().find(|&known| known as u32 == kind).ok_or_else(damaged)?;
        let mut units = Vec::new();
        for _ in 0..reader.u32()? {
            let flags = reader.u32()?;
            let spec_values =
                (0..reader.u32()?).map(|_| Ok((reader.u32()?, reader.u64()?))).collect::<Result<_>>()?;
            let size = reader.u64()?;
            units.push(Unit { spirv: reader.take(size as usize)?.into(), spec_values, flags });
        }
        let checksum = blake3::hash(&bytes[..bytes.len() - reader.0.len()]);
        // Applications that keep binaries as strings hand them back with a terminator.
        if checksum != *reader.take(32)? || reader.0.iter().any(|&byte| byte != 0) {
            return Err(damaged());
        }
        Ok(Binary { kind, units })
    }
}

fn damaged() -> Error {
    Error::new(CL_INVALID_BINARY, "the program binary is truncated or damaged")
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(damaged)
    }

    fn u32(&mut self) -> Result<u32> {
        self.take(4).map(bytemuck::pod_read_unaligned).map(u32::from_le)
    }

    fn u64(&mut self) -> Result<u64> {
        self.take(8).map(bytemuck::pod_read_unaligned).map(u64::from_le)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Binary {
        let unit = Unit { spirv: b"code"[..].into(), spec_values: [(7, 9)].into(), flags: FAST_MATH };
        Binary { kind: BinaryKind::Library, units: vec![unit] }
    }

    #[test]
    fn version_one_keeps_its_layout() {
        let body = b"CLINKER\0\x01\0\0\0\x02\0\0\0\x01\0\0\0\
            \x01\0\0\0\x01\0\0\0\x07\0\0\0\x09\0\0\0\0\0\0\0\x04\0\0\0\0\0\0\0code";
        let bytes = [body, &blake3::hash(body).as_bytes()[..]].concat();
        assert_eq!(Binary::decode(&bytes).unwrap(), sample());
        assert_eq!(sample().encode(), bytes);
    }

    #[test]
    fn fuzz_binaries() {
        let mut binary = sample();
        binary.units.push(Unit::from_il([].into(), [(1, 2), (3, u64::MAX)].into(), &Options::default()));
        let encoded = binary.encode();
        let body = &encoded[..encoded.len() - blake3::OUT_LEN];

        clinker_fuzz::run(20_000, |random| {
            let mut bytes = clinker_fuzz::mutate(random, body, &[]);
            bytes.extend(blake3::hash(&bytes).as_bytes());
            let decoded = Binary::decode(&bytes);
            match &decoded {
                Ok(binary) => assert_eq!(Binary::decode(&binary.encode()).as_ref(), Ok(binary)),
                Err(error) => assert_eq!(error.code(), CL_INVALID_BINARY),
            }
            decoded.is_ok().into()
        });
    }

    #[test]
    fn any_damage_is_noticed() {
        let good = sample().encode();
        for at in 0..good.len() {
            let mut flipped = good.clone();
            flipped[at] ^= 0x80;
            for damaged in [&flipped, &good[..at]] {
                assert_eq!(Binary::decode(damaged).unwrap_err().code(), CL_INVALID_BINARY);
            }
        }
    }
}
