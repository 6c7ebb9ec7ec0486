// Copies a box between buffers whose offsets, pitches and rows are all multiples of 16 bytes.

// The fields are those of copy_box.wgsl, counted in vectors.
struct Box {
    source_start: u32,
    source_row: u32,
    source_slice: u32,
    dest_start: u32,
    dest_row: u32,
    dest_slice: u32,
    row_length: u32,
    rows: u32,
    length: u32,
}

var<immediate> box: Box;
@group(0) @binding(0) var<storage, read> source: array<vec4<u32>>;
@group(0) @binding(1) var<storage, read_write> dest: array<vec4<u32>>;

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    for (var index = id.x; index < box.length; index += groups.x * GROUP_SIZE) {
        var at = vec3(index, 0u, 0u);
        if box.row_length != box.length {
            let line = index / box.row_length;
            at = vec3(index - line * box.row_length, line % box.rows, line / box.rows);
        }
        dest[box.dest_start + at.x + at.y * box.dest_row + at.z * box.dest_slice] =
            source[box.source_start + at.x + at.y * box.source_row + at.z * box.source_slice];
    }
}
