// Repeats 128 bytes over the whole of a binding.

// Separate members, because an array of push constants takes only uniform indices.
struct Pattern {
    a: vec4<u32>,
    b: vec4<u32>,
    c: vec4<u32>,
    d: vec4<u32>,
    e: vec4<u32>,
    f: vec4<u32>,
    g: vec4<u32>,
    h: vec4<u32>,
}

var<immediate> pattern: Pattern;
@group(0) @binding(0) var<storage, read_write> dest: array<vec4<u32>>;

@compute @workgroup_size(GROUP_SIZE)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let odd = (id.x & 1u) != 0u;
    let upper_pair = (id.x & 2u) != 0u;
    let low = select(select(pattern.a, pattern.b, odd), select(pattern.c, pattern.d, odd), upper_pair);
    let high = select(select(pattern.e, pattern.f, odd), select(pattern.g, pattern.h, odd), upper_pair);
    let value = select(low, high, (id.x & 4u) != 0u);
    for (var index = id.x; index < arrayLength(&dest); index += groups.x * GROUP_SIZE) {
        dest[index] = value;
    }
}
