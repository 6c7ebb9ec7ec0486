//! Why a device is not offered, and what to do about it.

use std::{
    fs::{self, OpenOptions},
    io::ErrorKind,
    path::Path,
};

pub const USE_THE_CPU: &str = "\
Install your GPU's Vulkan driver. To run on the CPU instead, use lavapipe 26.2 or later:
  micromamba create --yes --prefix ~/lavapipe --channel conda-forge mesa-lavapipe
  export VK_DRIVER_FILES=~/lavapipe/share/vulkan/icd.d/lvp_icd.$(uname -m).json";

/// A phrase of each of the runtime's reasons, and its fix.
const FIXES: [(&str, &str); 6] = [
    (
        "loader says",
        "If that is your GPU's driver, install the file that it misses, or install the driver again.",
    ),
    ("loader is not installed", "Install it. On Debian or Ubuntu: apt install libvulkan1"),
    (
        "no Vulkan driver",
        "Install your GPU's Vulkan driver. If VK_DRIVER_FILES is set, it must name that driver.",
    ),
    ("cuts long loops", "This matters only without a GPU. Then use lavapipe 26.2 or later."),
    ("is not used", "Update its driver. If the newest lacks that too, Clinker cannot use the device."),
    ("CLINKER_", "Correct or unset that variable."),
];

/// PCI vendors of GPUs, and how to get their Vulkan drivers.
const VENDORS: [(u32, &str, &str); 3] =
    [(0x10de, "NVIDIA", NVIDIA_FIX), (0x1002, "AMD", MESA_FIX), (0x8086, "Intel", MESA_FIX)];
const NVIDIA_FIX: &str = "\
Install the Vulkan part of NVIDIA's driver: nvidia-vulkan-icd on Debian, libnvidia-gl-VERSION on Ubuntu.
In a container, add graphics to NVIDIA_DRIVER_CAPABILITIES, and install libegl1 and libxext6.";
const MESA_FIX: &str = "\
Install Mesa's Vulkan drivers. On Debian or Ubuntu: apt install mesa-vulkan-drivers
In a container, also pass in /dev/dri.";

/// Pairs one of the runtime's refusals with its fix.
pub fn explain_refusal(refusal: String) -> (String, String) {
    let fix = FIXES.iter().find(|(phrase, _)| refusal.contains(phrase));
    (refusal, fix.map_or("VK_LOADER_DEBUG=error clinker doctor says more.", |(_, fix)| fix).into())
}

/// The GPUs on the PCI bus of the system at `root` whose vendor and device ids are not among the usable
/// ones, each with its fix.
pub fn unused_gpus(root: &Path, usable: &[[u32; 2]]) -> Vec<(String, String)> {
    const DISPLAY_CLASS: u32 = 3;
    let explain = |dir: &Path| {
        let number = |name| {
            u32::from_str_radix(fs::read_to_string(dir.join(name)).ok()?.trim().trim_start_matches("0x"), 16)
                .ok()
        };
        let ids = [number("vendor")?, number("device")?];
        let (_, vendor, fix) = VENDORS.iter().find(|(id, ..)| *id == ids[0])?;
        if number("class")? >> 16 != DISPLAY_CLASS || usable.contains(&ids) {
            return None;
        }
        let gpu = format!("the {vendor} GPU {:04x}:{:04x} at {}", ids[0], ids[1], dir.file_name()?.display());
        Some(if !dir.join("driver").exists() {
            (
                format!("{gpu} has no kernel driver"),
                "Install its driver and firmware; dmesg may say more.".into(),
            )
        } else if let Some(node) = forbidden_node(root, dir) {
            (
                format!("{gpu} is out of reach: you may not open {node}"),
                "Join that file's group, and log in again.".into(),
            )
        } else {
            (format!("{gpu} has no usable Vulkan driver"), (*fix).into())
        })
    };
    let entries = fs::read_dir(root.join("sys/bus/pci/devices")).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries.filter_map(|entry| explain(&entry.path())).collect();
    found.sort();
    found
}

/// The GPU's render node, if this user is denied it.
fn forbidden_node(root: &Path, gpu: &Path) -> Option<String> {
    let mut names = fs::read_dir(gpu.join("drm")).ok()?.flatten().map(|entry| entry.file_name());
    let node = root.join("dev/dri").join(names.find(|name| name.as_encoded_bytes().starts_with(b"renderD"))?);
    let error = OpenOptions::new().read(true).write(true).open(&node).err()?;
    (error.kind() == ErrorKind::PermissionDenied).then(|| node.display().to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_unused_gpu_gets_its_own_reason() {
        let root = tempfile::tempdir().unwrap();
        for (address, class, vendor, device, has_driver) in [
            ("01", "0x030200", "0x10de", "0x2330", true),
            ("02", "0x030000", "0x1002", "0x744c", false),
            ("03", "0x030000", "0x8086", "0x56a0", true),
            ("04", "0x020000", "0x8086", "0x1521", true),
        ] {
            let dir = root.path().join("sys/bus/pci/devices").join(address);
            fs::create_dir_all(if has_driver { dir.join("driver") } else { dir.clone() }).unwrap();
            for (name, value) in [("class", class), ("vendor", vendor), ("device", device)] {
                fs::write(dir.join(name), format!("{value}\n")).unwrap();
            }
        }
        let found = unused_gpus(root.path(), &[[0x8086, 0x56a0]]);
        let [(amd, _), (nvidia, fix)] = &found[..] else { panic!("{found:?}") };
        assert_eq!(amd, "the AMD GPU 1002:744c at 02 has no kernel driver");
        assert_eq!(nvidia, "the NVIDIA GPU 10de:2330 at 01 has no usable Vulkan driver");
        assert_eq!(fix, NVIDIA_FIX);
    }
}
