//! What an inexact rule may not do, though it is right over the reals.
//!
//! These checks follow a search that has matched. They read the replacement's steps and the opcodes' meanings, so they
//! hold for every rule file, and generated code and the interpreter share them.

use std::fmt;
use std::mem::take;

use super::checks::Match;
use super::replacement::{Replacement, Step};
use crate::ir::{AnyIr, Def, Operand, Value};
use crate::semantics::float::{self, decode};
use crate::semantics::{AnyOpcode, Flags, FloatRole, Formula, Primitive, Size, Term, Word};

/// By how much a constant may be outweighed in a sum that rounds, and a sum by its terms: four bits may be lost.
const MOST_LOSS: f64 = 16.0;

/// Why an inexact rule that matches does not fire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Objection {
    /// The driver is exact.
    Exact,
    /// A constant would be absorbed, cancelled, or pushed out of range.
    LosesConstant,
    /// The replacement has an intermediate result that the search lacks, in half precision.
    MayOverflow,
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Objection::Exact => "inexact rules are off",
            Objection::LosesConstant => "an inexact rule may not absorb or cancel a constant",
            Objection::MayOverflow => "an inexact rule may not regroup in half precision, where that can overflow",
        })
    }
}

impl<I: AnyIr> Match<'_, I> {
    /// Whether the rule whose search has just matched may fire. If not, the slots are ready for the next search.
    #[inline]
    pub fn accepts(&mut self, replacement: &Replacement<I::Op>) -> bool {
        // A deferred rule is matched again before it fires.
        if !replacement.is_inexact || self.0.slots.deferred || self.objection(replacement).is_none() {
            return true;
        }
        if self.0.slots.swapped[1] {
            self.swap(1);
        }
        self.0.slots.swapped.fill(false);
        false
    }

    /// What speaks against building an inexact replacement from the slots.
    #[inline(never)]
    pub fn objection(&mut self, replacement: &Replacement<I::Op>) -> Option<Objection> {
        if self.0.graph.is_exact {
            Some(Objection::Exact)
        } else if self.may_run_in_halves(replacement) && regroups(replacement) {
            Some(Objection::MayOverflow)
        } else if self.cancels_a_constant(replacement) || self.gathers_with_loss(replacement) {
            Some(Objection::LosesConstant)
        } else {
            None
        }
    }
}

impl<I: AnyIr> Match<'_, I> {
    fn matched(&self, replacement: &Replacement<I::Op>) -> impl Iterator<Item = Value> + Clone {
        replacement.inherits.iter().map(|&(slot, _)| self.slot(slot.into()).value)
    }

    fn role(&self, value: Value) -> FloatRole {
        if let Def::Op(op) = self.0.ir.def(value) { op.info().float_role } else { FloatRole::Other }
    }

    fn size(&self, size: Size) -> u8 {
        size.bits(|slot| self.bits(slot.into()))
    }

    fn may_run_in_halves(&self, replacement: &Replacement<I::Op>) -> bool {
        let is_narrow =
            |value: Value| self.0.ir.shape(value).bits == 16 || self.0.ir.flags(value).intersects(Flags::RELAXED);
        // The operands of a comparison have another size than its result.
        self.matched(replacement).any(is_narrow) || self.bits(1) == 16
    }

    /// Whether a sum of a sum has a constant term that the replacement lacks, as in `(a + 2^23) - 2^23`. A term of
    /// known range counts as a constant, since that idiom often gives it the sign of `a`.
    fn cancels_a_constant(&mut self, replacement: &Replacement<I::Op>) -> bool {
        if self.matched(replacement).filter(|&value| self.role(value) == FloatRole::Sum).nth(1).is_none() {
            return false;
        }
        let is_matched = |value: Value| self.matched(replacement).any(|other| other == value);
        let is_sum = |value: Value| self.role(value) == FloatRole::Sum && is_matched(value);
        let without_sign = |mut term: Operand| {
            while self.role(term.value) == FloatRole::Sign && is_matched(term.value) {
                term = self.0.ir.operand(term.value, 0);
            }
            term
        };
        let terms = |sum: Value| self.0.ir.each_operand(sum).map(without_sign);
        let is_read = |term: Operand| {
            let reads =
                |step: &Step<_>| matches!(*step, Step::Slot(slot) if self.slot(slot.into()).value == term.value);
            replacement.steps.iter().any(reads)
        };
        let mut dropped = Vec::new();
        for outer in self.matched(replacement).filter(|&value| is_sum(value)) {
            for inner in terms(outer).filter(|term| is_sum(term.value)) {
                let all = terms(outer).chain(terms(inner.value));
                dropped.extend(all.filter(|&term| !is_matched(term.value) && !is_read(term)));
            }
        }
        dropped.into_iter().any(|term| {
            let range = self.0.facts(term).float;
            range.low.is_finite() && range.high.is_finite() && (range.low != 0.0 || range.high != 0.0)
        })
    }

    /// Whether some part of the replacement folds to a constant that no longer stands for the ones that went into it.
    fn gathers_with_loss(&mut self, replacement: &Replacement<I::Op>) -> bool {
        // The first opcode to fold follows a constant. If it is the last step, nothing else is computed with it.
        let may_fold = |steps: &[Step<I::Op>]| match *steps {
            [Step::Slot(slot), Step::Build(..), _] => self.0.ir.def(self.slot(slot.into()).value) == Def::Constant,
            [Step::Constant(..), Step::Build(..), _] => true,
            _ => false,
        };
        if !replacement.steps.windows(3).any(may_fold) {
            return false;
        }
        let (mut stack, mut values) = (take(&mut self.0.slots.constants), take(u64::scratch(&mut self.0.slots.values)));
        let loses = (0..self.slot(0).swizzle.count())
            .any(|lane| self.loses_in_lane(replacement, lane, &mut stack, &mut values));
        (self.0.slots.constants, *u64::scratch(&mut self.0.slots.values)) = (stack, values);
        loses
    }

    /// Runs the steps on one lane of the constants.
    fn loses_in_lane(
        &self,
        replacement: &Replacement<I::Op>,
        lane: u8,
        stack: &mut Vec<Option<u64>>,
        values: &mut Vec<u64>,
    ) -> bool {
        stack.clear();
        for step in replacement.steps.iter() {
            let first = stack.len() - step.operand_count();
            let constant = match *step {
                Step::Slot(slot) => {
                    let Operand { value, swizzle } = self.slot(slot.into());
                    let lane = swizzle.lane(lane.min(swizzle.count() - 1));
                    (self.0.ir.def(value) == Def::Constant).then(|| self.0.ir.constant(value, lane))
                }
                Step::Constant(literal, ty) => Some(literal.at(self.size(ty.size), |slot| self.bits(slot.into()))),
                Step::Build(op, ty) if stack[first..].iter().all(Option::is_some) => {
                    let (info, bits) = (op.info(), self.size(ty.size));
                    // Only then is the size of the result that of the operands, and a lane all that is read.
                    let is_uniform = info.result.bits.is_none()
                        && info.form.size_variables == 1
                        && bits <= 64
                        && info.operands.iter().all(|ty| ty.lanes.is_none());
                    let meaning = info.meaning.as_ref().filter(|_| is_uniform);
                    let operand = |index: u16, _| stack[first + usize::from(index)].unwrap_or(0);
                    let result = meaning.map(|meaning| meaning.run(values, |_| bits, operand));
                    if meaning.is_some_and(|meaning| !keeps_operands(meaning, values, bits)) {
                        return true;
                    }
                    result
                }
                Step::Flag(_) => stack[first],
                _ => None,
            };
            stack.truncate(first);
            stack.push(constant);
        }
        false
    }
}

/// Whether the last operation of a meaning that has run, leaving `values`, does justice to both its operands.
fn keeps_operands(meaning: &Formula, values: &[u64], bits: u8) -> bool {
    let last = usize::from(meaning.results[0]);
    let Term::Apply(primitive, _, _, operands) = meaning.terms[last] else { return true };
    let ([a, b, c], result) =
        (operands.map(|step| decode(values[usize::from(step)], bits)), decode(values[last], bits));
    match primitive {
        Primitive::FloatAdd => keeps_terms(a, b, result),
        Primitive::FloatMulAdd => keeps_terms(a * b, c, result),
        Primitive::FloatMul | Primitive::FloatDiv => {
            result.is_finite() && (result.abs() >= float::least_normal(bits) || a == 0.0 || b == 0.0)
        }
        _ => true,
    }
}

/// Rounding must not absorb the smaller term, as in `1 + 1e-8`, nor may the terms cancel, as in `2^23 - (2^23 - 1)`.
fn keeps_terms(a: f64, b: f64, sum: f64) -> bool {
    let (smaller, larger) = (a.abs().min(b.abs()), a.abs().max(b.abs()));
    let is_exact = sum - a == b && sum - b == a;
    sum.is_finite() && (is_exact || larger / MOST_LOSS <= smaller) && larger / MOST_LOSS <= sum.abs()
}

/// Whether the replacement goes on with a result that can overflow. Its last result does not count: that is the
/// root's, over the reals, and a change of sign keeps it so.
fn regroups<Op: AnyOpcode>(replacement: &Replacement<Op>) -> bool {
    let mut may_overflow: Vec<bool> = Vec::new();
    for step in replacement.steps.iter() {
        let first = may_overflow.len() - step.operand_count();
        let reads_overflow = may_overflow.drain(first..).any(|operand| operand);
        let info = match *step {
            Step::Build(op, ..) | Step::Convert([Some(op), ..], ..) => op.info(),
            _ => {
                may_overflow.push(reads_overflow);
                continue;
            }
        };
        let Some(meaning) = &info.meaning else {
            may_overflow.push(false);
            if reads_overflow {
                return true;
            }
            continue;
        };
        let overflows = |step: &u16| matches!(meaning.terms[usize::from(*step)], Term::Apply(primitive, ..) if primitive.may_overflow());
        let has_intermediate =
            (0..meaning.terms.len() as u16).filter(overflows).any(|step| !meaning.results.contains(&step));
        let passes_on = info.float_role == FloatRole::Sign || info.role.is_copy();
        if has_intermediate || reads_overflow && !passes_on {
            return true;
        }
        may_overflow.push(reads_overflow || meaning.results.iter().any(overflows));
    }
    false
}
