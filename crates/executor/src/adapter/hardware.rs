//! What Vulkan does not tell of a device and Linux does: its compute units and its clock.
//!
//! The requests and structures are those of the kernel's `uapi/drm` headers. Each only reads.

use std::{
    fs::{self, File},
    os::fd::AsRawFd,
    path::{Path, PathBuf},
};

use bytemuck::{Pod, Zeroable};

use crate::host::cores;

/// Each is `None` where the kernel does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Hardware {
    /// The parts that each run whole work-groups: Intel's sub-slices, or Apple's cores.
    pub compute_units: Option<u32>,
    /// The highest clock.
    pub megahertz: Option<u32>,
}

impl Hardware {
    /// Of the processors that this process may run on.
    pub fn of_cpu() -> Hardware {
        Hardware {
            compute_units: Some(cores() as u32),
            megahertz: number_in("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq".as_ref(), 1000),
        }
    }

    /// Of the GPU behind a DRM render node. The node is opened only if `needs_units`.
    pub fn of_render_node(minor: i64, needs_units: bool) -> Hardware {
        let node = needs_units.then(|| File::open(format!("/dev/dri/renderD{minor}")).ok()).flatten();
        let told = node.and_then(|node| Node(node).ask()).unwrap_or_default();
        let published = || published_clock(format!("/sys/class/drm/renderD{minor}/device").as_ref());
        Hardware {
            compute_units: told.compute_units.filter(|&units| units != 0),
            megahertz: told.megahertz.or_else(published).filter(|&megahertz| megahertz != 0),
        }
    }
}

fn number_in(file: &Path, divisor: u64) -> Option<u32> {
    (fs::read_to_string(file).ok()?.trim().parse::<u64>().ok()? / divisor).try_into().ok()
}

/// The clock that a device's directory in sysfs gives: amdgpu's, i915's, xe's, or that of any user of devfreq.
fn published_clock(device: &Path) -> Option<u32> {
    let within = |dir: &str, file: &'static str| {
        let entries = fs::read_dir(device.join(dir)).into_iter().flatten().flatten();
        entries.map(move |entry| -> PathBuf { entry.path().join(file) })
    };
    // Its lines are like `2: 2475Mhz *`.
    let highest_level = |levels: String| {
        levels
            .to_lowercase()
            .split_whitespace()
            .filter_map(|word| word.strip_suffix("mhz")?.parse().ok())
            .max()
    };
    (fs::read_to_string(device.join("pp_dpm_sclk")).ok().and_then(highest_level))
        .or_else(|| within("drm", "gt_RP0_freq_mhz").find_map(|file| number_in(&file, 1)))
        .or_else(|| number_in(&device.join("tile0/gt0/freq0/rp0_freq"), 1))
        .or_else(|| within("devfreq", "max_freq").find_map(|file| number_in(&file, 1_000_000)))
}

/// An open render node.
struct Node(File);

/// Where each kernel driver's own requests start. The same number means another thing to each.
const DRIVER_REQUESTS: u32 = 0x40;

impl Node {
    /// Makes a request, whose structure is given as 64-bit words: two 32-bit members share one, the first in its low half.
    ///
    /// # Safety
    /// The words are the request's structure, and the kernel may write to the memory that they point to.
    unsafe fn request<const N: usize>(&self, number: u32, answers: bool, words: &mut [u64; N]) -> Option<()> {
        let direction: u32 = if answers { 3 } else { 1 };
        let request = direction << 30 | (8 * N as u32) << 16 | u32::from(b'd') << 8 | number;
        // SAFETY: the caller's contract, and the request states the structure's size.
        (unsafe { libc::ioctl(self.0.as_raw_fd(), request as _, words.as_mut_ptr()) } == 0).then_some(())
    }

    fn ask(&self) -> Option<Hardware> {
        let mut name = [0u8; 8];
        let mut version = [0, 0, name.len() as u64, address(&mut name), 0, 0, 0, 0];
        // SAFETY: this is `drm_version`, with room for the name alone.
        unsafe { self.request(0, true, &mut version) }?;
        Some(match name.get(..version[2] as usize)? {
            b"i915" => Hardware { compute_units: self.i915_sub_slices(), megahertz: None },
            b"xe" => Hardware {
                compute_units: self.xe_topology().map(|masks| xe_sub_slices(&masks)),
                megahertz: None,
            },
            b"msm" => Hardware { compute_units: None, megahertz: self.msm_clock() },
            b"asahi" => self.asahi_parameters()?,
            _ => return None,
        })
    }

    fn i915_sub_slices(&self) -> Option<u32> {
        const GETPARAM: u32 = DRIVER_REQUESTS + 6;
        const SUBSLICE_TOTAL: u64 = 33;
        let mut count = 0u32;
        // SAFETY: this is `drm_i915_getparam`, which points to an integer.
        unsafe { self.request(GETPARAM, true, &mut [SUBSLICE_TOTAL, address(&mut count)]) }?;
        Some(count)
    }

    fn xe_topology(&self) -> Option<Vec<u8>> {
        const GT_TOPOLOGY: u64 = 5;
        let mut query = [0, GT_TOPOLOGY, 0, 0, 0];
        // SAFETY: this is `drm_xe_device_query`. With a size of zero, the kernel only fills the size in.
        unsafe { self.request(DRIVER_REQUESTS, true, &mut query) }?;
        let mut masks = vec![0; (query[1] >> 32) as usize];
        query[2] = masks.as_mut_ptr() as u64;
        // SAFETY: likewise, and the data now has that size.
        unsafe { self.request(DRIVER_REQUESTS, true, &mut query) }?;
        Some(masks)
    }

    fn msm_clock(&self) -> Option<u32> {
        const PIPE_3D0: u64 = 0x10;
        const MAX_FREQ: u64 = 4;
        let mut parameter = [PIPE_3D0 | MAX_FREQ << 32, 0, 0];
        // SAFETY: this is `drm_msm_param`, for a parameter that is a number.
        unsafe { self.request(DRIVER_REQUESTS, true, &mut parameter) }?;
        (parameter[1] / 1_000_000).try_into().ok()
    }

    fn asahi_parameters(&self) -> Option<Hardware> {
        /// `drm_asahi_params_global`.
        #[derive(Clone, Copy, Pod, Zeroable)]
        #[repr(C)]
        struct Global {
            identity: [u32; 9],
            max_frequency_khz: u32,
            core_masks: [u64; 64],
            limits: [u64; 5],
        }
        let mut global = Global::zeroed();
        // SAFETY: this is `drm_asahi_get_params`, which points to as many bytes as it says.
        unsafe {
            self.request(DRIVER_REQUESTS, false, &mut [0, address(&mut global), size_of::<Global>() as u64])
        }?;
        Some(Hardware {
            compute_units: Some(global.core_masks.iter().map(|mask| mask.count_ones()).sum()),
            megahertz: Some(global.max_frequency_khz / 1000),
        })
    }
}

fn address<T: Pod>(target: &mut T) -> u64 {
    std::ptr::from_mut(target) as u64
}

/// Counts the sub-slices of the first GT in a series of `drm_xe_query_topology_mask`. Some only compute.
fn xe_sub_slices(mut masks: &[u8]) -> u32 {
    const DSS_GEOMETRY: u16 = 1;
    const DSS_COMPUTE: u16 = 2;
    let mut most = 0;
    while let Some((header, rest)) = masks.split_first_chunk::<8>() {
        let [gt, kind]: [u16; 2] = bytemuck::pod_read_unaligned(&header[..4]);
        let length: u32 = bytemuck::pod_read_unaligned(&header[4..]);
        let Some((mask, rest)) = rest.split_at_checked(length as usize) else { break };
        if gt == 0 && matches!(kind, DSS_GEOMETRY | DSS_COMPUTE) {
            most = mask.iter().map(|byte| byte.count_ones()).sum::<u32>().max(most);
        }
        masks = rest;
    }
    most
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kernel_drivers_clock_is_read() {
        for (file, text, wanted) in [
            ("pp_dpm_sclk", "S: 19Mhz\n0: 500Mhz *\n1: 2475Mhz\n", Some(2475)),
            ("drm/card1/gt_RP0_freq_mhz", "1300\n", Some(1300)),
            ("tile0/gt0/freq0/rp0_freq", "2850\n", Some(2850)),
            ("devfreq/fb000000.gpu/max_freq", "850000000\n", Some(850)),
            ("pp_dpm_sclk", "", None),
        ] {
            let device = tempfile::tempdir().unwrap();
            let path = device.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
            assert_eq!(published_clock(device.path()), wanted, "{file}");
        }
    }

    #[test]
    fn only_the_first_gts_sub_slices_count() {
        let mask = |gt: u8, kind: u8, bits: [u8; 2]| [gt, 0, kind, 0, 2, 0, 0, 0, bits[0], bits[1]];
        let masks =
            [mask(0, 1, [0x0f, 0]), mask(0, 2, [0x0f, 3]), mask(0, 4, [0xff; 2]), mask(1, 2, [0xff; 2])];
        assert_eq!(xe_sub_slices(masks.as_flattened()), 6);
        assert_eq!(xe_sub_slices(&masks.as_flattened()[..19]), 4);
    }
}
