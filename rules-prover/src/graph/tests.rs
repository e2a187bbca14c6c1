use fastrand::Rng;
use rules_runtime::internal::Primitive::{self, *};
use rules_runtime::internal::{Kind, Sizes};

use super::{Expr, Graph, Laws, Term};
use crate::bits::mask;
use crate::search::draw;

/// The primitives that can stand in a graph.
pub fn arithmetic() -> Vec<Primitive> {
    Primitive::ALL.iter().copied().filter(|primitive| !primitive.touches_memory()).collect()
}

/// A random graph without simplification. Terms are often shared, since that is what identities are about.
pub struct Random {
    pub graph: Graph,
    /// The size of each input.
    pub inputs: Vec<u8>,
    pub rng: Rng,
    pub primitives: Vec<Primitive>,
    made: Vec<Term>,
}

impl Random {
    /// Takes its operations from a few of `primitives`, so that they meet one another often.
    pub fn new(seed: u64, primitives: &[Primitive]) -> Random {
        let mut rng = Rng::with_seed(seed);
        let primitives = rng.choose_multiple(primitives.iter().copied(), 5);
        Random { graph: Graph::new(Laws::Verbatim), inputs: Vec::new(), rng, primitives, made: Vec::new() }
    }

    pub fn size(&mut self, kind: Kind) -> u8 {
        let sizes = if kind == Kind::Float { kind.sizes() } else { Sizes::POSSIBLE };
        self.rng.choice(sizes.iter().collect::<Vec<_>>()).unwrap()
    }

    pub fn term(&mut self, bits: u8, is_float: bool, depth: u8) -> Term {
        let earlier: Vec<Term> = self.made.iter().copied().filter(|&term| self.graph.bits(term) == bits).collect();
        let fitting: Vec<Primitive> =
            self.primitives.iter().copied().filter(|p| p.result().sizes().contains(bits)).collect();
        let term = match (self.rng.u8(..10), self.rng.choice(earlier), self.rng.choice(fitting)) {
            (0 | 1, Some(earlier), _) => earlier,
            (2, ..) => self.graph.constant(draw(&mut self.rng, bits, is_float), bits),
            (_, _, Some(primitive)) if depth > 0 => self.apply(primitive, bits, depth - 1),
            (3..6, Some(earlier), _) => earlier,
            (6 | 7, ..) => self.graph.constant(draw(&mut self.rng, bits, is_float), bits),
            _ => {
                self.inputs.push(bits);
                self.graph.intern(Expr::Input(self.inputs.len() - 1), bits)
            }
        };
        self.made.push(term);
        term
    }

    pub fn apply(&mut self, primitive: Primitive, bits: u8, depth: u8) -> Term {
        let is_free = primitive.is_conversion() || primitive.result().bits.is_some();
        let shared = if is_free { self.size(primitive.operands()[0].kind) } else { bits };
        let operand =
            |ty: &rules_runtime::internal::Type| self.term(ty.bits.unwrap_or(shared), ty.kind == Kind::Float, depth);
        let operands: Vec<Term> = primitive.operands().iter().map(operand).collect();
        self.graph.build(primitive, bits, &operands)
    }

    /// One of the chosen primitives, on random operands.
    pub fn root(&mut self, depth: u8) -> Term {
        let primitive = self.primitives[0];
        let bits = primitive.result().sizes().single().unwrap_or_else(|| self.size(primitive.result().kind));
        self.apply(primitive, bits, depth)
    }

    pub fn assignment(&mut self) -> Vec<u128> {
        let is_float = self.rng.bool();
        self.inputs.iter().map(|&bits| draw(&mut self.rng, bits, is_float)).collect()
    }

    pub fn simplified(&self, root: Term, laws: Laws) -> (Graph, Term) {
        let mut graph = Graph::new(laws);
        let root = graph.copy(&self.graph, root, &mut vec![None; self.graph.len()]);
        (graph, root)
    }
}

const RING: [Primitive; 14] = [
    Add,
    Sub,
    Mul,
    UnsignedMulHigh,
    And,
    Or,
    Xor,
    ShiftLeft,
    UnsignedShiftRight,
    SignedShiftRight,
    ZeroExtend,
    SignExtend,
    Equal,
    Select,
];
const SIGNS: [Primitive; 13] = [
    FloatNeg,
    FloatAbs,
    FloatAdd,
    FloatMul,
    FloatDiv,
    FloatMulAdd,
    FloatToFloat,
    FloatToFloatTowardZero,
    Floor,
    Pow,
    Sin,
    Cos,
    Select,
];

const DIVISIONS: [Primitive; 6] = [UnsignedDiv, UnsignedRem, SignedDiv, SignedRem, ZeroExtend, SignExtend];

#[test]
fn simplification_keeps_every_bit() {
    for seed in 0..40_000 {
        let mut random = Random::new(seed, [&arithmetic()[..], &RING, &SIGNS, &DIVISIONS][seed as usize % 4]);
        let root = random.root(2);
        let (simple, copy) = random.simplified(root, Laws::Ieee);
        for _ in 0..8 {
            let assignment = random.assignment();
            let expected = random.graph.values(&[root], &assignment)[root.index()];
            assert_eq!(
                simple.values(&[copy], &assignment)[copy.index()],
                expected,
                "seed {seed}, inputs {assignment:x?}"
            );
        }
    }
}

#[test]
fn a_polynomial_has_the_value_of_its_term() {
    for seed in 0..20_000 {
        let mut random = Random::new(seed, &RING);
        let root = random.root(3);
        let (mut graph, root) = random.simplified(root, Laws::Ieee);
        let Some(polynomial) = graph.polynomial(root) else { continue };
        for _ in 0..4 {
            let values = graph.values(&graph.terms().collect::<Vec<_>>(), &random.assignment());
            let sum = polynomial.iter().fold(0_u128, |sum, (factors, &coefficient)| {
                sum.wrapping_add(
                    factors.iter().fold(coefficient, |product, factor| product.wrapping_mul(values[factor.index()])),
                )
            });
            assert_eq!(sum & mask(graph.bits(root)), values[root.index()], "seed {seed}");
        }
    }
}
