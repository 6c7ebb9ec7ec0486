// Copies a box of pixels between a buffer and an image that is viewed as unsigned integers. The buffer's
// offset, pitches and rows are multiples of four bytes.
//
// The build script compiles this once for each pixel size and kind of image, and defines PIXEL_BYTES, the
// type Image, and load_pixel and store_pixel.

struct Box {
    origin: vec3<u32>,
    to_image: u32,
    // The buffer's layout, in words.
    start: u32,
    row: u32,
    slice: u32,
    // A piece is a word of small pixels, or one larger pixel.
    row_pieces: u32,
    rows: u32,
    pieces: u32,
}

const PIECE_PIXELS = max(4u / PIXEL_BYTES, 1u);
const PIECE_WORDS = max(PIXEL_BYTES / 4u, 1u);
const CHANNEL_BITS = 32u / PIECE_PIXELS;

var<immediate> box: Box;
@group(0) @binding(0) var<storage, read_write> words: array<u32>;
@group(0) @binding(1) var image: Image;

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    for (var index = id.x; index < box.pieces; index += groups.x * GROUP_SIZE) {
        let line = index / box.row_pieces;
        let at = vec3(index - line * box.row_pieces, line % box.rows, line / box.rows);
        let word = box.start + at.x * PIECE_WORDS + at.y * box.row + at.z * box.slice;
        let pixel = box.origin + at * vec3(PIECE_PIXELS, 1u, 1u);
        var piece = vec4(0u);
        if box.to_image != 0u {
            for (var part = 0u; part < PIECE_WORDS; part++) {
                piece[part] = words[word + part];
            }
            for (var part = 0u; part < PIECE_PIXELS; part++) {
                store_pixel(pixel + vec3(part, 0u, 0u), extractBits(piece, part * CHANNEL_BITS, CHANNEL_BITS));
            }
        } else {
            for (var part = 0u; part < PIECE_PIXELS; part++) {
                piece |= load_pixel(pixel + vec3(part, 0u, 0u)) << vec4(part * CHANNEL_BITS);
            }
            for (var part = 0u; part < PIECE_WORDS; part++) {
                words[word + part] = piece[part];
            }
        }
    }
}
