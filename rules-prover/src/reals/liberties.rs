//! What `contract` and `reassoc` do not excuse, though it is right over the reals.
//!
//! Unlike `~`, they waive nothing of NaN, infinity or the sign of zero, and `contract` may not regroup.

use fastrand::Rng;
use rules_dsl::internal::model::Rounding;
use rules_runtime::internal::Primitive::*;

use super::interval::{Bounds, bounds, gives_exactly};
use super::{RealClaim, is_rounded};
use crate::bits::float;
use crate::claim::Claim;
use crate::graph::{Expr, Graph, Term, is_float_arithmetic, reads_float};
use crate::search::draw;
use crate::smt::is_transcendental;

/// On how many inputs the intermediate results of the two sides are compared.
const SAMPLES: usize = 16;

/// How a rule breaks its mark.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Breach {
    /// The sides differ in NaN, infinity or the sign of zero, though nothing was rounded.
    SpecialValue,
    /// It is marked `contract`, and regroups.
    Regroups,
}

/// The mark of one rule, with what its sides compute.
pub struct Liberties {
    mark: Rounding,
    /// Whether the replacement rounds an intermediate result that the search lacks.
    has_new_result: bool,
    /// Whether it has all the roots and transcendentals of the search, so that only sums and products have changed.
    keeps_functions: bool,
}

fn sides(claim: &Claim) -> [Vec<Term>; 2] {
    let lanes = claim.lanes.iter();
    [lanes.clone().map(|lane| lane.search().bits).collect(), lanes.map(|lane| lane.replacement.bits).collect()]
        .map(|roots: Vec<Term>| claim.graph.cone(&roots))
}

/// The digits of a term's real value, without sign and exponent.
fn digits(bounds: Bounds) -> Option<f64> {
    bounds.range.map(|range| libm::frexp(range.low / 2.0 + range.high / 2.0).0.abs())
}

impl Liberties {
    pub fn new(mark: Rounding, claim: &Claim, real: &RealClaim) -> Liberties {
        let (graph, [search, replacement], mut rng) = (&claim.graph, sides(claim), Rng::with_seed(0));
        let is_function = |term: &&Term| matches!(graph.node(**term), Expr::Apply(it, _) if is_transcendental(it) || matches!(it, FloatSqrt | Scale));
        let keeps_functions = search.iter().filter(is_function).all(|term| replacement.contains(term));
        let is_rounding =
            |term: &Term| matches!(graph.node(*term), Expr::Apply(FloatAdd | FloatMul | FloatDiv | FloatMulAdd, _));
        let mut new: Vec<(Term, bool)> =
            replacement.into_iter().filter(is_rounding).map(|term| (term, false)).collect();
        for _ in 0..SAMPLES {
            let input = |&input: &Term| match real.float_inputs.contains(&input) {
                true => float::encode(
                    (0.5 + 1.5 * rng.f64()) * if rng.u8(..4) == 0 { -1.0 } else { 1.0 },
                    graph.bits(input),
                ),
                false => draw(&mut rng, graph.bits(input), false),
            };
            let values = bounds(graph, &Vec::from_iter(claim.inputs.iter().map(input)));
            let of = |term: Term| digits(values[term.index()]);
            let product = |&term: &Term| {
                graph.applied(FloatMulAdd, term).and_then(|[a, b, _]| Some(libm::frexp(of(a)? * of(b)?).0))
            };
            let known =
                Vec::from_iter(search.iter().filter_map(|&term| of(term)).chain(search.iter().filter_map(product)));
            // Scaling by a power of two rounds nothing. A result that the search has on some input is taken to be its own.
            new.retain_mut(|(term, has_value)| {
                let own = of(*term).filter(|&own| own != 0.0);
                *has_value |= own.is_some();
                !own.is_some_and(|own| own == 0.5 || known.iter().any(|other| (own - other).abs() < 1e-9))
            });
        }
        Liberties { mark, has_new_result: new.iter().any(|&(_, has_value)| has_value), keeps_functions }
    }

    /// For a lane that fails in floats, with these `values`.
    pub fn breach(&self, claim: &Claim, real: &RealClaim, lane: usize, values: &[u128]) -> Option<Breach> {
        let (graph, is_float, lane) = (&claim.graph, real.lanes[lane].is_float, &claim.lanes[lane]);
        let number = |term: Term| float::decode(values[term.index()], graph.bits(term));
        let results = is_float.then(|| [lane.search().bits, lane.replacement.bits].map(number));
        let inputs = || real.float_inputs.iter().map(|&input| number(input));
        let is_plain_difference = results.is_none_or(|[old, new]| old != new && old.is_finite() && new.is_finite());
        if self.has_new_result && self.mark == Rounding::Contract && self.keeps_functions {
            return (is_plain_difference && inputs().all(f64::is_finite)).then_some(Breach::Regroups);
        }
        let is_special = match self.has_new_result {
            // In another grouping, infinities and zeros meet in another order. Only a NaN operand always comes through.
            true => inputs().any(f64::is_nan) && results.is_some_and(|[old, new]| old.is_nan() && !new.is_nan()),
            false => sides(claim).concat().into_iter().all(|term| !is_rounded_here(graph, term, values)),
        };
        is_special.then_some(Breach::SpecialValue)
    }
}

/// Whether a term has another value than it would have with unlimited range and precision.
fn is_rounded_here(graph: &Graph, term: Term, values: &[u128]) -> bool {
    let Expr::Apply(primitive, operands) = graph.node(term) else { return false };
    let floats = graph.operands(term).iter().enumerate().filter(|&(index, _)| reads_float(primitive, index));
    let mut numbers = floats.clone().map(|(_, it)| float::decode(values[it.index()], graph.bits(*it)));
    let (read, result) = (operands.map(|operand| values[operand.index()]), values[term.index()]);
    let reads_rounded =
        floats.clone().any(|(_, &it)| graph.value(it).is_some_and(|value| is_rounded(value, graph.bits(it))));
    reads_rounded
        || is_float_arithmetic(primitive)
            && match float::decode(result, graph.bits(term)) {
                own if own.is_nan() || numbers.clone().any(|it| !it.is_finite()) => false,
                // Only at a pole is it no overflow.
                own if own.is_infinite() => !numbers.any(|it| it == 0.0),
                _ => !gives_exactly(primitive, graph.operand_bits(primitive, operands), graph.bits(term), read, result),
            }
}
