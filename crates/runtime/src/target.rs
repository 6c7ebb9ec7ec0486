//! What the translator is told of a device: its Vulkan features, and what is known of its driver.

use clinker_executor::{Channel, Properties};
use clinker_translator::{
    Element, FloatControls, MatrixProduct, Target, Vulkan,
    probe::{Findings, Probe},
};

pub(crate) fn describe(device: &Properties) -> Target {
    let (features, quirks) = (&device.features, &device.quirks);
    // The translator must know how many elements each work-item holds.
    let has_matrices = quirks.even_matrix_shares
        && features.explicit_local_layout
        && features.int8
        && features.int16
        && features.int64
        && features.float16;
    Target {
        vulkan: [Vulkan::V1_0, Vulkan::V1_1, Vulkan::V1_2][device.vulkan_minor as usize],
        push_constant_bytes: features.push_constant_bytes,
        int8: features.int8,
        int16: features.int16,
        int64: features.int64,
        float16: features.float16,
        float64: features.float64,
        int64_atomics: features.int64_atomics,
        locks_local_longs: features.int64_atomics && !features.local_int64_atomics,
        float_atomic_add: features.float_atomic_add,
        local_float_atomic_add: features.local_float_atomic_add,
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
        keeps_subnormal_floats: features.float_controls[1].denormals && quirks.cheap_subnormal_floats,
        takes_subnormal_floats: false,
        needs_disguise: quirks.miscompiles_integers,
        merges_nested_loops: quirks.merges_nested_loops,
        unguarded_uniform_loads: quirks.unguarded_uniform_loads,
        folds_loosely: quirks.folds_loosely,
        slow_compiler: quirks.slow_compiler,
        prefers_short_code: quirks.prefers_short_code,
        partial_f64_rounding: quirks.partial_f64_rounding,
        unflushed_min_max: quirks.unflushed_min_max,
        rounds_unsigned_twice: quirks.rounds_unsigned_twice,
        loses_loop_values: quirks.loses_loop_values,
        walks_every_path: quirks.walks_every_path,
        busy_invocations: device.compute_units * 384,
        max_nesting: quirks.max_nesting,
        widens_subgroup_barriers: quirks.widens_subgroup_barriers,
        ordered_subgroups: quirks.ordered_subgroups,
        // Only an open device can tell.
        address_tag: 0,
        max_group_items: device.max_group_invocations,
        subgroup_size: features.subgroup_size,
        float_controls: features.float_controls.map(|controls| FloatControls {
            special_values: controls.special_values,
            denormals: controls.denormals,
            round_to_even: controls.round_to_even,
            denormals_tied: controls.denormals_tied,
            rounding_tied: controls.rounding_tied,
        }),
    }
}

/// Adds what a probe has shown. A few cases tell whether `Fma` is fused, whether doubles have all their digits, and what
/// flushes. They cannot prove a tight bound everywhere, so there they only confirm what the conformance suite has shown.
pub(crate) fn improve(target: &mut Target, device: &Properties, probe: Probe, findings: Findings) {
    let quirks = &device.quirks;
    target.fused_fma[probe as usize] = findings.fused_fma;
    target.precise_f64_divide_sqrt |= findings.precise_divide_sqrt;
    target.takes_subnormal_floats |= findings.takes_subnormal_floats;
    target.exact_f64_divide |= findings.exact_divide && quirks.exact_f64_divide;
    target.accurate_exp2 |= findings.accurate_exp2 && quirks.accurate_exp2;
    target.flushes_doubles &= !(findings.keeps_subnormals && quirks.keeps_subnormal_doubles);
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
