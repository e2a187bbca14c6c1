//! Simplification, as terms are added. It brings equal terms to one form, so that many rules need no solver.

use rules_runtime::internal::Primitive::{self, *};

use super::floats::DEPTH;
use super::{Expr, FALSE, Graph, Laws, TRUE, Term, commutes, gives_float, is_float_arithmetic, reads_float};
use crate::modes;

impl Graph {
    /// Applies a primitive, for a result of `bits` bits.
    pub fn build(&mut self, primitive: Primitive, bits: u8, given: &[Term]) -> Term {
        let count = primitive.operands().len();
        let mut operands = [FALSE; 3];
        operands[..count].copy_from_slice(&given[..count]);
        if self.laws == Laws::Verbatim {
            return self.intern(Expr::Apply(primitive, operands), bits);
        }
        if self.laws == Laws::Ieee && !matches!(primitive, FloatNeg | FloatAbs) {
            for index in (0..count).filter(|&index| reads_float(primitive, index)) {
                operands[index] = self.with_any_nan(operands[index], DEPTH);
            }
        }
        if commutes(primitive) {
            operands[..2].sort_by_key(|&operand| (self.value(operand).is_some(), operand));
        }
        let simpler = self
            .fold(primitive, bits, operands)
            .or_else(|| self.lift_selection(primitive, bits, operands))
            .or_else(|| match self.laws {
                Laws::Real if reads_float(primitive, 0) && !gives_float(primitive) => {
                    self.rewrite_on_integers(primitive, bits, operands)
                }
                _ if !gives_float(primitive) => self.rewrite_integer(primitive, bits, operands),
                Laws::Real => self.rewrite_real(primitive, bits, operands),
                _ => self.rewrite_float(primitive, bits, operands),
            });
        let term = simpler.unwrap_or_else(|| self.intern(Expr::Apply(primitive, operands), bits));
        self.known(term)
    }

    fn fold(&mut self, primitive: Primitive, bits: u8, operands: [Term; 3]) -> Option<Term> {
        let values = [self.value(operands[0])?, self.value(operands[1])?, self.value(operands[2])?];
        let from = self.operand_bits(primitive, operands);
        let result = modes::apply(self.mode.toward_zero, primitive, from, bits, values);
        let rounds = self.laws == Laws::Real
            && is_float_arithmetic(primitive)
            && !crate::reals::gives_exactly(primitive, from, bits, values, result);
        (!rounds).then(|| self.constant(result, bits))
    }

    /// Moves an operation into a choice between two constants, where it then folds or gets cheaper.
    fn lift_selection(&mut self, primitive: Primitive, bits: u8, operands: [Term; 3]) -> Option<Term> {
        let is_constant = |term: Term| self.value(term).is_some();
        let (index, [test, then, otherwise]) = operands.iter().enumerate().find_map(|(index, &operand)| {
            let parts = self.applied(Select, operand)?;
            (is_constant(parts[1]) && is_constant(parts[2])).then_some((index, parts))
        })?;
        let folds = operands.iter().filter(|&&operand| !is_constant(operand)).count() == 1;
        if primitive == Select || !(folds || matches!(primitive, Mul | FloatMul | FloatMulAdd)) {
            return None;
        }
        let [then, otherwise] = [then, otherwise].map(|picked| {
            let mut operands = operands;
            operands[index] = picked;
            self.build(primitive, bits, &operands)
        });
        Some(self.select(test, then, otherwise))
    }

    /// The constant or the part of itself that a term is assumed to equal, or else the term.
    pub fn known(&self, term: Term) -> Term {
        self.facts.get(&term).copied().unwrap_or(term)
    }

    /// Lets the terms that are added from now on rely on `test`.
    pub fn assume(&mut self, test: Term) {
        let (atom, truth) = self.negated(test).map_or((test, TRUE), |atom| (atom, FALSE));
        self.facts.insert(atom, truth);
        if let Some([term, bound, _]) = self.applied(UnsignedLess, atom).filter(|_| truth == FALSE) {
            self.lower_bounds.extend(self.value(bound).map(|bound| (term, bound)));
        }
        match self.applied(Equal, test) {
            Some([term, constant, _]) if self.value(constant).is_some() => self.facts.insert(term, constant),
            // A term that equals a part of itself, as when a sum survives being narrowed and widened again.
            Some([part, term, _]) if self.cone(&[term]).contains(&part) => self.facts.insert(term, part),
            _ => None,
        };
    }

    /// What a test is the negation of.
    pub fn negated(&self, test: Term) -> Option<Term> {
        self.applied(Xor, test).filter(|operands| operands[1] == TRUE).map(|operands| operands[0])
    }

    /// Copies the cone of `root` from another graph. `copies` holds what has been copied so far.
    pub fn copy(&mut self, source: &Graph, root: Term, copies: &mut [Option<Term>]) -> Term {
        for term in source.cone(&[root]) {
            if copies[term.index()].is_none() {
                let copy = match source.node(term) {
                    Expr::Apply(primitive, operands) => {
                        let operands = operands.map(|operand| copies[operand.index()].unwrap_or(FALSE));
                        self.build(primitive, source.bits(term), &operands)
                    }
                    leaf => self.intern(leaf, source.bits(term)),
                };
                copies[term.index()] = Some(self.known(copy));
            }
        }
        copies[root.index()].expect("a cone holds its root")
    }
}
