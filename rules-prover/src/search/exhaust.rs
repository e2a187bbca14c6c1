//! Trying every value of the input bits that matter.

use rules_runtime::internal::Primitive::*;

use crate::bits::mask;
use crate::graph::{Expr, Term};
use crate::query::Query;

pub struct Space<'a> {
    query: &'a Query,
    cone: Vec<Term>,
    /// Each input, with the bits of it that the tests depend on.
    inputs: Vec<(usize, u128)>,
}

impl<'a> Space<'a> {
    pub fn new(query: &'a Query) -> Self {
        let (graph, cone) = (&query.graph, query.cone());
        let mut demanded = vec![0_u128; graph.len()];
        query.tests.iter().for_each(|test| demanded[test.index()] = 1);
        for &term in cone.iter().rev() {
            let Expr::Apply(primitive, [a, b, _]) = graph.node(term) else { continue };
            let wanted = demanded[term.index()];
            let up_to_highest = u128::MAX.checked_shr(wanted.leading_zeros()).unwrap_or(0);
            let count = |value: u128| value & u128::from(graph.bits(a) - 1);
            let of_operands = match (primitive, graph.value(b)) {
                (And, Some(kept)) => [wanted & kept; 3],
                (And | Or | Xor | ZeroExtend, _) => [wanted; 3],
                (Add | Sub | Mul, _) => [up_to_highest; 3],
                (Select, _) => [1, wanted, wanted],
                (ShiftLeft, Some(value)) => [wanted >> count(value); 3],
                (UnsignedShiftRight, Some(value)) => [wanted << count(value); 3],
                _ => [u128::MAX; 3],
            };
            for (&operand, bits) in graph.operands(term).iter().zip(of_operands) {
                demanded[operand.index()] |= bits & mask(graph.bits(operand));
            }
        }
        let inputs = graph.inputs(&cone).map(|(term, index)| (index, demanded[term.index()])).collect();
        Space { query, cone, inputs }
    }

    /// How many primitives it takes to try it all.
    pub fn cost(&self) -> u64 {
        let bits: u32 = self.inputs.iter().map(|(_, demanded)| demanded.count_ones()).sum();
        2_u64.saturating_pow(bits).saturating_mul(self.cone.len() as u64)
    }

    /// The first assignment that passes all tests. The inputs that they do not read keep their values in `base`.
    pub fn find(&self, base: &[u128]) -> Option<Vec<u128>> {
        let (mut assignment, mut values) = (base.to_vec(), vec![0; self.query.graph.len()]);
        self.inputs.iter().for_each(|&(index, _)| assignment[index] = 0);
        loop {
            self.query.graph.evaluate(&self.cone, &assignment, &mut values);
            if self.query.tests.iter().all(|test| values[test.index()] == 1) {
                return Some(assignment);
            }
            // Counts in the demanded bits, and carries from one input to the next.
            self.inputs.iter().find(|&&(index, demanded)| {
                assignment[index] = assignment[index].wrapping_sub(demanded) & demanded;
                assignment[index] != 0
            })?;
        }
    }
}
