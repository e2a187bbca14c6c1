//! Making a counterexample easy to read.

use super::edges::simplest;
use crate::bits::mask;
use crate::graph::{Graph, Term, precision};

const ROUNDS: usize = 4;

/// Gives each input the simplest value for which the assignment `still_fails`.
pub fn shrink(
    graph: &Graph,
    inputs: &[Term],
    mut assignment: Vec<u128>,
    still_fails: impl Fn(&[u128]) -> bool,
) -> Vec<u128> {
    let is_float = graph.read_as_float(&graph.terms().collect::<Vec<_>>());
    for _ in 0..ROUNDS {
        let before = assignment.clone();
        for (index, &input) in inputs.iter().enumerate() {
            let (bits, is_float) = (graph.bits(input), is_float[input.index()]);
            // Inputs that must be equal can only change together.
            let change = |assignment: &mut Vec<u128>, new: u128| {
                let old = assignment[index];
                let found = [false, true].into_iter().find_map(|together| {
                    let follows = |at: usize| {
                        at == index || together && at > index && assignment[at] == old && graph.bits(inputs[at]) == bits
                    };
                    let changed: Vec<u128> =
                        (0..inputs.len()).map(|at| if follows(at) { new } else { assignment[at] }).collect();
                    still_fails(&changed).then_some(changed)
                });
                found.map(|changed| *assignment = changed).is_some()
            };
            if simplest(bits, is_float)
                .into_iter()
                .any(|value| value == assignment[index] || change(&mut assignment, value))
            {
                continue;
            }
            // An integer loses its high bits first, and a float those of its fraction.
            let order: Vec<u8> = if is_float { (0..precision(bits) - 1).collect() } else { (0..bits).rev().collect() };
            for bit in order {
                let cleared = assignment[index] & !(1 << bit) & mask(bits);
                if cleared != assignment[index] {
                    change(&mut assignment, cleared);
                }
            }
        }
        if assignment == before {
            break;
        }
    }
    assignment
}
