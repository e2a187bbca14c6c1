//! What the operands of a NIR function read.

use nir_core::{Function, Instruction, Operand, Swizzle};

/// The lanes that `operand` reads, if it reads a constant.
pub fn constant(function: &Function, operand: Operand) -> Option<impl Iterator<Item = u64>> {
    let Instruction::Constant(lanes) = function.instruction(operand.value) else { return None };
    Some(operand.swizzle.lanes().map(|lane| lanes[usize::from(lane)]))
}

/// Whether `operand` reads `number` in all its lanes.
pub fn is_splat(function: &Function, operand: Operand, number: u64) -> bool {
    constant(function, operand).is_some_and(|mut lanes| lanes.all(|lane| lane == number))
}

/// One read of the lanes that scalars take from one value, if they all read the same value.
pub fn join(scalars: &[Operand]) -> Option<Operand> {
    let value = scalars[0].value;
    let lanes = scalars.iter().map(|scalar| (scalar.value == value).then(|| scalar.swizzle.lane(0)));
    Some(Operand { value, swizzle: Swizzle::new(&lanes.collect::<Option<Vec<u8>>>()?) })
}
