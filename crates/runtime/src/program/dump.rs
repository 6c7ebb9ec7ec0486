//! `CLINKER_DUMP=DIR` saves each kernel's Vulkan SPIR-V in `DIR`, and the Kernel SPIR-V in `DIR/input`.

use std::{fs, io, path::PathBuf, process, sync::LazyLock};

use parking_lot::Mutex;

use crate::settings;

static DIR: LazyLock<Option<PathBuf>> = LazyLock::new(settings::dump_dir);

pub(super) fn input(spirv: &[u8]) {
    if let Some(dir) = &*DIR {
        save(dir.join("input"), "module", spirv);
    }
}

pub(super) fn shader(kernel: &str, spirv: &[u32]) {
    if let Some(dir) = &*DIR {
        // A module may call its kernels anything.
        let name: String =
            kernel.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '_').take(100).collect();
        save(dir.clone(), &name, bytemuck::cast_slice(spirv));
    }
}

/// A file gets its name only when it is whole, so others may watch the directory.
fn save(dir: PathBuf, name: &str, bytes: &[u8]) {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let path = dir.join(format!("{name}-{}.spv", &blake3::hash(bytes).to_hex()[..12]));
    let partial = dir.join(format!(".{}.partial", process::id()));
    let saved: io::Result<()> = fs::create_dir_all(&dir)
        .and_then(|()| fs::write(&partial, bytes))
        .and_then(|()| fs::rename(&partial, &path));
    if let Err(error) = saved {
        log::error!("cannot write {}: {error}", path.display());
    }
}
