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

/// What optimising must not add to. Unlike NIR's cost it includes negation, which is an instruction in SPIR-V.
pub fn counts_as_arithmetic(binary: &Binary, instruction: Instruction<'_>) -> bool {
    is_core_computation(instruction.op) || binary.glsl_op(instruction).is_some()
}

pub fn is_access_chain(op: Op) -> bool {
    matches!(op, Op::AccessChain | Op::InBoundsAccessChain)
}

/// The grammar's class `Composite`, in the core.
fn is_core_composite(op: Op) -> bool {
    is_between(op, Op::VectorExtractDynamic, Op::Transpose) || op == Op::CopyLogical
}

/// Whether an instruction only passes on the bits of its operands.
pub fn is_move(op: Op) -> bool {
    is_core_composite(op) || matches!(op, Op::Phi | Op::Select | Op::Bitcast)
}

/// Whether an instruction is valid with any constant for an integer operand, or any that is not negative.
///
/// The validator checks some operands only if they are constants, such as an index, a size or a count of vertices, and
/// also where the instruction is never reached. Extensions keep adding such checks, so this names what has none.
pub fn takes_any_constant(binary: &Binary, instruction: Instruction<'_>, may_be_negative: bool) -> bool {
    let op = instruction.op;
    if is_access_chain(op) || matches!(op, Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR) {
        return !may_be_negative;
    }
    counts_as_arithmetic(binary, instruction)
        || is_core_composite(op)
        || op.is_control_flow()
        || is_between(op, Op::SampledImage, Op::ImageQuerySamples)
        || matches!(op, Op::Store | Op::FunctionCall)
}

/// Of any instruction but a load, whose freedom depends on its pointer.
pub fn freedom(binary: &Binary, instruction: Instruction<'_>) -> Freedom {
    match (instruction.op, binary.glsl_op(instruction)) {
        // These write through a pointer.
        (_, Some(Glsl::Modf | Glsl::Frexp)) => Freedom::Keep,
        (_, Some(Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset)) => Freedom::Drop,
        (_, Some(_)) => Freedom::Merge,
        (op, _) if is_core_computation(op) || is_core_composite(op) || is_access_chain(op) => Freedom::Merge,
        (Op::Undef | Op::Variable | Op::PtrAccessChain | Op::ArrayLength | Op::ImageTexelPointer, _) => Freedom::Drop,
        (op, _) if is_between(op, Op::SampledImage, Op::ImageDrefGather) => Freedom::Drop,
        (op, _) if is_between(op, Op::Image, Op::ImageQuerySamples) => Freedom::Drop,
        (op, _) if is_between(op, Op::DPdx, Op::FwidthCoarse) => Freedom::Drop,
        _ => Freedom::Keep,
    }
}
