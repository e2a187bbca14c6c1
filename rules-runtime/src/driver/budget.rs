//! Telling rules that never settle from those that have much to do.
//!
//! A rewrite may make instructions that are rewritten in turn. Honest chains of that grow no longer than the
//! function, as when a negation is pushed down a sum. The cap on all new instructions catches rules that branch out.

use std::fmt;

use crate::ir::{Value, arena};
use crate::matching::{PassData, RulePlace};

/// The rules of this many rewrites, the last ones, are named in the error.
const REMEMBERED: usize = 256;

/// Lowerings of lowerings make far shorter chains.
const LONG_CHAIN: u32 = 24;

/// A pass did not settle: some of its rules undo or feed each other.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RewriteLoop {
    /// The pass's name.
    pub pass: String,
    /// The rules that were still firing, in file order.
    pub rules: Vec<RulePlace>,
}

impl fmt::Display for RewriteLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pass `{}` does not settle; these rules keep firing:", self.pass)?;
        self.rules.iter().try_for_each(|rule| write!(f, "\n  {rule}"))
    }
}

impl std::error::Error for RewriteLoop {}

#[derive(Debug, Default)]
pub(super) struct Budget {
    /// For each new instruction, how many replacements lie between it and an original one.
    generations: Vec<u32>,
    first_new: usize,
    max_generation: u32,
    max_values: usize,
    recent: Vec<u32>,
    rewrites: usize,
    exhausted: bool,
}

impl Budget {
    pub fn start(&mut self, instructions: usize, values: usize) {
        self.generations.clear();
        self.recent.clear();
        self.first_new = values;
        self.max_generation = (4096 + 2 * instructions) as u32;
        // Lowering can make one instruction into a hundred, but memory bounds what a huge function may do.
        self.max_values = values + (1 << 17) + (256 * instructions).min(1 << 22) + 8 * instructions;
        (self.rewrites, self.exhausted) = (0, false);
    }

    #[inline]
    fn generation(&self, value: Value) -> u32 {
        value.index().checked_sub(self.first_new).map_or(0, |index| self.generations[index])
    }

    /// Whether so many rewrites have led to `root` that they may be going round.
    #[inline]
    pub fn may_be_circle(&self, root: Value) -> bool {
        self.generation(root) >= LONG_CHAIN
    }

    /// Notes that the new instruction `value` helps to replace `ancestor`.
    #[inline]
    pub fn descend(&mut self, value: Value, ancestor: Value) {
        let generation = self.generation(ancestor) + 1;
        arena::pad(&mut self.generations, value.index() - self.first_new);
        arena::push(&mut self.generations, generation);
    }

    /// Whether nothing more may be rewritten, now that a rule matches at `root` in a function of `values` values.
    #[inline]
    pub fn is_spent(&mut self, root: Value, values: usize) -> bool {
        self.exhausted |= self.generation(root) > self.max_generation || values > self.max_values;
        self.exhausted
    }

    /// Notes that `rule` fires at `root`, unless it may not.
    #[inline]
    pub fn spend(&mut self, root: Value, rule: u32, values: usize) -> bool {
        if !self.is_spent(root, values) {
            match self.recent.get_mut(self.rewrites % REMEMBERED) {
                Some(oldest) => *oldest = rule,
                None => self.recent.push(rule),
            }
            self.rewrites += 1;
        }
        !self.exhausted
    }

    pub fn check<Op>(&self, pass: &PassData<'_, Op>) -> Result<(), RewriteLoop> {
        if !self.exhausted {
            return Ok(());
        }
        let mut rules: Vec<RulePlace> = self.recent.iter().map(|&rule| pass.rules[rule as usize].place()).collect();
        rules.sort();
        rules.dedup();
        Err(RewriteLoop { pass: pass.name.to_owned(), rules })
    }
}
