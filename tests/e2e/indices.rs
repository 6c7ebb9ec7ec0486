//! Neighbouring accesses whose indices come from each integer operation.
//!
//! Drivers analyse addresses to merge accesses. NVIDIA's has taken two 64-bit remainders for the same.

use crate::harness::session;

const ITEMS: usize = 64;
const TABLE: usize = 1024;
/// Each is below the size of the table for `x` up to twice `n`.
const INDICES: [&str; 18] = [
    "(x) % n",
    "(x) / (n / 32)",
    "(x) % 61",
    "(x) / 3",
    "1000 % ((x) + 1)",
    "1000 / ((x) + 1)",
    "(x) * (n / 32)",
    "(x) >> n / 64",
    "(x) << n / 64",
    "(x) & (n - 1)",
    "(x) | n",
    "(x) ^ n",
    "min((T)(x), n)",
    "mul_hi((T)(x), (T)1 << (8 * sizeof(T) - 2))",
    "popcount((T)(x))",
    "rotate((T)(x), (T)2)",
    "(x) < n ? (x) : (x) - n",
    "(T)(float)(x)",
];

/// Two kernels read each index from a table that holds its own indices, and `direct` only computes it.
fn source() -> String {
    let kernel = |name, read: &str| {
        let lines = INDICES.iter().enumerate().flat_map(|(row, index)| {
            let operands = ["i + n - 1", "i + 1", "i + 2"].into_iter().enumerate();
            operands.map(move |(column, x)| {
                format!("out[{}] = {read}({});\n", 3 * row + column, index.replace("(x)", &format!("({x})")))
            })
        });
        format!(
            "kernel void {name}(global uint *all, global const uint *table) {{
                local uint near[{TABLE}];
                for (int at = get_local_id(0); at < {TABLE}; at += get_local_size(0)) near[at] = table[at];
                barrier(CLK_LOCAL_MEM_FENCE);
                T i = get_global_id(0), n = get_global_size(0);
                uint out[{count}];
                {}
                for (int at = 0; at < {count}; at++) all[at * {ITEMS} + i] = out[at];
            }}\n",
            lines.collect::<String>(),
            count = 3 * INDICES.len()
        )
    };
    let macros = "#define FAR(at) table[at]\n#define NEAR(at) near[at]\n";
    [macros.into(), kernel("direct", ""), kernel("global_table", "FAR"), kernel("local_table", "NEAR")]
        .concat()
}

#[test]
fn loads_reach_the_indices_that_are_computed() {
    let cl = session();
    let table = cl.context.buffer_from(&(0..TABLE as u32).collect::<Vec<_>>()).unwrap();
    let out = cl.context.buffer(4 * 3 * INDICES.len() * ITEMS).unwrap();
    let mut wrong = Vec::new();
    for ty in ["ulong", "long", "uint", "int"] {
        let program = cl.context.build(source(), &format!("-DT={ty}")).unwrap();
        let run = |name| {
            let kernel = program.kernel(name).unwrap();
            kernel.set_args(&[&out, &table]).unwrap();
            cl.queue.launch(&kernel, &[ITEMS], &[ITEMS]).unwrap();
            cl.queue.read::<u32>(&out).unwrap()
        };
        let wanted = run("direct");
        assert_eq!(wanted[..2], [ITEMS as u32 - 1, 0]);
        for name in ["global_table", "local_table"] {
            let got = run(name);
            let rows = INDICES.iter().zip(got.chunks(3 * ITEMS).zip(wanted.chunks(3 * ITEMS)));
            wrong.extend(
                rows.filter(|(_, (got, wanted))| got != wanted)
                    .map(|(index, _)| format!("{name}[{index}] for {ty}")),
            );
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
