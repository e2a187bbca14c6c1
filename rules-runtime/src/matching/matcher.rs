//! What the driver needs of a pass: its data, and a finder that picks the rule at each instruction.

use std::borrow::Cow;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

use super::build::Build;
use super::checks::Match;
use super::replacement::Replacement;
use crate::graph::Class;
use crate::ir::{AnyIr, Operand, STATE_OPERANDS, Value};

/// What the automaton makes of one instruction, from its opcode and its operands' classes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct State {
    /// What the instruction is to its users.
    pub class: Class,
    /// The finder's number for the list of rules that may match here; 0 for none.
    pub candidates: u32,
}

/// Where the searches of a pass have an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mention {
    /// In none, so its state is the default one.
    Nowhere,
    /// At the root of none that is enabled.
    Inside,
    /// At the root of some.
    AtRoot,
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

impl fmt::Display for RulePlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// What is needed of a rule once it has matched.
pub struct RuleData<'a, Op> {
    /// What it builds.
    pub replacement: Replacement<Op>,
    /// Its index among all the rules of its pass, enabled or not.
    pub ordinal: usize,
    /// The file that it is written in.
    pub file: Cow<'a, str>,
    /// Its line, from 1.
    pub line: u32,
}

impl<Op> RuleData<'_, Op> {
    pub(crate) fn place(&self) -> RulePlace {
        RulePlace { file: self.file.to_string(), line: self.line }
    }
}

/// Gives one lane of a computed constant, from the function's number, its size variables and its operands.
type Compute<'a> = dyn Fn(u32, &[u8], &[u128]) -> u128 + Send + Sync + RefUnwindSafe + UnwindSafe + 'a;

/// One pass under one set of options, whichever way its rules are found.
pub struct PassData<'a, Op> {
    /// Its name.
    pub name: &'a str,
    /// Whether the rules leave alone what they have built.
    pub runs_once: bool,
    /// Whether some search may look at the flags of an instruction.
    pub reads_flags: bool,
    /// The height of the tallest search.
    pub depth: u32,
    /// How many slots the largest search needs.
    pub slots: usize,
    /// The values of the options.
    pub options: Vec<i64>,
    /// The rules that the options enable. A finder gives indices into these.
    pub rules: Vec<RuleData<'a, Op>>,
    /// The functions of computed constants.
    pub compute: Box<Compute<'a>>,
}

/// Picks the rule that fires at an instruction.
pub trait Finder<I: AnyIr> {
    /// The pass whose rules it finds.
    fn data(&self) -> &PassData<'_, I::Op>;

    /// The class of a constant, given the value of its lanes if they all agree.
    fn constant_class(&self, _bits: u8, _value: Option<u64>) -> Class {
        0
    }

    /// The number of the list of rules whose root is a constant; 0 if there is none.
    fn constant_candidates(&self) -> u32;

    /// Runs the `builder` with this number.
    fn build(&self, builder: u32, build: &mut Build<'_, I>, operands: &[Operand]) -> Operand;

    /// Where the searches may have an opcode.
    #[inline(always)]
    fn mention(&self, _op: I::Op) -> Mention {
        Mention::AtRoot
    }

    /// The state of an instruction.
    fn state(&self, op: I::Op, operands: [Class; STATE_OPERANDS]) -> State;

    /// How many levels below a value of this class a change can matter to the patterns of its users.
    fn height(&self, class: Class) -> u32 {
        if class == 0 { 0 } else { self.data().depth }
    }

    /// Drops the candidates before the first that passes its prechecks, and gives 0 if none does. The driver asks this of
    /// every instruction, also with no candidates.
    fn narrow(&self, candidates: u32, _ir: &I, _root: Value) -> u32 {
        candidates
    }

    /// The first of the narrowed candidates that matches, with its variables left in the slots.
    fn find(&self, candidates: u32, at: &mut Match<'_, I>) -> Option<u32>;
}

/// One pass's rules under one set of options, such as a [`Pass`](crate::Pass). Only this project implements it.
pub trait Matcher<I: AnyIr>: Finder<I> {
    /// The pass's name.
    fn name<'a>(&'a self) -> &'a str
    where
        I::Op: 'a;

    /// Whether the options leave no rule.
    fn is_empty(&self) -> bool;
}

impl<I: AnyIr, F: Finder<I>> Matcher<I> for F {
    fn name<'a>(&'a self) -> &'a str
    where
        I::Op: 'a,
    {
        self.data().name
    }

    fn is_empty(&self) -> bool {
        self.data().rules.is_empty()
    }
}
