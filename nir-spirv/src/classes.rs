//! What may be done with an instruction that has no NIR opcode, and which instructions count as arithmetic.

use rspirv::spirv::{GlslStd450Op as Glsl, Op};

use crate::binary::Binary;
use crate::instruction::Instruction;

/// From the most freedom to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freedom {
    /// Its result depends on its operands alone.
    Merge,
    /// It has no effect, but its result depends on where it stands.
    Drop,
    Keep,
}

fn is_between(op: Op, first: Op, last: Op) -> bool {
    (first as u32..=last as u32).contains(&(op as u32))
}

/// The grammar's class `Arithmetic`, in the core.
pub fn is_core_arithmetic(op: Op) -> bool {
    is_between(op, Op::SNegate, Op::SMulExtended) || is_between(op, Op::SDot, Op::SUDotAccSat)
}

/// The grammar's classes `Arithmetic`, `Bit`, `Relational_and_Logical` and `Conversion`, in the core.
fn is_core_computation(op: Op) -> bool {
    is_core_arithmetic(op)
        || is_between(op, Op::ShiftRightLogical, Op::BitCount)
        || is_between(op, Op::Any, Op::FUnordGreaterThanEqual)
        || is_between(op, Op::ConvertFToU, Op::Bitcast)
}

pub fn counts_as_arithmetic(binary: &Binary, instruction: Instruction<'_>) -> bool {
    is_core_computation(instruction.op) || binary.glsl_op(instruction).is_some()
}

pub fn is_access_chain(op: Op) -> bool {
    matches!(op, Op::AccessChain | Op::InBoundsAccessChain)
}

/// Of any instruction but a load, whose freedom depends on its pointer.
pub fn freedom(binary: &Binary, instruction: Instruction<'_>) -> Freedom {
    match (instruction.op, binary.glsl_op(instruction)) {
        // These write through a pointer.
        (_, Some(Glsl::Modf | Glsl::Frexp)) => Freedom::Keep,
        (_, Some(Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset)) => Freedom::Drop,
        (_, Some(_)) | (Op::CopyLogical, _) => Freedom::Merge,
        (op, _) if is_core_computation(op) || is_access_chain(op) => Freedom::Merge,
        (op, _) if is_between(op, Op::VectorExtractDynamic, Op::Transpose) => Freedom::Merge,
        (Op::Undef | Op::Variable | Op::PtrAccessChain | Op::ArrayLength | Op::ImageTexelPointer, _) => Freedom::Drop,
        (op, _) if is_between(op, Op::SampledImage, Op::ImageDrefGather) => Freedom::Drop,
        (op, _) if is_between(op, Op::Image, Op::ImageQuerySamples) => Freedom::Drop,
        (op, _) if is_between(op, Op::DPdx, Op::FwidthCoarse) => Freedom::Drop,
        _ => Freedom::Keep,
    }
}
