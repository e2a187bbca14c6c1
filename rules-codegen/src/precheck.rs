//! The quick test for a search that names a variable twice near its root.

use proc_macro2::TokenStream;
use quote::quote;
use rules_dsl::RuleSet;
use rules_dsl::model::{NodeId, Rule};
use rules_runtime::internal::STATE_OPERANDS;

use crate::number;

/// The arguments of `rules_runtime::internal::repeats`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Precheck([u8; 4]);

/// A variable among the root's operands, or theirs.
struct Occurrence {
    variable: usize,
    /// The root's operand that it is, or stands under.
    branch: NodeId,
    /// Which operand of the root that can be, and which of its operands the variable can be.
    place: [u8; 2],
}

impl Precheck {
    /// The test of the two occurrences that are nearest to the root, if there are any.
    pub fn of(set: &RuleSet, rule: &Rule) -> Option<Precheck> {
        let nodes = &rule.terms.nodes;
        // Each operand of a node, with the set of places that it can have in an instruction.
        let operands = |id: NodeId| {
            let apply = nodes[id].apply().filter(|_| nodes[id].swizzle.is_none());
            let commutes = apply.is_some_and(|apply| set.signature(apply.operator).commutative);
            let operands = apply.map_or(0..0, |apply| apply.operands.clone()).zip(0..STATE_OPERANDS);
            operands.map(move |(operand, index)| (operand, if commutes && index < 2 { 0b11 } else { 1 << index }))
        };
        let mut occurrences = Vec::new();
        for (branch, outer) in operands(0) {
            for (id, inner) in [(branch, 0)].into_iter().chain(operands(branch)) {
                let variable = nodes[id].variable().filter(|_| nodes[id].swizzle.is_none());
                occurrences.extend(variable.map(|variable| Occurrence { variable, branch, place: [outer, inner] }));
            }
        }
        let pairs = occurrences.iter().flat_map(|first| occurrences.iter().map(move |second| (first, second)));
        let pairs = pairs.filter(|(first, second)| first.variable == second.variable && first.branch != second.branch);
        let pairs = pairs.map(|(Occurrence { place: first, .. }, Occurrence { place: second, .. })| (*first, *second));
        let ([first, under_first], [second, under_second]) =
            pairs.min_by_key(|&([_, first], [_, second])| (first, second))?;
        Some(Precheck([first, under_first, second, under_second]))
    }

    /// Whether it asks for the root's first two operands to be one value.
    pub fn needs_twins(self) -> bool {
        matches!(self.0, [0b01..=0b11, 0, 0b01..=0b11, 0])
    }

    /// The function.
    pub fn path(self) -> TokenStream {
        let places = self.0.map(|set| number(set.into()));
        quote!(rt::internal::repeats::<Ir, #(#places),*>)
    }
}
