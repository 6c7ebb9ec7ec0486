//! Cooperative matrix operations, which gather a work-item's scalars into Vulkan's opaque type.

use rspirv::spirv::{Capability, MemoryAccess, Op as Spv, Scope};

use super::writer::Id;
use super::{Emitter, Result};
use crate::ir::{Inst, Matrix, Mem, Op, Ty, Value};
use crate::refuse;

impl Emitter<'_> {
    pub(super) fn matrix_operation(&mut self, inst: &Inst) -> Result<Id> {
        let (op, result, operands) = match inst.op {
            Op::MatrixLoad(matrix, mem) => {
                (Spv::CooperativeMatrixLoadKHR, matrix, self.matrix_place(inst, matrix, mem, inst.ty.lane())?)
            }
            Op::MatrixStore(matrix, mem) => {
                let mut operands = self.matrix_place(inst, matrix, mem, self.func[inst.args[3]].ty)?;
                operands.insert(1, self.gather(matrix, &inst.args[3..]));
                self.body.put(Spv::CooperativeMatrixStoreKHR, &operands);
                return Ok(0);
            }
            Op::MatrixProduct { size, signs } => {
                let (matrices, mut rest) = (Matrix::of_product(size), &inst.args[..]);
                let [a, b, c] = matrices.map(|matrix| {
                    let elements;
                    (elements, rest) = rest.split_at(matrix.share(self.target.subgroup_size));
                    self.gather(matrix, elements)
                });
                (Spv::CooperativeMatrixMulAddKHR, matrices[2], vec![a, b, c, signs.into()])
            }
            Op::MatrixConvert(matrix, op) => (op, matrix, vec![self.gather(matrix, &inst.args)]),
            _ => unreachable!("{inst} is not a matrix operation"),
        };
        let ty = self.matrix_type(result, inst.ty.lane());
        Ok(self.put_typed(op, ty, &operands))
    }

    fn matrix_type(&mut self, Matrix { rows, columns, role }: Matrix, element: Ty) -> Id {
        self.w.require(Capability::CooperativeMatrixKHR);
        self.w.extensions.insert("SPV_KHR_cooperative_matrix");
        let [scope, rows, columns, role] =
            [Scope::Subgroup as u8, rows, columns, role].map(|number| self.w.u32(number.into()));
        let element = self.w.ty(element);
        self.w.shared(Spv::TypeCooperativeMatrixKHR, &[element, scope, rows, columns, role])
    }

    /// The pointer, layout, stride and memory operands of a load or store.
    fn matrix_place(&mut self, inst: &Inst, matrix: Matrix, mem: Mem, element: Ty) -> Result<Vec<u32>> {
        let Some(layout @ (0 | 1)) = self.func.constant(inst.args[2]) else {
            refuse!("a matrix's layout must be a constant: row-major or column-major")
        };
        // Vulkan asks that each row, or column, is aligned to its size or to 16 bytes.
        let align = element.size() * u32::from(if layout == 0 { matrix.columns } else { matrix.rows });
        let publish = if inst.ty == Ty::VOID {
            MemoryAccess::MAKE_POINTER_AVAILABLE
        } else {
            MemoryAccess::MAKE_POINTER_VISIBLE
        };
        let address = self.operand(inst.args[0]);
        let mut operands = vec![
            self.pointer(mem.space, address, element),
            self.w.u32(layout as u32),
            self.operand(inst.args[1]),
        ];
        operands.extend(self.access_flags(Mem { align, ..mem }, element, publish));
        Ok(operands)
    }

    /// A matrix of these elements. Often they are all of an earlier one, which then serves as it is.
    fn gather(&mut self, matrix: Matrix, elements: &[Value]) -> Id {
        if let Some(whole) = self.source_of(matrix, elements) {
            return self.ids[whole.index()];
        }
        let (ty, first) = (self.matrix_type(matrix, self.func[elements[0]].ty), self.operand(elements[0]));
        let mut gathered = self.put_typed(Spv::CompositeConstruct, ty, &[first]);
        for (&element, index) in elements.iter().zip(0..).filter(|&(&element, _)| element != elements[0]) {
            let element = self.operand(element);
            gathered = self.put_typed(Spv::CompositeInsert, ty, &[element, gathered, index]);
        }
        gathered
    }

    fn source_of(&self, matrix: Matrix, elements: &[Value]) -> Option<Value> {
        let func = self.func;
        let &whole = func[elements[0]].args.first()?;
        let yields = match func[whole].op {
            Op::MatrixLoad(yields, _) | Op::MatrixConvert(yields, _) => yields,
            Op::MatrixProduct { size, .. } => Matrix::of_product(size)[2],
            _ => return None,
        };
        let in_place = |(&element, lane): (&Value, u32)| {
            func[element].op == Op::Lane(lane) && func[element].args[0] == whole
        };
        (yields == matrix && self.scopes.sees(whole) && elements.iter().zip(0..).all(in_place))
            .then_some(whole)
    }
}
