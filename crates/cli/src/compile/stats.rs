//! `--stats`: what the driver's own compiler makes of each kernel.

use clinker_client::{Fallible, sys::CL_OUT_OF_RESOURCES};
use clinker_runtime::{Device, process::printable};
use clinker_translator::{ArgKind, Facts, KernelInfo, Shader};

use crate::text;

/// The work-items of a group, where neither the kernel nor an option says.
const GROUP_ITEMS: u32 = 256;
/// The size that each `local` argument is given.
const LOCAL_ARG_BYTES: u64 = 1024;

const HEADINGS: [&str; 8] =
    ["kernel", "group", "width", "instructions", "registers", "spills", "scratch", "local"];

/// A row for each kernel.
pub struct Table {
    device: &'static Device,
    rows: Vec<[String; 8]>,
}

impl Table {
    pub fn new(device: &'static Device) -> Table {
        Table { device, rows: vec![HEADINGS.map(String::from)] }
    }

    /// Has the driver compile a kernel.
    pub fn add(&mut self, info: &KernelInfo, facts: &Facts, shader: &Shader) -> Fallible {
        let usual = [GROUP_ITEMS.min(self.device.properties().max_group_size[0]), 1, 1];
        let group @ [x, y, z] = facts.group_size.or(info.required_group_size).unwrap_or(usual);
        let locals = vec![LOCAL_ARG_BYTES; info.args.iter().filter(|arg| arg.kind == ArgKind::Local).count()];
        let found = match clinker_runtime::statistics(self.device, info, shader, group, &locals) {
            // The program builds all the same, and its other kernels can run.
            Err(error) if error.code() == CL_OUT_OF_RESOURCES => {
                eprintln!("clinker: {}", printable(error.reason()));
                Default::default()
            }
            found => found.map_err(|error| error.reason().to_owned())?,
        };
        let figure = |figure: Option<u64>| figure.map_or("-".into(), |figure| figure.to_string());
        self.rows.push([
            info.name.clone(),
            format!("{x}x{y}x{z}"),
            figure(found.subgroup_size.map(u64::from)),
            figure(found.instructions),
            figure(found.registers),
            figure(found.spills),
            figure(found.scratch_bytes),
            shader.layout.specialize(group, &locals).local_bytes.to_string(),
        ]);
        Ok(())
    }

    pub fn text(&self) -> String {
        let device = self.device.properties();
        format!("; {}, {}\n{}", device.name, device.driver, text::table(&self.rows, &[2, 3, 4, 5, 6, 7]))
    }
}
