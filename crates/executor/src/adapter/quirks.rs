//! Everything that depends on whose driver it is. The rest of the project asks for the effect, never for the vendor.
//!
//! A driver that is not named here gets only what Vulkan promises. A test is a path under `tests/kernels`, or a
//! function in `tests/e2e` or in this crate's tests.

use std::time::Duration;

use ash::vk::{self, DriverId};

use super::mask::Mask;

const AMD: u32 = 0x1002;
const NVIDIA: u32 = 0x10de;
/// It is newer than ash.
const MESA_HONEYKRISP: DriverId = DriverId::from_raw(26);

/// Where a driver is known to do worse than Vulkan promises, or better.
#[derive(Clone, Copy, Debug)]
pub struct Quirks {
    /// Every loop may silently end after 65,535 iterations, so the device must pass a test to be listed. lavapipe
    /// did that before Mesa 26.2. Test: `a_sound_driver_passes_the_loop_test`.
    pub(crate) may_cut_long_loops: bool,
    /// Some of lavapipe's shaders call functions such as `fminf`. It looks for them only among the process's global
    /// symbols, which lack them unless the program links libm, and then calls a null pointer.
    /// Test: `a_program_need_not_link_the_maths_library`.
    pub(crate) needs_global_libm: bool,
    /// A buffer's device address is the address of its mapping, since lavapipe's and SwiftShader's shaders run in this
    /// process. Each allocation is checked. Test: `shared_memory_has_one_address`.
    pub(crate) device_addresses_are_host_addresses: bool,
    /// Device addresses are low enough for the host to map, as an H100's are, so no buffer is made to find out.
    /// Test: `shared_memory_has_one_address`.
    pub(crate) mappable_addresses: bool,
    /// The copy engines are made for the bus: within an H100's memory they are several times slower than a
    /// shader. Test: `large_copies_work_at_any_alignment`.
    pub(crate) slow_copy_engine: bool,
    /// If all of the device's memory can be mapped, the host makes a small transfer sooner than a submission
    /// would. Measured on an H100. Test: `random_commands_agree_with_a_serial_model`.
    pub(crate) fast_aperture: bool,
    /// Each queue after the first makes `vkCreateDevice` slower by about 20 ms. Measured on an H100. Only speed
    /// depends on it. Test: `a_program_gets_the_streams_that_it_used_before`.
    pub slow_queue_creation: bool,
    /// A pipeline that is made while another thread submits may run a destroyed one's code, in all work-groups or a part,
    /// as if an instruction cache were stale. On an H200's compute queue, a plain Vulkan program saw that in 26 of 31,992
    /// pipelines, and in none of 25,546 with a lock around both calls. So such a pipeline is made again while the queues
    /// are locked, which its cache or the driver's keeps short. Test: `threads_that_keep_building_each_run_their_own_code`.
    pub(crate) runs_stale_code: bool,
    /// The kernel's driver may kill a job that takes this long, and signal its semaphore all the same. In Linux that
    /// is 2 s for amdgpu (`lockup_timeout`), 5 s for xe (`job_timeout_ms`) and panthor (`JOB_TIMEOUT_MS`), and 500 ms
    /// for panfrost (`JOB_TIMEOUT_MS`) and msm (`DRM_MSM_HANGCHECK_DEFAULT_PERIOD`). Every GPU but AMD's is given the
    /// shortest. A CPU has no limit. Nor has NVIDIA's own driver on a GPU without a display, and as we cannot tell
    /// those from the others, none of them is given one.
    /// Tests: `long_work_is_cut_into_jobs_that_a_watchdog_lets_finish`, `a_killed_job_loses_the_device`.
    pub(crate) job_time_limit: Option<Duration>,
    /// No work-group may have more sub-groups. Turnip exits the process if one with a barrier has more than its stack
    /// of branches can serve, which for the deepest shader is eight (`ir3_get_reg_independent_max_waves`).
    /// Test: `tests/drivers/kernels/demanding.cl`, in the driver matrix.
    pub(crate) most_subgroups: Option<u32>,

    /// 5- and 6-bit channels are read through 8 bits, as on NVIDIA's GPUs, which is too inexact for OpenCL.
    /// Test: the conformance suite's image reads.
    pub inexact_packed_channels: bool,
    /// Sub-groups progress independently, as AMD's wavefronts and NVIDIA's warps do.
    /// Test: the conformance suite's sub-group tests.
    pub independent_subgroups: bool,
    /// Sub-groups hold consecutive local ids, and only the last is partial, as NVIDIA's warps do. ANV lays them
    /// out in tiles (`brw_nir_lower_cs_intrinsics.c`). Test: `groups/scans-go-by-local-id.cl`.
    pub ordered_subgroups: bool,
    /// The work-items of a sub-group hold equal shares of a cooperative matrix. Vulkan does not tell the host.
    /// Test: `every_listed_product_is_computed`.
    pub even_matrix_shares: bool,

    /// NVIDIA's compiler gets some integer patterns wrong, which the translator's `disguise` pass lists.
    /// lavapipe runs that pass's output when it is masked as a GPU.
    /// Tests: `builtins/bytes-of-a-short-swapped.cl`, `loads_reach_the_indices_that_are_computed`.
    pub miscompiles_integers: bool,
    /// NVIDIA's machine code has one header for a loop and an inner one that starts it, and keeps the outer loop's counter
    /// in a register that work-items in different trips share. Test: `control/inner-loops-without-counters.cl`.
    pub merges_nested_loops: bool,
    /// lavapipe runs a load from a uniform address even in a branch that no work-item takes.
    /// Test: `pointer-compare-subtract-and-null.cl`.
    pub unguarded_uniform_loads: bool,
    /// lavapipe's sub-groups run in lockstep, and it takes a barrier for one as a barrier for the work-group.
    /// Test: `groups/sub-group-barriers-in-one-sub-group.cl`.
    pub widens_subgroup_barriers: bool,
    /// Control flow is wrong beyond this depth. lavapipe stops masking at 80 levels (`LP_MAX_TGSI_NESTING`), and
    /// its lowerings add a few. Test: the translator's
    /// `chains_do_not_nest_and_loops_past_the_drivers_limit_are_refused`.
    pub max_nesting: Option<usize>,
    /// Compiling is slow beside running, as with lavapipe's LLVM. Only speed depends on it, so the benchmark's
    /// build times are its test.
    pub slow_compiler: bool,
    /// Unrolling a short loop with a long body was measured to gain on NVIDIA's GPUs alone. On AMD it gives up to
    /// twelve times the code of clang's own target, and on Intel it spills. Test: the driver matrix's figures.
    pub prefers_short_code: bool,

    /// lavapipe takes `x * 0` for zero and the like, whatever the float controls.
    /// Test: `floats/zero-that-only-the-driver-finds.cl`.
    pub folds_loosely: bool,
    /// lavapipe's `Trunc`, `Floor`, `Ceil` and `RoundEven` may leave a double above 2²⁴ as it is.
    /// Test: `double_functions_are_within_their_bounds`, though keeping subnormal doubles takes the same route there.
    pub partial_f64_rounding: bool,
    /// lavapipe's `NMin` and `NMax` compare subnormal numbers as zeros, but return them unchanged.
    /// Test: `floats/extremes-of-subnormals.cl`, which Mesa 26.2 passes without this too.
    pub unflushed_min_max: bool,
    /// SwiftShader converts an unsigned word's low 31 bits to a float, and then adds 2³¹, which rounds again.
    /// Test: `longs/to-and-from-floats.cl`.
    pub rounds_unsigned_twice: bool,
    /// After a loop, SwiftShader gives each lane what a load gave in the sub-group's last trip: zero, if it had left.
    /// Test: `control/loads-outlive-their-loop.cl`.
    pub loses_loop_values: bool,
    /// SwiftShader's `ExistsPath` follows every shortest path through a loop, and each selection with two arms doubles
    /// them: thirty in a row take gigabytes. Test: `control/many-branches-in-one-loop.cl`.
    pub walks_every_path: bool,
    /// 64-bit division is correctly rounded, if a probe agrees. A probe's few cases cannot prove a tight bound,
    /// so the evidence is the conformance suite. Test: `probes_leave_known_drivers_their_own_instructions`.
    pub exact_f64_divide: bool,
    /// 32-bit `Exp2` is within 2 ULP, if a probe agrees. The evidence and the test are the same.
    pub accurate_exp2: bool,
    /// Subnormal doubles are kept with no float control, if a probe agrees. The evidence is the same.
    /// Test: `builtins/subnormal-doubles.cl`.
    pub keeps_subnormal_doubles: bool,
    /// Subnormal floats are worth asking for, where the device offers them. With NVIDIA's own driver, float modes
    /// change which instructions are chosen, and cost speed. Test: the driver matrix's figures.
    pub cheap_subnormal_floats: bool,
}

impl Quirks {
    pub(super) fn of(driver: DriverId, version: u32, vendor: u32, is_cpu: bool, mask: Mask) -> Quirks {
        let swiftshader = driver == DriverId::GOOGLE_SWIFTSHADER;
        let (nvidia, lavapipe) = (driver == DriverId::NVIDIA_PROPRIETARY, driver == DriverId::MESA_LLVMPIPE);
        // lavapipe, masked as a discrete GPU, takes the routes that are meant for NVIDIA, so that they are tested.
        let like_nvidia = (nvidia || lavapipe) && !mask.extras;
        // With its extras masked, any driver is taken to have a limit, so that those routes are tested.
        let has_time_limit = (mask.extras || !nvidia && !is_cpu) && !mask.watchdog;
        Quirks {
            may_cut_long_loops: lavapipe && version < vk::make_api_version(0, 26, 2, 0),
            needs_global_libm: lavapipe,
            device_addresses_are_host_addresses: lavapipe || swiftshader,
            mappable_addresses: nvidia,
            slow_copy_engine: like_nvidia,
            fast_aperture: like_nvidia,
            slow_queue_creation: like_nvidia,
            runs_stale_code: nvidia || like_nvidia && mask.units,
            job_time_limit: has_time_limit.then_some(Duration::from_millis(if vendor == AMD {
                2000
            } else {
                500
            })),
            most_subgroups: (driver == DriverId::MESA_TURNIP).then_some(8),

            inexact_packed_channels: vendor == NVIDIA,
            independent_subgroups: matches!(vendor, AMD | NVIDIA),
            ordered_subgroups: nvidia,
            even_matrix_shares: nvidia || lavapipe,

            miscompiles_integers: nvidia || lavapipe && mask.units,
            merges_nested_loops: nvidia || lavapipe && mask.units,
            unguarded_uniform_loads: lavapipe,
            widens_subgroup_barriers: lavapipe,
            max_nesting: lavapipe.then_some(72),
            slow_compiler: lavapipe && !mask.units,
            prefers_short_code: vendor != NVIDIA && !is_cpu,

            folds_loosely: lavapipe,
            partial_f64_rounding: lavapipe,
            unflushed_min_max: lavapipe,
            rounds_unsigned_twice: swiftshader,
            loses_loop_values: swiftshader,
            walks_every_path: swiftshader,
            exact_f64_divide: nvidia || lavapipe,
            accurate_exp2: nvidia,
            keeps_subnormal_doubles: nvidia,
            cheap_subnormal_floats: !nvidia,
        }
    }
}

/// Vulkan 1.0 has no sub-groups, but work-groups are still best a multiple of the hardware's width.
pub(super) fn unstated_subgroup_size(driver: DriverId) -> u32 {
    if driver == DriverId::MESA_TURNIP { 64 } else { 16 }
}

pub(super) fn vendor_name(vendor: u32, driver: DriverId) -> Option<&'static str> {
    Some(match vendor {
        // It gives Mesa's id for the vendor's.
        _ if driver == MESA_HONEYKRISP => "Apple",
        AMD => "AMD",
        0x1010 => "Imagination",
        0x106b => "Apple",
        NVIDIA => "NVIDIA",
        0x13b5 => "Arm",
        0x14e4 => "Broadcom",
        0x5143 => "Qualcomm",
        0x8086 => "Intel",
        _ => return None,
    })
}
