//! Rules that need hold only over the real numbers.
//!
//! There every float input is a real, and nothing is rounded. A quotient by zero, the root of a negative number and
//! the like have no value, and the replacement must have one wherever the search has.

mod identities;
mod integers;
mod interval;
#[cfg(test)]
mod tests;

use rules_runtime::internal::Primitive::{self, *};
use rules_runtime::internal::float;

use crate::claim::Claim;
use crate::graph::{FALSE, Graph, Node, TRUE, Term, gives_float, reads_float};
#[cfg(test)]
pub use interval::evaluate as bounds;
pub use interval::{gives_exactly, is_rounded};

/// A claim, read over the reals. Its terms are in the claim's graph.
pub struct RealClaim {
    pub conditions: Vec<Term>,
    pub lanes: Vec<RealLane>,
    /// True if no input that is read as a float is infinite or NaN.
    pub inputs_are_finite: Term,
}

pub struct RealLane {
    /// True where the search has a real value.
    pub search_exists: Term,
    /// True where the replacement has one.
    pub replacement_exists: Term,
    pub failure: Term,
    pub is_float: bool,
}

impl RealClaim {
    pub fn new(claim: &mut Claim) -> RealClaim {
        let graph = &mut claim.graph;
        let is_read = graph.read_as_float();
        let (mut domains, mut is_float) = (Vec::new(), Vec::new());
        for term in graph.terms() {
            domains.push(exists(graph, term, &domains));
            is_float.push(match graph.node(term) {
                Node::Apply(Select, [_, a, b]) => is_read[term.index()] || is_float[a.index()] || is_float[b.index()],
                Node::Apply(primitive, _) if gives_float(primitive) => true,
                _ => is_read[term.index()] && graph.value(term).is_none(),
            });
        }
        let conditions =
            claim.conditions.iter().map(|&test| graph.implies(domains[test.index()].as_bits, test)).collect();
        let mut lanes = Vec::new();
        for lane in &claim.lanes {
            let sides = [lane.search.bits, lane.replacement.bits];
            let is_float = sides.iter().any(|side| is_float[side.index()]);
            let [search_exists, replacement_exists] = [lane.search, lane.replacement].map(|side| {
                let Exists { as_bits, as_number } = domains[side.bits.index()];
                graph.all([
                    domains[side.defined.index()].as_bits,
                    side.defined,
                    if is_float { as_number } else { as_bits },
                ])
            });
            // Bits are compared as in any rule, which allows for what the users observe.
            let same = is_float.then(|| graph.apply(FloatEqual, &sides));
            let differs = same.map_or(lane.failure, |same| graph.not(same));
            let fails = graph.implies(replacement_exists, differs);
            let failure = graph.all([search_exists, fails]);
            lanes.push(RealLane { search_exists, replacement_exists, failure, is_float });
        }
        let floats = claim.inputs.iter().filter(|input| is_read[input.index()]);
        let finite: Vec<Term> = floats.map(|&input| graph.is_finite(input)).collect();
        RealClaim { conditions, lanes, inputs_are_finite: graph.all(finite) }
    }

    /// Whether the conditions surely hold of these numbers, and the search has a value in some lane.
    pub fn is_witness(&self, claim: &Claim, assignment: &[u64]) -> bool {
        let values = interval::evaluate(&claim.graph, assignment);
        let is_true = |test: Term| values[test.index()].bits == Some(1);
        self.conditions.iter().all(|&test| is_true(test)) && self.lanes.iter().any(|lane| is_true(lane.search_exists))
    }

    /// Whether a lane that fails in floats, with these `values`, fails by more than rounding.
    pub fn fails_beyond_rounding(&self, claim: &Claim, lane: usize, assignment: &[u64], values: &[u64]) -> bool {
        let bounds = interval::evaluate(&claim.graph, assignment);
        let is_true = |test: Term| bounds[test.index()].bits == Some(1);
        let (real, sides) = (&self.lanes[lane], claim.lanes[lane]);
        // A value that passes through infinity has no real meaning, yet may come out nearly right.
        let nearly_agrees =
            real.is_float && !is_true(real.replacement_exists) && values[sides.replacement.defined.index()] == 1 && {
                let number = |side: Term| float::decode(values[side.index()], claim.graph.bits(side));
                let (search, replacement) = (number(sides.search.bits), number(sides.replacement.bits));
                (search - replacement).abs() <= search.abs() / 16.0
            };
        self.conditions.iter().all(|&test| is_true(test)) && is_true(real.failure) && !nearly_agrees
    }
}

/// Where a term has a value.
#[derive(Clone, Copy)]
struct Exists {
    as_bits: Term,
    /// The same, and it is no infinite or NaN constant.
    as_number: Term,
}

fn exists(graph: &mut Graph, term: Term, earlier: &[Exists]) -> Exists {
    match graph.node(term) {
        Node::Apply(Select, operands) => {
            let [test, a, b] = operands.map(|operand| earlier[operand.index()]);
            let [as_bits, as_number] = [(a.as_bits, b.as_bits), (a.as_number, b.as_number)].map(|(a, b)| {
                let picked = graph.select(operands[0], a, b);
                graph.all([test.as_bits, picked])
            });
            Exists { as_bits, as_number }
        }
        Node::Apply(primitive, operands) => {
            let domain = domain(graph, primitive, operands, earlier);
            Exists { as_bits: domain, as_number: domain }
        }
        _ => Exists {
            as_bits: TRUE,
            as_number: if graph.number(term).is_none_or(f64::is_finite) { TRUE } else { FALSE },
        },
    }
}

fn domain(graph: &mut Graph, primitive: Primitive, operands @ [a, b, _]: [Term; 3], earlier: &[Exists]) -> Term {
    let mut needs = Vec::new();
    for (index, &operand) in operands[..primitive.operands().len()].iter().enumerate() {
        // A real can be compared with an infinity.
        let is_bound = matches!(primitive, FloatEqual | FloatLess | FloatLessEqual) && graph.value(operand).is_some();
        let is_number = reads_float(primitive, index) && !is_bound;
        let Exists { as_bits, as_number } = earlier[operand.index()];
        needs.push(if is_number { as_number } else { as_bits });
    }
    let not = |graph: &mut Graph, relation, term: Term| {
        let holds = graph.with_number(relation, term, 0.0);
        graph.not(holds)
    };
    needs.push(match primitive {
        FloatDiv => not(graph, FloatEqual, b),
        FloatSqrt => not(graph, FloatLess, a),
        Log2 => not(graph, FloatLessEqual, a),
        Pow => {
            let floor = graph.apply(Floor, &[b]);
            let of_negative = [not(graph, FloatLess, a), graph.apply(FloatEqual, &[floor, b])];
            let of_zero = [not(graph, FloatEqual, a), not(graph, FloatLess, b)];
            let cases = [graph.any(of_negative), graph.any(of_zero)];
            graph.all(cases)
        }
        _ => TRUE,
    });
    graph.all(needs)
}
