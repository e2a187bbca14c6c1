//! Each primitive exists once in Rust and once in SMT-LIB. These tests hold the two against each other.

use std::time::Duration;

use fastrand::Rng;
use rules_runtime::internal::Primitive::{self, *};
use rules_runtime::internal::{Kind, Sizes};

use super::{Reading, Script, is_transcendental};
use crate::bits::float;
use crate::bits::is_float_size;
use crate::graph::tests::arithmetic;
use crate::graph::{Expr, Graph, Laws, Term, gives_float, reads_float};
use crate::query::Query;
use crate::reals::bounds;
use crate::search::draw;
use crate::solver::{Answer, Solver};

const SAMPLES: usize = 48;

/// Each size of the unsized operands, with each size of the result that goes with it.
fn sizes(primitive: Primitive) -> Vec<(u8, u8)> {
    let shared = primitive.operands().iter().find(|ty| ty.bits.is_none()).unwrap().sizes();
    let results = |from: u8| {
        if primitive.is_conversion() || primitive.result().bits.is_some() {
            primitive.result().sizes()
        } else {
            Sizes::only(from)
        }
    };
    shared.iter().flat_map(|from| results(from).iter().map(move |to| (from, to))).collect()
}

/// Applies a primitive to inputs that are pinned to values, so that the solver's circuit computes it.
struct Samples {
    graph: Graph,
    assignment: Vec<u128>,
    pins: Vec<Term>,
    mismatches: Vec<Term>,
}

impl Samples {
    fn new(laws: Laws) -> Samples {
        Samples { graph: Graph::new(laws), assignment: Vec::new(), pins: Vec::new(), mismatches: Vec::new() }
    }

    fn apply(&mut self, primitive: Primitive, (from, to): (u8, u8), mut value: impl FnMut(u8, bool) -> u128) -> Term {
        let mut operands = Vec::new();
        for ty in primitive.operands() {
            let (bits, is_float) = (ty.sizes().single().unwrap_or(from), ty.kind == Kind::Float);
            let (input, value) = (self.graph.intern(Expr::Input(self.assignment.len()), bits), value(bits, is_float));
            let relation = if is_float && self.graph.laws == Laws::Real { FloatEqual } else { Equal };
            self.pins.push(self.graph.with_constant(relation, input, value));
            self.assignment.push(value);
            operands.push(input);
        }
        self.graph.build(primitive, to, &operands)
    }

    fn expect(&mut self, relation: Primitive, term: Term, value: u128) {
        let agrees = self.graph.with_constant(relation, term, value);
        self.mismatches.push(self.graph.not(agrees));
    }

    /// What the solver says of "some sample gives another value".
    fn mismatch(self, solver: &Solver) -> Answer {
        solver.check(&Script::new(&self.into_query(), Reading::default()), u64::MAX).unwrap().answer
    }

    fn into_query(mut self) -> Query {
        self.pins.push(self.graph.any(self.mismatches));
        Query { graph: self.graph, tests: self.pins }
    }
}

fn z3() -> Solver {
    Solver::start("z3", Duration::from_secs(600)).unwrap()
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn the_solver_computes_each_primitive_as_rust_does() {
    let (solver, mut rng) = (z3(), Rng::with_seed(1));
    for &primitive in arithmetic().iter().filter(|&&primitive| !is_transcendental(primitive)) {
        for sizes in sizes(primitive) {
            let mut samples = Samples::new(Laws::Verbatim);
            for _ in 0..SAMPLES {
                let result = samples.apply(primitive, sizes, |bits, is_float| draw(&mut rng, bits, is_float));
                // Signs and selections have a second form, for where a number is read.
                let is_dual = matches!(primitive, FloatNeg | FloatAbs | Select) && is_float_size(sizes.1);
                for term in [Some(result), is_dual.then(|| samples.graph.canonical(result))].into_iter().flatten() {
                    samples.expect(Equal, term, samples.graph.values(&[term], &samples.assignment)[term.index()]);
                }
            }
            assert_eq!(samples.mismatch(&solver), Answer::Unsatisfiable, "{primitive:?} at {sizes:?}");
        }
    }
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn the_solver_computes_each_primitive_over_the_reals_as_rust_does() {
    let (solver, mut rng) = (z3(), Rng::with_seed(2));
    let is_real = |&&primitive: &&Primitive| gives_float(primitive) || reads_float(primitive, 0);
    let is_modelled =
        |&&primitive: &&Primitive| !is_transcendental(primitive) && !matches!(primitive, Scale | Exponent);
    for &primitive in arithmetic().iter().filter(is_real).filter(is_modelled) {
        let (mut samples, to) = (Samples::new(Laws::Real), primitive.result().sizes().single());
        let sizes =
            (if reads_float(primitive, 0) { 32 } else { 8 }, to.unwrap_or(if gives_float(primitive) { 32 } else { 8 }));
        while samples.mismatches.len() < 12 {
            let quarter = |bits: u8, is_float: bool| {
                if is_float { float::encode(f64::from(rng.i8(-16..=16)) / 4.0, bits) } else { rng.u128(..256) }
            };
            let pins = samples.pins.len();
            let result = samples.apply(primitive, sizes, quarter);
            let known = bounds(&samples.graph, &samples.assignment)[result.index()];
            match (known.bits, known.range.filter(|range| range.high == 0.0 && range.low == 0.0)) {
                (None, None) => samples.pins.truncate(pins),
                (bits, _) => {
                    samples.expect(if gives_float(primitive) { FloatEqual } else { Equal }, result, bits.unwrap_or(0))
                }
            }
        }
        assert_eq!(samples.mismatch(&solver), Answer::Unsatisfiable, "{primitive:?}");
    }
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn the_solver_computes_each_primitive_over_the_integers_as_rust_does() {
    let (solver, mut rng) = (z3(), Rng::with_seed(3));
    let is_linear = |&&primitive: &&Primitive| {
        !gives_float(primitive) && !reads_float(primitive, 0) && !matches!(primitive, CountOnes | Reverse)
    };
    for &primitive in arithmetic().iter().filter(is_linear) {
        for sizes in sizes(primitive) {
            let mut samples = Samples::new(Laws::Verbatim);
            for _ in 0..SAMPLES {
                let open = samples.apply(primitive, sizes, |bits, _| draw(&mut rng, bits, false));
                let mut operands = samples.graph.operands(open).to_vec();
                if let Some(second) = operands.get_mut(1) {
                    let value = draw(&mut rng, samples.graph.bits(*second), false);
                    // A mask is linear only if it has few runs of ones.
                    let is_linear = !matches!(primitive, And | Or | Xor) || (value & !(value << 1)).count_ones() <= 4;
                    *second = samples.graph.constant(if is_linear { value } else { 0xf3 }, samples.graph.bits(*second));
                }
                let result = samples.graph.build(primitive, sizes.1, &operands);
                samples.expect(Equal, result, samples.graph.values(&[result], &samples.assignment)[result.index()]);
            }
            let answer = solver.check(&Script::linear(&samples.into_query(), 0), u64::MAX).unwrap().answer;
            assert_eq!(answer, Answer::Unsatisfiable, "{primitive:?} at {sizes:?}");
        }
    }
}

/// A false fact about products would rule out an assignment, and so prove anything of it.
#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn the_facts_about_products_allow_the_true_values() {
    let (solver, mut rng) = (z3(), Rng::with_seed(4));
    for turn in 0..160 {
        let (mut graph, bits) = (Graph::new(Laws::Verbatim), [8, 8, 16, 64][turn % 4]);
        let [x, n, d, k, step] = [0, 1, 2, 3, 4].map(|index| graph.intern(Expr::Input(index), bits));
        // The reciprocal has a quotient in it, and `step` gives it any value.
        let (part, count) = (graph.apply(UnsignedDiv, &[k, d]), rng.u8(..bits));
        let m = graph.apply([Add, Sub, Or][turn % 3], &[part, step]);
        let high = graph.apply(if rng.bool() { UnsignedMulHigh } else { SignedMulHigh }, &[x, m]);
        let mut terms = vec![x, n, d, k, step, graph.with_constant(UnsignedShiftRight, high, count.into())];
        terms.extend([UnsignedDiv, SignedDiv, UnsignedRem, SignedRem, Mul].map(|it| graph.apply(it, &[n, d])));
        let less = graph.with_constant(Add, d, u128::MAX);
        terms.push(graph.apply(And, &[d, less]));
        let (ones, dividend) = (crate::bits::mask(bits), draw(&mut rng, bits, false));
        let divisor = ((1 << count) + rng.u128(..=1 << count)) & ones;
        let reciprocal = (((1 << (bits + count)) - 1) / divisor.max(1) + rng.u128(..3)) & ones;
        let factor = [dividend, dividend + 1, dividend.wrapping_neg()][rng.usize(..3)] & ones;
        let own = if turn % 3 == 1 { reciprocal.wrapping_neg() & ones } else { reciprocal };
        let values = graph.values(&terms, &[factor, dividend, divisor, 0, own]);
        let tests = terms.iter().map(|&term| graph.with_constant(Equal, term, values[term.index()])).collect();
        let answer = solver.check(&Script::linear(&Query { graph, tests }, 0), u64::MAX).unwrap().answer;
        assert!(matches!(answer, Answer::Satisfiable(_)), "turn {turn}");
    }
}

#[test]
#[ignore = "needs Z3 on the PATH; scripts/test runs it"]
fn a_wrong_expectation_is_noticed() {
    let mut samples = Samples::new(Laws::Verbatim);
    let sum = samples.apply(FloatAdd, (32, 32), |_, _| 0x3f80_0000);
    samples.expect(Equal, sum, 0x4000_0001);
    assert!(matches!(samples.mismatch(&z3()), Answer::Satisfiable(_)));
}
