//! Hiding abilities, for tests.

use std::str::FromStr;

use crate::error::Error;

/// Abilities to hide, so that one device can stand in for lesser ones. The default hides nothing.
///
/// It parses from a comma-separated list of its fields' names, in which `minimal` means all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask {
    /// Hide `shaderFloat64`.
    pub fp64: bool,
    /// Hide 8- and 16-bit types.
    pub narrow: bool,
    /// Hide `shaderInt64`, and with it 64-bit atomics.
    pub int64: bool,
    /// Hide explicit layout of workgroup memory.
    pub layout: bool,
    /// Hide every other optional feature and extension.
    pub extras: bool,
    /// Lower limits: 128 bytes of push constants, 65,535 groups of 256, 16 KiB of local memory, and
    /// 256 MiB in one allocation.
    pub limits: bool,
    /// Treat device memory as out of the host's reach, as on a discrete GPU.
    pub unified: bool,
    /// Report one compute unit, so that a small range is enough to fill the device, and unroll as for a GPU.
    pub units: bool,
    /// Treat the driver as one that never kills a job.
    pub watchdog: bool,
}

impl Mask {
    /// A device that has only what is required.
    pub const MINIMAL: Mask = Mask {
        fp64: true,
        narrow: true,
        int64: true,
        layout: true,
        extras: true,
        limits: true,
        unified: true,
        units: false,
        watchdog: false,
    };
}

impl FromStr for Mask {
    type Err = Error;

    fn from_str(list: &str) -> Result<Mask, Error> {
        let mut mask = Mask::default();
        for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            match name {
                "minimal" => mask = Mask { units: mask.units, watchdog: mask.watchdog, ..Mask::MINIMAL },
                "fp64" => mask.fp64 = true,
                "narrow" => mask.narrow = true,
                "int64" => mask.int64 = true,
                "layout" => mask.layout = true,
                "extras" => mask.extras = true,
                "limits" => mask.limits = true,
                "unified" => mask.unified = true,
                "units" => mask.units = true,
                "watchdog" => mask.watchdog = true,
                _ => {
                    return Err(Error::Invalid(
                        "a mask is a list of minimal, fp64, narrow, int64, layout, extras, limits, unified, units and watchdog",
                    ));
                }
            }
        }
        Ok(mask)
    }
}
