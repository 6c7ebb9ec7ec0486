//! Cooperative matrices: the instructions of `SPV_KHR_cooperative_matrix`, and the calls that OpenCL C makes.
//!
//! A matrix is read as a vector of the elements that one work-item holds. Variables, arrays, calls and
//! arithmetic on elements then need nothing special, and only the emitter forms Vulkan's opaque type.

use rspirv::spirv::{CooperativeMatrixOperands, Op as Spv, Scope};
use smallvec::smallvec;

use super::{Pointer, Reader, Result, evaluate};
use crate::ir::{BinOp, Matrix, Mem, Op, Space, Ty, Value, Values};
use crate::link::Unit;
use crate::spirv::{Instruction, Shape};
use crate::{Element, MatrixProduct, Target, refuse};

const USES: [&str; 3] = ["A", "B", "accumulator"];
/// The arguments that describe one matrix in a call from OpenCL C.
const DESCRIPTION_ARGS: usize = 6;

/// A matrix, with the type of its elements.
#[derive(Clone, Copy)]
struct Typed {
    matrix: Matrix,
    ty: Ty,
    signed: bool,
}

impl Element {
    fn ty(self) -> Ty {
        match self {
            Element::Half => Ty::F16,
            Element::Float => Ty::F32,
            Element::Char | Element::Uchar => Ty::I8,
            Element::Int | Element::Uint => Ty::I32,
        }
    }

    fn is_signed(self) -> bool {
        matches!(self, Element::Char | Element::Int)
    }
}

impl MatrixProduct {
    fn operands(&self) -> [Typed; 3] {
        let matrices = Matrix::of_product(self.size.map(|size| u8::try_from(size).unwrap_or(0)));
        [0, 1, 2].map(|role| Typed {
            matrix: matrices[role],
            ty: self.elements[role].ty(),
            signed: self.elements[role].is_signed(),
        })
    }
}

/// The device's matrix with these rows, columns and use.
fn find(target: &Target, shape @ [rows, columns, role]: [u64; 3], ty: Ty) -> Result<Matrix> {
    let fits = |offered: &Typed| {
        offered.ty == ty
            && [offered.matrix.rows, offered.matrix.columns, offered.matrix.role].map(u64::from) == shape
    };
    match target.matrix_products.iter().flat_map(MatrixProduct::operands).find(fits) {
        Some(offered) => Ok(offered.matrix),
        None => refuse!(
            "the device has no {rows} by {columns} {} matrix of {ty}",
            USES.get(role as usize).unwrap_or(&"such")
        ),
    }
}

/// Records an `OpTypeCooperativeMatrixKHR`.
pub(crate) fn declare_matrix(unit: &mut Unit, inst: Instruction, target: &Target) -> Result<()> {
    let operand = |index| evaluate(unit, inst.word(index)?);
    let (&Shape::Scalar(ty), true) =
        (&unit.types.get(inst.word(0)?)?.shape, operand(1)? == Scope::Subgroup as u64)
    else {
        refuse!("a cooperative matrix must have scalar elements and sub-group scope")
    };
    let matrix = find(target, [operand(2)?, operand(3)?, operand(4)?], ty)?;
    unit.types.declare_matrix(inst, matrix, matrix.share(target.subgroup_size))
}

pub(super) fn read(r: &mut Reader, inst: Instruction) -> Result<Option<Values>> {
    use Spv::*;
    let makes_matrix = |r: &Reader| r.unit.types.get(inst.ty).is_ok_and(|ty| ty.matrix.is_some());
    Ok(Some(match inst.op {
        CooperativeMatrixLoadKHR => {
            let loaded = typed(r, inst.ty)?;
            let (from, place) = place(r, inst, 1, loaded.ty)?;
            load(r, loaded, from, place)
        }
        CooperativeMatrixStoreKHR => {
            let (stored, elements) = (typed(r, r.operand_type(inst, 1)?)?, r.operand(inst, 1)?);
            let (to, place) = place(r, inst, 2, stored.ty)?;
            store(r, stored, to, place, &elements);
            Values::new()
        }
        CooperativeMatrixMulAddKHR => {
            let flags = inst.rest(3).first().copied().unwrap_or(0);
            if flags & CooperativeMatrixOperands::SATURATING_ACCUMULATION_KHR.bits() != 0 {
                refuse!("the device has no saturating matrix product");
            }
            let mut operand = |index: usize| -> Result<_> {
                let typed = typed(r, r.operand_type(inst, index)?)?;
                Ok((Typed { signed: flags >> index & 1 != 0, ..typed }, r.operand(inst, index)?))
            };
            let operands = [operand(0)?, operand(1)?, operand(2)?];
            multiply(r, operands)?
        }
        CooperativeMatrixLengthKHR => {
            let length = typed(r, inst.word(0)?)?.matrix.share(r.target.subgroup_size);
            smallvec![r.b.u32(length as u32)]
        }
        CompositeConstruct if makes_matrix(r) => r.lanewise(inst, [0], |_, _, [element]| Ok(element))?,
        MatrixTimesScalar => r.lanewise(inst, [0, 1], |r, ty, [element, factor]| {
            Ok(r.b.bin(if ty.is_float() { BinOp::FMul } else { BinOp::Mul }, element, factor))
        })?,
        FConvert | SConvert | UConvert | ConvertFToS | ConvertFToU | ConvertSToF | ConvertUToF | Bitcast
            if makes_matrix(r) =>
        {
            let (from, to) = (typed(r, r.operand_type(inst, 0)?)?, typed(r, inst.ty)?);
            let floats = (from.ty.is_float(), to.ty.is_float());
            let suits = match inst.op {
                FConvert => floats == (true, true) && from.ty != to.ty,
                SConvert | UConvert => floats == (false, false) && from.ty != to.ty,
                ConvertFToS | ConvertFToU => floats == (true, false),
                ConvertSToF | ConvertUToF => floats == (false, true),
                _ => from.ty.bytes == to.ty.bytes,
            };
            if !suits || from.matrix != to.matrix {
                refuse!("Op{:?} cannot convert between these matrices", inst.op);
            }
            let elements = r.operand(inst, 0)?;
            yielding(r, Op::MatrixConvert(to.matrix, inst.op), to, &elements)
        }
        _ => return Ok(None),
    }))
}

fn typed(r: &Reader, id: u32) -> Result<Typed> {
    let Some(matrix) = r.unit.types.get(id)?.matrix else {
        refuse!("type %{id} is not a cooperative matrix")
    };
    Ok(Typed { matrix, ty: r.unit.types.numeric(id)?.0, signed: false })
}

/// The pointer in operand zero, with the stride in elements and the layout. The layout is at `index`.
fn place(r: &mut Reader, inst: Instruction, index: usize, element: Ty) -> Result<(Pointer, [Value; 2])> {
    let pointer = r.pointer(inst, 0)?.with_access(inst.rest(index + 2));
    let stride = r.integer(inst, index + 1, Ty::I32)?;
    let (unit, size) = (r.unit.types.get(pointer.pointee)?.size, u64::from(element.size()));
    let stride = match unit % size {
        0 => r.b.bin_imm(BinOp::Mul, stride, unit / size),
        _ => {
            let bytes = r.b.bin_imm(BinOp::Mul, stride, unit);
            r.b.bin_imm(BinOp::UDiv, bytes, size)
        }
    };
    Ok((pointer, [stride, r.scalar(inst, index)?]))
}

fn yielding(r: &mut Reader, op: Op, result: Typed, args: &[Value]) -> Values {
    let share = result.matrix.share(r.target.subgroup_size);
    let matrix = r.b.emit(op, result.ty.with_lanes(share), args);
    (0..share as u32).map(|lane| r.b.emit(Op::Lane(lane), result.ty, &[matrix])).collect()
}

fn load(r: &mut Reader, loaded: Typed, from: Pointer, [stride, layout]: [Value; 2]) -> Values {
    yielding(r, Op::MatrixLoad(loaded.matrix, from.mem), loaded, &[from.address, stride, layout])
}

fn store(r: &mut Reader, stored: Typed, to: Pointer, [stride, layout]: [Value; 2], elements: &[Value]) {
    r.b.emit(
        Op::MatrixStore(stored.matrix, to.mem),
        Ty::VOID,
        &[&[to.address, stride, layout], elements].concat(),
    );
}

fn multiply(r: &mut Reader, operands: [(Typed, Values); 3]) -> Result<Values> {
    let [a, b, c] = operands.each_ref().map(|(typed, _)| *typed);
    let key = |typed: Typed| (typed.matrix, typed.ty, typed.signed);
    if !r.target.matrix_products.iter().any(|product| product.operands().map(key) == [a, b, c].map(key)) {
        let [a, b, c] = [a, b, c].map(|Typed { matrix, ty, signed }| {
            format!(
                "{} by {} {}{ty} {}",
                matrix.rows,
                matrix.columns,
                if signed { "signed " } else { "" },
                USES[usize::from(matrix.role)]
            )
        });
        refuse!("the device cannot multiply a {a} by a {b} and add a {c}");
    }
    let signs = [a, b, c, c].iter().rfold(0, |signs, typed| signs << 1 | u8::from(typed.signed));
    let op = Op::MatrixProduct { size: [c.matrix.rows, c.matrix.columns, a.matrix.columns], signs };
    Ok(yielding(r, op, c, &operands.map(|(_, elements)| elements).concat()))
}

/// A matrix in private memory, as `extensions.h` passes it.
struct Variable {
    typed: Typed,
    address: Value,
}

impl Variable {
    /// The matrix whose description starts at an operand of a call.
    fn at(r: &mut Reader, call: Instruction, first: usize) -> Result<Variable> {
        let mut number = |index| {
            let value = r.scalar(call, first + index)?;
            let Some(number) = r.b.func.constant(value) else { refuse!("a matrix's shape is not constant") };
            Ok(number)
        };
        let (shape, bytes, kind) =
            ([number(1)?, number(2)?, number(3)?], number(4)?.min(16) as u32, number(5)?);
        let ty = if kind == 2 { Ty::float(bytes) } else { Ty::int(bytes) };
        let typed = Typed { matrix: find(r.target, shape, ty)?, ty, signed: kind == 1 };
        Ok(Variable { typed, address: r.scalar(call, first)? })
    }

    fn element(&self, r: &mut Reader, index: usize) -> (Value, Mem) {
        let size = self.typed.ty.size();
        (r.b.ptr_offset(self.address, index as u64 * u64::from(size)), Mem::new(Space::Private, size))
    }

    fn get(&self, r: &mut Reader) -> (Typed, Values) {
        let indices = 0..self.typed.matrix.share(r.target.subgroup_size);
        let elements = indices.map(|index| {
            let (address, mem) = self.element(r, index);
            r.b.load(self.typed.ty, address, mem)
        });
        (self.typed, elements.collect())
    }

    fn set(&self, r: &mut Reader, elements: Values) {
        for (index, element) in elements.into_iter().enumerate() {
            let (address, mem) = self.element(r, index);
            r.b.store(address, element, mem);
        }
    }
}

/// Decodes a call to one of the functions that `extensions.h` declares.
pub(super) fn call(r: &mut Reader, call: Instruction, name: &str) -> Result<Values> {
    let (first, next) = (Variable::at(r, call, 1)?, 1 + DESCRIPTION_ARGS);
    if name.contains("matrix_mad") {
        let (second, sum) = (Variable::at(r, call, next)?, Variable::at(r, call, next + DESCRIPTION_ARGS)?);
        let operands = [first.get(r), second.get(r), sum.get(r)];
        let elements = multiply(r, operands)?;
        sum.set(r, elements);
        return Ok(Values::new());
    }
    let (pointer, place) =
        (r.pointer(call, next)?, [r.integer(call, next + 1, Ty::I32)?, r.scalar(call, next + 2)?]);
    if name.contains("matrix_load") {
        let elements = load(r, first.typed, pointer, place);
        first.set(r, elements);
    } else {
        let (stored, elements) = first.get(r);
        store(r, stored, pointer, place, &elements);
    }
    Ok(Values::new())
}
