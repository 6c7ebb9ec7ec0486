//! The range of a launch, and what OpenCL requires of it.

use clinker_translator::Layout;
use opencl_sys::*;

use super::grid::{Limits, Tiling};
use crate::{Device, Error, Result, ensure, program::Code};

/// The range of a launch. An unused dimension has size one and offset zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    /// From one to three.
    pub dimensions: u32,
    /// The first global id.
    pub offset: [u64; 3],
    /// The number of work-items.
    pub global: [u64; 3],
    /// The size of a work-group, if the application chose one.
    pub local: Option<[u64; 3]>,
}

#[inline]
pub(super) fn limits(device: &Device) -> Limits {
    let properties = device.properties();
    Limits {
        group_items: properties.max_group_invocations,
        group_size: properties.max_group_size,
        group_count: properties.max_group_count,
        subgroup_size: device.target().subgroup_size,
        compute_units: properties.compute_units,
    }
}

/// The work-group size that the application asks for, or else the kernel.
#[inline]
pub(super) fn stated_group_size(code: &Code, range: &NdRange) -> Option<[u64; 3]> {
    let (info, subgroup_size) = (&code.source.info, u64::from(code.source.device.target().subgroup_size));
    let required = || info.required_group_size.map(|size| size.map(u64::from));
    let of_subgroups = || info.required_subgroups.map(|count| [u64::from(count) * subgroup_size, 1, 1]);
    range.local.or_else(required).or_else(of_subgroups)
}

/// The work-groups for a launch that states none.
pub(super) fn choose_tiling(device: &Device, layout: &Layout, global: [u64; 3]) -> Tiling {
    let (not_empty, limits) = (global.map(|size| size.max(1)), limits(device));
    match layout.full_subgroups {
        true => Tiling::of_whole_subgroups(not_empty, &limits),
        false => Tiling::choose(not_empty, &limits, layout.uses_groups),
    }
}

/// Fails with the specification's code unless the kernel can be launched over a range.
#[inline]
pub(super) fn check(code: &Code, range: &NdRange) -> Result<()> {
    let NdRange { offset, global, .. } = *range;
    let fits = (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some());
    ensure!(fits, CL_INVALID_GLOBAL_OFFSET, "offset {offset:?} with size {global:?} overflows");
    let Some(local) = stated_group_size(code, range) else { return Ok(()) };

    let (info, limits) = (&code.source.info, limits(code.source.device));
    let subgroup_size = u64::from(limits.subgroup_size);
    let required = info.required_group_size.map(|size| size.map(u64::from));
    let required_subgroups = info.required_subgroups.map(u64::from);
    let wrong =
        |why: String| Err(Error::new(CL_INVALID_WORK_GROUP_SIZE, format!("work-group size {local:?} {why}")));
    let items = local.into_iter().fold(1, u64::saturating_mul);
    if let Some(required) = required.filter(|&required| required != local) {
        return wrong(format!("is not the {required:?} that the kernel requires"));
    }
    if items == 0 || items > limits.group_items.into() {
        return wrong(format!("must have 1 to {} work-items", limits.group_items));
    }
    let largest = limits.group_size;
    let fits = (0..3).all(|axis| local[axis] <= largest[axis].into());
    ensure!(fits, CL_INVALID_WORK_ITEM_SIZE, "work-group size {local:?} exceeds the device's {largest:?}");
    if let Some(count) = required_subgroups.filter(|&count| count != items.div_ceil(subgroup_size)) {
        return wrong(format!("does not have the {count} sub-groups that the kernel requires"));
    }
    if code.needs_uniform_groups && (0..3).any(|axis| !global[axis].is_multiple_of(local[axis])) {
        return wrong(format!("does not divide {global:?}, which only -cl-std=CL2.0 and later allow"));
    }
    Ok(())
}
