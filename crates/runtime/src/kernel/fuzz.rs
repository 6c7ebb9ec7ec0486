//! The fuzz target for `printf`: its formats, and the records that a stray kernel could have overwritten.

use clinker_fuzz::{Rng, mutate};
use clinker_translator::{PrintfArg, PrintfCall};

use super::format::{Strings, decode};

const ADDRESS: u64 = 0x1000;
const POINTER: PrintfArg = PrintfArg { float: false, bytes: 8, lanes: 1 };

fn any_arg(random: &mut Rng) -> PrintfArg {
    let lanes = random.choice([1, 1, 1, 1, 2, 3, 4, 8, 16]).unwrap();
    PrintfArg { float: random.bool(), bytes: 1 << random.u8(..4), lanes }
}

fn any_lane(random: &mut Rng) -> u64 {
    let edges = [0, u64::MAX, f64::MIN.to_bits(), f64::INFINITY.to_bits(), f32::MAX.to_bits().into(), 0x7c00];
    match random.u8(..3) {
        0 => random.choice(edges).unwrap(),
        1 => ADDRESS - 2 + random.u64(..64),
        _ => random.u64(..),
    }
}

#[test]
fn fuzz_printf() {
    let samples =
        ["%d %s|%-8.3f\n", "%#010.4llx %c %p %%", "%+v4hhd %.2v2hlf %v16le", "% 4096.4096G%a%o%u", "plain"];
    let words = [
        "%",
        "%n",
        "%s",
        "%*",
        "$",
        ".",
        "v",
        "v3",
        "hh",
        "hl",
        "l",
        "#",
        "0",
        "4096",
        "99999999999999999999",
    ];

    clinker_fuzz::run(20_000, |random| {
        let sample = random.choice(samples).unwrap();
        let bytes = mutate(random, sample.as_bytes(), &words);
        let format = bytes.split(|&byte| byte == 0).next().unwrap();
        let mut call = PrintfCall { args: vec![POINTER] };
        call.args.extend((0..random.usize(..6)).map(|_| any_arg(random)));
        let lanes: usize = call.args[1..].iter().map(|arg| usize::from(arg.lanes)).sum();
        let mut records = vec![1, ADDRESS];
        records.extend((0..lanes).map(|_| any_lane(random)));

        let (calls, strings) = ([call], Strings { address: ADDRESS, bytes: &bytes });
        let mut texts = Vec::new();
        decode(&records, &calls, strings, |text| texts.push(text.to_vec()));
        let [text] = &texts[..] else { panic!("one record gave {} texts", texts.len()) };
        let mut literals = format.split(|&byte| byte == b'%');
        assert!(text.starts_with(literals.next().unwrap()) && (literals.next().is_some() || text == format));
        // A lane prints at most a string, or the widest number with its precision.
        assert!(text.len() <= format.len() + lanes * (bytes.len() + 4096 + 330));

        let damaged = mutate(random, bytemuck::cast_slice(&records.repeat(3)), &[]);
        let damaged: Vec<u64> = damaged.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect();
        let mut count = 0;
        decode(&damaged, &calls, strings, |_| count += 1);
        assert!(count * records.len() <= damaged.len());
        (text != format).into()
    });
}
