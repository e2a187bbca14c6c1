//! Letting go of a write once nothing is left that could see it.
//!
//! An instruction that may read any byte, or trap, has no operand for that. An effect that reads the state of memory
//! stands before it instead, and keeps the last write alive. That effect must go when those instructions have.

use super::Run;
use crate::ir::{AnyIr, Def, Value};
use crate::matching::Matcher;
use crate::semantics::{Access, AnyOpcode, TypeClass};

impl<I: AnyIr, M: Matcher<I>> Run<'_, I, M> {
    /// Removes each such effect that has only harmless instructions before the next write. Returns whether there was one.
    pub(super) fn release_writes(&mut self) -> bool {
        if !self.ir.dialect().has_memory {
            return false;
        }
        self.driver.layout.fill(|layout| self.ir.layout(layout));
        let (mut has_released, mut kept) = (false, Vec::new());
        for (block, values) in self.driver.layout.blocks() {
            // The next block may see anything.
            let mut is_seen = true;
            kept.clear();
            kept.extend(values.iter().rev().copied().filter(|&it| stays(self.ir, it, &mut is_seen)));
            if kept.len() < values.len() {
                kept.reverse();
                self.ir.set_block(block, &kept);
                has_released = true;
            }
        }
        has_released
    }
}

/// One step backward. `is_seen` tells whether something before the next write may see all of memory.
fn stays<I: AnyIr>(ir: &I, value: Value, is_seen: &mut bool) -> bool {
    let is_state = |operand: Value| ir.value_type(operand).class() == TypeClass::Memory;
    match ir.def(value) {
        Def::Effect if ir.each_operand(value).any(|operand| is_state(operand.value)) => return *is_seen,
        Def::Op(op) => *is_seen = op.info().may_trap() || *is_seen && op.info().form.access != Access::Writes,
        Def::Opaque | Def::Branch | Def::Effect => *is_seen = true,
        Def::Constant | Def::Phi => {}
    }
    true
}
