//! Identities of the primitives that give bits. A constant operand of a commutative one comes second.

use rules_runtime::internal::Primitive::{self, *};

use super::{FALSE, Graph, TRUE, Term};
use crate::bits::mask;

impl Graph {
    pub(super) fn rewrite_integer(&mut self, primitive: Primitive, bits: u8, [a, b, c]: [Term; 3]) -> Option<Term> {
        let (constant, ones) = (self.value(b), mask(bits));
        let power = constant.filter(|value| value.is_power_of_two());
        Some(match (primitive, constant) {
            (Select, _) => return self.rewrite_selection(a, b, c),
            (Equal, _) => return self.rewrite_equality(a, b),
            (ZeroExtend | SignExtend, _) => return self.rewrite_resize(primitive, bits, a),
            (ShiftLeft | UnsignedShiftRight | SignedShiftRight, _) => return self.rewrite_shift(primitive, a, b),
            (Add | Sub | Or | Xor, Some(0)) | (Mul, Some(1)) => a,
            (And | Mul, Some(0)) => b,
            (And, Some(value)) if value == ones => a,
            (Or, Some(value)) if value == ones => b,
            (And | Or | UnsignedMin | UnsignedMax | SignedMin | SignedMax, _) if a == b => a,
            (Sub | Xor | UnsignedLess | SignedLess | FloatLess, _) if a == b => self.constant(0, bits),
            (And | Or, _) if self.negated(b) == Some(a) || self.negated(a) == Some(b) => {
                self.constant((primitive == Or).into(), 1)
            }
            (Add | And | Or | Xor, Some(_)) => {
                let [inner, first, _] = self.applied(primitive, a).filter(|parts| self.value(parts[1]).is_some())?;
                let merged = self.apply(primitive, &[first, b]);
                self.apply(primitive, &[inner, merged])
            }
            (Mul, _) => self.with_constant(ShiftLeft, a, power?.trailing_zeros().into()),
            (UnsignedMulHigh | SignedMulHigh, _) if (8..=32).contains(&bits) => {
                let extend = if primitive == SignedMulHigh { SignExtend } else { ZeroExtend };
                let factors = [a, b].map(|factor| self.build(extend, 2 * bits, &[factor]));
                let product = self.apply(Mul, &factors);
                let high = self.with_constant(UnsignedShiftRight, product, bits.into());
                self.build(ZeroExtend, bits, &[high])
            }
            (UnsignedDiv | UnsignedRem | SignedDiv | SignedRem, None) => return self.narrow_division(primitive, a, b),
            (UnsignedDiv, _) => self.with_constant(UnsignedShiftRight, a, power?.trailing_zeros().into()),
            (UnsignedRem, _) => self.with_constant(And, a, power? - 1),
            // Neither dropping the fraction nor widening changes the whole part.
            (FloatToSigned | FloatToUnsigned, _) => {
                let widened = self.applied(FloatToFloat, a).filter(|parts| self.bits(parts[0]) < self.bits(a));
                let [inner, ..] = self.applied(Trunc, a).or(widened)?;
                self.build(primitive, bits, &[inner])
            }
            (FloatEqual, _) if a == b => {
                let [inner, ..] = self.applied(FloatNeg, a).or(self.applied(FloatAbs, a))?;
                self.apply(FloatEqual, &[inner, inner])
            }
            _ => return None,
        })
    }

    /// A machine divides extended values, and no solver sees that this is the narrow division.
    fn narrow_division(&mut self, primitive: Primitive, a: Term, b: Term) -> Option<Term> {
        let (bits, extend) =
            (self.bits(a), if matches!(primitive, SignedDiv | SignedRem) { SignExtend } else { ZeroExtend });
        let ([a, ..], [b, ..]) = (self.applied(extend, a)?, self.applied(extend, b)?);
        let narrow = Some(self.bits(a)).filter(|&narrow| narrow == self.bits(b) && narrow < bits)?;
        let result = self.apply(primitive, &[a, b]);
        let extended = self.build(extend, bits, &[result]);
        if primitive != SignedDiv {
            return Some(extended);
        }
        let tests = [self.with_constant(Equal, a, 1 << (narrow - 1)), self.with_constant(Equal, b, mask(narrow))];
        let (overflows, positive) = (self.all(tests), self.constant(1 << (narrow - 1), bits));
        Some(self.select(overflows, positive, extended))
    }

    fn rewrite_selection(&mut self, test: Term, then: Term, otherwise: Term) -> Option<Term> {
        if let Some(opposite) = self.negated(test) {
            return Some(self.select(opposite, otherwise, then));
        }
        let nested = |branch: Term| self.applied(Select, branch).filter(|parts| parts[0] == test);
        Some(match (test, then, otherwise, nested(then), nested(otherwise)) {
            (TRUE, ..) => then,
            (FALSE, ..) => otherwise,
            _ if then == otherwise => then,
            (_, _, _, Some([_, then, _]), _) | (_, then, _, None, Some(_)) => {
                let otherwise = nested(otherwise).map_or(otherwise, |parts| parts[2]);
                self.select(test, then, otherwise)
            }
            (_, _, FALSE, ..) => self.all([test, then]),
            (_, TRUE, ..) => self.any([test, otherwise]),
            (_, _, TRUE, ..) => self.implies(test, then),
            (_, FALSE, ..) => {
                let opposite = self.not(test);
                self.all([opposite, otherwise])
            }
            _ => return None,
        })
    }

    fn rewrite_equality(&mut self, a: Term, b: Term) -> Option<Term> {
        match b {
            _ if a == b => Some(TRUE),
            TRUE => Some(a),
            FALSE => Some(self.not(a)),
            _ if self.value(b).is_some_and(|value| self.breaks_a_bound(a, value)) => Some(FALSE),
            _ => self.constant_difference(a, b).map(|difference| if difference == 0 { TRUE } else { FALSE }),
        }
    }

    /// Whether `term` cannot have this value, since it, or another that is a constant away from it, would be below its
    /// bound. That is one that is assumed, or the constant of a maximum.
    fn breaks_a_bound(&mut self, term: Term, value: u128) -> bool {
        let bits = self.bits(term);
        let maximum = self.applied(UnsignedMax, self.unwidened(term));
        let own_bound = maximum.and_then(|[_, least, _]| Some((term, self.value(least)?)));
        self.lower_bounds.clone().into_iter().chain(own_bound).any(|(other, bound)| {
            let distance = (self.bits(other) == bits).then(|| self.constant_difference(other, term)).flatten();
            distance.is_some_and(|distance| value.wrapping_add(distance) & mask(bits) < bound)
        })
    }

    fn rewrite_resize(&mut self, primitive: Primitive, bits: u8, a: Term) -> Option<Term> {
        let from = self.bits(a);
        if from == bits {
            return Some(a);
        }
        if from > bits && primitive == SignExtend {
            return Some(self.build(ZeroExtend, bits, &[a]));
        }
        let (first, [inner, ..]) =
            [ZeroExtend, SignExtend].into_iter().find_map(|first| Some((first, self.applied(first, a)?)))?;
        let first_widens = self.bits(inner) < from;
        (from > bits || first_widens && (first == primitive || first == ZeroExtend))
            .then(|| self.build(first, bits, &[inner]))
    }

    /// The mask on the count becomes a term of its own, so that equal counts are one term, which can be split into cases.
    fn rewrite_shift(&mut self, primitive: Primitive, a: Term, count: Term) -> Option<Term> {
        let wrapped = self.with_constant(And, count, u128::from(self.bits(a) - 1));
        if self.value(wrapped) == Some(0) || self.value(a) == Some(0) {
            return Some(a);
        }
        // Only the sign is left after the greatest count, so two counts add up to at most that.
        if let Some([inner, first, _]) = self.applied(SignedShiftRight, a).filter(|_| primitive == SignedShiftRight) {
            let sum = self.apply(Add, &[first, wrapped]);
            let both = self.with_constant(UnsignedMin, sum, u128::from(self.bits(a) - 1));
            return Some(self.apply(primitive, &[inner, both]));
        }
        (wrapped != count).then(|| self.apply(primitive, &[a, wrapped]))
    }
}
