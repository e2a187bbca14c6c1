//! Keeping the table true while a caller changes the function between runs.

use super::{Graph, Marks};
use crate::ir::{AnyIr, Operand, Value};
use crate::semantics::Typing;

impl Graph {
    /// Makes the table of a run that has ended ready for more changes.
    pub(crate) fn resume(&mut self) {
        self.values[self.first_new..].iter_mut().for_each(|info| info.marks.remove(Marks::SEEN));
        (self.changed, self.users_first_from) = (true, u32::MAX);
    }

    /// Makes one operand of `user` read something that need not be equal. Gives the value that it read, whose use is
    /// counted until [`Graph::release_all`] gets it.
    pub(crate) fn add_read<I: AnyIr>(&mut self, ir: &mut I, user: Value, index: usize, operand: Operand) -> Value {
        let old = ir.operand(user, index).value;
        ir.set_operand(user, index, operand);
        if operand.value == old {
            self.gain_uses(old, 1);
        } else {
            self.add_use(operand.value, user, index);
        }
        self.pass_on_demands(ir, user);
        if ir.dialect().typing == Typing::Unstated {
            self.readings.note(ir, user);
        }
        old
    }

    /// Takes a use from each value, and drops what that leaves dead.
    pub(crate) fn release_all<I: AnyIr>(&mut self, ir: &I, values: impl Iterator<Item = Value>) {
        values.for_each(|value| self.release(value));
        self.bury(ir);
    }
}
