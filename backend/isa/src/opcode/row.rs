//! The words in which the rows of the table are written.

pub use super::Encoding::*;
pub use super::Opcode;
use super::{
    AluOp, AluSignature, Control, CrossLane, Encoding, MOST_NAMES, MatrixInput, MatrixShape, MatrixUnit, MemoryOp,
    Mnemonic, Semantics, Space, Traits,
};
pub use crate::Half::{Hi, Lo};
use crate::TexelForm;
pub use crate::feature::*;
pub use crate::types::*;

pub const REVERSED: Traits = Traits::REVERSED;
pub const TIED: Traits = Traits::TIED;
pub const CARRY_OUT: Traits = Traits::CARRY_OUT;
pub const SETS_SCC: Traits = Traits::SETS_SCC;
pub const READS_SCC: Traits = Traits::READS_SCC;
pub const READS_VCC: Traits = Traits::READS_VCC;
pub const READS_LANE_ID: Traits = Traits::READS_LANE_ID;
pub const WRITES_EXEC: Traits = Traits::WRITES_EXEC;
pub const SAVES_EXEC: Traits = Traits::SAVES_EXEC;
pub const RELATIVE_SRC: Traits = Traits::RELATIVE_SRC;
pub const RELATIVE_DST: Traits = Traits::RELATIVE_DST;
pub const LITERAL_K: Traits = Traits::LITERAL_K;
pub const PACKED: Traits = Traits::PACKED;
pub const MIX: Traits = Traits::MIX;
pub const MIX_BF16: Traits = Traits::MIX_BF16;
pub const HIGH_SOURCE: Traits = Traits::HIGH_SOURCE;
pub const HIGH_RESULT: Traits = Traits::HIGH_RESULT;
pub const KEEPS_HIGH_HALF: Traits = Traits::KEEPS_HIGH_HALF;
pub const SCALAR_RESULT: Traits = Traits::SCALAR_RESULT;
pub const RETURNS: Traits = Traits::RETURNS;
pub const COMPARE_FIRST: Traits = Traits::COMPARE_FIRST;
pub const XF32: Traits = Traits::XF32;
pub const SPLATS_CONSTANTS: Traits = Traits::SPLATS_CONSTANTS;
pub const CLEARS_HIGH_HALF_ON_CDNA: Traits = Traits::CLEARS_HIGH_HALF_ON_CDNA;
pub const ASYNC: Traits = Traits::ASYNC;
pub const MULTICAST: Traits = Traits::MULTICAST;
pub const CLAMP_MEANS_E5M3: Traits = Traits::CLAMP_MEANS_E5M3;

type Name = &'static str;

impl Opcode {
    pub(super) const fn new(name: Name, subtargets: Feature, encoding: Encoding, semantics: Semantics) -> Self {
        let names = [None; MOST_NAMES];
        Self { names, encoding, only_vop3: Feature::NONE, semantics, traits: Traits::empty(), texel: None }
            .also(name, subtargets)
    }

    /// Adds the name by which these subtargets know the same instruction.
    pub(super) const fn also(self, text: Name, subtargets: Feature) -> Self {
        self.with_name(Mnemonic { text, subtargets, is_vopd: false })
    }

    /// Adds its name as a half of a VOPD instruction.
    pub(super) const fn vopd(self, text: Name, subtargets: Feature) -> Self {
        self.with_name(Mnemonic { text, subtargets, is_vopd: true })
    }

    /// Makes its one name that of a half of a VOPD instruction.
    pub(super) const fn only_vopd(mut self) -> Self {
        if let Some(name) = &mut self.names[0] {
            name.is_vopd = true;
        }
        self
    }

    const fn with_name(mut self, name: Mnemonic) -> Self {
        let mut free = 0;
        while self.names[free].is_some() {
            free += 1;
        }
        self.names[free] = Some(name);
        self
    }

    pub(super) const fn with(self, traits: Traits) -> Self {
        Self { traits: self.traits.union(traits), ..self }
    }

    /// For a matrix instruction whose A is sparse. Its destination is also C.
    pub(super) const fn sparse(mut self) -> Self {
        self.shape().is_sparse = true;
        self.with(TIED)
    }

    /// For one in which each so many elements in K share a scale.
    pub(super) const fn scaled(mut self, block: usize) -> Self {
        self.shape().scale_block = Some(block);
        self
    }

    /// For a WMMA whose A has 32 rows.
    pub(super) const fn tall(mut self) -> Self {
        self.shape().blocks = 2;
        self
    }

    /// For one whose C has another type than its result.
    pub(super) const fn adding(mut self, addend: Type) -> Self {
        self.shape().addend = addend.element;
        self
    }

    const fn shape(&mut self) -> &mut MatrixShape {
        let Semantics::Matrix(shape) = &mut self.semantics else { panic!("it is no matrix instruction") };
        shape
    }

    /// Names the subtargets on which it has no 32-bit encoding.
    pub(super) const fn vop3_on(self, subtargets: Feature) -> Self {
        Self { only_vop3: subtargets, ..self }
    }
}

pub const fn salu(
    name: Name,
    on: Feature,
    encoding: Encoding,
    op: AluOp,
    result: Type,
    sources: &'static [Type],
) -> Opcode {
    Opcode::new(name, on, encoding, Semantics::Salu(AluSignature { op, result, sources }))
}

pub const fn valu(
    name: Name,
    on: Feature,
    encoding: Encoding,
    op: AluOp,
    result: Type,
    sources: &'static [Type],
) -> Opcode {
    Opcode::new(name, on, encoding, Semantics::Valu(AluSignature { op, result, sources }))
}

pub const fn swap(name: Name, on: Feature, ty: Type) -> Opcode {
    Opcode::new(name, on, VOP1, Semantics::Swap(ty))
}

pub const fn lanes(name: Name, on: Feature, encoding: Encoding, op: CrossLane) -> Opcode {
    Opcode::new(name, on, encoding, Semantics::CrossLane(op))
}

pub const fn control(name: Name, on: Feature, encoding: Encoding, op: Control) -> Opcode {
    Opcode::new(name, on, encoding, Semantics::Control(op))
}

pub const fn smem(name: Name, on: Feature, op: MemoryOp) -> Opcode {
    Opcode::new(name, on, SMEM, Semantics::Memory(Space::Scalar, op))
}

pub const fn smem_buffer(name: Name, on: Feature, op: MemoryOp) -> Opcode {
    Opcode::new(name, on, SMEM, Semantics::Memory(Space::ScalarBuffer, op))
}

pub const fn ds(name: Name, on: Feature, op: MemoryOp) -> Opcode {
    Opcode::new(name, on, DS, Semantics::Memory(Space::Lds, op))
}

pub const fn buffer(name: Name, on: Feature, op: MemoryOp) -> Opcode {
    Opcode::new(name, on, MUBUF, Semantics::Memory(Space::Buffer, op))
}

pub const fn texel(name: Name, on: Feature, form: TexelForm, op: MemoryOp) -> Opcode {
    Opcode { texel: Some(form), ..buffer(name, on, op) }
}

pub const fn flat(name: Name, on: Feature, op: MemoryOp) -> Opcode {
    Opcode::new(name, on, FLAT, Semantics::Memory(Space::Flat, op))
}

pub const fn global(name: Name, on: Feature, op: MemoryOp) -> Opcode {
    Opcode::new(name, on, FLAT, Semantics::Memory(Space::Global, op))
}

pub const fn scratch(name: Name, on: Feature, op: MemoryOp) -> Opcode {
    Opcode::new(name, on, FLAT, Semantics::Memory(Space::Scratch, op))
}

const fn matrix(
    name: Name,
    on: Feature,
    unit: MatrixUnit,
    result: Type,
    [size, depth, blocks]: [usize; 3],
    inputs: [MatrixInput; 2],
) -> Opcode {
    let result = result.element;
    let shape =
        MatrixShape { unit, size, depth, blocks, result, inputs, addend: result, is_sparse: false, scale_block: None };
    Opcode::new(name, on, VOP3P, Semantics::Matrix(shape))
}

pub const fn mfma(name: Name, on: Feature, result: Type, sizes: [usize; 3], inputs: [MatrixInput; 2]) -> Opcode {
    matrix(name, on, MatrixUnit::Mfma, result, sizes, inputs)
}

pub const fn wmma(name: Name, on: Feature, result: Type, depth: usize, inputs: [MatrixInput; 2]) -> Opcode {
    matrix(name, on, MatrixUnit::Wmma, result, [16, depth, 1], inputs)
}

/// A matrix input of this type.
pub const fn of(ty: Type) -> MatrixInput {
    MatrixInput::Of(ty.element)
}
