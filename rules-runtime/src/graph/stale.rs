//! Bringing cached facts up to date after a rewrite, no further than the next instruction to match.
//!
//! Each regrouping in a long chain moves the range of all the rest by a rounding. To follow that to the end each time
//! would be quadratic.

use std::cmp::Reverse;

use super::{Graph, Marks};
use crate::facts::Facts;
use crate::ir::{AnyIr, Def, Operand, Value};

impl Graph {
    /// Notes that an instruction's operands, or their facts, have changed.
    pub(crate) fn mark_stale(&mut self, value: Value) {
        if self.facts.has(value) && !self.has(value, Marks::STALE) {
            self.info_mut(value).marks |= Marks::STALE;
            self.stale.push(Reverse((self.info(value).position, value)));
        }
    }

    /// Refreshes stale facts, up to the earliest instruction on the worklist, until those of one instruction differ.
    pub(crate) fn next_changed_facts<I: AnyIr>(&mut self, ir: &I) -> Option<Value> {
        while let Some(&Reverse((position, value))) = self.stale.peek()
            && self.earliest_queued().is_none_or(|earliest| position <= earliest)
        {
            self.stale.pop();
            self.info_mut(value).marks.remove(Marks::STALE);
            if self.has(value, Marks::LIVE) && self.facts.refresh(ir, value) {
                let mut link = self.first_use(ir, value);
                while let Some((found, next)) = self.use_at(link) {
                    self.mark_stale(found.user);
                    link = next;
                }
                return Some(value);
            }
        }
        None
    }

    /// The facts of any operand. A condition that looks past its root, at what may be stale, learns nothing.
    pub(crate) fn facts_of<I: AnyIr>(&mut self, ir: &I, operand: Operand) -> Facts {
        let position = self.info(operand.value).position;
        let may_be_stale = self.stale.peek().is_some_and(|&Reverse((earliest, _))| earliest <= position);
        match ir.def(operand.value) {
            Def::Op(_) | Def::Phi if may_be_stale => Facts::unknown(ir.shape(operand.value).bits),
            _ => self.facts.of(ir, operand),
        }
    }
}
