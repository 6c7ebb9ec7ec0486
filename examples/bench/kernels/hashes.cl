// Integer work: a message for each work-item.

constant uint SHA256_START[8] = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
};

constant uint SHA256_ROUND[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

#define RIGHT(x, n) rotate(x, 32u - n)

// The message is the work-item's id, as four big-endian bytes.
kernel void sha256(global uint8 *digests)
{
    uint w[16] = {get_global_id(0), 0x80000000, [15] = 32};
    uint8 start = vload8(0, SHA256_START), s = start;
#pragma unroll
    for (int i = 0; i < 64; i++) {
        if (i >= 16) {
            uint x = w[(i + 1) & 15], y = w[(i + 14) & 15];
            w[i & 15] += w[(i + 9) & 15] + (RIGHT(x, 7) ^ RIGHT(x, 18) ^ x >> 3);
            w[i & 15] += RIGHT(y, 17) ^ RIGHT(y, 19) ^ y >> 10;
        }
        uint t = s.s7 + SHA256_ROUND[i] + w[i & 15] + bitselect(s.s6, s.s5, s.s4);
        t += RIGHT(s.s4, 6) ^ RIGHT(s.s4, 11) ^ RIGHT(s.s4, 25);
        uint u = (RIGHT(s.s0, 2) ^ RIGHT(s.s0, 13) ^ RIGHT(s.s0, 22)) + bitselect(s.s0, s.s1, s.s0 ^ s.s2);
        s = (uint8)(t + u, s.s012, s.s3 + t, s.s456);
    }
    digests[get_global_id(0)] = start + s;
}

// 64-bit multiplies, shifts and rotations.
kernel void mix64(global ulong *out, int rounds)
{
    ulong x = get_global_id(0);
    for (int i = 0; i < rounds; i++) {
        x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + i;
        x ^= rotate(x, 17ul) + rotate(x, 41ul);
    }
    out[get_global_id(0)] = x;
}

// Byte loads and table look-ups. Messages are interleaved, so that neighbours read neighbouring bytes.
kernel void crc32(global uint *out, global const uchar *bytes, int length)
{
    local uint table[256];
    uint entry = get_local_id(0);
    for (int bit = 0; bit < 8; bit++)
        entry = entry >> 1 ^ (entry & 1 ? 0xedb88320 : 0);
    table[get_local_id(0)] = entry;
    barrier(CLK_LOCAL_MEM_FENCE);

    uint crc = ~0u;
    for (int i = 0; i < length; i++)
        crc = crc >> 8 ^ table[(crc ^ bytes[i * get_global_size(0) + get_global_id(0)]) & 255];
    out[get_global_id(0)] = ~crc;
}
