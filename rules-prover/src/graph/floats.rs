//! Identities of float primitives that keep every bit. They move signs outward, so that equal products meet.

use rules_runtime::internal::Primitive::{self, *};

use super::{Expr, Graph, Term, gives_float};
use crate::bits::{float, is_float_size};

/// How many selections and signs are looked through.
pub const DEPTH: u8 = 4;

impl Graph {
    /// A simpler term of the same value, for a reader that cannot tell one NaN from another.
    pub(super) fn with_any_nan(&mut self, term: Term, depth: u8) -> Term {
        match self.node(term) {
            Expr::Apply(FloatToFloat, [a, ..]) if self.bits(a) == self.bits(term) => a,
            Expr::Apply(sign @ (FloatNeg | FloatAbs), [a, ..]) if depth > 0 => {
                let a = self.with_any_nan(a, depth - 1);
                self.apply(sign, &[a])
            }
            Expr::Apply(Select, [test, a, b]) if depth > 0 => {
                let [a, b] = [a, b].map(|branch| self.with_any_nan(branch, depth - 1));
                self.select(test, a, b)
            }
            _ => term,
        }
    }

    /// Whether the only NaN that a term can be is the one that arithmetic gives.
    pub fn is_canonical(&self, term: Term) -> bool {
        self.is_canonical_within(term, DEPTH)
    }

    fn is_canonical_within(&self, term: Term, depth: u8) -> bool {
        let below = |term: Term| depth > 0 && self.is_canonical_within(term, depth - 1);
        let bits = self.bits(term);
        match self.node(term) {
            Expr::Input(_) | Expr::Apply(FloatNeg, _) => false,
            Expr::Constant(value) => is_float_size(bits) && float::encode(float::decode(value, bits), bits) == value,
            Expr::Apply(FloatAbs, [a, ..]) => below(a),
            Expr::Apply(Select, [_, a, b]) => below(a) && below(b),
            Expr::Apply(primitive, _) => gives_float(primitive),
        }
    }

    /// Whether a term is a negation or a negative number, and what it is without that sign.
    fn split_sign(&mut self, term: Term) -> (bool, Term) {
        let is_negative = self.number(term).is_some_and(|number| number.is_sign_negative() && !number.is_nan());
        if is_negative || self.applied(FloatNeg, term).is_some() {
            (true, self.apply(FloatNeg, &[term]))
        } else {
            (false, term)
        }
    }

    /// The result of arithmetic, with `sign` applied to it.
    fn signed(&mut self, sign: Primitive, term: Term) -> Term {
        let signed = self.apply(sign, &[term]);
        self.canonical(signed)
    }

    pub(super) fn rewrite_float(&mut self, primitive: Primitive, bits: u8, [a, b, c]: [Term; 3]) -> Option<Term> {
        let is_integral = |term: Term| {
            matches!(
                self.node(term),
                Expr::Apply(Floor | Ceil | Trunc | RoundEven | SignedToFloat | UnsignedToFloat, _)
            )
        };
        Some(match primitive {
            FloatNeg => self.applied(FloatNeg, a)?[0],
            FloatAbs | Cos => {
                let [inner, ..] = self.applied(FloatNeg, a).or(self.applied(FloatAbs, a))?;
                self.apply(primitive, &[inner])
            }
            FloatToFloat | FloatToFloatTowardZero => return self.rewrite_conversion(primitive, bits, a),
            FloatAdd => return self.rewrite_sum(a, b),
            FloatMul | FloatDiv => return self.rewrite_product(primitive, a, b),
            FloatMulAdd => return self.rewrite_fused(a, b, c),
            FloatMin | FloatMax if a == b => self.canonical(a),
            Floor | Ceil | Trunc | RoundEven if is_integral(a) => a,
            Floor | Ceil | Trunc | RoundEven | Sin => {
                let [inner, ..] = self.applied(FloatNeg, a)?;
                let mirrored = match primitive {
                    Floor => Ceil,
                    Ceil => Floor,
                    odd => odd,
                };
                let result = self.apply(mirrored, &[inner]);
                self.signed(FloatNeg, result)
            }
            Scale if self.value(b) == Some(0) => self.canonical(a),
            Pow => match self.number(b)? {
                0.0 => self.float(1.0, bits),
                1.0 => self.canonical(a),
                2.0 if !self.mode.toward_zero.contains(bits) => self.apply(FloatMul, &[a, a]),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn rewrite_conversion(&mut self, primitive: Primitive, bits: u8, a: Term) -> Option<Term> {
        let from = self.bits(a);
        if primitive == FloatToFloatTowardZero && bits >= from {
            return Some(self.build(FloatToFloat, bits, &[a]));
        }
        if bits == from {
            return self.is_canonical(a).then_some(a);
        }
        match self.node(a) {
            Expr::Apply(FloatToFloat, [inner, ..]) if self.bits(inner) < from => {
                Some(self.build(primitive, bits, &[inner]))
            }
            Expr::Apply(sign @ (FloatNeg | FloatAbs), [inner, ..]) => {
                let converted = self.build(primitive, bits, &[inner]);
                Some(self.signed(sign, converted))
            }
            // With two digits more than twice as many, rounding twice is rounding once (Figueroa, 1995).
            Expr::Apply(operation @ (FloatAdd | FloatMul | FloatDiv | FloatSqrt), _)
                if primitive == FloatToFloat && bits < from && self.mode.toward_zero.is_empty() =>
            {
                let narrow = self.operands(a).to_vec().into_iter().map(|operand| self.narrowed(operand, bits));
                let narrow = narrow.collect::<Option<Vec<Term>>>()?;
                Some(self.apply(operation, &narrow))
            }
            _ => None,
        }
    }

    /// A float of fewer bits that has the same number.
    fn narrowed(&mut self, term: Term, bits: u8) -> Option<Term> {
        match (self.node(term), self.number(term)) {
            (_, Some(number)) => float::is_exact(number, bits).then(|| self.float(number, bits)),
            (Expr::Apply(FloatToFloat, [inner, ..]), _) if self.bits(inner) <= bits => {
                Some(self.build(FloatToFloat, bits, &[inner]))
            }
            (Expr::Apply(sign @ (FloatNeg | FloatAbs), [inner, ..]), _) => {
                self.narrowed(inner, bits).map(|it| self.apply(sign, &[it]))
            }
            _ => None,
        }
    }

    /// A term as another times a power of two from 1 up. That is exact, or else it overflows.
    fn exact_multiple(&self, term: Term) -> (Term, f64) {
        match self.node(term) {
            Expr::Apply(FloatAdd, [a, b, _]) if a == b => (a, 2.0),
            Expr::Apply(FloatMul, [a, b, _]) => self
                .number(b)
                .filter(|&factor| factor > 1.0 && libm::frexp(factor).0 == 0.5)
                .map_or((term, 1.0), |it| (a, it)),
            _ => (term, 1.0),
        }
    }

    fn rewrite_sum(&mut self, a: Term, b: Term) -> Option<Term> {
        let [(first, times), (second, more)] = [a, b].map(|term| self.exact_multiple(term));
        let is_exact = times.max(more) <= 1024.0 && float::is_exact(times + more, self.bits(a));
        if first == second && a != b && is_exact {
            return Some(self.with_number(FloatMul, first, times + more));
        }
        let zero = self.number(b).filter(|&number| number == 0.0)?;
        let same = self.canonical(a);
        if zero.is_sign_negative() {
            return Some(same);
        }
        let is_zero = self.is_zero(a);
        Some(self.select(is_zero, b, same))
    }

    fn rewrite_product(&mut self, primitive: Primitive, a: Term, b: Term) -> Option<Term> {
        let ((a_is_negated, a), (b_is_negated, b)) = (self.split_sign(a), self.split_sign(b));
        if a_is_negated || b_is_negated {
            let product = self.apply(primitive, &[a, b]);
            return Some(if a_is_negated == b_is_negated { product } else { self.signed(FloatNeg, product) });
        }
        let magnitude_of =
            |term: Term| self.applied(FloatAbs, term).map(|parts| parts[0]).or(self.value(term).map(|_| term));
        if let (Some(a), Some(b)) = (magnitude_of(a), magnitude_of(b)) {
            let product = self.apply(primitive, &[a, b]);
            return Some(self.signed(FloatAbs, product));
        }
        Some(match (primitive, self.number(b)?) {
            (_, 1.0) => self.canonical(a),
            (FloatMul, 2.0) => self.apply(FloatAdd, &[a, a]),
            (FloatDiv, divisor) => {
                let is_power = libm::frexp(divisor).0 == 0.5;
                let inverse = 1.0 / divisor;
                let is_exact = is_power && inverse.is_finite() && float::is_exact(inverse, self.bits(b));
                is_exact.then(|| self.with_number(FloatMul, a, inverse))?
            }
            _ => return None,
        })
    }

    fn rewrite_fused(&mut self, a: Term, b: Term, c: Term) -> Option<Term> {
        if self.number(b).is_some_and(|factor| factor == 0.0 || factor.abs() == 1.0) {
            let product = self.apply(FloatMul, &[a, b]);
            return Some(self.apply(FloatAdd, &[product, c]));
        }
        if self.number(c) == Some(0.0) {
            // A product that only rounds to zero keeps its sign.
            let (product, zeros) = (self.apply(FloatMul, &[a, b]), [self.is_zero(a), self.is_zero(b)]);
            let (is_exactly_zero, sum) = (self.any(zeros), self.apply(FloatAdd, &[product, c]));
            return Some(self.select(is_exactly_zero, sum, product));
        }
        let ((a_is_negated, a), (b_is_negated, b)) = (self.split_sign(a), self.split_sign(b));
        let mut factors = [a, b];
        factors.sort_by_key(|&factor| (self.value(factor).is_some(), factor));
        if a_is_negated != b_is_negated {
            factors[0] = self.apply(FloatNeg, &[factors[0]]);
        }
        Some(self.intern(Expr::Apply(FloatMulAdd, [factors[0], factors[1], c]), self.bits(c)))
    }
}
