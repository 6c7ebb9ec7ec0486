//! What a kernel's variants are translated from, and the disk cache of them.

use std::{fmt::Display, sync::Arc};

use clinker_translator::{self as translator, Diagnostic, Facts, KernelInfo, Module, Object, Shader, Target};
use opencl_sys::*;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{
    Binary,
    cache::{self, Key},
    probe, workers,
};
use crate::{Device, Error, Result};

/// The most variants of a kernel that the disk cache keeps, besides the build's.
const MAX_STORED: usize = 16;

/// A whole program's modules, for one device.
pub(super) struct ProgramSource {
    binary: Binary,
    /// The build's, so that a later translation agrees with it and never has to probe the device.
    target: Target,
    /// Decides every translation, along with the facts.
    key: Key,
    /// Most programs need no variant beyond the build's, so they are linked again only when one does.
    linked: Mutex<Option<Arc<translator::Program>>>,
}

/// One kernel of a program. It holds nothing of the driver's, so any thread may use it until the process ends.
pub(crate) struct KernelSource {
    pub device: &'static Device,
    pub info: KernelInfo,
    program: Arc<ProgramSource>,
    index: usize,
}

/// What earlier processes have learnt of a kernel's launches.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Record {
    /// The variants in the cache, oldest first.
    pub stored: Vec<Facts>,
    /// For the global size and then each argument, whether it keeps changing.
    pub varying: Vec<bool>,
}

impl Binary {
    /// Links its modules for a device, ready to be translated.
    pub fn link(&self, device: &Device) -> Result<translator::Program> {
        Ok(self.probe_and_link(device)?.0)
    }

    /// Also returns the target, as probes of the device have improved it.
    pub(super) fn probe_and_link(&self, device: &Device) -> Result<(translator::Program, Target)> {
        let objects = self.objects()?;
        let target = probe::target_for(device, &objects)?;
        Ok((self.link_objects(&objects, &target)?, target))
    }

    fn objects(&self) -> Result<Vec<Object>> {
        workers::map(self.units.len(), |index| {
            let unit = &self.units[index];
            let module = Arc::new(Module::parse(&unit.spirv).map_err(unlinkable)?);
            Ok(Object { module, spec_values: unit.spec_values.clone() })
        })
    }

    fn link_objects(&self, objects: &[Object], target: &Target) -> Result<translator::Program> {
        translator::Program::link(objects, target, self.translator_options()).map_err(unlinkable)
    }
}

fn unlinkable(why: Diagnostic) -> Error {
    Error::new(CL_BUILD_PROGRAM_FAILURE, format!("error: {why}"))
}

/// The error for a kernel that cannot be translated.
pub(super) fn refusal(info: &KernelInfo, why: impl Display) -> Error {
    Error::new(CL_BUILD_PROGRAM_FAILURE, format!("error: in kernel {}: {why}", info.name))
}

impl ProgramSource {
    /// `build` is the key of the build's own translation.
    pub fn new(binary: &Binary, target: Target, build: Key) -> Arc<ProgramSource> {
        let key = Key::of(&(build, &target));
        Arc::new(ProgramSource { binary: binary.clone(), target, key, linked: Mutex::new(None) })
    }

    fn linked(&self) -> Result<Arc<translator::Program>> {
        let mut linked = self.linked.lock();
        match &*linked {
            Some(program) => Ok(program.clone()),
            None => {
                let program = self.binary.link_objects(&self.binary.objects()?, &self.target)?;
                Ok(linked.insert(Arc::new(program)).clone())
            }
        }
    }
}

impl KernelSource {
    pub(super) fn new(
        device: &'static Device,
        program: Arc<ProgramSource>,
        index: usize,
        info: KernelInfo,
    ) -> Arc<KernelSource> {
        Arc::new(KernelSource { device, info, program, index })
    }

    /// A variant's shader, if the cache has it.
    pub(super) fn stored(&self, facts: &Facts) -> Option<Shader> {
        cache::load(self.key(facts))
    }

    /// A variant's shader, from the cache or else translated and put there. `varying` replaces the record's.
    pub(super) fn shader(&self, facts: &Facts, varying: Option<Vec<bool>>) -> Result<Shader> {
        workers::run(|| {
            let shader = match self.stored(facts) {
                Some(shader) => shader,
                None => {
                    let translated = self.program.linked()?.translate(self.index, facts);
                    let shader = translated.map_err(|why| refusal(&self.info, why))?;
                    cache::store(self.key(facts), &shader);
                    shader
                }
            };
            self.add_to_record(facts, varying);
            Ok(shader)
        })
    }

    pub(super) fn record(&self) -> Record {
        cache::load(self.record_key()).unwrap_or_default()
    }

    /// Two processes may do this at once. The loser's shader stays until the cache needs the room.
    fn add_to_record(&self, facts: &Facts, varying: Option<Vec<bool>>) {
        let mut record = self.record();
        let varying = varying.unwrap_or_else(|| record.varying.clone());
        if record.stored.contains(facts) && record.varying == varying {
            return;
        }
        record.varying = varying;
        record.stored.retain(|other| other != facts);
        record.stored.push(facts.clone());
        let excess = record.stored.len().saturating_sub(MAX_STORED);
        for oldest in record.stored.drain(..excess) {
            log::debug!("the cache forgets a variant of kernel {}", self.info.name);
            cache::remove(self.key(&oldest));
        }
        cache::store(self.record_key(), &record);
    }

    fn key(&self, facts: &Facts) -> Key {
        Key::of(&("variant", self.program.key, self.index, facts))
    }

    fn record_key(&self) -> Key {
        Key::of(&("variants", self.program.key, self.index))
    }
}
