//! The facts of a function's values, each worked out once, when first asked for.
//!
//! There is no cut-off in depth, so an answer does not depend on what was asked before. All queries together cost no
//! more than one visit to each instruction. A phi is unknown, which keeps the walk free of cycles.

use super::precision::Precision;
use super::{Facts, TermFacts, instruction};
use crate::ir::{AnyIr, Def, Operand, Swizzle, Value, arena};
use crate::semantics::{AnyOpcode, Flags, Formula, Primitive, Term};

/// The place of a value whose facts were not asked for.
const MISSING: u32 = 0;
/// The place of a value of which nothing is known, as is true of most.
const UNKNOWN: u32 = u32::MAX;

#[derive(Debug, Default)]
pub(crate) struct Cache {
    /// For each value, its place in `known`, counted from 1.
    places: Vec<u32>,
    known: Vec<Facts>,
    /// For each value, the promises that it has lost by merging with a duplicate.
    withdrawn: Vec<Flags>,
    stack: Vec<Value>,
    steps: Vec<TermFacts>,
}

impl Cache {
    pub fn clear(&mut self) {
        self.places.clear();
        self.known.clear();
        self.withdrawn.clear();
    }

    /// Makes the facts of `value` go on as if it had `promises`, so that they do not depend on when they are asked for.
    /// A promise only adds possible results.
    pub fn note_withdrawn(&mut self, value: Value, promises: Flags) {
        if promises != Flags::NONE {
            arena::pad(&mut self.withdrawn, value.index() + 1);
            self.withdrawn[value.index()] |= promises;
        }
    }

    pub fn has_withdrawn_promises(&self) -> bool {
        !self.withdrawn.is_empty()
    }

    #[inline]
    fn place(&self, value: Value) -> u32 {
        self.places.get(value.index()).copied().unwrap_or(MISSING)
    }

    fn is_missing<I: AnyIr>(&self, ir: &I, value: Value) -> bool {
        self.place(value) == MISSING && matches!(ir.def(value), Def::Op(_))
    }

    /// The facts of the lanes that `operand` reads.
    pub fn of<I: AnyIr>(&mut self, ir: &I, operand: Operand) -> Facts {
        self.prepare(ir, operand.value);
        self.read(ir, operand)
    }

    /// Makes sure that [`Cache::run`] can read `value`.
    #[inline]
    pub fn prepare<I: AnyIr>(&mut self, ir: &I, value: Value) {
        if self.is_missing(ir, value) {
            self.fill(ir, value);
        }
    }

    /// Whether anything is known of a value that is no constant.
    #[inline]
    pub fn knows<I: AnyIr>(&mut self, ir: &I, value: Value) -> bool {
        self.prepare(ir, value);
        !matches!(self.place(value), MISSING | UNKNOWN)
    }

    fn fill<I: AnyIr>(&mut self, ir: &I, value: Value) {
        arena::pad(&mut self.places, ir.value_count());
        self.stack.push(value);
        while let Some(&value) = self.stack.last() {
            if self.has_absorbing_operand(ir, value) {
                self.places[value.index()] = UNKNOWN;
            } else if let Some(operand) = ir.each_operand(value).find(|operand| self.is_missing(ir, operand.value)) {
                self.stack.push(operand.value);
                continue;
            } else {
                let facts = self.compute(ir, value);
                arena::push(&mut self.known, facts);
                let is_unknown = self.known.pop_if(|facts| *facts == Facts::unknown(ir.shape(value).bits)).is_some();
                self.places[value.index()] = if is_unknown { UNKNOWN } else { self.known.len() as u32 };
            }
            self.stack.pop();
        }
    }

    /// A float sum or product of something unknown is unknown, so its other operands need not be looked at.
    fn has_absorbing_operand<I: AnyIr>(&self, ir: &I, value: Value) -> bool {
        let Def::Op(op) = ir.def(value) else { return false };
        let is_product = match op.info().meaning.as_ref().map(|meaning| &*meaning.terms) {
            Some([Term::Input(0, None, _), Term::Input(1, None, _), rest @ ..]) => match rest {
                [Term::Apply(Primitive::FloatAdd, ..)] => false,
                [Term::Apply(Primitive::FloatMul, ..)] | [Term::Input(..), Term::Apply(Primitive::FloatMulAdd, ..)] => {
                    true
                }
                _ => return false,
            },
            _ => return false,
        };
        let is_square = is_product && ir.operand(value, 0) == ir.operand(value, 1);
        ir.each_operand(value).skip(if is_square { 2 } else { 0 }).any(|operand| match ir.def(operand.value) {
            Def::Op(_) => self.place(operand.value) == UNKNOWN,
            def => def != Def::Constant,
        })
    }

    /// Whether the facts of `value` were asked for.
    #[inline]
    pub fn has(&self, value: Value) -> bool {
        self.place(value) != MISSING
    }

    /// Works out again what was known of an instruction whose operands may have changed. Returns whether it differs.
    pub fn refresh<I: AnyIr>(&mut self, ir: &I, value: Value) -> bool {
        let before = self.read(ir, Operand::scalar(value));
        self.fill(ir, value);
        self.read(ir, Operand::scalar(value)) != before
    }

    fn compute<I: AnyIr>(&mut self, ir: &I, value: Value) -> Facts {
        let Def::Op(op) = ir.def(value) else { return Facts::unknown(ir.shape(value).bits) };
        let sized = op.info().shared(value, |index| ir.operand(value, index).value);
        let flags = ir.flags(value) | self.withdrawn.get(value.index()).copied().unwrap_or_default();
        let mut steps = std::mem::take(&mut self.steps);
        let facts = instruction::facts(op.info(), flags, ir.shape(sized).bits, &mut steps, |index, lane| {
            let operand = ir.operand(value, index.into());
            let operand = lane.map_or(operand, |lane| operand.then(Swizzle::new(&[lane])));
            (self.read(ir, operand), operand)
        });
        self.steps = steps;
        facts
    }

    /// Runs a condition or guard on the facts of its inputs, which must be prepared.
    pub fn run<I: AnyIr>(
        &mut self,
        ir: &I,
        formula: &Formula,
        size_of: impl Fn(u16) -> u8,
        input: impl Fn(u16, Option<u8>) -> Operand,
    ) -> Facts {
        let mut steps = std::mem::take(&mut self.steps);
        let facts = super::run(formula, Precision::Ieee, &mut steps, size_of, |index, lane| {
            let operand = input(index, lane);
            (self.read(ir, operand), operand)
        });
        self.steps = steps;
        facts
    }

    #[inline]
    fn read<I: AnyIr>(&self, ir: &I, operand: Operand) -> Facts {
        if let Some(&facts) = self.known.get(self.place(operand.value).wrapping_sub(1) as usize) {
            return facts;
        }
        let size = ir.shape(operand.value).bits;
        let lanes = operand.swizzle.lanes().filter(|_| ir.def(operand.value) == Def::Constant);
        let lanes = lanes.map(|lane| Facts::constant(ir.constant(operand.value, lane), size));
        lanes.reduce(Facts::join).unwrap_or(Facts::unknown(size))
    }
}
