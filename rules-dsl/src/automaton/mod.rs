//! The bottom-up tree automaton that tells, from an opcode and its operands' classes, which rules may match.
//!
//! A class is the set of inner subpatterns that a value matches. One operand of one opcode tells only a few classes
//! apart, so a filter first maps the class to one of those cases, and the table of transitions is over cases.
//! The automaton may let a rule through that then fails, but never holds one back that would match.

mod items;
mod subsets;

use rules_runtime::internal::{Class, Transitions};

use crate::model::{Rule, RuleSet};
use items::{Detail, Items};

/// Each is tried in turn, until the tables fit the budget. The last has no budget, and one state for each opcode.
const DETAILS: [Detail; 7] = [
    Detail { literals: 128, depth: 4 },
    Detail { literals: 48, depth: 3 },
    Detail { literals: 48, depth: 2 },
    Detail { literals: 8, depth: 2 },
    Detail { literals: 8, depth: 1 },
    Detail { literals: 0, depth: 1 },
    Detail { literals: 0, depth: 0 },
];

/// An automaton as tables. Rules are numbered as they were given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Automaton {
    /// Each opcode that a search mentions, as an index into [`RuleSet::opcodes`], and where its transitions are.
    pub opcodes: Vec<(usize, Transitions)>,
    /// The filters, one after another, each with an entry for every class. The first is all zeros.
    pub filters: Vec<u16>,
    /// The states that transitions lead to. The first is state 0.
    pub targets: Vec<u16>,
    /// For each state, its class and its candidate rules, in order.
    pub states: Vec<(Class, Vec<u32>)>,
    /// The sizes and values of the constants that have a class of their own.
    pub constants: Vec<(u8, u64, Class)>,
    /// The class of any other constant whose lanes agree.
    pub other_constant: Class,
    /// The class of a constant whose lanes differ: a swizzle may pick any literal from it.
    pub mixed_constant: Class,
}

impl Automaton {
    /// How many table entries an automaton may have by default.
    pub const BUDGET: usize = 400_000;

    /// The most exact automaton for `rules` that has at most `budget` table entries, or else the coarsest.
    pub fn build(set: &RuleSet, rules: &[&Rule], budget: usize) -> Automaton {
        let attempt = |detail: Detail| {
            let budget = if detail.depth == 0 { usize::MAX } else { budget };
            subsets::construct(set, &Items::new(set, rules, detail), budget)
        };
        DETAILS
            .into_iter()
            .find_map(attempt)
            .expect("the limit on declarations keeps one state for each opcode in range")
    }
}
