//! A pass's automaton, and its figures.

use std::collections::{BTreeMap, BTreeSet};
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

impl<'a> PassAutomaton<'a> {
    pub fn new(set: &RuleSet, pass: &'a Pass) -> Self {
        let rules: Vec<&Rule> = pass.rules.iter().filter(|rule| rule.can_fire()).collect();
        let automaton = Automaton::build(set, &rules, Automaton::BUDGET);
        let of_values =
            automaton.states.iter().map(|state| state.0).chain(automaton.constants.iter().map(|known| known.2));
        let last = of_values.chain(automaton.other_constants).fold(automaton.mixed_constant, Class::max);
        PassAutomaton { automaton, rules, classes: usize::from(last) + 1 }
    }

    /// The states of one opcode. With each, the operands and classes that lead to it, of the classes that the opcode
    /// tells from a mere variable.
    pub fn states_of(&self, transitions: &Transitions) -> BTreeMap<usize, BTreeSet<(usize, Class)>> {
        let case = |operand: usize, class: usize| self.automaton.filters[transitions.filters[operand] as usize + class];
        let cases = (0..transitions.filters.len())
            .map(|operand| (0..self.classes).into_group_map_by(|&class| case(operand, class)));
        let cases: Vec<_> = cases.collect();
        let mut states = BTreeMap::<_, BTreeSet<_>>::new();
        for combination in cases.iter().map(|cases| cases.keys().copied()).multi_cartesian_product() {
            let offsets = combination.iter().zip(transitions.strides).map(|(&case, stride)| u32::from(case) * stride);
            let state = usize::from(self.automaton.targets[(transitions.targets + offsets.sum::<u32>()) as usize]);
            let telling = combination.into_iter().enumerate().filter(|&(operand, found)| found != case(operand, 0));
            states.entry(state).or_default().extend(telling);
        }
        states.remove(&0);
        let classes =
            |(operand, case): (usize, _)| cases[operand][&case].iter().map(move |&class| (operand, class as Class));
        states.into_iter().map(|(state, cases)| (state, cases.into_iter().flat_map(classes).collect())).collect()
    }
}

pub fn write_figures(out: &mut dyn Write, set: &RuleSet) -> io::Result<()> {
    for (index, pass) in set.blocks().enumerate() {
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
        writeln!(out, "{}{}", if index == 0 { "" } else { "\n" }, set.heading(index))?;
        figures.iter().try_for_each(|(name, figure)| writeln!(out, "  {name:<22} {figure:>8}"))?;
    }
    Ok(())
}
