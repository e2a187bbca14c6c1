//! What a condition that is written in Rust can see.

use crate::facts::Facts;
use crate::graph::{Graph, MAX_USES_SEEN, Use};
use crate::ir::{AnyIr, Def, Operand, Value};
use crate::semantics::word::Scratch;
use crate::semantics::{Flags, MAX_OPERANDS, ValueType};

/// The state of a search that outlives it: the bindings, which the replacement reads, and scratch space.
#[derive(Debug, Default)]
pub(crate) struct Slots {
    pub operands: Vec<Operand>,
    /// Whether a slot and the next have changed places. A search that fails leaves all false.
    pub swapped: Vec<bool>,
    /// The values of the terms of a formula that is running.
    pub values: Scratch,
    /// The stack of a replacement that the safeguards are folding.
    pub constants: Vec<Option<u64>>,
    /// Set where a condition asked for users before the driver had lists of them.
    pub lacked_users: bool,
    /// Set where a rule matched on uses that are not final.
    pub deferred: bool,
    /// For a selector, every match in the function so far.
    pub offers: Vec<Offer>,
    /// Their slots, one after another.
    pub offered: Vec<Operand>,
}

/// One match of a `select` rule.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offer {
    /// The rule's index in its block.
    pub rule: u32,
    /// Where its slots start in [`Slots::offered`].
    pub start: u32,
    /// A bit for each slot that has changed places with the next.
    pub swaps: u64,
}

impl Slots {
    /// Makes room for `count` slots, and for any root with its operands.
    pub fn reserve(&mut self, count: usize) {
        let count = count.max(1 + MAX_OPERANDS);
        if self.operands.len() < count {
            self.operands.resize(count, Operand::scalar(Value(0)));
            self.swapped.resize(count, false);
        }
    }
}

/// A condition that is written in Rust, by the name of its function. It is given its operands, and the options that it reads.
pub type ExternCondition<I> = (&'static str, fn(&mut Search<'_, I>, &[Operand], &[i64]) -> bool);

/// An attempt to match rules at one instruction. Conditions that are written in Rust get one to look around with.
pub struct Search<'a, I: AnyIr> {
    pub(crate) ir: &'a I,
    pub(crate) graph: &'a mut Graph,
    pub(crate) slots: &'a mut Slots,
    pub(crate) options: &'a [i64],
    pub(crate) root: Value,
}

impl<'a, I: AnyIr> Search<'a, I> {
    /// The function that is being rewritten.
    #[inline]
    pub fn ir(&self) -> &'a I {
        self.ir
    }

    /// The flags that rules must heed at an instruction: its own, and those that it has because a step such as `floor`
    /// or a test for NaN depends on it.
    #[inline]
    pub fn flags(&self, value: Value) -> Flags {
        self.ir.flags(value) | self.graph.heed_demands(value, Flags::all())
    }

    /// What is known of the lanes that `operand` reads.
    pub fn facts(&mut self, operand: Operand) -> Facts {
        self.graph.facts_of(self.ir, operand)
    }

    /// The type of the value that `operand` reads. In an IR without types it is an integer's, of that size and lanes.
    pub fn type_of(&self, operand: Operand) -> ValueType {
        self.ir.value_type(operand.value)
    }

    /// All bits of the first lane that `operand` reads, if it reads a constant.
    pub fn constant(&self, operand: Operand) -> Option<u128> {
        (self.ir.def(operand.value) == Def::Constant)
            .then(|| self.ir.word(operand.value, operand.swizzle.lane(0)).into())
    }

    /// The lanes that `operand` reads, if it reads a constant. Of 128 bits, these are the low 64.
    #[inline]
    pub fn constant_lanes(&self, operand: Operand) -> Option<impl Iterator<Item = u64> + Clone + use<'a, I>> {
        let ir = self.ir;
        let lanes = operand.swizzle.lanes().map(move |lane| ir.constant(operand.value, lane));
        (ir.def(operand.value) == Def::Constant).then_some(lanes)
    }
}

/// These are for conditions that are declared `extern uses`. Each question is noted, and the driver tries the root
/// again when the answer may have changed.
impl<I: AnyIr> Search<'_, I> {
    /// How many operands read `value`, unless more than 256 do.
    pub fn use_count(&mut self, value: Value) -> Option<u32> {
        self.graph.watch(value, self.root);
        Some(self.graph.info(value).uses).filter(|&count| count <= MAX_USES_SEEN)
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
