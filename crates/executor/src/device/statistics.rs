//! What a driver's compiler says of a pipeline, through `VK_KHR_pipeline_executable_properties`.

use ash::{khr, vk};

use super::logical::LogicalDevice;
use crate::error::Result;

/// A driver's figures for one pipeline. Each is `None` where the driver does not tell. Drivers count in their own
/// units, so figures compare only within one driver.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// The length of the machine code, in instructions.
    pub instructions: Option<u64>,
    /// The registers in use: vector registers, on AMD.
    pub registers: Option<u64>,
    /// The values, or the stores, that went to memory for lack of registers. On AMD, also the scalar registers that
    /// went to lanes of vector ones.
    pub spills: Option<u64>,
    /// The memory that holds spills and private arrays: a work-item's or a sub-group's.
    pub scratch_bytes: Option<u64>,
    /// The width that the compiler chose, or was given.
    pub subgroup_size: Option<u32>,
    /// Every figure, under the driver's own name for it.
    pub all: Vec<(String, String)>,
}

// Vulkan leaves the names to drivers. Mesa's are in `util/shader_stats.xml` and `nvk_shader.c`.
const INSTRUCTIONS: &[&str] = &["Instructions", "Instruction Count"];
const REGISTERS: &[&str] =
    &["VGPRs", "Max live registers", "Registers used", "GPRs", "Number of GPRs", "Register Count"];
const SPILLS: &[&str] =
    &["Spilled VGPRs", "Spills", "Spill Count", "TMU Spills", "Spills to memory", "STP Count"];
const SCALAR_SPILLS: &[&str] = &["Spilled SGPRs"];
const SCRATCH_BYTES: &[&str] =
    &["Scratch size", "Scratch Memory Size", "Scratch", "Spill Size", "SLM size", "Local Memory Size"];

impl Statistics {
    /// # Safety
    /// The pipeline is the device's, and was made to capture statistics.
    pub(super) unsafe fn read(device: &LogicalDevice, pipeline: vk::Pipeline) -> Result<Statistics> {
        let instance = device.adapter.physical.instance();
        let calls = khr::pipeline_executable_properties::Device::new(instance, &device.raw);
        let whole = vk::PipelineInfoKHR::default().pipeline(pipeline);
        // SAFETY: the caller's contract.
        let Some(&executable) = unsafe { calls.get_pipeline_executable_properties(&whole) }?.first() else {
            return Ok(Statistics::default());
        };
        let first = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
        // SAFETY: likewise, and the pipeline has an executable at index zero.
        let figures = unsafe { calls.get_pipeline_executable_statistics(&first) }?;
        let named = figures.iter().map(|figure| {
            (figure.name_as_c_str().unwrap_or_default().to_string_lossy().into_owned(), text_of(figure))
        });
        let subgroup_size = Some(executable.subgroup_size).filter(|&size| size != 0);
        Ok(Statistics { subgroup_size, ..Statistics::of(named.collect()) })
    }

    fn of(all: Vec<(String, String)>) -> Statistics {
        let find = |names: &[&str]| {
            let is_wanted = |name: &str| names.iter().any(|wanted| wanted.eq_ignore_ascii_case(name));
            all.iter().find(|(name, _)| is_wanted(name)).and_then(|(_, value)| value.parse::<u64>().ok())
        };
        Statistics {
            instructions: find(INSTRUCTIONS),
            registers: find(REGISTERS),
            spills: find(SPILLS).map(|spills| spills + find(SCALAR_SPILLS).unwrap_or(0)),
            // NVIDIA's driver sets a bit above the size.
            scratch_bytes: find(SCRATCH_BYTES).map(|bytes| bytes & u64::from(u32::MAX)),
            subgroup_size: None,
            all,
        }
    }
}

fn text_of(figure: &vk::PipelineExecutableStatisticKHR<'_>) -> String {
    use vk::PipelineExecutableStatisticFormatKHR as Format;
    // SAFETY: the format says which member of the union the driver wrote.
    unsafe {
        match figure.format {
            Format::BOOL32 => (figure.value.b32 != 0).to_string(),
            Format::INT64 => figure.value.i64.to_string(),
            Format::UINT64 => figure.value.u64.to_string(),
            Format::FLOAT64 => figure.value.f64.to_string(),
            _ => String::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_found_under_each_drivers_names() {
        let read = |figures: &[(&str, &str)]| {
            let found =
                Statistics::of(figures.iter().map(|&(name, value)| (name.into(), value.into())).collect());
            [found.instructions, found.registers, found.spills, found.scratch_bytes]
        };
        let radv = [("SGPRs", "16"), ("VGPRs", "24"), ("Spilled VGPRs", "3"), ("Instructions", "90")];
        assert_eq!(read(&radv), [Some(90), Some(24), Some(3), None]);
        assert_eq!(read(&[("Spilled SGPRs", "2"), ("Spilled VGPRs", "3")]), [None, None, Some(5), None]);
        assert_eq!(read(&[("Instruction count", "7"), ("SLM size", "64")]), [Some(7), None, None, Some(64)]);
        let nvidia = [("Register Count", "32"), ("Local Memory Size", "68719476752")];
        assert_eq!(read(&nvidia), [None, Some(32), None, Some(16)]);
    }
}
