//! Trying every value of the input bits that matter.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use rules_runtime::internal::Primitive::*;

use super::columns::Columns;
use crate::bits::mask;
use crate::graph::{Expr, Term, gives_float};
use crate::query::Query;
use crate::smt::is_transcendental;

/// How many assignments are evaluated at once, as a power of two. The columns of a query then fit in a core's cache.
const ROW_BITS: u32 = 8;
/// How many times longer than in a column a primitive takes alone, or if it is transcendental.
const SLOW: u64 = 8;
/// From this cost on, all cores are used.
const SHARED_COST: u64 = 1 << 30;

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

    fn bits(&self) -> u32 {
        self.inputs.iter().map(|(_, demanded)| demanded.count_ones()).sum()
    }

    /// How long it takes to try it all, in plain primitives.
    pub fn cost(&self) -> u64 {
        let (graph, fits) = (&self.query.graph, Columns::fit(&self.query.graph, &self.cone));
        let costs = self.cone.iter().map(|&term| match graph.node(term) {
            Expr::Apply(primitive, _) if is_transcendental(primitive) => 2 * SLOW,
            Expr::Apply(..) if !fits => SLOW,
            Expr::Apply(primitive, _) if gives_float(primitive) && graph.bits(term) == 16 => SLOW / 2,
            _ => 1,
        });
        2_u64.saturating_pow(self.bits()).saturating_mul(costs.sum())
    }

    /// Each input with its value in the assignment of this number. The first input has the lowest bits of that.
    fn values(&self, mut number: u64) -> impl Iterator<Item = (usize, u128)> {
        self.inputs.iter().map(move |&(index, mut demanded)| {
            let mut value = 0;
            while demanded != 0 && number != 0 {
                let lowest = demanded & demanded.wrapping_neg();
                (value, demanded, number) = (value | (lowest * u128::from(number & 1)), demanded ^ lowest, number >> 1);
            }
            (index, value)
        })
    }

    fn assignment(&self, base: &[u128], number: u64) -> Vec<u128> {
        let mut assignment = base.to_vec();
        self.values(number).for_each(|(index, value)| assignment[index] = value);
        assignment
    }

    /// The first assignment that passes all tests. The inputs that they do not read keep their values in `base`.
    pub fn find(&self, base: &[u128]) -> Option<Vec<u128>> {
        let threads =
            thread::available_parallelism().ok().filter(|_| self.cost() >= SHARED_COST).map_or(1, usize::from);
        let first = AtomicU64::new(u64::MAX);
        thread::scope(|scope| {
            let first = &first;
            (1..threads).for_each(|part| _ = scope.spawn(move || self.search(base, part, threads, first)));
            self.search(base, 0, threads, first);
        });
        Some(first.into_inner()).filter(|&number| number != u64::MAX).map(|number| self.assignment(base, number))
    }

    /// Tries one of several parts, and lowers `first` to the number of an assignment that passes.
    fn search(&self, base: &[u128], part: usize, parts: usize, first: &AtomicU64) {
        let (Query { graph, tests }, rows) = (self.query, 1_usize << ROW_BITS.min(self.bits()));
        let starts = (0..1_u64 << self.bits()).step_by(rows).skip(part).step_by(parts);
        let mut starts = starts.take_while(|&start| start < first.load(Relaxed));
        let found = if Columns::fit(graph, &self.cone) {
            let mut columns = Columns::new(graph, &self.cone, rows);
            let mut offsets = vec![Vec::new(); base.len()];
            (0..rows as u64)
                .flat_map(|row| self.values(row))
                .for_each(|(index, value)| offsets[index].push(value as u64));
            starts.find_map(|start| {
                let own = self.assignment(base, start);
                let input = |index: usize, column: &mut [u64]| {
                    column
                        .iter_mut()
                        .zip(&offsets[index])
                        .for_each(|(value, offset)| *value = own[index] as u64 | offset);
                };
                Some(start + columns.first_passing(tests, input)? as u64)
            })
        } else {
            let mut values = vec![0; graph.len()];
            starts.flat_map(|start| start..start + rows as u64).find(|&number| {
                graph.evaluate(&self.cone, &self.assignment(base, number), &mut values);
                tests.iter().all(|test| values[test.index()] == 1)
            })
        };
        first.fetch_min(found.unwrap_or(u64::MAX), Relaxed);
    }
}
