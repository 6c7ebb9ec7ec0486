//! Writes a kernel and its launches in the format of `tests/kernels`.

use crate::{
    launch::{Argument, Trial},
    number::{Number, lane_bits},
};

/// The text of a file test, with a note in a comment.
pub fn file_test(seed: u64, options: &str, trials: &[Trial], note: &str, source: &str) -> String {
    let tests: String = trials.iter().map(test).collect();
    let note = note.replace("*/", "* /");
    format!(
        "/*!\n[config]\nbuild_options: {options}\nkernel_name: k{seed}\n{tests}!*/\n\n/* {note} */\n{source}"
    )
}

fn test(Trial { input, wanted }: &Trial) -> String {
    let launch = &input.launch;
    let mut lines = vec!["\n[test]".to_owned(), format!("dimensions: {}", launch.global.len())];
    let range =
        [("global_offset", &launch.offset), ("global_size", &launch.global), ("local_size", &launch.local)];
    for (key, sizes) in range.into_iter().filter(|(_, sizes)| !sizes.is_empty()) {
        lines.push(format!("{key}: {}", sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(" ")));
    }
    // Each allocation is the buffer of the first argument that points into it.
    let mut owners = vec![None; launch.allocations.len()];
    for (index, argument) in launch.arguments.iter().enumerate() {
        match *argument {
            Argument::Scalar { ty, bits } => {
                lines.push(format!("arg_in: {index} {ty} {}", lane(ty, &bits.to_le_bytes()[..ty.bytes])));
            }
            Argument::Local { bytes } => lines.push(format!("arg_in: {index} uchar{bytes} NULL")),
            Argument::Global { allocation, offset } => {
                let (before, after) = (&input.memory[allocation], &wanted[allocation]);
                let (owner, kind) =
                    (*owners[allocation].get_or_insert(index), launch.allocations[allocation]);
                if owner == index {
                    lines.push(format!("arg_in: {index} {}", buffer(kind.element, before)));
                }
                if owner == index && kind.compared && (index == 0 || before != after) {
                    lines.push(format!("arg_out: {index} {}", buffer(kind.element, after)));
                }
                if owner != index || offset != 0 {
                    lines.push(format!("arg_within: {index} {owner} {offset}"));
                }
            }
        }
    }
    lines.join("\n") + "\n"
}

fn buffer(element: Number, bytes: &[u8]) -> String {
    let lanes: Vec<_> = bytes.chunks(element.bytes).map(|bytes| lane(element, bytes)).collect();
    let values = match lanes.iter().all(|lane| *lane == lanes[0]) {
        true => format!(" repeat {}", lanes[0]),
        false => lanes.chunks(8).map(|line| format!(" \\\n  {}", line.join(" "))).collect(),
    };
    format!("buffer {element}[{}]{values}", lanes.len())
}

fn lane(ty: Number, bytes: &[u8]) -> String {
    match (lane_bits(bytes), ty.is_float()) {
        (bits, true) if ty.bytes == 4 => format!("{:?}", ty.float_from_bits(bits) as f32),
        (bits, true) => format!("{:?}", ty.float_from_bits(bits)),
        (bits, false) if ty.is_signed() => {
            ((bits << (64 - ty.bits())) as i64 >> (64 - ty.bits())).to_string()
        }
        (bits, false) => bits.to_string(),
    }
}
