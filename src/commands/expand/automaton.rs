//! A pass's automaton, and its figures.

use std::collections::BTreeSet;
use std::io::{self, Write};

use itertools::Itertools;
use rules_dsl::RuleSet;
use rules_dsl::internal::model::{Pass, Rule};
use rules_dsl::internal::plan::Automaton;
use rules_runtime::internal::{Class, Transitions};

/// The automaton that generated code has: one for all options.
pub struct PassAutomaton<'a> {
    pub automaton: Automaton,
    /// The rules, as its states number them.
    pub rules: Vec<&'a Rule>,
    pub classes: usize,
}

/// That an instruction can be in a state where one of its operands has one of some classes.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub state: usize,
    pub operand: usize,
    pub class: Class,
}

impl<'a> PassAutomaton<'a> {
    pub fn new(set: &RuleSet, pass: &'a Pass) -> Self {
        let rules: Vec<&Rule> = pass.rules.iter().filter(|rule| rule.can_fire()).collect();
        let automaton = Automaton::build(set, &rules, Automaton::BUDGET);
        let of_values =
            automaton.states.iter().map(|state| state.0).chain(automaton.constants.iter().map(|known| known.2));
        let last = of_values.chain(automaton.other_constants).fold(automaton.mixed_constant, Class::max);
        PassAutomaton { automaton, rules, classes: usize::from(last) + 1 }
    }

    /// The states of one opcode, and the edges to them from the classes that it tells from a mere variable.
    pub fn edges_of(&self, transitions: &Transitions) -> (BTreeSet<usize>, BTreeSet<Edge>) {
        let case = |operand: usize, class: usize| self.automaton.filters[transitions.filters[operand] as usize + class];
        let cases = (0..transitions.filters.len())
            .map(|operand| (0..self.classes).into_group_map_by(|&class| case(operand, class)));
        let cases: Vec<_> = cases.collect();
        let mut reached = BTreeSet::new();
        for combination in cases.iter().map(|cases| cases.keys().copied()).multi_cartesian_product() {
            let offsets = combination.iter().zip(transitions.strides).map(|(&case, stride)| u32::from(case) * stride);
            let state = usize::from(self.automaton.targets[(transitions.targets + offsets.sum::<u32>()) as usize]);
            reached.extend(combination.into_iter().enumerate().map(|(operand, case)| (state, operand, case)));
        }
        reached.retain(|&(state, ..)| state != 0);
        let telling = reached.iter().filter(|&&(_, operand, found)| found != case(operand, 0));
        let edges = telling.flat_map(|&(state, operand, case)| {
            cases[operand][&case].iter().map(move |&class| Edge { state, operand, class: class as Class })
        });
        (reached.iter().map(|&(state, ..)| state).collect(), edges.collect())
    }
}

pub fn write_figures(out: &mut dyn Write, set: &RuleSet) -> io::Result<()> {
    for (index, pass) in set.passes.iter().enumerate() {
        let PassAutomaton { automaton, rules, classes } = PassAutomaton::new(set, pass);
        let candidates: Vec<usize> =
            automaton.states.iter().map(|state| state.1.len()).filter(|&count| count > 0).collect();
        let mean = candidates.iter().sum::<usize>() as f64 / candidates.len().max(1) as f64;
        let figures = [
            ("rules", rules.len().to_string()),
            ("opcodes", automaton.opcodes.len().to_string()),
            ("states", automaton.states.len().to_string()),
            ("classes", classes.to_string()),
            ("constants told apart", automaton.constants.len().to_string()),
            ("table entries", (automaton.filters.len() + automaton.targets.len()).to_string()),
            ("states with candidates", candidates.len().to_string()),
            ("candidates, mean", format!("{mean:.1}")),
            ("candidates, most", candidates.iter().max().unwrap_or(&0).to_string()),
        ];
        writeln!(out, "{}pass {}", if index == 0 { "" } else { "\n" }, pass.name)?;
        figures.iter().try_for_each(|(name, figure)| writeln!(out, "  {name:<22} {figure:>8}"))?;
    }
    Ok(())
}
