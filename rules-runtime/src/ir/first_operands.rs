//! An instruction's first operands, packed. There are always three, so reading them takes no branch on the opcode.

use super::operand::{Operand, Swizzle, Value};

/// How many operands of an instruction decide its state in the automaton.
pub const STATE_OPERANDS: usize = 3;

/// Added to the first lane of an operand that reads several.
const WIDE: u8 = 16;

/// The first three operands of an instruction, which an IR may keep beside it. See [`Ir::first_operands`](crate::Ir).
///
/// Where there are fewer, the first is repeated; where there are none, the instruction itself fills the places.
#[derive(Clone, Copy, Debug)]
pub struct FirstOperands {
    pub(crate) values: [Value; STATE_OPERANDS],
    lanes: [u8; STATE_OPERANDS],
    /// How many operands there are, counted to one more than `values` holds.
    pub(crate) count: u8,
}

impl FirstOperands {
    /// Those of `user`, which fills the places if there are none.
    #[inline]
    pub fn new(user: Value, mut operands: impl Iterator<Item = Operand>) -> FirstOperands {
        let next = operands.next();
        let first = next.unwrap_or(Operand::scalar(user));
        let (values, lanes) = ([first.value; STATE_OPERANDS], [lane(first); STATE_OPERANDS]);
        let mut first_three = FirstOperands { values, lanes, count: next.is_some().into() };
        for index in 1..STATE_OPERANDS {
            let Some(operand) = operands.next() else { return first_three };
            (first_three.values[index], first_three.lanes[index]) = (operand.value, lane(operand));
            first_three.count += 1;
        }
        first_three.count += u8::from(operands.next().is_some());
        first_three
    }

    /// The same for scalars, from the answers for the first four indices. The number of operands is hard to predict, so
    /// no branch depends on it.
    #[inline(always)]
    pub(crate) fn of_scalars(user: Value, operands: [Option<Value>; STATE_OPERANDS + 1]) -> FirstOperands {
        let [a, b, c, d] = operands;
        let first = a.unwrap_or(user);
        let count = u8::from(a.is_some()) + u8::from(b.is_some()) + u8::from(c.is_some()) + u8::from(d.is_some());
        FirstOperands { values: [first, b.unwrap_or(first), c.unwrap_or(first)], lanes: [0; STATE_OPERANDS], count }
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

    /// How many operands there are, if this [is whole](FirstOperands::is_whole).
    #[inline]
    pub fn count(&self) -> usize {
        self.count.into()
    }

    /// One operand, if this [is whole](FirstOperands::is_whole).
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
