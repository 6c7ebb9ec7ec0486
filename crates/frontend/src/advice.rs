//! Notes for errors whose cause clang's own words hide.

use crate::{Request, Standard, toolchain::Toolchain};

/// The starts of the names of a family of built-in functions, and the feature of OpenCL C 3.0 that it needs.
const FAMILIES: [(&[&str], &str); 2] = [
    (
        &[
            "sub_group_",
            "get_sub_group_",
            "get_num_sub_groups",
            "get_max_sub_group_",
            "get_enqueued_num_sub_groups",
        ],
        "__opencl_c_subgroups",
    ),
    (
        &[
            "work_group_all",
            "work_group_any",
            "work_group_broadcast",
            "work_group_reduce_",
            "work_group_scan_",
        ],
        "__opencl_c_work_group_collective_functions",
    ),
];

/// What to add to the log of a compilation with errors. Without a family's feature, clang finds its functions
/// undeclared, or else ambiguous among the overloads that extensions add.
pub(crate) fn notes(log: &str, request: &Request<'_>, toolchain: &Toolchain) -> String {
    let errors = || log.lines().filter_map(|line| line.split_once("error: ")?.1.split('\'').nth(1));
    let note = |&(starts, feature): &(&[&str], &str)| {
        let is_member = |name: &&str| starts.iter().any(|start| name.starts_with(start));
        let name =
            errors().filter(is_member).find(|&name| toolchain.has_built_in_among(&[name.into()].into()))?;
        if !request.dialect.features.iter().any(|has| has == feature) {
            return Some(format!("note: '{name}' needs {feature}, which the device lacks\n"));
        }
        (request.options.standard < Standard::V2_0).then(|| {
            format!("note: '{name}' is not part of OpenCL C 1.x; add -cl-std=CL3.0 to the build options\n")
        })
    };
    let refuses_pointers = request.options.standard >= Standard::V2_0
        && log.contains("error: struct kernel parameters may not contain pointers");
    let pointers = refuses_pointers.then(|| {
        format!(
            "note: clang {} refuses this; use clang 19, or pass the pointer as a ulong\n",
            toolchain.version
        )
    });
    FAMILIES.iter().filter_map(note).chain(pointers).collect()
}
