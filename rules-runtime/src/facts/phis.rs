//! The facts of a phi that reads a value from later in the function, as that of a loop does.
//!
//! Those values may depend on the phi, and the sweep has not reached them. So they are looked at afresh, to a fixed
//! depth, with every phi among them as unknown: `i = phi(0, (i + 1) & 255)` is at most 255. Only bits are kept, since
//! an inexact rule may yet move the range of a float.

use super::{Facts, FloatRange, TermFacts, instruction};
use crate::ir::{AnyIr, Def, Operand, Value};
use crate::semantics::{AnyOpcode, Kind};

/// How many levels of instructions are looked at above each operand.
const DEPTH: u32 = 3;

/// Whether the phi is worth a look: all that it reads is a constant or integer arithmetic.
pub(super) fn reads_integers<I: AnyIr>(ir: &I, phi: Value) -> bool {
    ir.each_operand(phi).all(|operand| match ir.def(operand.value) {
        Def::Op(op) => op.info().result.kind != Kind::Float,
        def => def == Def::Constant,
    })
}

pub(super) fn of_loop_phi<I: AnyIr>(ir: &I, phi: Value, steps: &mut Vec<TermFacts>) -> Facts {
    let all = ir.each_operand(phi).map(|operand| nearby(ir, operand, DEPTH, steps)).reduce(Facts::join);
    Facts { float: FloatRange::UNKNOWN, ..all.unwrap_or(Facts::unknown(ir.shape(phi).bits)) }
}

fn nearby<I: AnyIr>(ir: &I, read: Operand, depth: u32, steps: &mut Vec<TermFacts>) -> Facts {
    match ir.def(read.value) {
        Def::Op(op) if depth > 0 && op.info().types().all(|ty| ty.kind != Kind::Float && ty.lanes <= Some(1)) => {
            let operands = ir.each_operand(read.value).map(|operand| nearby(ir, operand, depth - 1, steps));
            let operands: Vec<Facts> = operands.collect();
            instruction::of_value(ir, read.value, op, ir.flags(read.value), steps, |index, _| operands[index])
        }
        _ => Facts::of_leaf(ir, read),
    }
}
