//! What the driver asks of a set of rules, be they generated code or interpreted.

use std::fmt;

use crate::ir::Ir;
use crate::operand::Value;
use crate::replacement::Replacement;
use crate::search::Search;

/// How many operands of an instruction decide its state.
pub const STATE_OPERANDS: usize = 3;

/// What a value may be to the patterns of its users. Class 0 can only be a variable.
pub type Class = u16;

/// What a matcher makes of one instruction, from its opcode and its operands' classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct State {
    /// What the instruction is to its users.
    pub class: Class,
    /// The matcher's name for the rules that may match here; 0 for none.
    pub candidates: u32,
}

/// The place where a rule is written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct RulePlace {
    /// The rule file.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
}

impl RulePlace {
    #[doc(hidden)]
    pub fn new(file: String, line: u32) -> RulePlace {
        RulePlace { file, line }
    }
}

impl fmt::Display for RulePlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// One pass's rules under one set of options, such as a [`Pass`](crate::Pass). Only this project implements it.
pub trait Matcher<I: Ir> {
    /// The pass's name.
    fn name(&self) -> &str;

    /// Whether the options leave no rule.
    fn is_empty(&self) -> bool;

    /// Whether the rules leave alone what they have built.
    #[doc(hidden)]
    fn runs_once(&self) -> bool;

    /// The height of the tallest search pattern.
    #[doc(hidden)]
    fn depth(&self) -> u32;

    /// How many slots the largest search needs.
    #[doc(hidden)]
    fn slots(&self) -> usize;

    /// The values of the options.
    #[doc(hidden)]
    fn options(&self) -> &[i64];

    /// The class of a constant, given the value of its lanes if they all agree.
    #[doc(hidden)]
    fn constant_class(&self, bits: u8, value: Option<u64>) -> Class;

    /// The state of an instruction.
    #[doc(hidden)]
    fn state(&self, op: I::Op, operands: [Class; STATE_OPERANDS]) -> State;

    /// The candidates from the first that passes its quick tests, or 0 if none does. It is also asked where the state
    /// has none, with 0.
    #[doc(hidden)]
    fn narrow(&self, candidates: u32, _ir: &I, _root: Value) -> u32 {
        candidates
    }

    /// The first of the narrowed candidates that matches, with its variables left in the slots of `search`.
    #[doc(hidden)]
    fn find(&self, candidates: u32, search: &mut Search<'_, I>) -> Option<u32>;

    /// What a rule builds.
    #[doc(hidden)]
    fn replacement(&self, rule: u32) -> &Replacement<I::Op>;

    /// One lane of a computed constant, given the size of its unsized types and that of its result.
    #[doc(hidden)]
    fn compute(&self, function: u32, sizes: [u8; 2], operands: &[u64]) -> u64;

    /// Which of all the rules of its pass a rule is.
    #[doc(hidden)]
    fn ordinal(&self, rule: u32) -> usize;

    /// Where a rule is written.
    #[doc(hidden)]
    fn place(&self, rule: u32) -> RulePlace;
}
