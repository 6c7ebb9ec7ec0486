// Replaces a word with the sum of the squares below it, to show whether the driver finishes long loops.

@group(0) @binding(0) var<storage, read_write> word: u32;

@compute @workgroup_size(1)
fn main() {
    let count = word;
    var sum = 0u;
    for (var index = 0u; index < count; index++) {
        sum += index * index;
    }
    word = sum;
}
