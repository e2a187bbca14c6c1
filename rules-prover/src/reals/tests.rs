use rules_runtime::internal::Primitive::{self, *};
use rules_runtime::internal::float;

use super::{bounds, exists};
use crate::graph::tests::Random;
use crate::graph::{Graph, Laws, Node, Term};

const POWERS: [Primitive; 10] =
    [Exp2, Log2, Pow, FloatMul, FloatAdd, FloatDiv, FloatSqrt, FloatNeg, FloatAbs, FloatMulAdd];
const INTEGERS: [Primitive; 8] =
    [SignedToFloat, UnsignedToFloat, FloatToSigned, FloatToUnsigned, FloatLess, FloatLessEqual, FloatEqual, Trunc];

/// The same terms, with each logarithm taking the magnitude that it stands for.
fn with_plain_logarithms(simple: &Graph, root: Term) -> (Graph, Term) {
    let (mut plain, mut copies) = (Graph::new(Laws::Verbatim), vec![None; simple.len()]);
    for term in simple.cone(&[root]) {
        if let Node::Apply(Log2, [operand, ..]) = simple.node(term) {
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
            let small =
                |&bits: &u8| if bits < 16 { 1 } else { float::encode(f64::from(random.rng.i8(-8..=8)) / 2.0, bits) };
            let assignment: Vec<u64> = random.inputs.iter().map(small).collect();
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
