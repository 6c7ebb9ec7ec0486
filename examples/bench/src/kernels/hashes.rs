//! Hashes and checksums.

use sha2::{Digest, Sha256};

use super::*;

pub fn run(bench: &Bench) {
    let rows = Rows { bench, source: include_str!("../../kernels/hashes.cl"), options: "" };
    let count = bench.size(1 << 22, 1 << 14);
    rows.kernel::<[u32; 8]>(
        "SHA-256",
        count,
        |job, out| job.launch("sha256", &[&out], &[count], &[]),
        |got| {
            let digest = |i: usize| <[u8; 32]>::from(Sha256::digest((i as u32).to_be_bytes()));
            expect_sample(got, |i| bytemuck::cast::<_, [u32; 8]>(digest(i)).map(u32::from_be))
        },
    );

    let rounds = 128;
    rows.kernel::<u64>(
        "64-bit mixing hash",
        count,
        |job, out| job.launch("mix64", &[&out, &(rounds as i32)], &[count], &[]),
        |got| {
            let round = |x: u64, i| {
                let x = (x ^ x >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).wrapping_add(i);
                x ^ x.rotate_left(17).wrapping_add(x.rotate_left(41))
            };
            expect_sample(got, |i| (0..rounds).fold(i as u64, round))
        },
    );

    let (messages, length) = (count / 8, 256);
    rows.kernel::<u32>(
        "CRC-32",
        messages,
        |job, out| {
            let bytes = job.input(messages * length / 4, word)?;
            job.launch("crc32", &[&out, &bytes, &(length as i32)], &[messages], &[GROUP])
        },
        |got| {
            let shift = |crc: u32, _| crc >> 1 ^ ((crc & 1) * 0xedb8_8320);
            let feed = |crc: u32, at: usize| (0..8).fold(crc ^ u32::from(byte(at)), shift);
            expect_sample(got, |message| !(0..length).map(|i| i * messages + message).fold(!0, feed))
        },
    );
}
