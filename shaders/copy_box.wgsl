// Copies a box of bytes between buffers at any alignment. Each invocation makes one word of the
// destination. A word at the end of a row may be shared with another row, so it is merged atomically.

struct Box {
    source_start: u32,
    source_row: u32,
    source_slice: u32,
    dest_start: u32,
    dest_row: u32,
    dest_slice: u32,
    row_bytes: u32,
    // The most words that one row of the destination touches.
    row_words: u32,
    rows: u32,
    words: u32,
}

var<immediate> box: Box;
@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> dest: array<u32>;
@group(0) @binding(2) var<storage, read_write> dest_edges: array<atomic<u32>>;

// The `count` bytes at an offset, in the low end of a word whose other bytes are arbitrary.
fn load(offset: u32, count: u32) -> u32 {
    let skip = offset % 4u;
    var bytes = source[offset / 4u] >> (8u * skip);
    if skip + count > 4u {
        bytes |= source[offset / 4u + 1u] << (32u - 8u * skip);
    }
    return bytes;
}

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    for (var index = id.x; index < box.words; index += groups.x * GROUP_SIZE) {
        let line = index / box.row_words;
        let slice = line / box.rows;
        let row = line - slice * box.rows;
        let row_start = box.dest_start + row * box.dest_row + slice * box.dest_slice;
        let word = row_start / 4u + index - line * box.row_words;
        let start = max(word * 4u, row_start);
        let end = min(word * 4u + 4u, row_start + box.row_bytes);
        if start >= end {
            continue;
        }
        let count = end - start;
        let source_row_start = box.source_start + row * box.source_row + slice * box.source_slice;
        let bytes = load(source_row_start + start - row_start, count);
        if count == 4u {
            dest[word] = bytes;
        } else {
            let shift = 8u * (start % 4u);
            let mask = ((1u << (8u * count)) - 1u) << shift;
            atomicAnd(&dest_edges[word], ~mask);
            atomicOr(&dest_edges[word], (bytes << shift) & mask);
        }
    }
}
