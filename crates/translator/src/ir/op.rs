//! The types and operations of the IR.

use rspirv::spirv;

use super::Value;
use crate::{ImageShape, Implicit};

/// The top bits of an address in local memory. The low 32 bits are its offset.
pub(crate) const LOCAL_TAG: u64 = 1 << 61;
/// The top bits of an address in private memory. The low 32 bits are its offset.
pub(crate) const PRIVATE_TAG: u64 = 2 << 61;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Kind {
    Void,
    Bool,
    Int,
    Float,
    Ptr,
}

/// A scalar type, or a short vector of one. Integers have no sign; operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Ty {
    pub kind: Kind,
    /// The size of one lane.
    pub bytes: u8,
    pub lanes: u8,
}

impl Ty {
    pub const VOID: Ty = Ty { kind: Kind::Void, bytes: 0, lanes: 1 };
    pub const BOOL: Ty = Ty { kind: Kind::Bool, bytes: 1, lanes: 1 };
    pub const I8: Ty = Ty::int(1);
    pub const I16: Ty = Ty::int(2);
    pub const I32: Ty = Ty::int(4);
    pub const I64: Ty = Ty::int(8);
    /// The low and the high word of a long, for a device that has none.
    pub const PAIR: Ty = Ty { lanes: 2, ..Ty::I32 };
    pub const F16: Ty = Ty::float(2);
    pub const F32: Ty = Ty::float(4);
    pub const F64: Ty = Ty::float(8);
    pub const PTR: Ty = Ty { kind: Kind::Ptr, bytes: 8, lanes: 1 };

    pub const fn int(bytes: u32) -> Ty {
        Ty { kind: Kind::Int, bytes: bytes as u8, lanes: 1 }
    }

    pub const fn float(bytes: u32) -> Ty {
        Ty { kind: Kind::Float, bytes: bytes as u8, lanes: 1 }
    }

    pub fn with_lanes(self, lanes: usize) -> Ty {
        Ty { lanes: lanes as u8, ..self }
    }

    pub fn lane(self) -> Ty {
        self.with_lanes(1)
    }

    /// The integer type of the same shape.
    pub fn as_int(self) -> Ty {
        Ty { kind: Kind::Int, ..self }
    }

    /// The size of all lanes together.
    pub fn size(self) -> u32 {
        u32::from(self.bytes) * u32::from(self.lanes)
    }

    /// The width of one lane.
    pub fn bits(self) -> u32 {
        if self.kind == Kind::Bool { 1 } else { u32::from(self.bytes) * 8 }
    }

    /// A lane with every bit set.
    pub fn mask(self) -> u64 {
        u64::MAX.unbounded_shr(64 - self.bits())
    }

    /// Reads a lane's bits as a signed number.
    pub fn signed(self, bits: u64) -> i64 {
        let spare = 64 - self.bits();
        (bits.unbounded_shl(spare) as i64).unbounded_shr(spare)
    }

    pub fn is_int(self) -> bool {
        self.kind == Kind::Int
    }

    /// The place of a float type in a table for halves, floats and doubles.
    pub fn float_index(self) -> usize {
        usize::from(self.bytes / 4)
    }

    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }
}

/// Arithmetic on two values of one type. `And`, `Or` and `Xor` take bools too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum BinOp {
    Add,
    /// An addition whose signed overflow is undefined. It is a plain one once memory is lowered.
    SignedAdd,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    /// The remainder with the sign of the dividend.
    SRem,
    And,
    Or,
    Xor,
    /// Shifts take an amount of any integer type. Shifting by the width or more gives any value.
    Shl,
    LShr,
    AShr,
    FAdd,
    FSub,
    FMul,
    /// Vulkan's division, which is less accurate than OpenCL's.
    FDiv,
}

/// Comparisons of two values of one type. `Eq` and `Ne` take bools and pointers too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum CmpOp {
    Eq,
    Ne,
    ULt,
    ULe,
    SLt,
    SLe,
    /// The float comparisons are false if either side is NaN, except `FNe`.
    FEq,
    FNe,
    FLt,
    FLe,
}

/// Conversions, with Vulkan's rounding and range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum CastOp {
    /// Widens an integer with zeros.
    ZExt,
    SExt,
    /// Keeps the bits, between any two types of one size.
    Bitcast,
    FConvert,
    FToU,
    FToS,
    UToF,
    SToF,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Space {
    /// Global and constant memory.
    Global,
    Local,
    Private,
    Generic,
    /// After memory is lowered: an element of the private array with this index.
    Array(u32),
}

/// How memory is accessed. The address is the instruction's first operand: a pointer, and after
/// memory is lowered a 64-bit address for global memory or else an index in units of the type accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Mem {
    pub space: Space,
    pub align: u32,
    pub volatile: bool,
    /// Nothing writes this global memory during the launch.
    pub read_only: bool,
    /// Where in the source it is, if it is to be checked; otherwise zero.
    pub site: u32,
    /// It is to global memory that only the checks use, among the work-items of this scope.
    pub shadow: Option<spirv::Scope>,
}

impl Mem {
    pub const fn new(space: Space, align: u32) -> Mem {
        Mem { space, align, volatile: false, read_only: false, site: 0, shadow: None }
    }

    /// The same access, `offset` bytes further on.
    pub fn at(self, offset: u64) -> Mem {
        Mem { align: 1 << self.align.trailing_zeros().min(offset.trailing_zeros()), ..self }
    }
}

/// A 32-bit value that Vulkan supplies, relative to one dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    GlobalId(u8),
    LocalId(u8),
    GroupId(u8),
    GroupSize(u8),
    GroupCount(u8),
    LocalIndex,
    SubgroupId,
    SubgroupLane,
    SubgroupCount,
    /// Where the memory of the n-th `local` argument starts.
    LocalOffset(u32),
}

/// A function of one of the linked modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FuncId {
    /// It is in the built-in library, not the program.
    pub library: bool,
    pub unit: u32,
    /// Its id within the unit's module.
    pub id: u32,
}

/// A program-scope or `local` variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct VarId {
    /// It is in the built-in library, not the program.
    pub library: bool,
    pub index: u32,
}

/// How an image operation sees its image, which is its first operand: an argument index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Texel {
    pub shape: ImageShape,
    /// Integer texels are signed.
    pub signed: bool,
    /// The image is `read_only`, so its texels stay as they are throughout a launch.
    pub constant: bool,
}

/// The shape and use of a cooperative matrix. A work-item's share of its elements are ordinary scalars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Matrix {
    pub rows: u8,
    pub columns: u8,
    /// SPIR-V's `CooperativeMatrixUse`.
    pub role: u8,
}

impl Matrix {
    /// The operands of a product of `m`, `n` and `k`.
    pub fn of_product([m, n, k]: [u8; 3]) -> [Matrix; 3] {
        [(m, k, 0), (k, n, 1), (m, n, 2)].map(|(rows, columns, role)| Matrix { rows, columns, role })
    }

    /// How many elements each work-item holds.
    pub fn share(self, subgroup_size: u32) -> usize {
        usize::from(self.rows) * usize::from(self.columns) / subgroup_size.max(1) as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    // Floating values.
    Const(u64),
    Undef,
    Input(Input),
    Implicit(Implicit),
    /// The part of a kernel argument at a byte offset.
    Argument {
        index: u32,
        offset: u32,
    },
    /// The address of a variable.
    Variable(VarId),
    /// The address of the local memory that work-group functions share.
    Scratch,
    /// The address of the word of local memory that guards 64-bit atomic operations there.
    Lock,

    /// A block's parameter.
    Param,
    /// A value that was replaced.
    Alias(Value),

    // Pure operations.
    Bin(BinOp),
    /// Float arithmetic that the driver may fuse and reorder.
    Relaxed(BinOp),
    Cmp(CmpOp),
    Cast(CastOp),
    /// The bytes of an integer from this offset on. `Slice(0)` truncates.
    Slice(u8),
    /// An integer made of narrower ones, lowest first.
    Join,
    Select,
    /// A pointer moved by a 64-bit number of bytes.
    PtrAdd,
    /// Whether a pointer's memory is in this space. Null counts as global.
    PointsInto(Space),
    /// A vector of the operands.
    Pack,
    /// One lane of a vector, or one result of a call.
    Lane(u32),
    /// A Vulkan SPIR-V instruction whose operands are all values. `FDiv` here has a divisor that is constant in
    /// every variant of the kernel, `FMul` may flush a double, and `UMulExtended` gives only the high half.
    Core(spirv::Op),
    /// `Fma` here rounds once.
    Glsl(spirv::GlslStd450Op),
    /// A property of the image that is the operand.
    ImageQuery(crate::ImageProperty),

    /// The address of new private memory, whose contents are undefined.
    Alloca {
        size: u32,
        align: u32,
        /// Unless zero, this is shared by the copies of one variable, no two of which are live together.
        origin: u32,
        /// Where the variable is declared, as [`Mem::site`] counts.
        site: u32,
        /// It is never turned into values.
        pinned: bool,
    },
    Load(Mem),
    /// Operands: address, value.
    Store(Mem),
    /// Operands: address, SPIR-V scope, SPIR-V semantics, then the SPIR-V instruction's own values.
    Atomic(spirv::Op, Mem),
    /// Operands: execution scope, memory scope, semantics; and until the checks are made, any [`Mem::site`].
    Barrier,
    /// Operands: memory scope, semantics.
    Fence,
    /// A `GroupNonUniform` instruction at sub-group scope.
    Subgroup(spirv::Op, Option<spirv::GroupOperation>),
    /// Operands: address, stride in elements, SPIR-V layout. Yields the work-item's elements.
    MatrixLoad(Matrix, Mem),
    /// Operands: address, stride in elements, SPIR-V layout, the work-item's elements.
    MatrixStore(Matrix, Mem),
    /// `A * B + C`. Operands: the work-item's elements of each.
    MatrixProduct {
        /// `m`, `n` and `k`.
        size: [u8; 3],
        /// SPIR-V's `CooperativeMatrixOperands`.
        signs: u8,
    },
    /// A SPIR-V conversion, which may share the elements out anew. Operands: the work-item's elements.
    MatrixConvert(Matrix, spirv::Op),
    /// The 64-bit clock of the device or of the sub-group.
    Clock(spirv::Scope),
    /// Operands: image, coordinates. Yields four lanes.
    ImageRead(Texel),
    /// Operands: image, coordinates, four lanes.
    ImageWrite(Texel),
    /// Operands: the format and each argument, vectors packed.
    Printf,
    /// Its results are read with [`Op::Lane`].
    Call(FuncId),
}

impl Op {
    /// It has no operands and the same value throughout a work-item, so it needs no place in a block.
    pub fn is_floating(self) -> bool {
        use Op::*;
        matches!(
            self,
            Const(_) | Undef | Input(_) | Implicit(_) | Argument { .. } | Variable(_) | Scratch | Lock
        )
    }

    /// Its result depends on its operands alone, and it has no effect.
    pub fn is_pure(self) -> bool {
        use Op::*;
        matches!(
            self,
            Bin(_)
                | Relaxed(_)
                | Cmp(_)
                | Cast(_)
                | Slice(_)
                | Join
                | Select
                | PtrAdd
                | PointsInto(_)
                | Pack
                | Lane(_)
                | Core(_)
                | Glsl(_)
                | ImageQuery(_)
        )
    }

    /// It is a float sum, product or quotient, whose operands and result a device may flush to zero.
    pub fn is_float_arithmetic(self) -> bool {
        use BinOp::{FAdd, FDiv, FMul, FSub};
        matches!(
            self,
            Op::Bin(FAdd | FSub | FMul | FDiv)
                | Op::Relaxed(_)
                | Op::Core(spirv::Op::FMul | spirv::Op::FDiv)
                | Op::Glsl(spirv::GlslStd450Op::Fma)
        )
    }

    /// It must stay even if its result is unused.
    pub fn has_effect(self) -> bool {
        match self {
            Op::Load(mem) => mem.volatile && mem.space != Space::Private,
            Op::Alloca { .. } | Op::ImageRead(_) | Op::Subgroup(..) => false,
            op => !op.is_pure(),
        }
    }

    /// It is one of the cooperative matrix operations.
    pub fn is_matrix(self) -> bool {
        matches!(
            self,
            Op::MatrixLoad(..) | Op::MatrixStore(..) | Op::MatrixProduct { .. } | Op::MatrixConvert(..)
        )
    }

    /// Whether it matters which work-items perform it together.
    pub fn is_convergent(self) -> bool {
        matches!(self, Op::Barrier | Op::Subgroup(..)) || self.is_matrix()
    }

    /// Whether it is a volatile access to local memory, by which programs exchange values within a sub-group without
    /// a barrier.
    pub fn assumes_lockstep(self) -> bool {
        matches!(self, Op::Load(mem) | Op::Store(mem) if mem.volatile && mem.space == Space::Local)
    }

    /// Whether work-items must reach it together, by the language's rules or by custom.
    pub fn cooperates(self) -> bool {
        self.is_convergent() || self.assumes_lockstep()
    }

    /// It reads or writes a texel.
    pub fn is_image_access(self) -> bool {
        matches!(self, Op::ImageRead(_) | Op::ImageWrite(_))
    }

    /// Whether it is an access of the kind through which work-items signal to each other.
    pub fn signals(self) -> bool {
        let is_shared = |space| matches!(space, Space::Global | Space::Local | Space::Generic);
        self.mem().is_some_and(|mem| {
            is_shared(mem.space) && mem.shadow.is_none() && (mem.volatile || matches!(self, Op::Atomic(..)))
        })
    }

    /// The access, if this is a load, a store or an atomic operation.
    pub fn mem(self) -> Option<Mem> {
        match self {
            Op::Load(mem)
            | Op::Store(mem)
            | Op::Atomic(_, mem)
            | Op::MatrixLoad(_, mem)
            | Op::MatrixStore(_, mem) => Some(mem),
            _ => None,
        }
    }

    /// The same operation with another access.
    pub fn with_mem(self, mem: Mem) -> Op {
        match self {
            Op::Load(_) => Op::Load(mem),
            Op::Store(_) => Op::Store(mem),
            Op::Atomic(op, _) => Op::Atomic(op, mem),
            Op::MatrixLoad(matrix, _) => Op::MatrixLoad(matrix, mem),
            Op::MatrixStore(matrix, _) => Op::MatrixStore(matrix, mem),
            op => op,
        }
    }
}
