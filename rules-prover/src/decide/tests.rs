use rules_runtime::internal::Primitive::{self, *};

use super::lemmas::{is_hard, with_lemmas};
use crate::graph::tests::Random;
use crate::graph::tests::arithmetic;
use crate::graph::{Expr, Graph, Laws, Term};
use crate::query::Query;
use crate::search::Space;

/// Two uses of each hard primitive, on operands that are often equal or opposite.
#[test]
fn every_lemma_is_true() {
    let mut checked = 0;
    for (seed, &primitive) in arithmetic().iter().cycle().take(Primitive::ALL.len() * 60).enumerate() {
        let mut random = Random::new(seed as u64, &[primitive]);
        let first = random.root(0);
        let fresh = |random: &mut Random, like: Term| {
            random.inputs.push(random.graph.bits(like));
            random.graph.intern(Expr::Input(random.inputs.len() - 1), random.graph.bits(like))
        };
        let operands = random.graph.operands(first).to_vec();
        let others: Vec<Term> = operands.iter().map(|&like| fresh(&mut random, like)).collect();
        let second = random.graph.build(primitive, random.graph.bits(first), &others);
        let (told, _) = with_lemmas(&Query { graph: random.graph.clone(), tests: vec![first, second] }, is_hard);
        let lemmas = Query { tests: told.tests[2..].to_vec(), ..told };
        for _ in (0..300).filter(|_| !lemmas.tests.is_empty()) {
            let mut assignment = random.assignment();
            let values = random.graph.values(&[first], &assignment);
            let (start, is_swapped) =
                (assignment.len() - others.len(), random.rng.bool() && crate::graph::commutes(primitive));
            for at in (0..others.len()).filter(|_| seed % 5 > 0) {
                let like = operands[if is_swapped && at < 2 { 1 - at } else { at }];
                assignment[start + at] =
                    values[like.index()] ^ u128::from(random.rng.bool()) << (random.graph.bits(like) - 1);
            }
            assert!(lemmas.holds(&assignment), "{primitive:?}, seed {seed}, inputs {assignment:x?}");
            checked += 1;
        }
    }
    assert!(checked > 100_000);
}

#[test]
fn the_lemma_on_fractions_is_true_of_every_half() {
    for rounding in [Floor, Ceil, Trunc] {
        let mut graph = Graph::new(Laws::Verbatim);
        let number = graph.intern(Expr::Input(0), 16);
        let whole = graph.apply(rounding, &[number]);
        let negated = graph.apply(FloatNeg, &[whole]);
        let fraction = graph.apply(FloatAdd, &[number, negated]);
        let (mut told, unknowns) = with_lemmas(&Query { graph, tests: vec![fraction] }, is_hard);
        let all = told.graph.all(told.tests.split_off(1));
        told.tests = vec![told.graph.not(all)];
        assert_eq!((unknowns.len(), Space::new(&told).find(&[0])), (3, None), "{rounding:?}");
    }
}

#[test]
fn exhaustion_skips_only_bits_that_do_not_matter() {
    for seed in 0..3000 {
        let mut random =
            Random::new(seed, &[Add, Sub, Mul, And, Xor, ShiftLeft, UnsignedShiftRight, ZeroExtend, Select]);
        let (root, assignment) = (random.root(2), random.assignment());
        let (wanted, graph): (u128, &mut Graph) =
            (random.graph.values(&[root], &assignment)[root.index()], &mut random.graph);
        let kept = 7 << random.rng.u8(..6);
        let part = graph.with_constant(And, root, kept);
        let test = graph.with_constant(Equal, part, wanted & kept);
        let query = Query::new(graph, &[test], Laws::Ieee);
        let space = Space::new(&query);
        if space.cost() < 1 << 16 {
            assert!(space.find(&assignment).is_some_and(|found| query.holds(&found)), "seed {seed}");
        }
    }
}
