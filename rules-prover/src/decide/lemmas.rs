//! Hard operations as unknowns. Most rules rest on a few facts about a product or quotient, and not on its digits.

use rules_runtime::internal::Primitive::*;

use super::float_facts::float_facts;
use super::integer_facts::integer_facts;
use crate::graph::{Expr, FALSE, Graph, Term, commutes, gives_float, is_float_arithmetic, reads_float};
use crate::query::Query;
use crate::smt::is_transcendental;

/// The most unknowns that are related in pairs.
const RELATED: usize = 24;

/// Whether a term takes a solver long, however it is used.
pub fn is_hard(graph: &Graph, term: Term) -> bool {
    let Expr::Apply(primitive, [_, b, _]) = graph.node(term) else { return false };
    match primitive {
        Mul => graph.value(b).is_none(),
        UnsignedMulHigh | SignedMulHigh | UnsignedDiv | UnsignedRem | SignedDiv | SignedRem => true,
        FloatToFloat => graph.bits(term) < graph.bits(graph.operands(term)[0]),
        _ => is_float_arithmetic(primitive) && !matches!(primitive, FloatMin | FloatMax),
    }
}

/// Whether a term is hard even among those: it multiplies or divides two unknowns, or is transcendental.
pub fn is_very_hard(graph: &Graph, term: Term) -> bool {
    let Expr::Apply(primitive, [_, b, _]) = graph.node(term) else { return false };
    match primitive {
        FloatMul | FloatDiv | FloatMulAdd | FloatSqrt => primitive != FloatMul || graph.value(b).is_none(),
        _ => is_transcendental(primitive) || !gives_float(primitive) && is_hard(graph, term),
    }
}

/// Whether the solver has no theory of a term.
pub fn is_opaque(graph: &Graph, term: Term) -> bool {
    matches!(graph.node(term), Expr::Apply(primitive, _) if is_transcendental(primitive))
}

/// The query with tests that are always true, and that tell about the terms that `is_unknown` picks; and those terms.
pub fn with_lemmas(query: &Query, is_unknown: fn(&Graph, Term) -> bool) -> (Query, Vec<Term>) {
    let unknowns =
        |query: &Query| query.cone().into_iter().filter(|&term| is_unknown(&query.graph, term)).collect::<Vec<_>>();
    let mut told = query.clone();
    for term in unknowns(query) {
        let Expr::Apply(primitive, operands) = query.graph.node(term) else { continue };
        let facts = if gives_float(primitive) { float_facts } else { integer_facts };
        told.tests.extend(facts(&mut told.graph, primitive, operands, term));
    }
    // The facts may have brought more.
    let unknowns = unknowns(&told);
    for (index, &term) in unknowns.iter().enumerate().take(RELATED) {
        told.tests.extend(unknowns[..index].iter().filter_map(|&other| congruence(&mut told.graph, term, other)));
    }
    (told, unknowns)
}

/// Equal operands give equal results. For arithmetic on floats, that is so of the magnitudes alone.
fn congruence(graph: &mut Graph, first: Term, second: Term) -> Option<Term> {
    let Expr::Apply(primitive, operands) = graph.node(first) else { return None };
    let others = graph.applied(primitive, second)?;
    if graph.bits(first) != graph.bits(second) || graph.bits(operands[0]) != graph.bits(others[0]) {
        return None;
    }
    let is_sum = matches!(primitive, FloatAdd | FloatMulAdd);
    let ignores_signs = is_sum || matches!(primitive, FloatMul | FloatDiv);
    let same = |graph: &mut Graph, sides: [Term; 2], is_float: bool| {
        let [a, b] = sides.map(|side| if ignores_signs { graph.apply(FloatAbs, &[side]) } else { side });
        if is_float { graph.same_float(a, b) } else { graph.apply(Equal, &[a, b]) }
    };
    let count = primitive.operands().len();
    let orders = [Some(others), commutes(primitive).then_some([others[1], others[0], others[2]])];
    let lemmas = orders.into_iter().flatten().map(|others| {
        let mut premises: Vec<Term> =
            (0..count).map(|at| same(graph, [operands[at], others[at]], reads_float(primitive, at))).collect();
        let mut conclusions = vec![same(graph, [first, second], gives_float(primitive))];
        if is_sum {
            // If both addends keep their signs, or both flip them, so does the sum, unless it is zero.
            let mixed = sign_parity(graph, &[&operands[..count], &others[..count]].concat());
            premises.push(graph.not(mixed));
            let addends = [operands[count - 1], others[count - 1]];
            let (addend_flips, differs_from_addend) =
                (sign_parity(graph, &addends), sign_parity(graph, &[addends, [first, second]].concat()));
            let is_zero = graph.is_zero(first);
            let ways = [graph.not(differs_from_addend), graph.is_nan(first), graph.all([addend_flips, is_zero])];
            conclusions.push(graph.any(ways));
        }
        let (premise, conclusion) = (graph.all(premises), graph.all(conclusions));
        graph.implies(premise, conclusion)
    });
    let lemmas: Vec<Term> = lemmas.collect();
    Some(graph.all(lemmas))
}

/// Whether an odd number of the floats have their sign bit set.
fn sign_parity(graph: &mut Graph, floats: &[Term]) -> Term {
    floats.iter().fold(FALSE, |parity, &float| {
        let is_signed = graph.with_constant(SignedLess, float, 0);
        graph.apply(Xor, &[parity, is_signed])
    })
}
