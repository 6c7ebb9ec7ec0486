//! Finds a clang and an llvm-spirv of the same LLVM version.
//!
//! Versions are read from paths where possible: asking a program costs as much as a small build.

use std::{
    collections::HashSet,
    env,
    fs::{self, File},
    io,
    os::fd::AsFd,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use crate::process::{self, Child};

const OLDEST: u32 = 15;

/// Where distributions put LLVM's programs; `#` stands for the version.
const VERSIONED_DIRS: [&str; 4] =
    ["/usr/lib/llvm-#/bin", "/usr/lib/llvm#/bin", "/usr/lib64/llvm#/bin", "/usr/lib/llvm/#/bin"];

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Toolchain {
    pub clang: PathBuf,
    pub llvm_spirv: PathBuf,
    /// LLVM's major version.
    pub version: u32,
    /// Where `opencl-c-base.h` is.
    pub include_dir: PathBuf,
    /// The size and modification time of both programs, which an upgrade changes.
    stamps: [Option<(u64, SystemTime)>; 2],
}

impl Toolchain {
    /// Takes the first llvm-spirv, in the order of `PATH` and then of age, that has a matching clang.
    pub(crate) fn find(clang: Option<&Path>, llvm_spirv: Option<&Path>) -> Result<Toolchain, String> {
        let mut dirs: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        dirs.retain(|dir| dir.is_absolute());
        dirs.push("/usr/bin".into());
        let named = |path: &Path| {
            let bare = path.components().count() == 1;
            let found = dirs.iter().filter(|_| bare).map(|dir| dir.join(path)).find(|path| path.is_file());
            let found = found.or_else(|| std::path::absolute(path).ok().filter(|path| path.is_file()));
            found.ok_or_else(|| format!("the OpenCL C compiler {} does not exist", path.display()))
        };
        let (clang, llvm_spirv) = (clang.map(named).transpose()?, llvm_spirv.map(named).transpose()?);

        let mut unmatched = String::new();
        let versions = OLDEST..OLDEST + 25;
        for llvm_spirv in candidates("llvm-spirv", llvm_spirv.as_deref(), &dirs, versions) {
            let Some(version) = version_of(&llvm_spirv).filter(|&version| version >= OLDEST) else {
                unmatched += &format!("; {} is too old or does not run", llvm_spirv.display());
                continue;
            };
            let beside: Vec<_> =
                llvm_spirv.parent().map(Path::to_owned).into_iter().chain(dirs.clone()).collect();
            for clang in candidates("clang", clang.as_deref(), &beside, version..version + 1) {
                if version_of(&clang) != Some(version) {
                    continue;
                }
                let Some(include_dir) = include_dir(&clang, version) else {
                    unmatched += &format!("; {} lacks its header opencl-c-base.h", clang.display());
                    continue;
                };
                let stamps = [stamp(&clang), stamp(&llvm_spirv)];
                return Ok(Toolchain { clang, llvm_spirv, version, include_dir, stamps });
            }
            unmatched += &format!("; {} has no usable clang {version}", llvm_spirv.display());
        }
        Err(format!(
            "no OpenCL C compiler was found{unmatched}. Install clang and llvm-spirv of one version, {OLDEST} or \
             later (on Debian 12: apt install clang-15 llvm-spirv-15), or name them in CLINKER_CLANG and \
             CLINKER_LLVM_SPIRV"
        ))
    }

    /// Whether a built-in function has one of the names.
    pub(crate) fn has_built_in_among(&self, names: &HashSet<String>) -> bool {
        if names.is_empty() {
            return false;
        }
        let header = fs::read_to_string(self.include_dir.join("opencl-c.h")).unwrap_or_default();
        header
            .split('(')
            .filter_map(|before| before.rsplit([' ', '\n']).next())
            .any(|name| names.contains(name))
    }
}

/// The installed programs of a name, or only the `chosen` one.
fn candidates<'a>(
    name: &'a str,
    chosen: Option<&Path>,
    dirs: &'a [PathBuf],
    versions: std::ops::Range<u32>,
) -> Box<dyn Iterator<Item = PathBuf> + 'a> {
    if let Some(chosen) = chosen {
        return Box::new([chosen.to_owned()].into_iter());
    }
    let names: Vec<_> =
        versions.clone().map(|version| format!("{name}-{version}")).chain([name.into()]).collect();
    let on_path =
        dirs.iter().flat_map(move |dir| names.iter().map(|name| dir.join(name)).collect::<Vec<_>>());
    let aside = versions.flat_map(move |version| {
        VERSIONED_DIRS.map(|dir| Path::new(&dir.replace('#', &version.to_string())).join(name))
    });
    Box::new(on_path.chain(aside).filter(|path| path.is_file()))
}

fn version_of(program: &Path) -> Option<u32> {
    let suffix = |path: &Path| path.file_name()?.to_str()?.rsplit_once('-')?.1.parse().ok();
    suffix(program).or_else(|| suffix(&program.canonicalize().ok()?)).or_else(|| ask_version(program))
}

fn ask_version(program: &Path) -> Option<u32> {
    let (reader, writer) = io::pipe().ok()?;
    let null = File::open("/dev/null").ok()?;
    let _child =
        Child::spawn(program, &["--version"], &[null.as_fd(), writer.as_fd(), writer.as_fd()]).ok()?;
    drop(writer);
    let mut text = Vec::new();
    process::drain(&reader, &mut text, 4096, Duration::from_secs(10)).ok()?;
    String::from_utf8_lossy(&text).split_once(" version ")?.1.split('.').next()?.parse().ok()
}

/// clang's headers are in `lib/clang/15.0.6/include` or `lib/clang/19/include`, beside its `bin`.
fn include_dir(clang: &Path, version: u32) -> Option<PathBuf> {
    let real = clang.canonicalize().ok()?;
    let prefixes = [real.parent()?.parent()?, Path::new("/usr")];
    let roots =
        prefixes.into_iter().flat_map(|prefix| ["lib/clang", "lib64/clang"].map(|dir| prefix.join(dir)));
    let entries = roots.filter_map(|root| fs::read_dir(root).ok()).flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().split('.').next() == Some(&version.to_string()))
        .map(|entry| entry.path().join("include"))
        .find(|dir| dir.join("opencl-c-base.h").is_file())
}

fn stamp(program: &Path) -> Option<(u64, SystemTime)> {
    let status = fs::metadata(program).ok()?;
    Some((status.len(), status.modified().ok()?))
}
