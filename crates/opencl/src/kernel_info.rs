//! Queries about kernels, their arguments, and their work-groups and sub-groups.

use std::slice;

use clinker_runtime::{Kernel, Needs};
use clinker_translator::{Arg, ArgKind, ImageAccess};

use crate::prelude::*;

entry!(
    #[version("1.0")]
    fn clGetKernelInfo(
        kernel: cl_kernel,
        name: cl_kernel_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        // SAFETY: the three parameters are those of a query.
        kernel_info(&*Kernel::from_handle(kernel)?, name, unsafe { InfoOut::new(size, value, size_ret) })
    }

    #[version("1.2")]
    fn clGetKernelArgInfo(
        kernel: cl_kernel,
        index: cl_uint,
        name: cl_kernel_arg_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        // SAFETY: the three parameters are those of a query.
        arg_info(Kernel::from_handle(kernel)?.arg_info(index)?, name, unsafe {
            InfoOut::new(size, value, size_ret)
        })
    }

    #[version("1.0")]
    fn clGetKernelWorkGroupInfo(
        kernel: cl_kernel,
        device: cl_device_id,
        name: cl_kernel_work_group_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let kernel = Kernel::from_handle(kernel)?;
        // SAFETY: the three parameters are those of a query.
        group_info(needs(&kernel, device)?, name, unsafe { InfoOut::new(size, value, size_ret) })
    }

    #[version("2.1")]
    fn clGetKernelSubGroupInfo(
        kernel: cl_kernel,
        device: cl_device_id,
        name: cl_kernel_sub_group_info,
        input_size: usize,
        input: *const c_void,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<Written> {
        let kernel = Kernel::from_handle(kernel)?;
        let is_sizes = !input.is_null() && [8, 16, 24].contains(&input_size);
        // SAFETY: `input` has `input_size` bytes.
        let bytes = is_sizes.then(|| unsafe { slice::from_raw_parts(input.cast::<u8>(), input_size) });
        let sizes: Vec<_> =
            bytes.unwrap_or_default().as_chunks().0.iter().copied().map(usize::from_ne_bytes).collect();
        // SAFETY: the three parameters are those of a query.
        subgroup_info(needs(&kernel, device)?, name, &sizes, unsafe { InfoOut::new(size, value, size_ret) })
    }
);

fn needs(kernel: &Kernel, device: cl_device_id) -> Result<Needs<'_>> {
    kernel.needs((!device.is_null()).then(|| Device::lookup(device)).transpose()?)
}

fn kernel_info(kernel: &Kernel, name: cl_kernel_info, out: InfoOut<'_>) -> Result<Written> {
    match name {
        CL_KERNEL_FUNCTION_NAME => out.put_str(&kernel.info().name),
        CL_KERNEL_NUM_ARGS => out.put::<cl_uint>(kernel.info().args.len() as cl_uint),
        CL_KERNEL_REFERENCE_COUNT => out.put::<cl_uint>(kernel.reference_count()),
        CL_KERNEL_CONTEXT => out.put::<cl_context>(kernel.context().handle()),
        CL_KERNEL_PROGRAM => out.put::<cl_program>(kernel.program().handle()),
        CL_KERNEL_ATTRIBUTES => out.put_str(attributes(kernel)),
        _ => out.unknown(name),
    }
}

/// The specification gives attributes only to kernels built from source.
fn attributes(kernel: &Kernel) -> String {
    let info = kernel.info();
    let sized = |name, size: Option<[u32; 3]>| size.map(|[x, y, z]| format!("{name}({x},{y},{z})"));
    let all = [
        sized("reqd_work_group_size", info.required_group_size),
        sized("work_group_size_hint", info.group_size_hint),
        info.vec_type_hint.as_ref().map(|name| format!("vec_type_hint({name})")),
        info.required_subgroup_size.map(|size| format!("intel_reqd_sub_group_size({size})")),
    ];
    all.into_iter().flatten().filter(|_| kernel.program().source().is_some()).collect::<Vec<_>>().join(" ")
}

fn arg_info(arg: &Arg, name: cl_kernel_arg_info, out: InfoOut<'_>) -> Result<Written> {
    let missing = || Error::new(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "the module does not record this");
    match name {
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => out.put::<cl_kernel_arg_address_qualifier>(match arg.kind {
            ArgKind::Global | ArgKind::Image(..) => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            ArgKind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ArgKind::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
            ArgKind::Value { .. } | ArgKind::Sampler => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => out.put::<cl_kernel_arg_access_qualifier>(match arg.kind {
            ArgKind::Image(_, ImageAccess::Read) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
            ArgKind::Image(_, ImageAccess::Write) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            ArgKind::Image(_, ImageAccess::ReadWrite) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        }),
        CL_KERNEL_ARG_TYPE_QUALIFIER => {
            let qualifiers = [
                (arg.is_const || arg.kind == ArgKind::Constant, CL_KERNEL_ARG_TYPE_CONST),
                (arg.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
                (arg.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
            ];
            // The C header makes this a 64-bit field, though opencl-sys does not.
            out.put::<cl_bitfield>(
                qualifiers.into_iter().filter(|(on, _)| *on).map(|(_, bit)| u64::from(bit)).sum(),
            )
        }
        CL_KERNEL_ARG_TYPE_NAME => out.put_str(arg.type_name.as_ref().ok_or_else(missing)?),
        CL_KERNEL_ARG_NAME => out.put_str(arg.name.as_ref().ok_or_else(missing)?),
        _ => out.unknown(name),
    }
}

fn group_info(needs: Needs<'_>, name: cl_kernel_work_group_info, out: InfoOut<'_>) -> Result<Written> {
    match name {
        CL_KERNEL_WORK_GROUP_SIZE => out.put::<usize>(needs.max_group_items),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => out
            .put::<[usize; 3]>(needs.info.required_group_size.unwrap_or_default().map(|size| size as usize)),
        CL_KERNEL_LOCAL_MEM_SIZE => out.put::<cl_ulong>(needs.local_bytes),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            out.put::<usize>(needs.device.target().subgroup_size as usize)
        }
        CL_KERNEL_PRIVATE_MEM_SIZE => out.put::<cl_ulong>(needs.private_bytes),
        // Vulkan does not tell what the driver spills.
        CL_KERNEL_SPILL_MEM_SIZE_INTEL if needs.device.has("cl_intel_required_subgroup_size") => {
            out.put::<cl_ulong>(0)
        }
        CL_KERNEL_GLOBAL_WORK_SIZE => bail!(CL_INVALID_VALUE, "only built-in kernels have a largest range"),
        _ => out.unknown(name),
    }
}

fn subgroup_info(
    needs: Needs<'_>,
    name: cl_kernel_sub_group_info,
    input: &[usize],
    out: InfoOut<'_>,
) -> Result<Written> {
    ensure!(needs.device.max_subgroups() != 0, CL_INVALID_OPERATION, "the device has no sub-groups");
    let subgroup_size = needs.device.target().subgroup_size as usize;
    let subgroups_in =
        |size: &[usize]| size.iter().copied().fold(1, usize::saturating_mul).div_ceil(subgroup_size);
    match (name, input) {
        (CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, [_, ..]) => out.put::<usize>(subgroup_size),
        (CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, [_, ..]) => out.put::<usize>(subgroups_in(input)),
        (CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[count]) => {
            let dimensions = (out.capacity() / size_of::<usize>()).clamp(1, 3);
            let required = needs.info.required_group_size.map(|size| size.map(|size| size as usize));
            let size = required.unwrap_or([count.saturating_mul(subgroup_size), 1, 1]);
            let is_possible = count != 0
                && subgroups_in(&size) == count
                && size[0] <= needs.max_group_items.min(needs.device.properties().max_group_size[0] as usize)
                && size[dimensions..].iter().all(|&size| size == 1);
            out.put_slice::<usize>(&if is_possible { size } else { [0; 3] }[..dimensions])
        }
        (CL_KERNEL_MAX_NUM_SUB_GROUPS, _) => out.put::<usize>(subgroups_in(&[needs.max_group_items])),
        (CL_KERNEL_COMPILE_NUM_SUB_GROUPS, _) => {
            out.put::<usize>(needs.info.required_subgroups.unwrap_or(0) as usize)
        }
        (CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, _) => {
            out.put::<usize>(needs.info.required_subgroup_size.unwrap_or(0) as usize)
        }
        _ => {
            bail!(CL_INVALID_VALUE, "there is no sub-group query {name:#x} that takes {} sizes", input.len())
        }
    }
}
