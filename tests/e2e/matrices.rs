//! `cl_clinker_cooperative_matrix`, for every product that the device lists.

use clinker_examples::{
    Session, assemble,
    matrices::{Multiplication, products},
    sys::*,
};
use half::f16;

use crate::harness::session;

fn type_name(channel_type: cl_channel_type) -> &'static str {
    match channel_type {
        CL_HALF_FLOAT => "half",
        CL_FLOAT => "float",
        CL_SIGNED_INT8 => "char",
        CL_UNSIGNED_INT8 => "uchar",
        CL_SIGNED_INT32 => "int",
        CL_UNSIGNED_INT32 => "uint",
        other => panic!("unknown element type {other:#x}"),
    }
}

fn sub_group(cl: &Session) -> usize {
    cl.device.info(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE).unwrap().value()
}

/// Small whole numbers, whose sums of products are exact in every type.
fn number(index: usize) -> i32 {
    (index * index / 3 % 7) as i32 - 3
}

/// `A` is row-major and `B` column-major.
fn product_at(
    index: usize,
    [_, n, k]: [usize; 3],
    a: impl Fn(usize) -> i32,
    b: impl Fn(usize) -> i32,
) -> i32 {
    (0..k).map(|step| a(index / n * k + step) * b(index % n * k + step)).sum()
}

const SOURCE: &str = "
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef clk_matrix(A, M, K, CLK_MATRIX_A) Left;
typedef clk_matrix(B, K, N, CLK_MATRIX_B) Right;
typedef clk_matrix(C, M, N, CLK_MATRIX_ACCUMULATOR) Sum;

void add_to_each(Sum *sum, C term) {
    for (int i = 0; i < clk_matrix_length(*sum); i++)
        sum->elements[i] += term;
}

kernel void product(global int *out, global const int *numbers, global A *a, int rounds) {
    local B b[K * N];
    local C c[M * N];
    for (int i = get_local_id(0); i < M * K; i += get_local_size(0))
        a[i] = numbers[i];
    for (int i = get_local_id(0); i < K * N; i += get_local_size(0))
        b[i] = numbers[i + 1];
    barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE);
    // An array with a computed index, which cannot become plain values.
    Sum sums[2] = {0};
    Left left = clk_matrix_load(Left, a, K, CLK_MATRIX_ROW_MAJOR);
    for (int i = 0; i < rounds; i++)
        sums[i % 2] = clk_matrix_mad(left, clk_matrix_load(Right, b, K, CLK_MATRIX_COLUMN_MAJOR), sums[i % 2]);
    add_to_each(&sums[0], 5);
    clk_matrix_store(sums[0], c, N, CLK_MATRIX_ROW_MAJOR);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_local_id(0); i < M * N; i += get_local_size(0))
        out[i] = c[i];
}";

#[test]
fn every_listed_product_is_computed() {
    let cl = session();
    for (index, [size, types]) in products(cl.device).unwrap().into_iter().enumerate() {
        let (size @ [m, n, k], [a, b, c]) = (size.map(|count| count as usize), types.map(type_name));
        let standard = ["CL1.2", "CL3.0"][index % 2];
        let options = format!("-cl-std={standard} -DM={m} -DN={n} -DK={k} -DA={a} -DB={b} -DC={c}");
        let kernel = cl.context.build(SOURCE, &options).unwrap().kernel("product").unwrap();
        let numbers = cl.context.buffer_from(&(0..=m.max(n) * k).map(number).collect::<Vec<_>>()).unwrap();
        let (out, scratch) = (cl.context.buffer(4 * m * n).unwrap(), cl.context.buffer(4 * m * k).unwrap());
        kernel.set_args(&[&out, &numbers, &scratch, &3]).unwrap();
        cl.queue.launch(&kernel, &[sub_group(&cl)], &[sub_group(&cl)]).unwrap();
        assert_eq!(cl.queue.launch(&kernel, &[3], &[3]).unwrap_err().code, CL_INVALID_WORK_GROUP_SIZE);
        let stored = |name, index| if name == "uchar" { number(index) & 0xff } else { number(index) };
        let wanted = (0..m * n)
            .map(|index| 2 * product_at(index, size, |at| stored(a, at), |at| stored(b, at + 1)) + 5);
        assert_eq!(cl.queue.read::<i32>(&out).unwrap(), wanted.collect::<Vec<_>>(), "{options}");
    }
}

#[test]
fn spirv_instructions_are_read() {
    let cl = session();
    let products = products(cl.device).unwrap();
    let has = |size, sum| products.contains(&[size, [CL_HALF_FLOAT, CL_HALF_FLOAT, sum]]);
    let Some(&[size, _]) =
        products.iter().find(|&&[size, _]| has(size, CL_FLOAT) && has(size, CL_HALF_FLOAT))
    else {
        return;
    };
    let program =
        cl.context.program_from_il(&assemble(include_str!("matrices.spvasm"), "1.4").unwrap()).unwrap();
    (0..).zip(size).for_each(|(id, count)| program.specialize(id, count).unwrap());
    program.build("").unwrap();
    let size @ [m, n, k] = size.map(|count| count as usize);
    let halves: Vec<_> = (0..m.max(n) * k).map(|index| f16::from_f32(number(index) as f32)).collect();
    let [input, out, length] =
        [cl.context.buffer_from(&halves), cl.context.buffer(2 * m * n), cl.context.buffer(4)]
            .map(Result::unwrap);
    let kernel = program.kernel("product").unwrap();
    kernel.set_args(&[&out, &input, &input, &length]).unwrap();
    cl.queue.launch(&kernel, &[sub_group(&cl)], &[sub_group(&cl)]).unwrap();
    let wanted =
        (0..m * n).map(|index| f16::from_f32(2.0 * (product_at(index, size, number, number) + 3) as f32));
    assert_eq!(cl.queue.read::<f16>(&out).unwrap(), wanted.collect::<Vec<_>>());
    assert_eq!(cl.queue.read::<u32>(&length).unwrap(), [(m * n / sub_group(&cl)) as u32]);
}

#[test]
fn a_launch_without_a_size_gets_whole_sub_groups() {
    let cl = session();
    let Some(&[[m, n, _], [.., sum]]) = products(cl.device).unwrap().first() else { return };
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef clk_matrix(C, M, N, CLK_MATRIX_ACCUMULATOR) Sum;
        kernel void clear(global C *out) {
            size_t tile = (get_global_id(1) * get_global_size(0) + get_global_id(0)) / WIDTH;
            Sum zeros = {0};
            clk_matrix_store(zeros, out + tile * M * N, N, CLK_MATRIX_ROW_MAJOR);
        }";
    let (name, width) = (type_name(sum), sub_group(&cl));
    let options = format!("-DC={name} -DM={m} -DN={n} -DWIDTH={width}");
    let kernel = cl.context.build(source, &options).unwrap().kernel("clear").unwrap();
    let tile_bytes = (m * n) as usize * if name == "half" { 2 } else { 4 };
    for [across, down] in [[125, 1], [67, 1], [3, 50]] {
        let (global, bytes) = ([across * width, down], across * down * tile_bytes);
        let out = cl.context.buffer_from(&vec![1u8; bytes]).unwrap();
        kernel.set_args(&[&out]).unwrap();
        cl.queue.launch(&kernel, &global, &[]).unwrap();
        assert!(cl.queue.read::<u8>(&out).unwrap() == vec![0; bytes], "{global:?}");
        cl.queue
            .launch(&kernel, &global, &cl.queue.suggested_size(cl.device, &kernel, &global).unwrap())
            .unwrap();
        assert_eq!(cl.queue.launch(&kernel, &[width + 1], &[]).unwrap_err().code, CL_INVALID_WORK_GROUP_SIZE);
    }
}

#[test]
fn a_shape_that_the_device_lacks_fails_the_build() {
    let cl = session();
    if !products(cl.device).unwrap().is_empty() {
        let failure =
            cl.context.build(SOURCE, "-DM=96 -DN=32 -DK=32 -DA=half -DB=half -DC=float").unwrap_err();
        assert!(failure.detail.contains("the device has no 96 by 32 A matrix of f16"), "{failure}");
    }
}

#[test]
fn the_example_multiplies_correctly() {
    let cl = session();
    if let Some(product) = Multiplication::new(&cl, 256).unwrap() {
        product.enqueue(&cl).unwrap();
        product.check(&cl).unwrap();
    }
}
