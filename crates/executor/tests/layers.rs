//! The crate's imports go one way, between its layers and among the files of each.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

/// From the bottom up.
const LAYERS: [&str; 10] =
    ["error", "host", "adapter", "device", "memory", "encode", "stream", "transfer", "api", "listing"];

struct Source {
    layer: String,
    name: String,
    /// Without its comments and unit tests.
    code: String,
}

fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path())
}

fn sources() -> Vec<Source> {
    let stem = |path: &Path| path.file_stem().unwrap().to_str().unwrap().to_owned();
    let mut sources = Vec::new();
    for top in entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")) {
        for file in if top.is_dir() { entries(&top).collect() } else { vec![top.clone()] } {
            let text = fs::read_to_string(&file).expect("a layer is one folder of files");
            let lines = text.lines().take_while(|&line| line != "#[cfg(test)]");
            let code: Vec<_> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
            sources.push(Source { layer: stem(&top), name: stem(&file), code: code.join("\n") });
        }
    }
    assert!(LAYERS.iter().all(|layer| sources.iter().any(|source| source.layer == *layer)));
    sources
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

/// The first segment of each path that starts with a prefix, in `use` lines or anywhere else.
fn imports<'a>(code: &'a str, prefix: &str) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    for rest in code.split(prefix).skip(1) {
        if !rest.starts_with('{') {
            names.insert(first_word(rest));
            continue;
        }
        let mut depth = 0;
        for (at, c) in rest.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') if !rest[at + 1..].trim_start().starts_with('}') => {
                    names.insert(first_word(&rest[at + 1..]));
                }
                _ => {}
            }
        }
    }
    names
}

#[test]
fn imports_are_read_from_lists_and_from_paths() {
    let code = "use crate::{\n a::{x, y},\n b,\n};\nuse crate::*;\nfn f() { crate::c::z(super::d) }";
    assert_eq!(Vec::from_iter(imports(code, "crate::")), ["", "a", "b", "c"]);
}

#[test]
fn a_layer_imports_only_from_lower_ones() {
    for Source { layer, name, code } in sources().iter().filter(|source| source.layer != "lib") {
        let height = LAYERS.iter().position(|known| known == layer).expect("every module is a layer");
        // The parent of a folder's files is the layer, and that of other files is the crate.
        let upward = imports(code, "super::").into_iter().filter(|_| name == layer || name == "mod");
        for import in imports(code, "crate::").into_iter().chain(upward) {
            assert!(LAYERS[..height].contains(&import), "{layer}/{name} imports {import:?}");
        }
    }
}

#[test]
fn the_files_of_a_layer_form_no_cycle() {
    let sources = sources();
    for layer in LAYERS {
        let files = sources.iter().filter(|source| source.layer == layer && source.name != "mod");
        let mut left: BTreeMap<_, _> =
            files.map(|file| (&*file.name, imports(&file.code, "super::"))).collect();
        // A name that is not a file's, such as one that the layer re-exports, is never crossed off.
        while let Some((&leaf, _)) = left.iter().find(|(_, imports)| imports.is_empty()) {
            left.remove(leaf);
            left.values_mut().for_each(|imports| _ = imports.remove(leaf));
        }
        assert!(left.is_empty(), "in {layer}: {left:?}");
    }
}

/// A method is called without an import, so one that lived apart from its type could hide a cycle.
#[test]
fn methods_are_in_the_file_of_their_type() {
    for Source { layer, name, code } in sources() {
        for line in code.lines().filter(|line| first_word(line) == "impl" && !line.contains(" for ")) {
            let Some(rest) = line.strip_prefix("impl") else { continue };
            let ty = first_word(rest.strip_prefix('<').map_or(rest, |rest| rest.split_once("> ").unwrap().1));
            let defines = |keyword| code.split(keyword).skip(1).any(|rest| first_word(rest) == ty);
            assert!(defines("struct ") || defines("enum "), "{layer}/{name} has methods of {ty}");
        }
    }
}
