//! Flushing a subnormal to zero, as a term.

use rules_runtime::internal::Primitive::*;

use super::floats::DEPTH;
use super::{Expr, Graph, Term};
use crate::modes::{self, least_normal};

impl Graph {
    /// The term, or a zero of its sign where it is subnormal and the mode flushes those.
    pub fn flush(&mut self, term: Term) -> Term {
        let bits = self.bits(term);
        if !self.mode.flushed.contains(bits) || self.is_flushed(term, DEPTH) {
            return term;
        }
        if let Some(value) = self.value(term) {
            return self.constant(modes::flush(self.mode, value, bits), bits);
        }
        let magnitude = self.apply(FloatAbs, &[term]);
        let is_tiny = self.with_constant(FloatLess, magnitude, least_normal(bits));
        // A clamp between the two zeros stays within the solver's theory of floats.
        let not_negative = self.with_number(FloatMax, term, -0.0);
        let zero = self.with_number(FloatMin, not_negative, 0.0);
        let flushed = self.select(is_tiny, zero, term);
        self.flushed.push(flushed);
        flushed
    }

    /// Whether a term is plainly no subnormal. Each flush that this spares is a case less for the solver.
    fn is_flushed(&self, term: Term, depth: u8) -> bool {
        let below = |term: Term| depth > 0 && self.is_flushed(term, depth - 1);
        self.flushed.contains(&term)
            || match self.node(term) {
                Expr::Constant(value) => modes::flush(self.mode, value, self.bits(term)) == value,
                Expr::Apply(Floor | Ceil | Trunc | RoundEven | SignedToFloat | UnsignedToFloat, _) => true,
                Expr::Apply(FloatToFloat, [a, ..]) => {
                    self.bits(a) < self.bits(term) || self.bits(a) == self.bits(term) && below(a)
                }
                Expr::Apply(FloatNeg | FloatAbs, [a, ..]) => below(a),
                Expr::Apply(FloatMin | FloatMax, [a, b, _]) | Expr::Apply(Select, [_, a, b]) => below(a) && below(b),
                _ => false,
            }
    }
}
