//! Integer terms as polynomials modulo a power of two. Solvers take exponential time over what this shows at once.

use std::collections::BTreeMap;

use rules_runtime::internal::Primitive::*;

use super::{Expr, Graph, Term};
use crate::bits::mask;

/// For each product of terms, its coefficient. A term stands for its unsigned value.
pub(super) type Polynomial = BTreeMap<Vec<Term>, u128>;

/// How many terms and products one expansion may visit.
const STEPS: usize = 600;

struct Expansion<'a> {
    graph: &'a mut Graph,
    steps_left: usize,
}

fn constant(value: u128) -> Polynomial {
    Polynomial::from([(Vec::new(), value)])
}

/// `sum + factor * other`.
fn add_multiple(mut sum: Polynomial, factor: u128, other: Polynomial) -> Polynomial {
    for (product, coefficient) in other {
        let entry = sum.entry(product).or_default();
        *entry = entry.wrapping_add(factor.wrapping_mul(coefficient));
    }
    sum
}

fn atom(term: Term) -> Polynomial {
    Polynomial::from([(vec![term], 1)])
}

impl Graph {
    /// `a - b`, if the laws of a ring show it to be constant.
    pub(super) fn constant_difference(&mut self, a: Term, b: Term) -> Option<u128> {
        let ones = mask(self.bits(a));
        let mut difference = add_multiple(self.polynomial(a)?, u128::MAX, self.polynomial(b)?);
        let offset = difference.remove(&Vec::new()).unwrap_or(0);
        difference.values().all(|coefficient| coefficient & ones == 0).then_some(offset & ones)
    }

    /// `None` if it is too long.
    pub(super) fn polynomial(&mut self, term: Term) -> Option<Polynomial> {
        let bits = self.bits(term);
        Expansion { graph: self, steps_left: STEPS }.of(term, bits)
    }

    /// The bits of a term that may be set, as far as its top few operations show.
    fn possible_ones(&self, term: Term, depth: u8) -> u128 {
        let below = |term: Term| if depth == 0 { mask(self.bits(term)) } else { self.possible_ones(term, depth - 1) };
        let count = |count: Term| self.value(count).map(|count| count & u128::from(self.bits(term) - 1));
        mask(self.bits(term))
            & match self.node(term) {
                Expr::Constant(value) => value,
                Expr::Apply(And, [a, b, _]) => below(a) & below(b),
                Expr::Apply(Or, [a, b, _]) => below(a) | below(b),
                Expr::Apply(ZeroExtend, [a, ..]) => below(a),
                Expr::Apply(ShiftLeft, [a, b, _]) => count(b).map_or(u128::MAX, |count| below(a) << count),
                Expr::Apply(UnsignedShiftRight, [a, b, _]) => count(b).map_or(u128::MAX, |count| below(a) >> count),
                _ => u128::MAX,
            }
    }
}

impl Expansion<'_> {
    /// The unsigned value of a term, modulo two to the power of `bits`.
    fn of(&mut self, term: Term, bits: u8) -> Option<Polynomial> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        let (primitive, [a, b, _]) = match self.graph.node(term) {
            _ if bits == 0 => return Some(Polynomial::new()),
            Expr::Constant(value) => return Some(constant(value)),
            Expr::Input(_) => return Some(atom(term)),
            Expr::Apply(primitive, operands) => (primitive, operands),
        };
        let (size, known) = (self.graph.bits(term), self.graph.value(b));
        // Modulo a power of two that fits in the term's size, wrapping makes no difference.
        let wrap_is_unseen = bits <= size;
        let count = known.map(|count| count as u8 & (size - 1));
        Some(match (primitive, known) {
            (Add, _) if wrap_is_unseen => add_multiple(self.of(a, bits)?, 1, self.of(b, bits)?),
            (Sub, _) if wrap_is_unseen => add_multiple(self.of(a, bits)?, u128::MAX, self.of(b, bits)?),
            (Or, _) if self.graph.possible_ones(a, 4) & self.graph.possible_ones(b, 4) == 0 => {
                add_multiple(self.of(a, bits)?, 1, self.of(b, bits)?)
            }
            (Xor, Some(ones)) if ones == mask(size) => add_multiple(constant(ones), u128::MAX, self.of(a, bits)?),
            (And, Some(low)) if low & low.wrapping_add(1) == 0 => self.low_part(a, low.count_ones() as u8, bits)?,
            (And, Some(high)) if high | (high - 1) == mask(size) => {
                self.high_part(a, high.trailing_zeros() as u8, bits)?
            }
            (ZeroExtend, _) => self.low_part(a, size, bits)?,
            (SignExtend, _) if wrap_is_unseen && bits <= self.graph.bits(a) => self.of(a, bits)?,
            (Mul, _) => {
                let factors = (self.of(a, bits)?, self.of(b, bits)?);
                let whole = self.product(&factors.0, &factors.1)?;
                if wrap_is_unseen {
                    return Some(whole);
                }
                let high = self.graph.apply(UnsignedMulHigh, &[a, b]);
                add_multiple(whole, u128::MAX << size, self.of(high, bits - size)?)
            }
            (ShiftLeft, Some(_)) if wrap_is_unseen => {
                add_multiple(Polynomial::new(), 1 << count?, self.of(a, bits.saturating_sub(count?))?)
            }
            (ShiftLeft, None) if wrap_is_unseen => {
                let one = self.graph.constant(1, size);
                let (power, shifted) = (self.graph.apply(ShiftLeft, &[one, b]), self.of(a, bits)?);
                self.product(&shifted, &atom(power))?
            }
            (SignedShiftRight, Some(_)) if bits <= size - count? => atom(self.graph.apply(UnsignedShiftRight, &[a, b])),
            _ => atom(term),
        })
    }

    /// A term without its `count` lowest bits.
    fn high_part(&mut self, term: Term, count: u8, bits: u8) -> Option<Polynomial> {
        if count >= bits.min(self.graph.bits(term)) {
            return Some(Polynomial::new());
        }
        let shifted = self.graph.with_constant(UnsignedShiftRight, term, count.into());
        Some(add_multiple(Polynomial::new(), 1 << count, self.of(shifted, bits - count)?))
    }

    /// The `count` lowest bits of a term.
    fn low_part(&mut self, term: Term, count: u8, bits: u8) -> Option<Polynomial> {
        Some(add_multiple(self.of(term, bits)?, u128::MAX, self.high_part(term, count, bits)?))
    }

    fn product(&mut self, a: &Polynomial, b: &Polynomial) -> Option<Polynomial> {
        self.steps_left = self.steps_left.checked_sub(a.len() * b.len())?;
        Some(a.iter().fold(Polynomial::new(), |sum, (left, &factor)| {
            let row = b.iter().map(|(right, &coefficient)| {
                let mut product = [&left[..], right].concat();
                product.sort();
                (product, coefficient)
            });
            add_multiple(sum, factor, row.collect())
        }))
    }
}
