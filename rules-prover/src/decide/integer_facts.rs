//! What is always true of a product, quotient or remainder of integers.

use rules_runtime::internal::Primitive::{self, *};

use crate::graph::{FALSE, Graph, Term};

pub fn integer_facts(graph: &mut Graph, primitive: Primitive, [a, b, _]: [Term; 3], result: Term) -> Vec<Term> {
    let is = |graph: &mut Graph, term: Term, value: u128| graph.with_constant(Equal, term, value);
    let is_zero = is(graph, result, 0);
    let mut cases = vec![(is(graph, a, 0), is_zero), (is(graph, b, 0), is_zero)];
    match primitive {
        Mul => cases.extend([(a, b), (b, a)].map(|(x, y)| (is(graph, x, 1), graph.apply(Equal, &[result, y])))),
        UnsignedMulHigh => cases.extend([a, b].map(|factor| (graph.apply(UnsignedLess, &[factor, result]), FALSE))),
        UnsignedDiv | UnsignedRem | SignedDiv | SignedRem => {
            let is_signed = matches!(primitive, SignedDiv | SignedRem);
            let divides = graph.not(cases[1].0);
            cases.extend(division(graph, is_signed, a, b).into_iter().map(|fact| (divides, fact)));
        }
        _ => {}
    }
    cases.into_iter().map(|(premise, conclusion)| graph.implies(premise, conclusion)).collect()
}

/// Of the quotient and the remainder, for a divisor that is not 0.
fn division(graph: &mut Graph, is_signed: bool, a: Term, b: Term) -> Vec<Term> {
    let primitives = if is_signed { [SignedDiv, SignedRem] } else { [UnsignedDiv, UnsignedRem] };
    let [quotient, remainder] = primitives.map(|primitive| graph.apply(primitive, &[a, b]));
    let multiple = graph.apply(Mul, &[quotient, b]);
    let rest = graph.apply(Sub, &[a, multiple]);
    let mut facts = vec![graph.apply(Equal, &[remainder, rest])];
    if is_signed {
        let [a_size, b_size] = [a, b].map(|term| graph.magnitude(term));
        for (result, primitive) in [(quotient, UnsignedDiv), (remainder, UnsignedRem)] {
            let size = graph.apply(primitive, &[a_size, b_size]);
            let signed = graph.with_sign_of_division(size, a, (primitive == UnsignedDiv).then_some(b));
            facts.push(graph.apply(Equal, &[result, signed]));
        }
        facts.extend(bounds(graph, a_size, b_size));
    } else {
        facts.extend(bounds(graph, a, b));
    }
    facts
}

/// Of unsigned division, for a divisor that is not 0.
fn bounds(graph: &mut Graph, a: Term, b: Term) -> Vec<Term> {
    let [quotient, remainder] = [UnsignedDiv, UnsignedRem].map(|primitive| graph.apply(primitive, &[a, b]));
    let [zero, one] = [0, 1].map(|value| graph.constant(value, graph.bits(a)));
    let mut facts = vec![graph.apply(UnsignedLess, &[remainder, b])];
    let plain = [(UnsignedLess, [a, b], [zero, a]), (Equal, [a, b], [one, zero]), (Equal, [b, one], [a, zero])];
    for (relation, sides, results) in plain {
        let agree = [graph.apply(Equal, &[quotient, results[0]]), graph.apply(Equal, &[remainder, results[1]])];
        let (premise, conclusion) = (graph.apply(relation, &sides), graph.all(agree));
        facts.push(graph.implies(premise, conclusion));
    }
    for result in [quotient, remainder] {
        let exceeds = graph.apply(UnsignedLess, &[a, result]);
        facts.push(graph.not(exceeds));
    }
    facts
}
