//! An instruction's first operands, in brief. Their number is fixed, so no branch on them depends on the opcode.

use crate::ir::Ir;
use crate::matcher::STATE_OPERANDS;
use crate::operand::{Operand, Swizzle, Value};

/// Added to the first lane of an operand that reads several.
const WIDE: u8 = 16;

/// What the first operands read. The first stands in for those that are missing, or else the instruction itself.
#[derive(Clone, Copy, Debug)]
pub struct Leading {
    pub(crate) values: [Value; STATE_OPERANDS],
    lanes: [u8; STATE_OPERANDS],
    /// How many operands there are, counted to one more than `values` holds.
    pub(crate) count: u8,
}

impl Leading {
    /// Those of `user`.
    #[inline]
    pub fn new(user: Value, mut operands: impl Iterator<Item = Operand>) -> Leading {
        let next = operands.next();
        let first = next.unwrap_or(Operand::scalar(user));
        let (values, lanes) = ([first.value; STATE_OPERANDS], [lane(first); STATE_OPERANDS]);
        let mut leading = Leading { values, lanes, count: next.is_some().into() };
        for index in 1..STATE_OPERANDS {
            let Some(operand) = operands.next() else { return leading };
            (leading.values[index], leading.lanes[index]) = (operand.value, lane(operand));
            leading.count += 1;
        }
        leading.count += u8::from(operands.next().is_some());
        leading
    }

    /// Notes a change of one operand.
    #[inline]
    pub fn set(&mut self, index: usize, operand: Operand) {
        for at in 0..STATE_OPERANDS {
            if index == if at < self.count.into() { at } else { 0 } {
                (self.values[at], self.lanes[at]) = (operand.value, lane(operand));
            }
        }
    }

    /// Notes that each operand reads the same lanes of another value.
    #[inline(always)]
    pub fn rename(&mut self, mut successor: impl FnMut(Value) -> Value) {
        let [a, b, c] = self.values;
        self.values = [successor(a), successor(b), successor(c)];
    }

    #[inline]
    pub(crate) fn has_more(&self) -> bool {
        usize::from(self.count) > STATE_OPERANDS
    }

    /// How many operands there are, if this [is whole](Leading::is_whole).
    #[inline]
    pub fn count(&self) -> usize {
        self.count.into()
    }

    /// One operand, if this [is whole](Leading::is_whole).
    #[inline]
    pub fn operand(&self, index: usize) -> Operand {
        Operand { value: self.values[index], swizzle: Swizzle::new(&[self.lanes[index] % WIDE]) }
    }

    /// Whether this tells all there is to the operands.
    #[inline]
    pub fn is_whole(&self) -> bool {
        (self.lanes[0] | self.lanes[1] | self.lanes[2]) < WIDE && !self.has_more()
    }

    /// Equal operands have equal keys. The low byte tells of the lanes.
    #[inline]
    pub(crate) fn key(&self, index: usize) -> u64 {
        u64::from(self.values[index].0) << 8 | u64::from(self.lanes[index])
    }
}

#[inline]
fn lane(operand: Operand) -> u8 {
    operand.swizzle.lane(0) | if operand.swizzle.count() == 1 { 0 } else { WIDE }
}

/// The values of the operands that [`Leading`] has no room for.
#[inline]
pub(crate) fn trailing<I: Ir>(ir: &I, user: Value) -> impl Iterator<Item = Value> {
    (STATE_OPERANDS..ir.operand_count(user)).map(move |index| ir.operand(user, index).value)
}

/// Visits the index and the value of each operand, in order.
#[inline(always)]
pub(crate) fn each_read<I: Ir>(ir: &I, user: Value, mut visit: impl FnMut(usize, Value)) {
    let leading = ir.leading_operands(user);
    let count = if leading.has_more() { ir.operand_count(user) } else { leading.count() };
    for index in 0..count {
        visit(index, leading.values.get(index).copied().unwrap_or_else(|| ir.operand(user, index).value));
    }
}
