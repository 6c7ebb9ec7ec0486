//! Random edits of a byte string.

use fastrand::Rng;

/// Numbers at which lengths and counts go wrong.
const EDGES: [u64; 10] = [0, 1, 0x7f, 0x80, 0xff, 0xffff, 0x7fff_ffff, 0xffff_ffff, 1 << 63, u64::MAX];

/// A sample after a few edits, some of which insert `words` that mean something in its language.
pub fn mutate(random: &mut Rng, sample: &[u8], words: &[&str]) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    let most = 1 << random.u32(..4);
    for _ in 0..random.usize(1..=most) {
        edit(random, &mut bytes, words);
    }
    bytes
}

fn edit(random: &mut Rng, bytes: &mut Vec<u8>, words: &[&str]) {
    let mut stretch = || {
        let start = random.usize(..=bytes.len());
        let longest = 1 << random.u32(..7);
        start..bytes.len().min(start + random.usize(1..=longest))
    };
    let (here, elsewhere) = (stretch(), stretch());
    let at = here.start;
    let (replaced, new) = match (random.u8(..12), bytes.get(at).copied()) {
        (0..=1, Some(byte)) => (at..at + 1, vec![byte ^ 1 << random.u32(..8)]),
        (2, Some(byte)) => (at..at + 1, vec![byte.wrapping_add_signed(random.i8(-4..=4))]),
        (3, Some(_)) => {
            let size = (1 << random.u32(..4)).min(bytes.len() - at);
            (at..at + size, EDGES[random.usize(..EDGES.len())].to_le_bytes()[..size].to_vec())
        }
        (4, _) => (here, Vec::new()),
        (5, _) => (at..at, bytes[elsewhere].repeat(random.usize(1..8))),
        (6, _) => (at..bytes.len().min(at + elsewhere.len()), bytes[elsewhere].to_vec()),
        (7, _) if random.u8(..4) == 0 => (at..bytes.len(), Vec::new()),
        (7.., _) if !words.is_empty() => (at..at, words[random.usize(..words.len())].into()),
        _ => (at..bytes.len().min(at + 1), vec![random.u8(..)]),
    };
    bytes.splice(replaced, new);
}
