//! The bottom-up tree automaton that tells, from an opcode and its operands' classes, which rules may match.
//!
//! A class is the set of inner subpatterns that a value matches. One operand of one opcode tells only a few classes
//! apart, so a filter first maps the class to one of those cases, and the table of transitions is over cases.
//! The automaton may let a rule through that then fails, but never holds one back that would match.

mod items;
mod subsets;

use rules_runtime::internal::{Class, Region, Transitions};

use crate::model::{Rule, RuleSet};
use items::{Detail, Items};

/// Each opcode starts at the first, and those that take most of the budget move on until the tables fit. With all at
/// the last there is no budget, and one state for each opcode.
const DETAILS: [Detail; 6] = [
    Detail { literals: 128, depth: 4 },
    Detail { literals: 48, depth: 3 },
    Detail { literals: 16, depth: 2 },
    Detail { literals: 16, depth: 1 },
    Detail { literals: 0, depth: 1 },
    Detail { literals: 0, depth: 0 },
];

/// After this many attempts all opcodes lose detail together, which bounds the time.
const SELECTIVE_ATTEMPTS: usize = 8;

/// An automaton as tables. Rules are numbered as they were given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Automaton {
    /// Each opcode that a search mentions, as an index into [`opcodes`](crate::model::SetModel::opcodes), and
    /// where its transitions are.
    pub opcodes: Vec<(usize, Transitions)>,
    /// The filters, one after another, each with an entry for every class. The first is all zeros.
    pub filters: Vec<u16>,
    /// The states that transitions lead to. The first is state 0.
    pub targets: Vec<u16>,
    /// For each state, its class and its candidate rules, in order.
    pub states: Vec<(Class, Vec<u32>)>,
    /// For each class, the height of the tallest inner subpattern that its values may match.
    pub heights: Vec<u16>,
    /// The sizes and values of the constants that have a class of their own.
    pub constants: Vec<(u8, u64, Class)>,
    /// The class of any other constant whose lanes agree, by its [`Region`].
    pub other_constants: [Class; Region::ALL.len()],
    /// The class of a constant whose lanes differ: a swizzle may pick any literal from it.
    pub mixed_constant: Class,
}

impl Automaton {
    /// How many table entries an automaton may have by default.
    pub const BUDGET: usize = 400_000;

    /// The class of a constant, given the value of its lanes if they all agree.
    pub fn constant_class(&self, bits: u8, value: Option<u64>) -> Class {
        let Some(value) = value else { return self.mixed_constant };
        let own = self.constants.iter().find(|entry| (entry.0, entry.1) == (bits, value));
        own.map_or(self.other_constants[Region::of(bits, value) as usize], |entry| entry.2)
    }

    /// The most exact automaton for `rules` that has at most `budget` table entries, or else the coarsest.
    pub fn build(set: &RuleSet, rules: &[&Rule], budget: usize) -> Automaton {
        let (literals, last) = (items::rank_literals(rules), DETAILS.len() - 1);
        let mut levels = vec![0; set.opcodes.len()];
        for attempt in 0.. {
            let is_coarsest = levels.iter().all(|&level| level == last);
            let items = Items::new(set, rules, &literals, &|opcode| DETAILS[levels[opcode]]);
            let costs = match subsets::construct(set, &items, if is_coarsest { usize::MAX } else { budget }) {
                Ok(automaton) => return automaton,
                Err(_) if is_coarsest => break,
                Err(costs) => costs,
            };
            let reducible = costs.iter().zip(&levels).filter(|&(_, &level)| level < last);
            let highest = reducible.map(|(&cost, _)| cost).max().filter(|_| attempt < SELECTIVE_ATTEMPTS).unwrap_or(0);
            for (level, _) in levels.iter_mut().zip(costs).filter(|&(_, cost)| cost >= highest / 4) {
                *level = last.min(*level + 1);
            }
        }
        unreachable!("the limit on declarations keeps one state for each opcode in range")
    }
}
