//! The fuzz target for the cache's files.

use std::{ffi::OsString, fs};

use clinker_fuzz::mutate;
use clinker_translator::{
    Arg, ArgFacts, ArgKind, ArgLayout, Data, Facts, Implicit, KernelInfo, Layout, PrintfCall, Shader, Target,
};

use super::{BLOCK, Cache, Key, LEDGER};
use crate::program::{compile::Entry, executable::Translation, source::Record};

/// The bytes of one kind of entry, and whether some bytes are of that kind.
type Kind = (Vec<u8>, fn(&[u8]) -> bool);

fn kinds() -> [Kind; 4] {
    let inputs = vec![(OsString::from("a.h"), Some(Key::of(&1))), ("b.h".into(), None)];
    let compiled = (inputs, "warning: é", vec![7u8; 40]);

    let arg = Arg {
        kind: ArgKind::Value { size: 4 },
        name: Some("n".into()),
        type_name: None,
        is_const: true,
        is_restrict: false,
        is_volatile: false,
    };
    let layout = Layout {
        args: vec![ArgLayout::default()],
        implicit: vec![(Implicit::GlobalSize(1), 8)],
        printf: vec![PrintfCall { args: Vec::new() }],
        ..Layout::default()
    };
    let info = KernelInfo { name: "k".into(), args: vec![arg], ..KernelInfo::default() };
    let data = Data { bytes: vec![1; 16], align: 8, relocations: vec![8], global_bytes: 16 };
    let translated = (vec![(info, Shader { spirv: vec![0x0723_0203; 8], layout })], data, Target::default());
    let facts = Facts { args: vec![ArgFacts { value: Some(3), ..ArgFacts::default() }], ..Facts::default() };
    let record = Record { stored: vec![facts], varying: vec![true, false] };

    // Trailing zeros read as the empty value of any further field.
    fn encode(value: &impl serde::Serialize) -> Vec<u8> {
        postcard::to_allocvec(&(value, [0u8; 8])).unwrap()
    }
    [
        (encode(&compiled), |bytes| postcard::from_bytes::<Entry>(bytes).is_ok()),
        (encode(&translated), |bytes| postcard::from_bytes::<Translation>(bytes).is_ok()),
        (encode(&record), |bytes| postcard::from_bytes::<Record>(bytes).is_ok()),
        (encode(&vec![3u8; 64]), |bytes| postcard::from_bytes::<Vec<u8>>(bytes).is_ok()),
    ]
}

#[test]
fn fuzz_cache() {
    let (root, kinds) = (tempfile::tempdir().unwrap(), kinds());
    let cache = Cache::open(root.path(), 16 * BLOCK, vec![1]).unwrap();
    assert!(kinds.iter().all(|(sample, parses)| parses(sample)));

    clinker_fuzz::run(2_000, |random| {
        // Writing gives the damaged entry a right checksum, so it reaches the parser.
        let (sample, parses) = &kinds[random.usize(..kinds.len())];
        let (key, entry) = (Key::of(&random.u8(..32)), mutate(random, sample, &[]));
        cache.write(key, &entry).unwrap();
        let accepted = parses(&cache.read(key).unwrap());

        let path = cache.dir.join(cache.name(key).to_string());
        for file in [path, cache.dir.join(LEDGER)] {
            fs::write(&file, mutate(random, &fs::read(&file).unwrap(), &[])).unwrap();
        }
        assert!(cache.read(key).is_none_or(|read| read == entry), "damage went unnoticed");
        accepted.into()
    });
}
