//! A program translated for one device: its kernels, the variants that their launches need, and their data.

use std::sync::Arc;

use clinker_translator::{ArgFacts, Data, Facts, KernelInfo, Shader, Target};
use opencl_sys::*;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{
    Binary,
    cache::{self, Key},
    data::Placed,
    dump,
    exact::ExactVariants,
    probe,
    source::{KernelSource, ProgramSource, refusal},
    variant::Variant,
    workers,
};
use crate::{
    Device, Result,
    specialize::{self, Mode},
    trace::{self, Kind},
};

/// A kernel gets this many variants that assume less than the likely one, and then only the general one.
const MAX_CAUTIOUS: usize = 4;

/// The kernels of a built program.
pub struct Executable {
    pub(crate) kernels: Vec<Arc<Code>>,
    /// The constructors of program-scope variables that have not run yet, in order.
    pub(crate) initializers: Mutex<Vec<Arc<Code>>>,
    has_initializers: bool,
    global_bytes: u64,
}

/// One kernel on one device.
pub(crate) struct Code {
    pub source: Arc<KernelSource>,
    /// The variant that the build made: the likely one, unless specialisation is off.
    pub built: Arc<Variant>,
    /// Those for launches that break its facts.
    cautious: Mutex<Vec<Arc<Variant>>>,
    pub exact: Mutex<ExactVariants>,
    /// The program's variables and constants, if it has any.
    pub data: Option<Arc<Placed>>,
    pub has_arg_info: bool,
    pub needs_uniform_groups: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Translation {
    kernels: Vec<(KernelInfo, Shader)>,
    data: Data,
    target: Target,
}

impl Executable {
    /// Translates every kernel now, so that any fault appears in the build log.
    pub(super) fn new(device: &'static Device, binary: &Binary) -> Result<Executable> {
        binary.units.iter().for_each(|unit| dump::input(&unit.spirv));
        let settings = (binary.translator_options(), specialize::mode() == Mode::Off, device.address_tag()?);
        let key = Key::of(&("translation", &binary.units, probe::identity(device), settings));
        let translation = match cache::load(key) {
            Some(translation) => {
                log::debug!("the cache has the Vulkan SPIR-V");
                translation
            }
            None => translate(device, binary).inspect(|translation| cache::store(key, translation))?,
        };

        let program = ProgramSource::new(binary, translation.target, key);
        let global_bytes = translation.data.global_bytes;
        let has_data = !translation.data.bytes.is_empty();
        let data = has_data.then(|| Placed::new(device, translation.data)).transpose()?;
        let kernels = translation.kernels.into_iter().enumerate().map(|(index, (info, shader))| {
            let source = KernelSource::new(device, program.clone(), index, info);
            let built = Variant::new(&source, specialize::build_facts(&source.info), shader)?;
            Ok(Arc::new(Code {
                exact: Mutex::new(ExactVariants::new(source.clone())),
                source,
                built,
                cautious: Mutex::default(),
                data: data.clone(),
                has_arg_info: binary.has_arg_info(),
                needs_uniform_groups: binary.needs_uniform_groups(),
            }))
        });
        let mut kernels: Vec<_> = kernels.collect::<Result<_>>()?;
        let initializers: Vec<_> = kernels.extract_if(.., |code| code.source.info.is_initializer).collect();
        let has_initializers = !initializers.is_empty();
        Ok(Executable { kernels, initializers: Mutex::new(initializers), has_initializers, global_bytes })
    }

    /// `CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT`.
    pub fn has_initializers(&self) -> bool {
        self.has_initializers
    }

    /// The kernels' names.
    pub fn kernel_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.kernels.iter().map(|code| code.source.info.name.as_str())
    }

    /// `CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE`.
    pub fn global_bytes(&self) -> u64 {
        self.global_bytes
    }
}

fn translate(device: &Device, binary: &Binary) -> Result<Translation> {
    let _span = trace::span(Kind::Build, "translate to Vulkan SPIR-V");
    let (program, target) = binary.probe_and_link(device)?;
    let kernels = workers::map(program.kernels().len(), |index| {
        let info = &program.kernels()[index];
        let shader = program.translate(index, &specialize::build_facts(info));
        Ok((info.clone(), shader.map_err(|why| refusal(info, why))?))
    })?;
    Ok(Translation { kernels, data: program.data().clone(), target })
}

impl Code {
    /// The variant for some of the likely facts, or the general one if the kernel has too many. It is
    /// translated now if need be.
    pub fn cautious(&self, facts: &Facts) -> Result<Arc<Variant>> {
        let mut made = self.cautious.lock();
        let find = |facts: &Facts| made.iter().find(|variant| variant.facts == *facts).cloned();
        if let Some(variant) = find(facts) {
            return Ok(variant);
        }
        let facts = match made.len() {
            ..MAX_CAUTIOUS => facts.clone(),
            _ => Facts { args: vec![ArgFacts::default(); facts.args.len()], ..Facts::default() },
        };
        if let Some(variant) = find(&facts) {
            return Ok(variant);
        }
        let _span =
            trace::span(Kind::Build, format_args!("translate a variant of {}", self.source.info.name));
        let shader = self.source.shader(&facts, None);
        let variant = shader.and_then(|shader| Variant::new(&self.source, facts, shader));
        let variant = variant.map_err(|error| match error.code() {
            CL_BUILD_PROGRAM_FAILURE => error.with_code(CL_OUT_OF_RESOURCES),
            _ => error,
        })?;
        made.push(variant.clone());
        Ok(variant)
    }
}
