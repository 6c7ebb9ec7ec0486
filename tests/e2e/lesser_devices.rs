//! The devices that the test layer imitates, with the validation layer holding the library to their limits.
//!
//! `CLINKER_TEST_PROFILE=NAME` runs any other test on one.

use std::env;

use clinker_examples::{KernelArg, Session, sys::*};
use clinker_layer::{PROFILES, Profile};
use clinker_tests::{Seen, watching_environment};

use crate::{
    harness::session,
    raw::{on_profiles, run_tests},
    trial::{Trials, passes},
};

#[test]
fn each_offers_only_what_it_has_and_runs_that() {
    let Some(name) = on_profiles(PROFILES.iter().map(|profile| profile.name)) else { return };
    let (cl, profile) = (session(), PROFILES.iter().find(|profile| profile.name == name).unwrap());
    check_offer(&cl, profile);
    check_what_it_lacks(&cl, profile);

    let (trials, watched) = (Trials::new(), tempfile::tempdir().unwrap());
    passes(trials.command("tour").envs(watching_environment(watched.path())));
    assert_eq!(Seen::new().new_problems(watched.path()), "");
}

/// Each of these profiles takes a route through the translator that the real device does not.
#[test]
fn older_spirv_and_locked_atomics_compute_the_same() {
    if env::var_os("CLINKER_TEST_PROFILE").is_some()
        || !session().device.info(CL_DEVICE_NAME).unwrap().text().contains("llvmpipe")
    {
        return;
    }
    for (profile, files) in [
        ("anv", "groups/local-longs-are-atomic.cl"),
        ("anv", "control/spin-locks-made-of-loops.cl"),
        ("vulkan-1.1", "basics"),
        ("vulkan-1.0", "basics"),
    ] {
        let files = format!("{}/kernels/{files}", env!("CARGO_MANIFEST_DIR"));
        run_tests(&["files::kernels"], &[("CLINKER_TEST_PROFILE", profile), ("CLINKER_TEST_FILES", &files)]);
    }
}

/// With this mask, lavapipe gets the code in which values are hidden from NVIDIA's compiler.
#[test]
fn hidden_values_compute_the_same() {
    for files in ["control/spin-locks.cl", "longs", "memory/least-int-among-floats-in-relaxed-maths.cl"] {
        let files = format!("{}/kernels/{files}", env!("CARGO_MANIFEST_DIR"));
        run_tests(&["files::kernels"], &[("CLINKER_MASK", "units"), ("CLINKER_TEST_FILES", &files)]);
    }
}

fn check_offer(cl: &Session, profile: &Profile) {
    let has = |extension| cl.device.has_extension(extension).unwrap();
    let number = |name| cl.device.info(name).unwrap().value::<u32>();
    assert_eq!((has("cl_khr_fp64"), has("cl_khr_int64_base_atomics")), (profile.float64, profile.is_desktop));
    assert_eq!([CL_DEVICE_MAX_READ_IMAGE_ARGS, CL_DEVICE_MAX_WRITE_IMAGE_ARGS].map(number), profile.images);
    assert_eq!(
        cl.device.info(CL_DEVICE_MAX_WORK_GROUP_SIZE).unwrap().value::<u64>(),
        u64::from(profile.group_items)
    );
    assert_eq!(
        number(CL_DEVICE_HOST_UNIFIED_MEMORY),
        u32::from(profile.name == "anv" || profile.name.starts_with("vulkan"))
    );
    let [memory, largest] = [CL_DEVICE_GLOBAL_MEM_SIZE, CL_DEVICE_MAX_MEM_ALLOC_SIZE]
        .map(|name| cl.device.info(name).unwrap().value::<u64>());
    assert!(largest >= (memory / 4).min(1 << 30), "{largest} of {memory}");
    let optional = [
        has("cl_khr_fp16"),
        has("cl_khr_subgroup_ballot"),
        number(CL_DEVICE_MAX_NUM_SUB_GROUPS) != 0,
        number(CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT) != 0,
    ];
    let has_subgroups = !["minimal", "vulkan-1.0"].contains(&profile.name);
    assert_eq!(optional, [profile.name != "minimal", has_subgroups, has_subgroups, has_subgroups]);
}

/// Asking for more gives an error, and nothing invalid reaches the driver.
fn check_what_it_lacks(cl: &Session, profile: &Profile) {
    if profile.name == "minimal" {
        let overload = include_str!("../kernels/overload-leaves-built-ins-visible.cl");
        cl.context
            .build(format!("#ifdef __opencl_c_images\n#error\n#endif\n{overload}"), "-cl-std=CL3.0 -Werror")
            .unwrap();

        let shuffle = "int __attribute__((overloadable)) __spirv_GroupNonUniformShuffle(int, int, uint);
            kernel void k(global int *out) { *out = __spirv_GroupNonUniformShuffle(3, *out, 1u); }";
        let log = cl.context.build(shuffle, "").unwrap_err().detail;
        return assert!(log.contains("does not support sub-group shuffles"), "{log}");
    }

    let image = cl.context.image_2d(CL_RGBA, CL_FLOAT, [1, 1]).unwrap();
    let most = profile.images[1] as usize;
    for (count, code) in [(most.min(4), CL_SUCCESS), (most + 1, CL_OUT_OF_RESOURCES)] {
        let each =
            |text: &str| (0..count).map(|index| text.replace('#', &index.to_string())).collect::<Vec<_>>();
        let (parameters, writes) =
            (each("write_only image2d_t i#").join(","), each("write_imagef(i#, 0, 1);").concat());
        let kernel = cl.kernel(&format!("kernel void k({parameters}) {{ {writes} }}"), "k").unwrap();
        kernel.set_args(&vec![&image as &dyn KernelArg; count]).unwrap();
        assert_eq!(cl.queue.task(&kernel).err().map_or(CL_SUCCESS, |error| error.code), code);
    }
}
