//! Exact variants, which also know a launch's sizes and scalars: when to make one, and making it unawaited.
//!
//! One thread translates, which exit need not wait for. Another makes pipelines, which it must. So a pipeline
//! is begun only by a launch that finds the translation done, and a program that launches a kernel once
//! leaves just the shader, in the cache, for its next run.

use std::sync::Arc;

use clinker_executor::{DeviceKind, Pipeline};
use clinker_translator::{Facts, Layout, Shader};
use opencl_sys::*;
use parking_lot::Mutex;

use super::{background::Background, history::History, source::KernelSource, variant::Variant};
use crate::{
    Error, Result,
    specialize::{self, Mode},
};

/// The most exact variants that a process begins for one kernel.
const MAX_EXACT: usize = 8;

/// A longer shader gets no exact variant in the background: its pipeline could hold up exit for seconds.
const MAX_WORDS: usize = 1 << 16;

/// While nothing changes, a kernel is looked at again after this many launches. It is prime, so that a
/// counter that cycles is not taken for a constant.
const REVIEW_PERIOD: u32 = 61;

/// While a variant is on its way, small launches look for it this often.
const POLL_PERIOD: u64 = 16;

static TRANSLATOR: Background = Background::new("clinker-variant");
static COMPILER: Background = Background::new("clinker-compile");

/// A kernel's exact variants, and what decides whether it gets another.
pub(crate) struct ExactVariants {
    source: Arc<KernelSource>,
    /// `None` until the first launch.
    history: Option<History>,
    /// What the cache had then.
    stored: Vec<Facts>,
    candidates: Vec<Arc<Candidate>>,
    begun: usize,
    /// The work launched for want of a variant, in the units of [`Occasion::size`].
    heat: u64,
}

/// A launch of one dispatch.
pub(crate) struct Occasion<'a> {
    /// The variant that it will use otherwise.
    pub base: &'a Arc<Variant>,
    pub group_size: [u32; 3],
    pub local_sizes: &'a [u64],
    /// A rough measure of its work: its work-items, or the words of its buffers.
    pub size: u64,
    /// The launches since the caller last asked, this one included.
    pub launches: u32,
}

/// What a launch, and those like it, should do.
pub(crate) struct Advice {
    pub exact: Option<(Arc<Variant>, Pipeline)>,
    /// The caller asks again after this many launches.
    pub period: u32,
}

/// A variant, with the pipeline for some sizes.
struct Candidate {
    facts: Facts,
    group_size: [u32; 3],
    local_sizes: Vec<u64>,
    stage: Mutex<Stage>,
}

enum Stage {
    Translating,
    Translated(Box<Shader>),
    Compiling,
    Ready(Arc<Variant>, Pipeline),
    Abandoned,
}

impl ExactVariants {
    pub(super) fn new(source: Arc<KernelSource>) -> ExactVariants {
        ExactVariants { source, history: None, stored: Vec::new(), candidates: Vec::new(), begun: 0, heat: 0 }
    }

    /// Takes all that is known of a launch, and erases from it what keeps changing. Any variant that is
    /// advised assumes just what is left.
    pub fn advise(&mut self, facts: &mut Facts, occasion: &Occasion<'_>) -> Result<Advice> {
        self.filter(facts, occasion.launches);
        let (threshold, least) = match self.source.device.properties().kind {
            // Compiling takes the kernels' own cores, and the driver finishes it in the middle of their queue.
            DeviceKind::Cpu => (1 << 26, 1 << 12),
            _ => (1 << 18, 1 << 12),
        };
        let weight = occasion.size.max(least);
        let soon = Advice { exact: None, period: (threshold / weight).clamp(1, POLL_PERIOD) as u32 };
        let never = Advice { exact: None, period: REVIEW_PERIOD };

        let fits = |candidate: &&Arc<Candidate>| {
            candidate.facts == *facts
                && candidate.group_size == occasion.group_size
                && candidate.local_sizes == occasion.local_sizes
        };
        let candidate = match self.candidates.iter().find(fits) {
            Some(candidate) => candidate,
            None => {
                let is_eager = specialize::mode() == Mode::Eager;
                let is_too_long = !is_eager && occasion.base.words() > MAX_WORDS;
                if self.begun == MAX_EXACT || is_too_long || *facts == occasion.base.facts {
                    return Ok(never);
                }
                self.heat = self.heat.saturating_add(weight.saturating_mul(occasion.launches.into()));
                let is_due = is_eager || self.heat >= threshold || self.stored.contains(facts);
                if !(is_due && self.begin(facts, occasion, is_eager)?) {
                    return Ok(soon);
                }
                self.candidates.last().expect("one has just begun")
            }
        };
        let mut stage = candidate.stage.lock();
        if let Stage::Translated(_) = *stage {
            candidate.start_compiling(&mut stage, &self.source, occasion.base);
        }
        Ok(match &*stage {
            Stage::Ready(variant, pipeline) => {
                Advice { exact: Some((variant.clone(), pipeline.clone())), ..never }
            }
            Stage::Abandoned => never,
            _ => soon,
        })
    }

    fn filter(&mut self, facts: &mut Facts, launches: u32) {
        let history = self.history.get_or_insert_with(|| {
            let record = self.source.record();
            self.stored = record.stored;
            History::new(self.source.info.args.len(), &record.varying)
        });
        // Scalars with two values each must leave room for the variant that does without them.
        if history.filter(facts, launches, self.begun >= MAX_EXACT / 2) {
            for useless in self.candidates.extract_if(.., |candidate| !history.are_steady(&candidate.facts)) {
                *useless.stage.lock() = Stage::Abandoned;
            }
        }
    }

    /// Adds a candidate, unless the background is too busy.
    #[cold]
    fn begin(&mut self, facts: &Facts, occasion: &Occasion<'_>, is_eager: bool) -> Result<bool> {
        let Occasion { base, group_size, local_sizes, .. } = *occasion;
        let (source, varying) = (self.source.clone(), self.history.as_ref().map(History::varying));
        let stage = Mutex::new(Stage::Translating);
        let candidate =
            Arc::new(Candidate { facts: facts.clone(), group_size, local_sizes: local_sizes.into(), stage });
        // A launch that must wait for some pipeline may as well wait for the better one.
        let is_free = self.stored.contains(facts) && !base.has_pipeline(group_size, local_sizes);
        if is_eager {
            let ready =
                source.shader(facts, varying).and_then(|shader| candidate.finish(&source, base, shader));
            *candidate.stage.lock() = ready.map_err(|error| error.with_code(CL_OUT_OF_RESOURCES))?;
        } else if let Some(shader) = is_free.then(|| source.stored(facts)).flatten() {
            let ready = candidate.finish(&source, base, shader);
            *candidate.stage.lock() = ready.unwrap_or_else(|error| abandon(&source.info.name, &error));
        } else {
            let candidate = candidate.clone();
            if !TRANSLATOR.start(move || candidate.translate(&source, varying)) {
                return Ok(false);
            }
        }
        self.candidates.push(candidate);
        (self.begun, self.heat) = (self.begun + 1, 0);
        Ok(true)
    }
}

impl Candidate {
    /// It goes on even if the program has been released, for the sake of the next process.
    fn translate(&self, source: &KernelSource, varying: Option<Vec<bool>>) {
        if matches!(*self.stage.lock(), Stage::Translating) {
            let shader = source.shader(&self.facts, varying);
            log::debug!("kernel {} has a new variant", source.info.name);
            self.advance(
                shader
                    .map(Box::new)
                    .map_or_else(|error| abandon(&source.info.name, &error), Stage::Translated),
            );
        }
    }

    #[cold]
    fn start_compiling(self: &Arc<Self>, stage: &mut Stage, source: &KernelSource, base: &Variant) {
        let Stage::Translated(shader) = std::mem::replace(stage, Stage::Abandoned) else { return };
        if shader.spirv.len() > MAX_WORDS || !can_replace(&shader.layout, &base.layout) {
            return;
        }
        let variant = match Variant::new(source, self.facts.clone(), *shader) {
            Ok(variant) => variant,
            Err(error) => return *stage = abandon(&source.info.name, &error),
        };
        let candidate = Arc::downgrade(self);
        let compile = move || {
            let Some(candidate) = candidate.upgrade() else { return };
            let ready = candidate.compile(&variant);
            candidate.advance(ready.unwrap_or_else(|error| abandon(&variant.name, &error)));
        };
        if COMPILER.start(compile) {
            *stage = Stage::Compiling;
        }
    }

    /// Does on this thread all that follows translation.
    fn finish(&self, source: &KernelSource, base: &Variant, shader: Shader) -> Result<Stage> {
        if !can_replace(&shader.layout, &base.layout) {
            return Ok(Stage::Abandoned);
        }
        self.compile(&Variant::new(source, self.facts.clone(), shader)?)
    }

    fn compile(&self, variant: &Arc<Variant>) -> Result<Stage> {
        Ok(Stage::Ready(variant.clone(), variant.pipeline(self.group_size, &self.local_sizes)?))
    }

    fn advance(&self, next: Stage) {
        let mut stage = self.stage.lock();
        if !matches!(*stage, Stage::Abandoned) {
            *stage = next;
        }
    }
}

fn abandon(kernel: &str, error: &Error) -> Stage {
    log::warn!("kernel {kernel} goes without an exact variant: {error}");
    Stage::Abandoned
}

/// Whether what a launch checked and planned for one variant holds for another: which arguments overlap
/// harmlessly, and how much a dispatch may spill.
fn can_replace(exact: &Layout, base: &Layout) -> bool {
    exact.spilled_bytes <= base.spilled_bytes
        && exact.args.iter().zip(&base.args).all(|(exact, base)| base.access.write || !exact.access.write)
}
