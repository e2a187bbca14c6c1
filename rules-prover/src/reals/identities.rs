//! Identities of real numbers, which turn powers and logarithms into the algebra that a solver knows.
//!
//! Each keeps the value of a term wherever that has one. In a simplified graph, `Log2` is the logarithm of the
//! magnitude: the two agree where the plain one has a value, and this one splits over any product.

use rules_runtime::internal::Primitive::{self, *};

use crate::bits::signed;
use crate::graph::{Expr, FALSE, Graph, Term};

/// How deep one identity looks.
const DEPTH: u8 = 8;

/// Whether a power can be written with a few products and square roots.
fn is_small_exponent(exponent: f64) -> bool {
    exponent.abs() <= 16.0 && (exponent * 8.0).fract() == 0.0
}

impl Graph {
    pub(crate) fn rewrite_real(&mut self, primitive: Primitive, bits: u8, [a, b, c]: [Term; 3]) -> Option<Term> {
        Some(match primitive {
            FloatNeg => self.applied(FloatNeg, a)?[0],
            FloatToFloat | FloatToFloatTowardZero if self.bits(a) == bits => a,
            Floor | Ceil | Trunc | RoundEven | FloatToFloat | FloatToFloatTowardZero => {
                let (conversion, integer) = self.converted_integer(a)?;
                self.build(conversion, bits, &[integer])
            }
            FloatMin | FloatMax if self.is_neutral_bound(primitive, b) => a,
            FloatMulAdd => {
                let product = self.apply(FloatMul, &[a, b]);
                self.apply(FloatAdd, &[product, c])
            }
            Scale => {
                let exponent = match self.value(b) {
                    Some(value) if signed(value, 32).abs() <= 2048 => self.float(signed(value, 32) as f64, bits),
                    _ => self.build(SignedToFloat, bits, &[b]),
                };
                let power = self.apply(Exp2, &[exponent]);
                self.apply(FloatMul, &[a, power])
            }
            Exp2 => self.exponential(1.0, vec![a], bits, DEPTH),
            Log2 => self.logarithm(a, DEPTH),
            Pow => self.general_power(a, b, bits),
            Sin => {
                let sine = self.apply(Sin, &[self.applied(FloatNeg, a)?[0]]);
                self.apply(FloatNeg, &[sine])
            }
            Cos => self.apply(Cos, &[self.applied(FloatNeg, a).or(self.applied(FloatAbs, a))?[0]]),
            _ => return None,
        })
    }

    /// Whether `bound` is the infinity that a minimum or maximum never gives.
    pub(super) fn is_neutral_bound(&self, primitive: Primitive, bound: Term) -> bool {
        match primitive {
            FloatMin => self.number(bound) == Some(f64::INFINITY),
            FloatMax => self.number(bound) == Some(f64::NEG_INFINITY),
            _ => false,
        }
    }

    fn atom(&mut self, primitive: Primitive, a: Term, b: Term) -> Term {
        self.intern(Expr::Apply(primitive, [a, b, FALSE]), self.bits(a))
    }

    fn general_power(&mut self, base: Term, exponent: Term, bits: u8) -> Term {
        if let Some(exponent) = self.number(exponent).filter(|&exponent| is_small_exponent(exponent)) {
            return self.power(base, exponent);
        }
        let (zero, one, logarithm) = (self.float(0.0, bits), self.float(1.0, bits), self.logarithm(base, DEPTH));
        let of_positive = self.exponential(1.0, vec![exponent, logarithm], bits, DEPTH);
        let (is_empty_product, of_negative) = (self.is_zero(exponent), self.atom(Pow, base, exponent));
        let (is_zero, of_zero) = (self.is_zero(base), self.select(is_empty_product, one, zero));
        let (is_positive, of_others) =
            (self.apply(FloatLess, &[zero, base]), self.select(is_zero, of_zero, of_negative));
        self.select(is_positive, of_positive, of_others)
    }

    fn power(&mut self, base: Term, exponent: f64) -> Term {
        let one = self.float(1.0, self.bits(base));
        if exponent < 0.0 {
            let inverse = self.power(base, -exponent);
            return self.apply(FloatDiv, &[one, inverse]);
        }
        if exponent.fract() != 0.0 {
            let root = self.apply(FloatSqrt, &[base]);
            return self.power(root, exponent * 2.0);
        }
        std::iter::repeat_n(base, exponent as usize)
            .reduce(|power, _| self.apply(FloatMul, &[power, base]))
            .unwrap_or(one)
    }

    /// Two to the power of `coefficient` times the product of `factors`.
    fn exponential(&mut self, coefficient: f64, mut factors: Vec<Term>, bits: u8, depth: u8) -> Term {
        for index in (0..factors.len()).filter(|_| depth > 0) {
            let expand = |graph: &mut Graph, scale: f64, parts: &[Term]| {
                let factors = [&factors[..index], parts, &factors[index + 1..]].concat();
                graph.exponential(coefficient * scale, factors, bits, depth - 1)
            };
            let small = |term: Term| {
                self.number(term).filter(|&number| is_small_exponent(number) && is_small_exponent(number * coefficient))
            };
            match (self.node(factors[index]), small(factors[index])) {
                (_, Some(number)) => return expand(self, number, &[]),
                (Expr::Apply(FloatNeg, [a, ..]), _) => return expand(self, -1.0, &[a]),
                (Expr::Apply(FloatMul, [a, b, _]), _) => return expand(self, 1.0, &[a, b]),
                (Expr::Apply(FloatAdd, [a, b, _]), _) => {
                    let powers = [a, b].map(|part| expand(self, 1.0, &[part]));
                    return self.apply(FloatMul, &powers);
                }
                _ => {}
            }
        }
        factors.sort_unstable();
        let base = match factors.into_iter().reduce(|product, factor| self.apply(FloatMul, &[product, factor])) {
            None => self.float(2.0, bits),
            Some(exponent) => match self.applied(Log2, exponent) {
                Some([a, ..]) => self.apply(FloatAbs, &[a]),
                None => self.atom(Exp2, exponent, FALSE),
            },
        };
        self.power(base, coefficient)
    }

    /// The logarithm of the magnitude.
    fn logarithm(&mut self, term: Term, depth: u8) -> Term {
        if let Some((0.5, exponent)) = self.number(term).map(|number| libm::frexp(number.abs())) {
            return self.float(f64::from(exponent - 1), self.bits(term));
        }
        let Expr::Apply(primitive, [a, b, c]) = self.node(term) else { return self.atom(Log2, term, FALSE) };
        let below = |graph: &mut Graph, term: Term| graph.logarithm(term, depth - 1);
        match primitive {
            _ if depth == 0 => self.atom(Log2, term, FALSE),
            Exp2 => a,
            FloatNeg | FloatAbs => below(self, a),
            FloatSqrt => {
                let whole = below(self, a);
                self.with_number(FloatMul, whole, 0.5)
            }
            FloatMul | FloatDiv => {
                let (a, b) = (below(self, a), below(self, b));
                let b = if primitive == FloatDiv { self.apply(FloatNeg, &[b]) } else { b };
                self.apply(FloatAdd, &[a, b])
            }
            // What is left of `Pow` has a negative base.
            Pow => {
                let of_base = below(self, a);
                self.apply(FloatMul, &[b, of_base])
            }
            Select => {
                let (b, c) = (below(self, b), below(self, c));
                self.select(a, b, c)
            }
            _ => self.atom(Log2, term, FALSE),
        }
    }
}
