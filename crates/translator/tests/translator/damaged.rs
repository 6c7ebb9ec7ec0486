//! A damaged module is refused or translated into a valid shader, and never causes a panic.
//!
//! `CLINKER_FUZZ_SEEDS=FIRST..END` tries other damage.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::panic::catch_unwind;

use rustc_hash::FxBuildHasher;

use crate::{compile, full_target, plain_target, translate, validate};

const SOURCES: [&str; 4] = [
    "typedef struct { char c; float3 v; int a[3]; } S;
     constant char *constant names[2] = {\"one\", \"three\"};
     global int count = 4;
     int pick(S s, int *p) { switch (*p) { case 1: s.c++; case 2: return s.a[s.c]; } return s.v.y; }
     kernel void k(global S *s, S t, short2 n) {
         int i = n.x;
         while (i < count) { if (names[i & 1][i]) break; i += pick(t, &i); }
         s[get_global_id(0)] = t;
         printf(\"%d %v2hd\", i, n);
     }",
    "kernel void k(global atomic_int *a, local uchar *l, global float4 *f) {
         local float4 tile[8];
         event_t copy = async_work_group_copy(tile, f, 8, 0);
         wait_group_events(1, &copy);
         int x = atomic_fetch_add(a, l[get_local_id(0)]), *p = x ? &x : (int *)l;
         barrier(CLK_GLOBAL_MEM_FENCE);
         atomic_compare_exchange_strong(a, p, work_group_scan_inclusive_add(x));
         *l = sub_group_broadcast(x, 1) + sub_group_ballot_bit_count(sub_group_ballot(x)) + work_group_any(x);
     }",
    "constant sampler_t smooth = CLK_FILTER_LINEAR | CLK_ADDRESS_REPEAT | CLK_NORMALIZED_COORDS_TRUE;
     kernel void k(read_only image2d_array_t in, write_only image2d_t out, sampler_t s, int4 at) {
         float4 color = read_imagef(in, smooth, convert_float4(at)) + read_imagei(in, s, at).x;
         write_imagef(out, at.xy + get_image_dim(in), color);
     }",
    "kernel void k(global double *d, global float *f, global half *h, uchar4 u) {
         float2 whole, part = fract(vload2(1, f), &whole);
         *d = fma(*d, *d, (double)dot(whole, part)) + convert_short_sat_rtp(*d) + isnan(*f);
         vstore_half_rtz(clamp(*f / 3, 0.f, 1.f) + popcount(mul_hi(u, u)).y + as_int(shuffle(u, u)), 1, h);
     }",
];

/// Damage that asks for a ballot's bits in clusters, which few seeds find.
const HARD_SEEDS: [u64; 1] = [149_977];

/// Changes a few words: most often to what another word holds, which keeps ids and opcodes plausible.
fn damage(spirv: &[u8], seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut words: Vec<u32> = spirv.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    for _ in 0..random.usize(1..=2) {
        let (at, other) = (random.usize(..words.len()), words[random.usize(..words.len())]);
        words[at] = match random.u8(..8) {
            0..=2 => words[at] & !0xffff | other & 0xffff,
            3..=5 => words[at].wrapping_add_signed(random.i32(-4..=4)),
            6 => words[at] ^ 1 << random.u32(..32),
            _ => random.choice([0, 1, u32::MAX, 1 << 31]).unwrap(),
        };
    }
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn damage_never_gives_a_panic_or_an_invalid_shader() {
    let seeds = std::env::var("CLINKER_FUZZ_SEEDS").unwrap_or("0..4000".into());
    let (first, end) = seeds.split_once("..").expect("seeds are FIRST..END");
    let (modules, targets) = (SOURCES.map(compile), [full_target(), plain_target()]);
    for (module, target) in
        modules.iter().flat_map(|module| targets.iter().map(move |target| (module, target)))
    {
        validate(&translate(module, target).unwrap()[0]).unwrap();
    }

    let (mut validated, mut refused, mut faults) = (HashSet::new(), 0, Vec::new());
    for seed in (first.parse().unwrap()..end.parse().unwrap()).chain(HARD_SEEDS) {
        let (module, target) = (&modules[seed as usize % 4], &targets[seed as usize / 4 % 2]);
        match catch_unwind(|| translate(&damage(module, seed), target)) {
            Err(_) => faults.push(format!("seed {seed}: panic")),
            Ok(Err(_)) => refused += 1,
            Ok(Ok(shaders)) => {
                let new =
                    shaders.iter().filter(|shader| validated.insert(FxBuildHasher.hash_one(&shader.spirv)));
                faults.extend(
                    new.filter_map(|shader| validate(shader).err()).map(|why| format!("seed {seed}: {why}")),
                );
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(refused > 0 && validated.len() > 8, "the damage must both break and change modules");
}
