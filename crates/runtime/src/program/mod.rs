//! Programs, and building them for each of their devices.

mod background;
mod binary;
pub(crate) mod cache;
mod compile;
mod data;
mod dump;
mod exact;
mod executable;
mod history;
mod pipeline;
mod probe;
mod source;
mod variant;
mod workers;

use std::{collections::BTreeMap, sync::Arc};

use clinker_frontend::{Compiler, Header, Options, Stage, with_source_names};
use clinker_translator::{Module, SpecConstant};
use opencl_sys::*;
use parking_lot::{Mutex, Once};

use self::binary::Unit;
pub use self::{
    binary::{Binary, BinaryKind},
    cache::{CacheUsage, cache_usage, clear_cache, try_cache},
    executable::Executable,
    pipeline::statistics,
    probe::single_fp_config,
};
pub(crate) use self::{
    compile::prestart_compiler,
    data::Placed,
    exact::{Advice, Occasion},
    executable::Code,
    variant::Variant,
};
use crate::{Context, Device, Error, Handle, Result, bail, ensure, object};

/// A program.
pub struct Program {
    handle: Handle<Program>,
    context: Arc<Context>,
    devices: Vec<&'static Device>,
    origin: Origin,
    state: Mutex<State>,
    loading: Once,
}
object!(Program, CL_INVALID_PROGRAM, "program");

enum Origin {
    Source(Vec<Vec<u8>>),
    Il(Arc<[u8]>, Vec<SpecConstant>),
    /// One for each device.
    Binaries(Vec<Arc<Binary>>),
    Linked,
}

struct State {
    /// One for each device.
    builds: Vec<Build>,
    spec_values: BTreeMap<u32, u64>,
    /// The kernel objects that exist. While there are any, the program cannot be built again.
    kernels: usize,
}

/// The latest build, compilation or link for one device.
#[derive(Clone)]
pub struct Build {
    /// `CL_PROGRAM_BUILD_STATUS`.
    pub status: cl_build_status,
    /// `CL_PROGRAM_BUILD_OPTIONS`.
    pub options: Vec<u8>,
    /// `CL_PROGRAM_BUILD_LOG`.
    pub log: String,
    /// What `CL_PROGRAM_BINARIES` gives.
    pub binary: Option<Arc<Binary>>,
    /// The kernels, if the program is ready to run.
    pub executable: Option<Arc<Executable>>,
}

/// The codes with which a call reports bad options, and a fault that the log explains.
struct Codes {
    invalid_options: cl_int,
    failure: cl_int,
}

impl Program {
    fn new(context: Arc<Context>, devices: Vec<&'static Device>, origin: Origin) -> Arc<Program> {
        let build = |index| {
            let binary =
                if let Origin::Binaries(binaries) = &origin { binaries.get(index).cloned() } else { None };
            Build { status: CL_BUILD_NONE, options: Vec::new(), log: String::new(), binary, executable: None }
        };
        let state = State {
            builds: (0..devices.len()).map(build).collect(),
            spec_values: BTreeMap::new(),
            kernels: 0,
        };
        Arc::new(Program {
            handle: Handle::default(),
            context,
            devices,
            origin,
            state: Mutex::new(state),
            loading: Once::new(),
        })
    }

    /// Makes a program from OpenCL C, in the pieces that the application gave.
    pub fn from_source(context: Arc<Context>, pieces: Vec<Vec<u8>>) -> Arc<Program> {
        let devices = context.devices().to_vec();
        Program::new(context, devices, Origin::Source(pieces))
    }

    /// Makes a program from Kernel SPIR-V.
    pub fn from_il(context: Arc<Context>, spirv: &[u8]) -> Result<Arc<Program>> {
        let module = Module::parse(spirv).map_err(|why| Error::new(CL_INVALID_VALUE, why.to_string()))?;
        let devices = context.devices().to_vec();
        Ok(Program::new(context, devices, Origin::Il(spirv.into(), module.spec_constants().to_vec())))
    }

    /// Makes a program from a binary for each of some devices of the context.
    pub fn from_binaries(context: Arc<Context>, binaries: Vec<(&'static Device, Binary)>) -> Arc<Program> {
        let (devices, binaries) =
            binaries.into_iter().map(|(device, binary)| (device, Arc::new(binary))).unzip();
        Program::new(context, devices, Origin::Binaries(binaries))
    }

    /// Ends the compiler processes that wait for a build. The next build starts them again.
    pub fn unload_compiler() {
        Compiler::unload();
    }

    /// The program's context.
    #[inline]
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The program's devices.
    pub fn devices(&self) -> &[&'static Device] {
        &self.devices
    }

    /// The pieces of the source, if the program was made from one.
    pub fn source(&self) -> Option<&[Vec<u8>]> {
        if let Origin::Source(pieces) = &self.origin { Some(pieces) } else { None }
    }

    /// The SPIR-V, if the program was made from it.
    pub fn il(&self) -> Option<&[u8]> {
        if let Origin::Il(spirv, _) = &self.origin { Some(spirv) } else { None }
    }

    fn index_of(&self, device: &Device) -> Result<usize> {
        let index = self.devices.iter().position(|&other| other == device);
        index.ok_or_else(|| Error::new(CL_INVALID_DEVICE, "the device is not one of the program's"))
    }

    /// How far the program has come on a device.
    pub fn build_for(&self, device: &Device) -> Result<Build> {
        Ok(self.state.lock().builds[self.index_of(device)?].clone())
    }

    /// The program as built for any device.
    pub fn executable(&self) -> Result<Arc<Executable>> {
        self.load_binaries();
        self.state.lock().builds.iter().find_map(|build| build.executable.clone()).ok_or_else(not_built)
    }

    /// Builds executable binaries that the application uses without having called `clBuildProgram`.
    fn load_binaries(&self) {
        self.loading.call_once(|| {
            let is_ready = |build: &Build| {
                build.status == CL_BUILD_NONE
                    && build.binary.as_ref().is_some_and(|binary| binary.kind == BinaryKind::Executable)
            };
            let all_ready = self.state.lock().builds.iter().all(is_ready);
            if all_ready && let Err(error) = self.build(&[], b"") {
                log::error!("cannot load a program binary: {error}");
            }
        });
    }

    /// Sets a specialization constant for the builds to come.
    pub fn set_spec_constant(
        &self,
        id: u32,
        size: usize,
        read: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<()> {
        let Origin::Il(_, constants) = &self.origin else {
            bail!(CL_INVALID_PROGRAM, "only a program made from SPIR-V has specialization constants");
        };
        let Some(constant) = constants.iter().find(|constant| constant.id == id) else {
            bail!(CL_INVALID_SPEC_ID, "the module has no specialization constant {id}");
        };
        ensure!(
            size == constant.size,
            CL_INVALID_VALUE,
            "constant {id} has {} bytes, not {size}",
            constant.size
        );
        let value = read()?.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
        self.state.lock().spec_values.insert(id, value);
        Ok(())
    }

    /// `clBuildProgram`. No devices means all of the program's.
    pub fn build(&self, devices: &[&'static Device], options: &[u8]) -> Result<()> {
        ensure!(
            !matches!(self.origin, Origin::Linked),
            CL_INVALID_OPERATION,
            "a linked program cannot be built"
        );
        let codes = Codes { invalid_options: CL_INVALID_BUILD_OPTIONS, failure: CL_BUILD_PROGRAM_FAILURE };
        self.run(devices, options, Stage::Compile, codes, |index, options, log| {
            let units = match &self.origin {
                Origin::Binaries(binaries) => {
                    binaries[index].units.iter().map(|unit| unit.clone().with_options(options)).collect()
                }
                _ => vec![self.unit(index, &[], options, false, log)?],
            };
            Ok(Binary { kind: BinaryKind::Executable, units })
        })
    }

    /// `clCompileProgram`. No devices means all of the program's.
    pub fn compile(
        &self,
        devices: &[&'static Device],
        options: &[u8],
        headers: &[(String, Arc<Program>)],
    ) -> Result<()> {
        let has_code = self.source().is_some() || self.il().is_some();
        ensure!(has_code, CL_INVALID_OPERATION, "the program has neither source nor SPIR-V to compile");
        let headers = headers.iter().map(|(name, program)| match program.source() {
            Some(source) => Ok(Header { name, source }),
            None => bail!(CL_INVALID_OPERATION, "the program for header {name:?} has no source"),
        });
        let headers = headers.collect::<Result<Vec<_>>>()?;
        let codes =
            Codes { invalid_options: CL_INVALID_COMPILER_OPTIONS, failure: CL_COMPILE_PROGRAM_FAILURE };
        self.run(devices, options, Stage::Compile, codes, |index, options, log| {
            Ok(Binary {
                kind: BinaryKind::Object,
                units: vec![self.unit(index, &headers, options, false, log)?],
            })
        })
    }

    /// `clLinkProgram`. Once linking can begin there is a program, whose log explains a failure.
    pub fn link(
        context: Arc<Context>,
        devices: &[&'static Device],
        options: &[u8],
        inputs: &[Arc<Program>],
    ) -> Result<(Arc<Program>, Result<()>)> {
        let devices = if devices.is_empty() { context.devices() } else { devices }.to_vec();
        Options::parse(options, Stage::Link)
            .map_err(|why| Error::new(CL_INVALID_LINKER_OPTIONS, why.to_string()))?;
        let mut parts = Vec::new();
        for &device in &devices {
            context.index_of(device)?;
            let builds: Vec<_> = inputs.iter().filter_map(|input| input.build_for(device).ok()).collect();
            let busy = builds.iter().any(|build| build.status == CL_BUILD_IN_PROGRESS);
            ensure!(!busy, CL_INVALID_OPERATION, "an input is still being compiled");
            let binaries = builds.into_iter().filter_map(|build| build.binary);
            let binaries: Vec<_> = binaries.filter(|binary| binary.kind != BinaryKind::Executable).collect();
            ensure!(
                binaries.is_empty() || binaries.len() == inputs.len(),
                CL_INVALID_OPERATION,
                "only some of the inputs are compiled objects or libraries for a device"
            );
            parts.push(binaries);
        }
        let targets = devices.iter().zip(&parts).filter(|(_, binaries)| !binaries.is_empty());
        let targets: Vec<_> = targets.map(|(&device, _)| device).collect();
        ensure!(!targets.is_empty(), CL_INVALID_OPERATION, "no input is a compiled object or a library");

        let program = Program::new(context, devices, Origin::Linked);
        let codes = Codes { invalid_options: CL_INVALID_LINKER_OPTIONS, failure: CL_LINK_PROGRAM_FAILURE };
        let result = program.run(&targets, options, Stage::Link, codes, |index, options, _| {
            let units = parts[index].iter().flat_map(|binary| &binary.units);
            let kind = if options.create_library { BinaryKind::Library } else { BinaryKind::Executable };
            Ok(Binary { kind, units: units.map(|unit| unit.clone().with_options(options)).collect() })
        });
        Ok((program, result))
    }

    /// The program's own module for the device at an index.
    fn unit(
        &self,
        index: usize,
        headers: &[Header<'_>],
        options: &Options,
        line_tables: bool,
        log: &mut String,
    ) -> Result<Unit> {
        if let Origin::Il(spirv, _) = &self.origin {
            return Ok(Unit::from_il(spirv.clone(), self.state.lock().spec_values.clone(), options));
        }
        let source = self.source().expect("callers have dealt with the other origins");
        Ok(Unit::from_source(
            compile::compile(self.devices[index], source, headers, options, line_tables, log)?,
            options,
        ))
    }

    /// The translator's refusal with files and lines, if there is a source. Line tables would slow every
    /// build, so the source is compiled again for them.
    fn locate(&self, index: usize, options: &Options, refusal: Error) -> Error {
        if self.source().is_none() || refusal.code() != CL_BUILD_PROGRAM_FAILURE {
            return refusal;
        }
        let unit = self.unit(index, &[], options, true, &mut String::new());
        let binary = unit.map(|unit| Binary { kind: BinaryKind::Executable, units: vec![unit] });
        match binary.map(|binary| Executable::new(self.devices[index], &binary)) {
            Ok(Err(located)) => Error::new(refusal.code(), with_source_names(located.reason())),
            _ => refusal,
        }
    }

    /// Replaces each device's build with the binary that `make` gives, translated if it is an executable.
    fn run(
        &self,
        devices: &[&'static Device],
        option_text: &[u8],
        stage: Stage,
        codes: Codes,
        make: impl Fn(usize, &Options, &mut String) -> Result<Binary> + Sync,
    ) -> Result<()> {
        let indices = self.begin(devices, option_text)?;
        let options = Options::parse(option_text, stage)
            .map_err(|why| Error::new(codes.invalid_options, format!("error: {why}")));
        let mut outcome = Ok(());
        for index in indices {
            let mut log = String::new();
            let made = workers::run(|| {
                let options = options.as_ref().map_err(Error::clone)?;
                let binary = make(index, options, &mut log)?;
                let is_whole = binary.kind == BinaryKind::Executable;
                let executable = is_whole.then(|| Executable::new(self.devices[index], &binary)).transpose();
                let executable = executable.map_err(|refusal| self.locate(index, options, refusal))?;
                Ok((Arc::new(binary), executable.map(Arc::new)))
            });
            let build = &mut self.state.lock().builds[index];
            match made {
                Ok((binary, executable)) => {
                    (build.status, build.binary, build.executable) =
                        (CL_BUILD_SUCCESS, Some(binary), executable);
                }
                Err(error) => {
                    log.extend([error.reason().trim_end(), "\n"]);
                    build.status = CL_BUILD_ERROR;
                    // Applications read the log only after the code that says there is one.
                    let keeps_code = [codes.invalid_options, CL_OUT_OF_HOST_MEMORY].contains(&error.code());
                    outcome =
                        outcome.and(Err(if keeps_code { error } else { error.with_code(codes.failure) }));
                }
            }
            build.log = log;
        }
        outcome
    }

    /// Marks the devices' builds as in progress, and returns their indices.
    fn begin(&self, devices: &[&'static Device], options: &[u8]) -> Result<Vec<usize>> {
        devices.iter().try_for_each(|device| self.index_of(device).map(drop))?;
        let is_chosen = |&index: &usize| devices.is_empty() || devices.contains(&self.devices[index]);
        let indices: Vec<_> = (0..self.devices.len()).filter(is_chosen).collect();
        let mut state = self.state.lock();
        ensure!(state.kernels == 0, CL_INVALID_OPERATION, "the program's kernels must be released first");
        let busy = indices.iter().any(|&index| state.builds[index].status == CL_BUILD_IN_PROGRESS);
        ensure!(!busy, CL_INVALID_OPERATION, "the program is already being built");
        for &index in &indices {
            let build = &mut state.builds[index];
            let binary = build.binary.take().filter(|_| matches!(self.origin, Origin::Binaries(_)));
            let (status, options) = (CL_BUILD_IN_PROGRESS, options.to_vec());
            *build = Build { status, options, log: String::new(), binary, executable: None };
        }
        Ok(indices)
    }

    /// A kernel's code on each device that has been built for. The caller must later [`Program::detach`].
    pub(crate) fn attach(&self, name: &str) -> Result<Vec<Arc<Code>>> {
        self.load_binaries();
        let mut state = self.state.lock();
        let executables: Vec<_> = state.builds.iter().filter_map(|build| build.executable.as_ref()).collect();
        if executables.is_empty() {
            return Err(not_built());
        }
        let named = |executable: &&Arc<Executable>| {
            executable.kernels.iter().find(|code| code.source.info.name == name).cloned()
        };
        let codes: Vec<_> = executables.iter().filter_map(named).collect();
        ensure!(!codes.is_empty(), CL_INVALID_KERNEL_NAME, "the program has no kernel called {name:?}");
        let kinds = |code: &Code| code.source.info.args.iter().map(|arg| arg.kind).collect::<Vec<_>>();
        ensure!(
            codes.len() == executables.len() && codes[1..].iter().all(|code| kinds(code) == kinds(&codes[0])),
            CL_INVALID_KERNEL_DEFINITION,
            "kernel {name} differs between the program's devices"
        );
        state.kernels += 1;
        Ok(codes)
    }

    /// Counts one more kernel, while another is attached.
    pub(crate) fn attach_another(&self) {
        self.state.lock().kernels += 1;
    }

    /// The program on each device that it has been built for.
    pub(crate) fn executables(&self) -> Vec<Arc<Executable>> {
        self.state.lock().builds.iter().filter_map(|build| build.executable.clone()).collect()
    }

    pub(crate) fn detach(&self) {
        self.state.lock().kernels -= 1;
    }
}

fn not_built() -> Error {
    Error::new(CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built successfully")
}
