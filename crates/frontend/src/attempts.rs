//! Compiles a translation unit as often as it takes. An ordinary one takes one attempt.

use std::io;

use crate::{
    Compiler, Request,
    arguments::{self, Output},
    assembly::{self, Repaired, Suspects},
    concessions::Concessions,
    pipeline::{Job, Outcome, Pipeline},
    spares, symbols,
};

/// The extension for tables of over 65,532 elements, which was renamed. llvm-spirv refuses unknown names.
const LONG_COMPOSITES: [&str; 2] =
    ["--spirv-ext=+SPV_INTEL_long_constant_composite", "--spirv-ext=+SPV_INTEL_long_composites"];

impl Compiler {
    /// clang declares a built-in when it meets an unknown name, so a program's overload hides every built-in
    /// of its name: calls then fail, or silently go to the overload. Reading all the declarations first
    /// prevents that, but takes longer than a small compilation, so it is the last attempt.
    pub(crate) fn run_until_resolved(&self, request: &Request<'_>) -> io::Result<Outcome> {
        let mut concessions = Concessions::default();
        let mut first = self.run_with_own_names(request, &mut concessions)?;
        while first.has_errors() && concessions.make_for(&first.clang_log, &self.toolchain) {
            first = self.run_with_own_names(request, &mut concessions)?;
        }
        if !first.has_errors() && !self.toolchain.has_built_in_among(&first.overloads) {
            return Ok(first);
        }
        let second = self.run(request, &Concessions { declare_all: true, ..concessions })?;
        Ok(if second.succeeded() { second } else { first })
    }

    /// Some extensions' built-ins are macros, which break a program's own definition of the same name. So
    /// those that clang complains of are taken away, unless the program then misses one.
    fn run_with_own_names(
        &self,
        request: &Request<'_>,
        concessions: &mut Concessions,
    ) -> io::Result<Outcome> {
        let mut outcome = self.run(request, concessions)?;
        loop {
            let mentions = |outcome: &Outcome, name: &str| outcome.clang_log.contains(&format!("'{name}'"));
            let mut more = concessions.clone();
            let others = arguments::extension_macros().filter(|name| !concessions.own_names.contains(name));
            more.own_names.extend(others.filter(|name| mentions(&outcome, name)));
            if more == *concessions {
                return Ok(outcome);
            }
            let without = self.run(request, &more)?;
            if !without.succeeded() && more.own_names.iter().any(|name| mentions(&without, name)) {
                return Ok(outcome);
            }
            (outcome, *concessions) = (without, more);
        }
    }

    /// Compiles with these concessions, by way of LLVM's assembly language if llvm-spirv cannot cope.
    fn run(&self, request: &Request<'_>, concessions: &Concessions) -> io::Result<Outcome> {
        let outcome = self.submit_source(request, concessions, Output::Bitcode)?.finish(self.time_limit);
        spares::after_compilation(&self.toolchain);
        let outcome = outcome?;
        // After version 15, llvm-spirv leaves the built-in functions of C++ undefined.
        let lacks_built_ins = request.options.cxx && self.toolchain.version > 15 && outcome.succeeded();
        if !outcome.needs_repair && !lacks_built_ins {
            return Ok(outcome);
        }
        let Some(module) = self.repaired(request, concessions)? else { return Ok(outcome) };
        let mut repaired = self.translate(&module.text, module.has_long_array)?;
        symbols::restore_zero_lengths(&mut repaired.spirv, module.zero_length);
        if repaired.needs_repair && !repaired.succeeded() {
            repaired.place = self.locate_failure(request, concessions)?;
        }
        repaired.clang_log.insert_str(0, &outcome.clang_log);
        Ok(Outcome { included: outcome.included, ..repaired })
    }

    /// Finds the first variable or instruction that llvm-spirv fails on, by bisection.
    fn locate_failure(&self, request: &Request<'_>, concessions: &Concessions) -> io::Result<Option<String>> {
        let Some(module) = self.repaired(&Request { line_tables: true, ..*request }, concessions)? else {
            return Ok(None);
        };
        let suspects = Suspects::new(&module.text);
        if let Some(suspect) = suspects.indirect_branch() {
            return Ok(suspects.place(suspect));
        }
        let (mut innocent, mut guilty) = (0, suspects.count() + 1);
        // A branch may need a variable, so they are left out only if one is at fault.
        let mut first_count = Some(suspects.variables());
        while innocent < guilty {
            let count = first_count.take().unwrap_or(innocent.midpoint(guilty));
            match self.translate(&suspects.first(count), module.has_long_array)? {
                outcome if outcome.succeeded() => innocent = count + 1,
                outcome if outcome.needs_repair => guilty = count,
                _ => return Ok(None),
            }
        }
        Ok((1..=suspects.count()).contains(&guilty).then(|| suspects.place(guilty - 1)).flatten())
    }

    fn repaired(&self, request: &Request<'_>, concessions: &Concessions) -> io::Result<Option<Repaired>> {
        let text =
            self.submit_source(request, concessions, Output::Assembly)?.clang_output(self.time_limit)?;
        Ok(text.map(|text| assembly::repair(&String::from_utf8_lossy(&text))))
    }

    /// From LLVM's assembly language to SPIR-V.
    fn translate(&self, module: &str, has_long_array: bool) -> io::Result<Outcome> {
        let job =
            Job { arguments: arguments::assembler(&self.toolchain), source: module.into(), ..Job::default() };
        let run = |extension| self.submit(&job, &[], extension)?.finish(self.time_limit);
        if !has_long_array {
            return run(None);
        }
        let outcome = run(Some(LONG_COMPOSITES[0]))?;
        if outcome.spirv_log.contains("Unknown extension") {
            run(Some(LONG_COMPOSITES[1]))
        } else {
            Ok(outcome)
        }
    }

    fn submit_source(
        &self,
        request: &Request<'_>,
        concessions: &Concessions,
        output: Output,
    ) -> io::Result<Pipeline> {
        let job = Job {
            arguments: arguments::response_file(&self.toolchain, request, concessions, output),
            prelude: arguments::prelude(request, concessions),
            overlay: arguments::overlay(request.headers),
            source: arguments::join(request.source),
        };
        let headers: Vec<_> = request.headers.iter().map(|header| arguments::join(header.source)).collect();
        self.submit(&job, &headers, None)
    }

    fn submit(&self, job: &Job, headers: &[Vec<u8>], extension: Option<&str>) -> io::Result<Pipeline> {
        spares::with_spare(&self.toolchain, headers.is_empty() && extension.is_none(), |spare| {
            let mut pipeline = match spare {
                Some(pipeline) => pipeline,
                None => Pipeline::start(&self.toolchain, headers, extension)?,
            };
            pipeline.submit(job, self.time_limit).map(|()| pipeline)
        })
    }
}
