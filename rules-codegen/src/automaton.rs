//! An automaton as constant data.

use proc_macro2::{Literal, TokenStream};
use quote::quote;
use rules_dsl::Automaton;
use rules_runtime::internal::Transitions;

use crate::{data, number};

/// `op` gives the path of each opcode that the IR has.
pub fn generate(automaton: &Automaton, op: impl Fn(usize) -> Option<TokenStream>) -> TokenStream {
    let (opcodes, transitions): (Vec<TokenStream>, Vec<Transitions>) =
        automaton.opcodes.iter().filter_map(|&(opcode, transitions)| Some((op(opcode)?, transitions))).unzip();
    let transitions =
        transitions.into_iter().flat_map(|at| [at.targets].into_iter().chain(at.filters).chain(at.strides));
    let transitions = data::numbers(transitions.map(|number| number as usize));
    let states = automaton.states.iter().flat_map(|(class, rules)| {
        [usize::from(*class), rules.len()].into_iter().chain(rules.iter().map(|&rule| rule as usize))
    });
    let states = data::numbers([automaton.states.len()].into_iter().chain(states));
    let (filters, targets) = (data::table(&automaton.filters), data::table(&automaton.targets));
    let constants = automaton.constants.iter().map(|&(bits, value, class)| {
        let (bits, value, class) = (number(bits.into()), data::bits(value), number(class.into()));
        quote!((#bits, #value, #class))
    });
    let (others, mixed) =
        (automaton.other_constants.map(Literal::u16_unsuffixed), number(automaton.mixed_constant.into()));
    quote! {
        Automaton {
            opcodes: &[#(#opcodes),*],
            transitions: #transitions,
            filters: #filters,
            targets: #targets,
            states: #states,
            constants: rt::internal::ConstantClasses { own: &[#(#constants),*], others: [#(#others),*], mixed: #mixed },
        }
    }
}
