//! Takes vectors apart, since the translations know nothing of lanes.

use nir_core::{Builder, Function, Instruction, Ir, Operand, Shape};
use rules_runtime::MAX_LANES;
use rules_runtime::internal::{AnyOpcode, Role};

/// The function with an input or output for each lane, unless it has control flow, an opaque operation, or arithmetic
/// across lanes.
pub fn split(function: &Function) -> Option<Function> {
    let mut builder = Builder::new(function.name());
    let mut lanes: Vec<Vec<Operand>> = vec![Vec::new(); function.value_count()];
    let slot_of = |slot: u32, lane: u8| slot.checked_mul(MAX_LANES as u32).map(|first| first + u32::from(lane));
    for value in function.values() {
        let (shape, operands) = (function.shape(value), function.operands(value));
        let read = |operand: &Operand, lane: u8| lanes[operand.value.index()][usize::from(operand.swizzle.lane(lane))];
        if let Instruction::Output(slot) = function.instruction(value) {
            for lane in 0..operands[0].swizzle.count() {
                builder.output(slot_of(slot, lane)?, read(&operands[0], lane));
            }
            continue;
        }
        let scalar = |lane: u8| match function.instruction(value) {
            Instruction::Input(slot) => Some(builder.input(slot_of(slot, lane)?, Shape::scalar(shape.bits))),
            Instruction::Constant(bits) => Some(builder.constant(shape.bits, &[bits[usize::from(lane)]])),
            Instruction::Op(op) if op.info().role == Role::Move => Some(read(&operands[0], lane)),
            Instruction::Op(op) if op.info().role == Role::Gather => Some(read(&operands[usize::from(lane)], 0)),
            Instruction::Op(op) if op.info().result.lanes.is_none() => {
                let reads: Vec<Operand> = operands.iter().map(|operand| read(operand, lane)).collect();
                Some(builder.op_with(function.flags(value), op, &reads))
            }
            _ => None,
        };
        let scalars: Vec<Operand> = (0..shape.lanes).map(scalar).collect::<Option<_>>()?;
        if scalars.is_empty() {
            return None;
        }
        lanes[value.index()] = scalars;
    }
    builder.finish().ok().filter(|_| function.blocks().len() == 1)
}
