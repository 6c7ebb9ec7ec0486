//! A damaged module is refused or translated into a valid shader, and never causes a panic.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use clinker_fuzz::{Rng, Verdict};
use clinker_translator::{Diagnostic, Module, Object, Options, Program, Shader, Target};
use rspirv::spirv::{GroupOperation, Op};
use rustc_hash::FxBuildHasher;

use crate::{compile, full_target, plain_target, spirv_tool, translate, validate};

const HEADER_WORDS: usize = 5;

/// Modules that clang would not write: specialization constants, and phis.
const ASSEMBLY: [&str; 2] = [
    include_str!("../../../../tests/e2e/spec_constants.spvasm"),
    include_str!("../../../../tests/kernels/spirv/phis-swap-in-a-loop.spvasm"),
];

const SOURCES: [&str; 5] = [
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
    "typedef union { long l; uchar b[8]; short2 s; } U;
     kernel void k(global long *a, local U *l, int n) {
         U own[4] = {{1}};
         if (n & 1) goto inside;
         for (n = 0; n < 3; n++) {
             own[n].b[*a & 7] = l[n].s.y >> n;
         inside:
             if (atomic_inc((global int *)a) > 3) continue;
             l[n] = own[a[1] % 4];
         }
     }",
];

/// A module's header, and then each of its instructions.
fn split(spirv: &[u8]) -> Vec<Vec<u32>> {
    let words: Vec<u32> = spirv.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let (header, mut rest) = words.split_at(HEADER_WORDS);
    let mut parts = vec![header.to_vec()];
    while let Some(first) = rest.first() {
        parts.push(rest.split_off(..(first >> 16) as usize).unwrap().to_vec());
    }
    parts
}

fn join(parts: &[Vec<u32>]) -> Vec<u8> {
    parts.iter().flatten().flat_map(|word| word.to_le_bytes()).collect()
}

/// Changes one word or instruction: most often to what a similar one holds, which keeps it plausible.
fn damage(random: &mut Rng, parts: &mut Vec<Vec<u32>>) {
    let (at, anywhere) = (random.usize(..parts.len()), random.usize(..parts.len()));
    let nearby = at.saturating_add_signed(random.isize(-8..=8)).min(parts.len() - 1);
    let alike: Vec<_> = (0..parts.len()).filter(|&other| parts[other][0] == parts[at][0]).collect();
    let alike = random.choice(alike).unwrap();
    let other = parts[random.choice([anywhere, nearby, alike]).unwrap()].clone();

    let part = &mut parts[at];
    let place = random.usize(..part.len());
    match random.u8(..16) {
        0..=3 => part[place] = other[place.min(other.len() - 1)],
        4..=5 => part[place] = part[place] & !0xffff | other[random.usize(..other.len())] & 0xffff,
        6..=8 => part[place] = part[place].wrapping_add_signed(random.i32(-4..=4)),
        9 => part[place] ^= 1 << random.u32(..32),
        10 => part[place] = random.choice([0, 1, u32::MAX, 1 << 31]).unwrap(),
        11 => part[0] = part[0] & !0xffff | random.u32(..404),
        12 => {
            part.resize(random.usize(1..part.len() + 3), other[other.len() - 1]);
            part[0] = (part.len() as u32) << 16 | part[0] & 0xffff;
        }
        13 => drop(parts.remove(at)),
        14 => parts.insert(at, other),
        _ => parts.swap(at, nearby),
    }
}

fn translate_any_way(random: &mut Rng, spirv: &[u8], target: &Target) -> Result<Vec<Shader>, Diagnostic> {
    let module = Arc::new(Module::parse(spirv)?);
    let values = module.spec_constants().iter().filter_map(|constant| {
        let value = random.choice([None, None, Some(0), Some(7), Some(1 << 31), Some(u64::MAX)]).unwrap();
        Some((constant.id, value?))
    });
    let object = Object { spec_values: values.collect(), module };
    let mut options = Options::default();
    (options.fast_math, options.exact_divide_sqrt) = (random.bool(), random.bool());
    let program = Program::link(&[object], target, options)?;
    (0..program.kernels().len()).map(|kernel| program.translate(kernel, &Default::default())).collect()
}

#[test]
fn fuzz_spirv() {
    let assemble =
        |text: &str| spirv_tool("spirv-as", &["--target-env", "spv1.2", "-o", "-"], text.as_bytes()).unwrap();
    let modules = [&SOURCES.map(compile)[..], &ASSEMBLY.map(assemble)].concat();
    let without_narrow_types = Target { int8: false, int16: false, float16: false, ..plain_target() };
    let without_longs = Target { int64: false, int64_atomics: false, ..plain_target() };
    let targets = [full_target(), plain_target(), without_narrow_types, without_longs];
    for module in &modules {
        targets[..2].iter().for_each(|target| validate(&translate(module, target).unwrap()[0]).unwrap());
    }

    let mut validated = HashSet::new();
    clinker_fuzz::run(3_000, |random| {
        let (module, target) = (random.choice(&modules).unwrap(), random.choice(&targets).unwrap());
        let spirv = if random.u8(..16) == 0 {
            clinker_fuzz::mutate(random, module, &[])
        } else {
            let mut parts = split(module);
            (0..random.usize(1..=3)).for_each(|_| damage(random, &mut parts));
            join(&parts)
        };
        let Ok(shaders) = translate_any_way(random, &spirv, target) else { return Verdict::Refused };
        for shader in shaders.iter().filter(|shader| validated.insert(FxBuildHasher.hash_one(&shader.spirv)))
        {
            validate(shader).unwrap();
        }
        Verdict::Accepted
    });
    println!("spirv-val checked {} different shaders", validated.len());
}

#[test]
fn a_clustered_count_of_a_ballot_is_refused() {
    let mut parts = split(&compile(SOURCES[1]));
    let count = parts.iter_mut().find(|part| part[0] & 0xffff == Op::GroupNonUniformBallotBitCount as u32);
    count.unwrap()[4] = GroupOperation::ClusteredReduce as u32;
    assert!(translate(&join(&parts), &full_target()).is_err());
}
