//! What a condition says of real numbers. The matcher computes it in floats, where `y + 1 == 1` holds of a tiny `y`,
//! so only what follows in spite of rounding may be assumed.
//!
//! Rounding keeps order: if the rounded `x` is less than the rounded `y`, then `x` is less than `y`. That serves for a
//! comparison whose sides are each rounded at most once. Of any other, nothing is assumed.

use rules_runtime::internal::Primitive::*;
use rustc_hash::FxHashMap;

use crate::bits::float;
use crate::claim::Condition;
use crate::graph::{Expr, Graph, TRUE, Term, gives_float};

/// How much rounding lies between a term's value in floats and its value over the reals.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rounded {
    Never,
    /// In its last step, but for changes of sign.
    Once,
    More,
}

/// Tests over the reals that follow from a test in floats being false, and from its being true.
type Consequences = [Term; 2];

/// A test over the reals that follows from the condition.
pub fn consequence(graph: &mut Graph, Condition { test, subject }: Condition) -> Term {
    let (mut rounded, mut follows) =
        (FxHashMap::<Term, Rounded>::default(), FxHashMap::<Term, Consequences>::default());
    for term in graph.cone(&[test]) {
        // A condition on an instruction speaks of its value, which the rule too takes to be exact.
        let own = if Some(term) == subject { Rounded::Never } else { rounding(graph, term, &rounded) };
        rounded.insert(term, own);
        if graph.bits(term) == 1 {
            let both =
                if own == Rounded::Never { [graph.not(term), term] } else { weaken(graph, term, &rounded, &follows) };
            follows.insert(term, both);
        }
    }
    follows[&test][1]
}

fn rounding(graph: &Graph, term: Term, earlier: &FxHashMap<Term, Rounded>) -> Rounded {
    let Expr::Apply(primitive, [first, ..]) = graph.node(term) else { return Rounded::Never };
    let read = graph.operands(term).iter().map(|operand| earlier[operand]).max().unwrap_or(Rounded::Never);
    match primitive {
        FloatNeg | FloatAbs => read,
        _ if read != Rounded::Never => Rounded::More,
        FloatToFloat | FloatToFloatTowardZero if graph.bits(term) >= graph.bits(first) => Rounded::Never,
        FloatMin | FloatMax | Floor | Ceil | Trunc | RoundEven => Rounded::Never,
        FloatAdd | FloatMul | FloatDiv | FloatMulAdd | FloatSqrt | Scale | FloatToFloat => Rounded::Once,
        SignedToFloat | UnsignedToFloat => Rounded::Once,
        _ if gives_float(primitive) => Rounded::More,
        _ => Rounded::Never,
    }
}

fn weaken(
    graph: &mut Graph,
    test: Term,
    rounded: &FxHashMap<Term, Rounded>,
    follows: &FxHashMap<Term, Consequences>,
) -> Consequences {
    let Expr::Apply(primitive, [a, b, _]) = graph.node(test) else { return [TRUE; 2] };
    let is_ordered = || rounded[&a].max(rounded[&b]) <= Rounded::Once;
    match primitive {
        And => [graph.any([follows[&a][0], follows[&b][0]]), graph.all([follows[&a][1], follows[&b][1]])],
        Or => [graph.all([follows[&a][0], follows[&b][0]]), graph.any([follows[&a][1], follows[&b][1]])],
        Xor if b == TRUE => [follows[&a][1], follows[&a][0]],
        FloatLess if is_ordered() => [at_most(graph, b, a), test],
        FloatLessEqual if is_ordered() => [graph.not(test), at_most(graph, a, b)],
        FloatEqual if a != b && is_ordered() => {
            let bounds = [at_most(graph, a, b), at_most(graph, b, a)];
            [graph.not(test), graph.all(bounds)]
        }
        _ => [TRUE; 2],
    }
}

/// What follows if the rounded `low` is at most the rounded `high`: a constant among them is off by less than a step.
fn at_most(graph: &mut Graph, low: Term, high: Term) -> Term {
    let bits = graph.bits(low);
    let neighbour = |term: Term, is_up: bool| {
        let (value, number) = (graph.value(term)?, graph.number(term).filter(|number| number.is_finite())?);
        Some(match number {
            0.0 => float::encode(if is_up { 0.0 } else { -0.0 }, bits) + 1,
            _ if (number > 0.0) == is_up => value + 1,
            _ => value - 1,
        })
    };
    match (neighbour(low, false), neighbour(high, true)) {
        (Some(below), _) => {
            let below = graph.constant(below, bits);
            graph.apply(FloatLess, &[below, high])
        }
        (_, Some(above)) => graph.with_constant(FloatLess, low, above),
        _ => TRUE,
    }
}
