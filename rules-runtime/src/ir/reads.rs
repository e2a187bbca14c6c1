//! What an instruction reads.

use super::first_operands::STATE_OPERANDS;
use super::operand::{Operand, Swizzle, Value};
use super::{AnyIr, Def};
use crate::semantics::{AnyOpcode, MAX_LANES, Role};

/// The values of the operands that [`super::FirstOperands`] has no room for.
#[inline]
pub(crate) fn later_operands<I: AnyIr>(ir: &I, user: Value) -> impl Iterator<Item = Value> {
    (STATE_OPERANDS..ir.operand_count(user)).map(move |index| ir.operand(user, index).value)
}

/// Visits the index and the value of each operand, in order.
#[inline(always)]
pub(crate) fn each_read<I: AnyIr>(ir: &I, user: Value, mut visit: impl FnMut(usize, Value)) {
    let first_three = ir.first_operands(user);
    for index in 0..STATE_OPERANDS {
        if index >= first_three.count() {
            return;
        }
        visit(index, first_three.values[index]);
    }
    if first_three.has_more() {
        (STATE_OPERANDS..).zip(later_operands(ir, user)).for_each(|(index, operand)| visit(index, operand));
    }
}

/// The same lanes as `read` takes from a copy, if one value behind the copy has them all.
pub(crate) fn source_of_copy<I: AnyIr>(ir: &I, read: Operand) -> Option<Operand> {
    if matches!(ir.def(read.value), Def::Op(op) if op.info().role == Role::Move) {
        return Some(ir.operand(read.value, 0).then(read.swizzle));
    }
    let value = ir.operand(read.value, read.swizzle.lane(0).into()).value;
    let mut lanes = [0; MAX_LANES];
    for (slot, lane) in lanes.iter_mut().zip(read.swizzle.lanes()) {
        let source = ir.operand(read.value, lane.into());
        *slot = (source.value == value).then(|| source.swizzle.lane(0))?;
    }
    Some(Operand { value, swizzle: Swizzle::new(&lanes[..read.swizzle.count().into()]) })
}
