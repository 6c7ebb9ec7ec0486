//! Shows what the translator makes of each kernel.

use std::io::{self, Write};

use clinker_client::Fallible;
use clinker_runtime::{Device, process::printable, specialize::describe};
use clinker_translator::{Access, ArgKind, KernelInfo, Layout, Program};
use rspirv::binary::Disassemble;

use super::{Options, stats};
use crate::text;

pub fn kernels(device: &'static Device, program: &Program, options: &Options) -> Fallible {
    let names: Vec<_> = program.kernels().iter().map(|info| &info.name).collect();
    if let Some(wanted) = options.kernel.as_ref().filter(|wanted| !names.contains(wanted)) {
        return Err(format!("there is no kernel {wanted:?}, only {names:?}").into());
    }
    let mut table = options.stats.then(|| stats::Table::new(device));
    for (index, info) in program.kernels().iter().enumerate() {
        let name = &info.name;
        if options.kernel.as_ref().is_some_and(|wanted| wanted != name) {
            continue;
        }
        let facts = options.variant.facts(info)?;
        let mut shown = format!("; kernel {name}, variant {}\n", describe(info, &facts));
        let shader = program.translate_observed(index, &facts, &mut |pass, ir| {
            if options.ir.iter().any(|wanted| wanted == pass) {
                shown += &format!("; kernel {name} after {pass}\n{ir}");
            }
        })?;
        if options.layout {
            shown += &layout(info, &shader.layout);
        }
        if options.spirv {
            let module = rspirv::dr::load_words(&shader.spirv).map_err(|error| error.to_string())?;
            shown += &format!("; kernel {name}\n{}\n", module.disassemble());
        }
        if options.layout || options.spirv || !options.ir.is_empty() {
            io::stdout().write_all(printable(&shown).as_bytes())?;
        }
        if let Some(table) = &mut table {
            table.add(info, &facts, &shader)?;
        }
    }
    if let Some(table) = table {
        io::stdout().write_all(printable(&table.text()).as_bytes())?;
    }
    Ok(())
}

fn layout(info: &KernelInfo, layout: &Layout) -> String {
    let at = |offset: u32| match offset.checked_sub(layout.push_bytes) {
        None => format!("push constants +{offset}"),
        Some(past) => format!("buffer +{past}"),
    };
    let mut rows = vec![["", "name", "type", "passed in", "memory is"].map(String::from)];
    for (index, (arg, place)) in (0..).zip(info.args.iter().zip(&layout.args)) {
        let space = match arg.kind {
            ArgKind::Global => "global ",
            ArgKind::Constant => "constant ",
            ArgKind::Local => "local ",
            _ => "",
        };
        let passed = match (place.offset, layout.images.iter().position(|&image| image == index)) {
            (Some(offset), _) => at(offset),
            (_, Some(binding)) => format!("binding {binding}"),
            _ if arg.kind == ArgKind::Local => "a specialization constant".into(),
            _ => "nothing: it is unused".into(),
        };
        let access = match place.access {
            Access { read: true, write: true } => "read and written",
            Access { read: true, .. } => "read",
            Access { write: true, .. } => "written",
            _ if place.worth_knowing => "(its value is worth knowing)",
            _ => "",
        };
        let [name, ty] = [&arg.name, &arg.type_name].map(|text| text.clone().unwrap_or_default());
        rows.push([index.to_string(), name, format!("{space}{ty}"), passed, access.into()]);
    }
    for &(implicit, offset) in &layout.implicit {
        rows.push([String::new(), format!("{implicit:?}"), "ulong".into(), at(offset), String::new()]);
    }
    let coarsening = match layout.coarsening {
        [x, y, z] if x.max(y).max(z) > 1 => format!("; an invocation does {x}x{y}x{z} work-items"),
        _ => String::new(),
    };
    format!(
        "kernel {}: {} bytes of push constants, {} of local memory, {} of private arrays{coarsening}\n{}",
        info.name,
        layout.push_bytes,
        layout.local_bytes,
        layout.private_bytes,
        text::table(&rows, &[0])
    )
}
