//! Signed division and remainders, in terms of the unsigned quotient.

use rules_runtime::internal::Primitive::{self, *};

use super::{Graph, Term};

impl Graph {
    pub fn magnitude(&mut self, term: Term) -> Term {
        self.with_sign_of_division(term, term, None)
    }

    /// `size`, negated where the dividend is negative, and again where the divisor is.
    pub fn with_sign_of_division(&mut self, size: Term, dividend: Term, divisor: Option<Term>) -> Term {
        let mut is_negative = self.with_constant(SignedLess, dividend, 0);
        if let Some(divisor) = divisor {
            let flips = self.with_constant(SignedLess, divisor, 0);
            is_negative = self.apply(Xor, &[is_negative, flips]);
        }
        let zero = self.constant(0, self.bits(size));
        let negated = self.apply(Sub, &[zero, size]);
        self.select(is_negative, negated, size)
    }

    /// The result of one of the other three divisions.
    pub fn by_unsigned_quotient(&mut self, primitive: Primitive, a: Term, b: Term) -> Term {
        let [n, d] = [a, b].map(|term| if primitive == UnsignedRem { term } else { self.magnitude(term) });
        let quotient = self.apply(UnsignedDiv, &[n, d]);
        if primitive == SignedDiv {
            return self.with_sign_of_division(quotient, a, Some(b));
        }
        let (multiple, is_zero) = (self.apply(Mul, &[quotient, d]), self.with_constant(Equal, b, 0));
        let rest = self.apply(Sub, &[n, multiple]);
        let rest = if primitive == SignedRem { self.with_sign_of_division(rest, a, None) } else { rest };
        self.select(is_zero, b, rest)
    }
}
