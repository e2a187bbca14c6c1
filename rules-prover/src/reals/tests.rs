use rules_runtime::internal::Primitive::{self, *};

use super::{bounds, consequence, exists};
use crate::bits::{float, is_float_size};
use crate::claim::Condition;
use crate::graph::tests::Random;
use crate::graph::{Expr, Graph, Laws, Term};

const POWERS: [Primitive; 10] =
    [Exp2, Log2, Pow, FloatMul, FloatAdd, FloatDiv, FloatSqrt, FloatNeg, FloatAbs, FloatMulAdd];
const INTEGERS: [Primitive; 8] =
    [SignedToFloat, UnsignedToFloat, FloatToSigned, FloatToUnsigned, FloatLess, FloatLessEqual, FloatEqual, Trunc];

/// The same terms, with each logarithm taking the magnitude that it stands for.
fn with_plain_logarithms(simple: &Graph, root: Term) -> (Graph, Term) {
    let (mut plain, mut copies) = (Graph::new(Laws::Verbatim), vec![None; simple.len()]);
    for term in simple.cone(&[root]) {
        if let Expr::Apply(Log2, [operand, ..]) = simple.node(term) {
            let operand = plain.copy(simple, operand, &mut copies);
            let magnitude = plain.apply(FloatAbs, &[operand]);
            copies[term.index()] = Some(plain.apply(Log2, &[magnitude]));
        }
    }
    let root = plain.copy(simple, root, &mut copies);
    (plain, root)
}

#[test]
fn real_identities_keep_the_value_wherever_there_is_one() {
    let mut compared = 0;
    for seed in 0..20_000 {
        let mut random = Random::new(seed, if seed % 3 == 0 { &INTEGERS } else { &POWERS });
        let root = random.root(2);
        let (simple, copy) = random.simplified(root, Laws::Real);
        let (simple, copy) = with_plain_logarithms(&simple, copy);
        let mut domains = Vec::new();
        random.graph.terms().for_each(|term| domains.push(exists(&mut random.graph, term, &domains)));
        for _ in 0..4 {
            let small = |&bits: &u8| {
                if !is_float_size(bits) { 1 } else { float::encode(f64::from(random.rng.i8(-8..=8)) / 2.0, bits) }
            };
            let assignment: Vec<u128> = random.inputs.iter().map(small).collect();
            let (before, after) = (bounds(&random.graph, &assignment), bounds(&simple, &assignment)[copy.index()]);
            if before[domains[root.index()].as_bits.index()].bits != Some(1) {
                continue;
            }
            let before = before[root.index()];
            let overlap = before.range.zip(after.range).map(|(a, b)| a.low <= b.high && b.low <= a.high);
            let agreement = overlap.or(before.bits.zip(after.bits).map(|(a, b)| a == b));
            assert_ne!(agreement, Some(false), "seed {seed}: {before:?} became {after:?}");
            compared += usize::from(agreement.is_some());
        }
    }
    assert!(compared > 20_000, "{compared}");
}

/// Interval arithmetic may be unsure of a consequence, but must never find it false.
#[test]
fn what_is_assumed_of_a_guard_follows_from_it() {
    let primitives =
        [FloatAdd, FloatMul, FloatDiv, FloatNeg, FloatAbs, FloatLess, FloatLessEqual, FloatEqual, And, Or, Xor];
    let (mut sure, mut would_be_wrong) = (0, 0);
    for seed in 0..20_000 {
        let mut random = Random::new(seed, &primitives);
        let test = random.root(2);
        if random.graph.bits(test) != 1 {
            continue;
        }
        let assumed = consequence(&mut random.graph, Condition { test, subject: None });
        for _ in 0..12 {
            let assignment = random.assignment();
            if random.graph.values(&[test], &assignment)[test.index()] == 1 {
                let [verbatim, weakened] =
                    [test, assumed].map(|term| bounds(&random.graph, &assignment)[term.index()].bits);
                assert_ne!(weakened, Some(0), "seed {seed}, inputs {assignment:x?}");
                sure += usize::from(weakened == Some(1) && random.graph.value(assumed).is_none());
                would_be_wrong += usize::from(verbatim == Some(0));
            }
        }
    }
    assert!(sure > 1000 && would_be_wrong > 10, "{sure}, {would_be_wrong}");
}
