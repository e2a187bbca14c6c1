//! A quick test in front of a search that names a variable twice.
//!
//! A tree automaton cannot tell that two leaves are equal, so `a * b + a * c` is a candidate at every sum of products.
//! This looks for a repeated operand in all orders at once, and sets up no search.

use crate::ir::Ir;
use crate::operand::{Operand, Value};

/// Only so many operands of an instruction are looked at.
pub const REPEAT_OPERANDS: usize = 4;

/// Whether something at the first place may be the same as something at the second, under another of the root's
/// operands.
///
/// A place is a set of the root's operands, one bit each, and a set of the operands of those. If the second set is
/// empty, it is the root's operands themselves.
pub fn repeats<I: Ir, const FIRST: u8, const UNDER_FIRST: u8, const SECOND: u8, const UNDER_SECOND: u8>(
    ir: &I,
    root: Value,
) -> bool {
    let has = |set: u8, index: usize| set >> index & 1 != 0;
    for second in (0..REPEAT_OPERANDS).filter(|&index| has(SECOND, index)) {
        let found = any_under(ir, ir.operand(root, second), UNDER_SECOND, |b, b_is_exact| {
            (0..REPEAT_OPERANDS).filter(|&index| has(FIRST, index) && index != second).any(|first| {
                any_under(ir, ir.operand(root, first), UNDER_FIRST, |a, a_is_exact| {
                    a.value == b.value && (a.swizzle == b.swizzle || !a_is_exact || !b_is_exact)
                })
            })
        });
        if found {
            return true;
        }
    }
    false
}

/// `test` is also told whether a search would see the same swizzle, as it does through a scalar.
#[inline(always)]
fn any_under<I: Ir>(ir: &I, read: Operand, under: u8, mut test: impl FnMut(Operand, bool) -> bool) -> bool {
    if under == 0 {
        return test(read, true);
    }
    let is_scalar = read.swizzle.count() == 1 && ir.shape(read.value).lanes == 1;
    let mut operands = ir.each_operand(read.value);
    for index in 0..u8::BITS - under.leading_zeros() {
        let Some(operand) = operands.next() else { break };
        if under >> index & 1 != 0 && test(operand, is_scalar) {
            return true;
        }
    }
    false
}
