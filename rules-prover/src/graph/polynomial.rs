//! Integer terms as polynomials modulo a power of two. Solvers take exponential time over what this shows at once.

use std::collections::BTreeMap;

use rules_runtime::internal::Primitive::*;
use rules_runtime::internal::mask;

use super::{Graph, Node, Term};

/// For each product of terms, its coefficient.
type Polynomial = BTreeMap<Vec<Term>, u64>;

/// How many terms and products one expansion may visit.
const STEPS: usize = 600;

struct Expansion<'a> {
    graph: &'a mut Graph,
    /// Only this many low bits count.
    bits: u8,
    steps_left: usize,
}

fn constant(value: u64) -> Polynomial {
    Polynomial::from([(Vec::new(), value)])
}

/// `sum + factor * other`.
fn add_multiple(mut sum: Polynomial, factor: u64, other: Polynomial) -> Polynomial {
    for (product, coefficient) in other {
        let entry = sum.entry(product).or_default();
        *entry = entry.wrapping_add(factor.wrapping_mul(coefficient));
    }
    sum
}

impl Graph {
    /// `a - b`, if the laws of a ring show it to be constant.
    pub(super) fn constant_difference(&mut self, a: Term, b: Term) -> Option<u64> {
        let bits = self.bits(a);
        let mut expansion = Expansion { graph: self, bits, steps_left: STEPS };
        let mut difference = add_multiple(expansion.of(a)?, u64::MAX, expansion.of(b)?);
        let offset = difference.remove(&Vec::new()).unwrap_or(0);
        difference.values().all(|coefficient| coefficient & mask(bits) == 0).then_some(offset & mask(bits))
    }
}

impl Expansion<'_> {
    /// `term` has at least `self.bits` bits.
    fn of(&mut self, term: Term) -> Option<Polynomial> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        let (primitive, [a, b, _]) = match self.graph.node(term) {
            Node::Constant(value) => return Some(constant(value)),
            Node::Input(_) => return Some(Polynomial::from([(vec![term], 1)])),
            Node::Apply(primitive, operands) => (primitive, operands),
        };
        let is_all_ones = self.graph.value(b).is_some_and(|value| !value & mask(self.bits) == 0);
        Some(match primitive {
            Add => add_multiple(self.of(a)?, 1, self.of(b)?),
            Sub => add_multiple(self.of(a)?, u64::MAX, self.of(b)?),
            Xor if is_all_ones => add_multiple(constant(u64::MAX), u64::MAX, self.of(a)?),
            And if is_all_ones => self.of(a)?,
            ZeroExtend | SignExtend if self.graph.bits(a) >= self.bits => self.of(a)?,
            Mul => {
                let (a, b) = (self.of(a)?, self.of(b)?);
                self.product(&a, &b)?
            }
            ShiftLeft => {
                let one = self.graph.constant(1, self.graph.bits(a));
                let power = self.graph.apply(ShiftLeft, &[one, b]);
                let power = self.graph.value(power).map_or_else(|| Polynomial::from([(vec![power], 1)]), constant);
                let shifted = self.of(a)?;
                self.product(&shifted, &power)?
            }
            _ => Polynomial::from([(vec![term], 1)]),
        })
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
