//! Rules that need hold only over the real numbers.
//!
//! There every float input is a real, and nothing is rounded. A quotient by zero, the root of a negative number and
//! the like have no value, and the replacement must have one wherever the search has.

mod conditions;
mod identities;
mod integers;
mod interval;
mod liberties;
#[cfg(test)]
mod tests;

use rules_runtime::internal::Primitive::{self, *};

use crate::bits::float;
use crate::claim::{Claim, Lane, Value};
use crate::graph::{Expr, FALSE, Graph, TRUE, Term, gives_float, reads_float};
use conditions::consequence;
pub use interval::{bounds, gives_exactly, is_rounded};
pub use liberties::{Breach, Liberties};

/// A claim, read over the reals. Its terms are in the claim's graph.
pub struct RealClaim {
    pub conditions: Vec<Term>,
    pub lanes: Vec<RealLane>,
    /// The inputs that are read as floats.
    pub float_inputs: Vec<Term>,
    /// True if none of those is infinite or NaN.
    pub inputs_are_finite: Term,
}

#[derive(Clone, Copy)]
pub struct RealLane {
    /// True where the search has a real value.
    pub search_exists: Term,
    /// True where the replacement has one.
    replacement_exists: Term,
    pub failure: Term,
    /// In floats: true where the inputs are finite and the search is no NaN.
    pub is_finite_case: Term,
    /// In floats: true where the sides differ in such a case, by more than the sign of zero. A rule that never fails so
    /// needs no proof over the reals.
    pub finite_failure: Term,
    pub is_float: bool,
}

/// For each term of the cone, whether it holds a float.
fn floats(graph: &Graph, cone: &[Term]) -> Vec<bool> {
    let mut is_float = graph.read_as_float(cone);
    for &term in cone {
        is_float[term.index()] = match graph.node(term) {
            Expr::Apply(Select, [_, a, b]) => [term, a, b].iter().any(|part| is_float[part.index()]),
            Expr::Apply(primitive, _) if gives_float(primitive) => true,
            _ => is_float[term.index()] && graph.value(term).is_none(),
        };
    }
    is_float
}

fn is_float_lane(lane: &Lane, is_float: &[bool]) -> bool {
    [lane.search(), lane.replacement].iter().any(|side| is_float[side.bits.index()])
}

/// True where a lane fails in floats, by more than the sign of zero.
pub fn float_failure(claim: &mut Claim, lane: usize) -> Term {
    let is_float = floats(&claim.graph, &claim.cone());
    let (graph, lane) = (&mut claim.graph, &claim.lanes[lane]);
    if !is_float_lane(lane, &is_float) {
        return lane.failure;
    }
    let needs = [
        graph.not(lane.replacement.is_undefined),
        graph.apply(FloatEqual, &[lane.search().bits, lane.replacement.bits]),
    ];
    let is_equal = graph.all(needs);
    let differs = graph.not(is_equal);
    graph.all([lane.failure, differs])
}

impl RealClaim {
    pub fn new(claim: &mut Claim) -> RealClaim {
        let cone = claim.cone();
        let is_float = floats(&claim.graph, &cone);
        let float_failures: Vec<Term> = (0..claim.lanes.len()).map(|lane| float_failure(claim, lane)).collect();
        let graph = &mut claim.graph;
        let tests: Vec<Term> = claim.conditions.iter().map(|&condition| consequence(graph, condition)).collect();
        let mut domains = vec![Exists::EVERYWHERE; graph.len()];
        for term in graph.cone(&[&cone[..], &tests].concat()) {
            domains[term.index()] =
                if claim.float_choices.contains(&term) { Exists::NOWHERE } else { exists(graph, term, &domains) };
        }
        let conditions = tests.iter().map(|&test| graph.implies(domains[test.index()].as_bits, test)).collect();
        let variables = &claim.inputs[..claim.variable_inputs];
        let float_inputs: Vec<Term> = variables.iter().copied().filter(|input| is_float[input.index()]).collect();
        let finite: Vec<Term> = float_inputs.iter().map(|&input| graph.is_finite(input)).collect();
        let inputs_are_finite = graph.all(finite);

        let of_lane = |(lane, float_failure): (&Lane, Term)| {
            let is_float = is_float_lane(lane, &is_float);
            let has_value = |graph: &mut Graph, side: Value| {
                let (Exists { as_bits, as_number }, is_defined) =
                    (domains[side.bits.index()], graph.not(side.is_undefined));
                graph.all([
                    domains[side.is_undefined.index()].as_bits,
                    is_defined,
                    if is_float { as_number } else { as_bits },
                ])
            };
            let (search_exists, replacement_exists) =
                (has_value(graph, lane.search()), has_value(graph, lane.replacement));
            let mut failures = Vec::new();
            for comparison in &lane.witnessed {
                // Bits are compared as in any rule, which allows for what the users observe.
                let same = is_float.then(|| graph.apply(FloatEqual, &[comparison.search.bits, lane.replacement.bits]));
                let differs = same.map_or(comparison.differs, |same| graph.not(same));
                failures.extend([has_value(graph, comparison.search), graph.implies(replacement_exists, differs)]);
            }
            let is_nan = if is_float { graph.is_nan(lane.search().bits) } else { FALSE };
            let is_number = graph.not(is_nan);
            let is_finite_case = graph.all([inputs_are_finite, is_number]);
            let (failure, finite_failure) = (graph.all(failures), graph.all([is_finite_case, float_failure]));
            RealLane { search_exists, replacement_exists, failure, is_finite_case, finite_failure, is_float }
        };
        let lanes = claim.lanes.iter().zip(float_failures).map(of_lane).collect();
        RealClaim { conditions, lanes, float_inputs, inputs_are_finite }
    }

    /// Whether the inputs are finite, the conditions surely hold, and the search has a value in some lane.
    pub fn has_value_at(&self, claim: &Claim, assignment: &[u128]) -> bool {
        let values = bounds(&claim.graph, assignment);
        let is_true = |test: Term| values[test.index()].bits == Some(1);
        is_true(self.inputs_are_finite)
            && self.conditions.iter().all(|&test| is_true(test))
            && self.lanes.iter().any(|lane| is_true(lane.search_exists))
    }

    /// Whether a lane that fails in floats, with these `values`, fails by more than rounding.
    pub fn fails_beyond_rounding(&self, claim: &Claim, lane: usize, assignment: &[u128], values: &[u128]) -> bool {
        let bounds = bounds(&claim.graph, assignment);
        let is_true = |test: Term| bounds[test.index()].bits == Some(1);
        let (real, sides) = (&self.lanes[lane], &claim.lanes[lane]);
        // A value that passes through infinity has no real meaning, yet may come out nearly right.
        let is_defined = values[sides.replacement.is_undefined.index()] == 0;
        let nearly_agrees = real.is_float && !is_true(real.replacement_exists) && is_defined && {
            let number = |side: Term| float::decode(values[side.index()], claim.graph.bits(side));
            let (search, replacement) = (number(sides.search().bits), number(sides.replacement.bits));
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

impl Exists {
    const EVERYWHERE: Exists = Exists { as_bits: TRUE, as_number: TRUE };
    const NOWHERE: Exists = Exists { as_bits: FALSE, as_number: FALSE };
}

fn exists(graph: &mut Graph, term: Term, earlier: &[Exists]) -> Exists {
    match graph.node(term) {
        Expr::Apply(Select, operands) => {
            let [test, a, b] = operands.map(|operand| earlier[operand.index()]);
            let [as_bits, as_number] = [(a.as_bits, b.as_bits), (a.as_number, b.as_number)].map(|(a, b)| {
                let picked = graph.select(operands[0], a, b);
                graph.all([test.as_bits, picked])
            });
            Exists { as_bits, as_number }
        }
        // `b != 0 && a / b < 1` is false at `b = 0`, whatever the quotient is.
        Expr::Apply(logic @ (And | Or), [a, b, _]) if graph.bits(term) == 1 => {
            let mut ways = vec![graph.all([a, b].map(|side| earlier[side.index()].as_bits))];
            for side in [a, b] {
                let decides = if logic == And { graph.not(side) } else { side };
                ways.push(graph.all([earlier[side.index()].as_bits, decides]));
            }
            let domain = graph.any(ways);
            Exists { as_bits: domain, as_number: domain }
        }
        Expr::Apply(primitive, operands) => {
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
        // A real can be compared with an infinity, and the lesser of it and plus infinity is a real.
        let is_bound = match primitive {
            FloatEqual | FloatLess | FloatLessEqual => graph.value(operand).is_some(),
            _ => graph.is_neutral_bound(primitive, operand) && graph.value(operands[1 - index]).is_none(),
        };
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
