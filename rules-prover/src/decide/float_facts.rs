//! What is always true of the result of float arithmetic, whatever its digits.

use rules_runtime::internal::Primitive::{self, *};

use crate::graph::{FALSE, Graph, TRUE, Term};

/// The usual tests of a float.
#[derive(Clone, Copy)]
struct Class {
    value: Term,
    magnitude: Term,
    nan: Term,
    infinite: Term,
    zero: Term,
    /// Negative, or `-0.0`.
    signed: Term,
}

fn classify(graph: &mut Graph, value: Term) -> Class {
    Class {
        value,
        magnitude: graph.apply(FloatAbs, &[value]),
        nan: graph.is_nan(value),
        infinite: graph.is_infinite(value),
        zero: graph.is_zero(value),
        signed: graph.with_constant(SignedLess, value, 0),
    }
}

/// Collects the facts about one result.
struct Facts<'a> {
    graph: &'a mut Graph,
    result: Class,
    found: Vec<Term>,
}

impl Facts<'_> {
    /// The result is NaN exactly where all the tests of some case are true.
    fn nan_in(&mut self, cases: &[&[Term]]) {
        let cases: Vec<Term> = cases.iter().map(|case| self.graph.all(case.iter().copied())).collect();
        let any = self.graph.any(cases);
        self.found.push(self.graph.apply(Equal, &[self.result.nan, any]));
    }

    /// Where the result is a number and `premise` is true, `left` is in that relation to `right`.
    fn given(&mut self, premise: Term, left: Term, relation: Primitive, right: Term) {
        let conclusion = self.graph.apply(relation, &[left, right]);
        let holds = self.graph.implies(premise, conclusion);
        self.found.push(self.graph.any([self.result.nan, holds]));
    }

    /// As `term` is at most or at least `pivot`, so `left` is at most or at least `right`.
    fn follows(&mut self, term: Term, pivot: f64, left: Term, right: Term) {
        let pivot = self.graph.float(pivot, self.graph.bits(term));
        for (low, high, left, right) in [(term, pivot, left, right), (pivot, term, right, left)] {
            let premise = self.graph.apply(FloatLessEqual, &[low, high]);
            self.given(premise, left, FloatLessEqual, right);
        }
    }
}

pub fn float_facts(graph: &mut Graph, primitive: Primitive, operands: [Term; 3], term: Term) -> Vec<Term> {
    let (result, bits) = (classify(graph, term), graph.bits(term));
    let [zero, one] = [0.0, 1.0].map(|number| graph.float(number, bits));
    let mut facts = Facts { graph, result, found: Vec::new() };
    if matches!(primitive, SignedToFloat | UnsignedToFloat) {
        let is_zero = facts.graph.with_constant(Equal, operands[0], 0);
        let is_negative =
            if primitive == SignedToFloat { facts.graph.with_constant(SignedLess, operands[0], 0) } else { FALSE };
        facts.nan_in(&[]);
        facts.given(TRUE, result.signed, Equal, is_negative);
        facts.given(TRUE, result.zero, Equal, is_zero);
        return facts.found;
    }
    let a = classify(facts.graph, operands[0]);
    let b = if matches!(primitive, FloatAdd | FloatMul | FloatDiv | FloatMulAdd) {
        classify(facts.graph, operands[1])
    } else {
        a
    };
    let signs_differ = facts.graph.apply(Xor, &[a.signed, b.signed]);
    let a_is_negative = facts.graph.with_number(FloatLess, a.value, 0.0);
    match primitive {
        FloatAdd => {
            facts.nan_in(&[&[a.nan], &[b.nan], &[a.infinite, b.infinite, signs_differ]]);
            let (opposite, both_signed) =
                (facts.graph.apply(FloatNeg, &[b.value]), facts.graph.all([a.signed, b.signed]));
            for relation in [FloatLess, FloatEqual] {
                let [of_sum, of_parts] =
                    [[term, zero], [a.value, opposite]].map(|sides| facts.graph.apply(relation, &sides));
                facts.given(TRUE, of_sum, Equal, of_parts);
            }
            facts.given(result.zero, result.signed, Equal, both_signed);
            for (x, y) in [(a, b), (b, a)] {
                facts.follows(x.value, 0.0, term, y.value);
                // A fraction is exact, or else off by too little to show in the whole part.
                let whole = facts.graph.applied(FloatNeg, y.value).map(|[whole, ..]| whole);
                let is_whole_part = |&whole: &Term| {
                    [Floor, Ceil, Trunc]
                        .iter()
                        .any(|&it| facts.graph.applied(it, whole).is_some_and(|of| of[0] == x.value))
                };
                if let Some(whole) = whole.filter(is_whole_part).filter(|_| facts.graph.mode.toward_zero.is_empty()) {
                    let without = facts.graph.apply(FloatNeg, &[term]);
                    let rest = facts.graph.apply(FloatAdd, &[x.value, without]);
                    facts.given(TRUE, rest, FloatEqual, whole);
                }
            }
        }
        FloatMul => {
            facts.nan_in(&[&[a.nan], &[b.nan], &[a.zero, b.infinite], &[a.infinite, b.zero]]);
            facts.given(TRUE, result.signed, Equal, signs_differ);
            for (x, y) in [(a, b), (b, a)] {
                facts.follows(x.magnitude, 1.0, result.magnitude, y.magnitude);
                let absorbs = facts.graph.any([x.zero, x.infinite]);
                facts.given(absorbs, result.magnitude, FloatEqual, x.magnitude);
            }
        }
        FloatDiv => {
            facts.nan_in(&[&[a.nan], &[b.nan], &[a.zero, b.zero], &[a.infinite, b.infinite]]);
            facts.given(TRUE, result.signed, Equal, signs_differ);
            facts.follows(b.magnitude, 1.0, a.magnitude, result.magnitude);
            for (causes, effect) in [([a.zero, b.infinite], result.zero), ([a.infinite, b.zero], result.infinite)] {
                let cause = facts.graph.any(causes);
                facts.given(cause, effect, Equal, TRUE);
            }
            let same = facts.graph.apply(FloatEqual, &[a.magnitude, b.magnitude]);
            facts.given(same, result.magnitude, FloatEqual, one);
        }
        FloatMulAdd => {
            let c = classify(facts.graph, operands[2]);
            let [overflows, vanishes] =
                [[a.infinite, b.infinite], [a.zero, b.zero]].map(|either| facts.graph.any(either));
            let opposes = facts.graph.apply(Xor, &[signs_differ, c.signed]);
            facts.nan_in(&[&[a.nan], &[b.nan], &[c.nan], &[overflows, vanishes], &[overflows, c.infinite, opposes]]);
            facts.given(vanishes, term, FloatEqual, c.value);
            let (both_signed, is_exact_zero) =
                (facts.graph.all([signs_differ, c.signed]), facts.graph.all([vanishes, c.zero]));
            facts.given(is_exact_zero, result.signed, Equal, both_signed);
        }
        FloatSqrt => {
            facts.nan_in(&[&[a.nan], &[a_is_negative]]);
            facts.given(TRUE, result.signed, Equal, a.signed);
            facts.given(TRUE, result.zero, Equal, a.zero);
            facts.given(TRUE, result.infinite, Equal, a.infinite);
            facts.follows(a.value, 1.0, term, one);
        }
        Floor | Ceil | Trunc | RoundEven | Scale | FloatToFloat | FloatToFloatTowardZero => {
            facts.nan_in(&[&[a.nan]]);
            facts.given(TRUE, result.signed, Equal, a.signed);
            facts.given(a.zero, result.zero, Equal, TRUE);
            facts.given(a.infinite, result.infinite, Equal, TRUE);
            match primitive {
                Floor => facts.given(TRUE, term, FloatLessEqual, a.value),
                Ceil => facts.given(TRUE, a.value, FloatLessEqual, term),
                _ => {}
            }
        }
        Exp2 => {
            facts.nan_in(&[&[a.nan]]);
            facts.given(TRUE, result.signed, Equal, FALSE);
            facts.follows(a.value, 0.0, term, one);
        }
        Log2 => {
            facts.nan_in(&[&[a.nan], &[a_is_negative]]);
            facts.follows(a.value, 1.0, term, zero);
        }
        Sin | Cos => {
            facts.nan_in(&[&[a.nan], &[a.infinite]]);
            facts.given(TRUE, result.magnitude, FloatLessEqual, one);
        }
        Pow => {
            let (is_unsigned, exponent_is_zero) = (facts.graph.not(a.signed), facts.graph.is_zero(operands[1]));
            facts.given(is_unsigned, result.signed, Equal, FALSE);
            let is_one = facts.graph.apply(FloatEqual, &[term, one]);
            facts.found.push(facts.graph.implies(exponent_is_zero, is_one));
        }
        _ => {}
    }
    facts.found
}
