//! Splitting a query into cases, in each of which some term is a constant. Then a quotient may become a shift, and a
//! selection one of its branches.

use rules_runtime::internal::Primitive::*;

use super::lemmas::is_hard;
use crate::graph::{Expr, Graph, Term};
use crate::query::Query;
use crate::search::edge_values;

/// The most values that an input is split into: the powers of two, of either sign.
fn most_values(bits: u8) -> usize {
    2 * usize::from(bits.max(64)) + 2
}

/// Queries of which one can be met if `query` can.
pub fn split(query: &Query) -> Option<impl Iterator<Item = Query>> {
    let cone = query.cone();
    let scarce = scarce_input(query, &cone);
    let is_scarce = scarce.is_some();
    let (term, values) =
        scarce.or_else(|| selector(&query.graph, &cone)).or_else(|| shift_count(&query.graph, &cone))?;
    Some(on_values(query, term, values, is_scarce))
}

/// Whether [`split`] makes a constant of some input.
pub fn has_scarce_input(query: &Query) -> bool {
    scarce_input(query, &query.cone()).is_some()
}

/// Like [`split`], for a query that multiplies by a reciprocal, such that in each case all its shifts have constant counts.
pub fn by_scale(query: &Query) -> Option<impl Iterator<Item = Query>> {
    let (graph, cone) = (&query.graph, query.cone());
    cone.iter()
        .filter_map(|&term| graph.long_product(term))
        .flatten()
        .find(|&factor| !graph.divisors(factor).is_empty())?;
    let counts = Vec::from_iter(shifts(graph, &cone).map(|(count, _)| count));
    let decides_all = |&scale: &Term| {
        let mut is_fixed = vec![false; graph.len()];
        for &term in &cone {
            let operands_are = !matches!(graph.node(term), Expr::Input(_))
                && graph.operands(term).iter().all(|it| is_fixed[it.index()]);
            is_fixed[term.index()] = term == scale || operands_are;
        }
        counts.iter().all(|count| is_fixed[count.index()])
    };
    let scale = graph.cone(&counts).into_iter().rev().find(decides_all)?;
    let most = graph
        .cone(&[scale])
        .into_iter()
        .filter_map(|term| graph.applied(LeadingZeros, term))
        .map(|[it, ..]| graph.bits(it))
        .max();
    Some(on_values(query, scale, (0..=most?.into()).collect(), true))
}

/// `is_scarce` tells that the tests on the term's own inputs rule out all other values.
fn on_values(query: &Query, term: Term, values: Vec<u128>, is_scarce: bool) -> impl Iterator<Item = Query> {
    let (mut graph, sources) = (query.graph.clone(), query.graph.cone(&[term]));
    let mut cases: Vec<Term> = values.into_iter().map(|value| graph.with_constant(Equal, term, value)).collect();
    // The last case is that of any other value, so the list need not be complete.
    let listed = graph.any(cases.clone());
    let other = graph.not(listed);
    cases.push(other);
    cases.into_iter().map(move |case| {
        let is_about_term = |&test: &Term| {
            graph
                .cone(&[test])
                .into_iter()
                .all(|part| sources.contains(&part) || !matches!(graph.node(part), Expr::Input(_)))
        };
        let own: Vec<Term> = query.tests.iter().copied().filter(is_about_term).chain([case]).collect();
        // Any other value of a scarce input is ruled out by its own conditions, which are far easier than the rest.
        let tests = if case == other && is_scarce { own } else { [&[case], &query.tests[..]].concat() };
        Query::new(&graph, &tests, graph.laws)
    })
}

/// An input whose own conditions leave it few values.
fn scarce_input(query: &Query, cone: &[Term]) -> Option<(Term, Vec<u128>)> {
    let graph = &query.graph;
    let with_values = graph.inputs(cone).filter(|&(input, _)| graph.bits(input) > 1).filter_map(|(input, index)| {
        let is_own = |&test: &Term| graph.inputs(&graph.cone(&[test])).eq([(input, index)]);
        let own: Vec<Term> = query.tests.iter().copied().filter(is_own).collect();
        let (own_cone, mut assignment, mut values) = (graph.cone(&own), vec![0; index + 1], vec![0; graph.len()]);
        let mut candidates = [false, true].map(|is_float| edge_values(graph.bits(input), is_float)).concat();
        candidates.sort_unstable();
        candidates.dedup();
        candidates.retain(|&value| {
            assignment[index] = value;
            graph.evaluate(&own_cone, &assignment, &mut values);
            own.iter().all(|test| values[test.index()] == 1)
        });
        (2..=most_values(graph.bits(input))).contains(&candidates.len()).then_some((input, candidates))
    });
    with_values.min_by_key(|(_, values)| values.len())
}

/// The test of a selection that a hard operation reads.
fn selector(graph: &Graph, cone: &[Term]) -> Option<(Term, Vec<u128>)> {
    let read: Vec<Term> =
        cone.iter().filter(|&&term| is_hard(graph, term)).flat_map(|&term| graph.operands(term)).copied().collect();
    let [test, ..] = graph.cone(&read).into_iter().find_map(|term| graph.applied(Select, term))?;
    Some((test, vec![1]))
}

fn shift_count(graph: &Graph, cone: &[Term]) -> Option<(Term, Vec<u128>)> {
    shifts(graph, cone).next().map(|(count, bits)| (count, (0..bits.into()).collect()))
}

/// The count and the size of each shift by an unknown.
fn shifts<'a>(graph: &'a Graph, cone: &'a [Term]) -> impl Iterator<Item = (Term, u8)> {
    cone.iter().filter_map(|&term| match graph.node(term) {
        Expr::Apply(ShiftLeft | UnsignedShiftRight | SignedShiftRight, [_, count, _])
            if graph.value(count).is_none() =>
        {
            Some((count, graph.bits(term)))
        }
        _ => None,
    })
}
