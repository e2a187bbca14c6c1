//! The tables of a pass as bytes, in the form that `rules_runtime::internal::Compiled` describes.

use rules_runtime::internal::Varints;

use super::{Automaton, PassPlan, Plan, Pool};

/// The fields of the run-time `Automaton` that are bytes.
pub struct PackedAutomaton {
    /// Varints.
    pub transitions: Vec<u8>,
    /// Little-endian `u16`s.
    pub filters: Vec<u8>,
    /// Little-endian `u16`s.
    pub targets: Vec<u8>,
    /// Varints.
    pub states: Vec<u8>,
    /// Varints.
    pub links: Vec<u8>,
    /// Little-endian `u16`s.
    pub heights: Vec<u8>,
}

impl Automaton {
    /// Its tables.
    pub fn pack(&self) -> PackedAutomaton {
        let transitions =
            self.opcodes.iter().flat_map(|(_, at)| [&[at.targets][..], &at.filters, &at.strides].concat());
        let mut links: Pool<[usize; 2]> = Pool::default();
        let states = self.states.iter().flat_map(|(class, rules)| {
            [usize::from(*class), rules.iter().rfold(0, |rest, &rule| links.intern([rule as usize, rest]) + 1)]
        });
        let states = varints([self.states.len()].into_iter().chain(states));
        let table = |entries: &[u16]| entries.iter().flat_map(|entry| entry.to_le_bytes()).collect();
        PackedAutomaton {
            transitions: varints(transitions.map(|number| number as usize)),
            filters: table(&self.filters),
            heights: table(&self.heights),
            targets: table(&self.targets),
            states,
            links: varints([links.len()].into_iter().chain(links.iter().flatten().copied())),
        }
    }
}

impl Plan<'_> {
    /// The list of a pass's rules, as varints.
    pub fn pack_rules(&self, pass: &PassPlan<'_>) -> Vec<u8> {
        let mut numbers = vec![pass.rules.len()];
        for rule in &pass.rules {
            numbers.extend([
                rule.option_test,
                rule.search,
                rule.precheck.map_or(0, |index| index + 1),
                rule.precheck.is_some_and(|index| self.prechecks[index].needs_same_operands()).into(),
                rule.root_sizes.0.into(),
                rule.rule.inexact.into(),
                rule.ordinal,
                rule.file,
                rule.line,
                rule.inherits.len(),
            ]);
            numbers.extend(rule.inherits.iter().flat_map(|&(slot, flags)| [slot.into(), usize::from(flags.bits())]));
            numbers.push(rule.steps.len());
            numbers.extend(&rule.steps);
        }
        varints(numbers)
    }
}

fn varints(numbers: impl IntoIterator<Item = usize>) -> Vec<u8> {
    let mut bytes = Vec::new();
    numbers.into_iter().for_each(|number| Varints::encode(number, &mut bytes));
    bytes
}
