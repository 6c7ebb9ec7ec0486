//! What the translator is told of a device: its Vulkan features, and what is known of its driver.

use clinker_executor::{Channel, Driver, Properties};
use clinker_translator::{
    Element, FloatControls, MatrixProduct, Target,
    probe::{Findings, Probe},
};

pub(crate) fn describe(device: &Properties) -> Target {
    let features = &device.features;
    let (nvidia, lavapipe) = (features.driver == Driver::Nvidia, features.driver == Driver::Lavapipe);
    // The translator must know how many elements each work-item holds, which Vulkan does not tell the host.
    // These drivers share them out evenly.
    let has_matrices = (nvidia || lavapipe)
        && features.explicit_local_layout
        && features.int8
        && features.int16
        && features.float16;
    Target {
        push_constant_bytes: features.push_constant_bytes,
        int8: features.int8,
        int16: features.int16,
        float16: features.float16,
        float64: features.float64,
        int64_atomics: features.int64_atomics,
        float_atomic_add: features.float_atomic_add,
        subgroup_clock: features.subgroup_clock,
        device_clock: features.device_clock,
        dot_product: features.dot_product.is_some(),
        matrix_products: device.matrix_products.iter().filter(|_| has_matrices).map(matrix_product).collect(),
        explicit_local_layout: features.explicit_local_layout,
        memory_model: features.memory_model,
        maximal_reconvergence: features.maximal_reconvergence,
        shader_fma: features.shader_fma,
        // `improve` changes these five.
        fused_fma: [false; 3],
        exact_f64_divide: false,
        precise_f64_divide_sqrt: false,
        accurate_exp2: false,
        flushes_doubles: !features.float_controls[2].denormals,
        needs_disguise: nvidia,
        unguarded_uniform_loads: lavapipe,
        folds_loosely: lavapipe,
        slow_compiler: lavapipe,
        partial_f64_rounding: lavapipe,
        unflushed_min_max: lavapipe,
        busy_invocations: device.compute_units * 384,
        // lavapipe stops masking at 80 levels (`LP_MAX_TGSI_NESTING`), and its lowerings add a few.
        max_nesting: lavapipe.then_some(72),
        widens_subgroup_barriers: lavapipe,
        ordered_subgroups: nvidia,
        max_group_items: device.max_group_invocations,
        subgroup_size: features.subgroup_size,
        float_controls: features.float_controls.map(|controls| FloatControls {
            special_values: controls.special_values,
            denormals: controls.denormals,
            round_to_even: controls.round_to_even,
        }),
    }
}

/// Adds what a probe has shown. A few cases tell whether `Fma` is fused, and whether doubles have all their digits.
/// They cannot prove a tight bound everywhere, so there they only confirm what the conformance suite has shown.
pub(crate) fn improve(target: &mut Target, device: &Properties, probe: Probe, findings: Findings) {
    let driver = device.features.driver;
    target.fused_fma[probe as usize] = findings.fused_fma;
    target.precise_f64_divide_sqrt |= findings.precise_divide_sqrt;
    target.exact_f64_divide |= findings.exact_divide && matches!(driver, Driver::Nvidia | Driver::Lavapipe);
    target.accurate_exp2 |= findings.accurate_exp2 && driver == Driver::Nvidia;
    target.flushes_doubles &= !(findings.keeps_subnormals && driver == Driver::Nvidia);
}

fn matrix_product(product: &clinker_executor::MatrixProduct) -> MatrixProduct {
    let element = |channel| match channel {
        Channel::Float16 => Element::Half,
        Channel::Float32 => Element::Float,
        Channel::Sint8 => Element::Char,
        Channel::Uint8 => Element::Uchar,
        Channel::Sint32 => Element::Int,
        Channel::Uint32 => Element::Uint,
        other => unreachable!("no matrix has elements of {other:?}"),
    };
    MatrixProduct { size: product.size, elements: product.elements.map(element) }
}
