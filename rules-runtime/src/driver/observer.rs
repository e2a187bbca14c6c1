//! Watching rules fire, for traces, counts and bisection.

use crate::ir::Ir;
use crate::matcher::RulePlace;
use crate::operand::Value;

/// A rule that matches at an instruction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rewrite<'a> {
    /// The name of the rule's pass.
    pub pass: &'a str,
    /// Which of the pass's rules it is, from 0, after loops are expanded and whatever the options.
    pub rule: usize,
    /// Where the rule is written.
    pub place: RulePlace,
    /// The instruction that is replaced.
    pub root: Value,
    /// The instructions that the search matched, the root first.
    pub matched: &'a [Value],
}

/// Is told of each rewrite by [`crate::Driver::run_observed`]. Folding and other clean-up are not rewrites.
///
/// The function is in the middle of a pass: its blocks are as they were when the pass began, and instructions that
/// come after the root may still name values that have been replaced.
pub trait Observer<I: Ir> {
    /// Called before the rule fires. If this is false the rule does not fire, and no other is tried at that root.
    fn allows(&mut self, ir: &I, rewrite: &Rewrite<'_>) -> bool;

    /// Called once the replacement is built, before it is cleaned up. `result` stands for the root from now on, and
    /// `made` are the new instructions, each after those that it reads.
    fn rewritten(&mut self, _ir: &I, _rewrite: &Rewrite<'_>, _result: Value, _made: &[Value]) {}
}
