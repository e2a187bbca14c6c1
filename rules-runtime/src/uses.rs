//! What conditions can ask about the uses of a value.
//!
//! Each question leaves a note with the driver, which tries the root again when the answer may have changed.

use crate::driver::MAX_USES_SEEN;
use crate::ir::Ir;
use crate::operand::Value;
use crate::search::Search;

/// One operand that reads a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Use {
    /// The instruction that has the operand.
    pub user: Value,
    /// Which of its operands it is.
    pub index: usize,
}

/// These are for conditions that are declared `extern uses`.
impl<I: Ir> Search<'_, I> {
    /// How many operands read `value`, unless more than 256 do.
    pub fn use_count(&mut self, value: Value) -> Option<u32> {
        self.graph.watch(value, self.root);
        Some(self.graph.node(value).uses).filter(|&count| count <= MAX_USES_SEEN)
    }

    /// Whether `test` is true of every use of `value`, unless it has more than 256.
    pub fn all_uses(&mut self, value: Value, mut test: impl FnMut(&mut Self, Use) -> bool) -> Option<bool> {
        if !self.graph.uses_are_final {
            self.slots.lacked_users = true;
            return None;
        }
        self.use_count(value)?;
        let mut link = self.graph.first_use(self.ir, value);
        while let Some((found, next)) = self.graph.use_at(link) {
            if !test(self, found) {
                return Some(false);
            }
            link = next;
        }
        Some(true)
    }
}
