//! The facts of a function's values, each worked out once, when first asked for.
//!
//! There is no cut-off in depth, so an answer does not depend on what was asked before. All queries together cost no
//! more than one visit to each instruction. The walk goes through a phi only if all that it reads comes before it,
//! which keeps it free of cycles.

use super::precision::Precision;
use super::{Facts, FloatRange, Samples, TermFacts, instruction, phis};
use crate::ir::{AnyIr, Def, Operand, Value, arena, later_operands};
use crate::semantics::{AnyOpcode, Flags, Formula, OpInfo, Transfer};

/// The place of a value whose facts were not asked for.
const MISSING: u32 = 0;
/// The place of a value of which nothing is known, as is true of most.
const UNKNOWN: u32 = u32::MAX;

/// What the driver has found of a phi.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Phi {
    /// The sweep has not reached it.
    #[default]
    Unseen,
    /// All that it reads comes before it.
    Join,
    /// It reads a value from later on.
    Loop,
}

/// What it takes to have the facts of a value.
enum Need {
    /// First those of this one.
    Operand(Value),
    /// Nothing, for there are none.
    NoFacts,
    Computing,
}

#[derive(Debug, Default)]
pub(crate) struct Cache {
    /// For each value, its place in `known`, counted from 1.
    places: Vec<u32>,
    known: Vec<Facts>,
    /// For each value, the promises that it has lost by merging with a duplicate.
    withdrawn: Vec<Flags>,
    phis: Vec<Phi>,
    /// Whether the facts of a loop's phi were taken from instructions that the sweep had not reached.
    has_looked_ahead: bool,
    stack: Vec<Value>,
    steps: Vec<TermFacts>,
}

impl Cache {
    pub fn clear(&mut self) {
        self.places.clear();
        self.known.clear();
        self.withdrawn.clear();
        self.phis.clear();
        self.has_looked_ahead = false;
    }

    /// Lets queries look through a phi that the sweep has reached.
    pub fn note_phi(&mut self, phi: Value, reads_later_value: bool) {
        arena::pad(&mut self.phis, phi.index() + 1);
        self.phis[phi.index()] = if reads_later_value { Phi::Loop } else { Phi::Join };
    }

    fn phi(&self, value: Value) -> Phi {
        self.phis.get(value.index()).copied().unwrap_or_default()
    }

    /// Makes the facts of `value` go on as if it had `promises`, so that they do not depend on when they are asked for.
    /// A promise only adds possible results.
    pub fn note_withdrawn(&mut self, value: Value, promises: Flags) {
        if promises != Flags::NONE {
            arena::pad(&mut self.withdrawn, value.index() + 1);
            self.withdrawn[value.index()] |= promises;
        }
    }

    /// Whether facts that were asked for may be sharper once the function has changed: they were worked out under a
    /// promise that is gone, or from instructions that were not yet rewritten.
    pub fn may_sharpen(&self) -> bool {
        !self.withdrawn.is_empty() || self.has_looked_ahead
    }

    #[inline]
    fn place(&self, value: Value) -> u32 {
        self.places.get(value.index()).copied().unwrap_or(MISSING)
    }

    fn is_missing<I: AnyIr>(&self, ir: &I, value: Value) -> bool {
        self.place(value) == MISSING
            && match ir.def(value) {
                Def::Op(_) => true,
                Def::Phi => self.phi(value) != Phi::Unseen,
                _ => false,
            }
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

    /// Whether anything is known of a value that is no constant, and it can be none of `samples`.
    #[inline]
    pub fn excludes<I: AnyIr>(&mut self, ir: &I, value: Value, samples: Samples) -> bool {
        self.prepare(ir, value);
        let facts = self.known.get(self.place(value).wrapping_sub(1) as usize);
        facts.is_some_and(|facts| !samples.meet(facts, ir.shape(value).bits))
    }

    fn fill<I: AnyIr>(&mut self, ir: &I, mut value: Value) {
        arena::pad(&mut self.places, ir.value_count());
        loop {
            self.places[value.index()] = match self.need(ir, value) {
                Need::Operand(operand) => {
                    self.stack.push(std::mem::replace(&mut value, operand));
                    continue;
                }
                Need::NoFacts => UNKNOWN,
                Need::Computing => match self.compute(ir, value) {
                    facts if facts == Facts::unknown(ir.shape(value).bits) => UNKNOWN,
                    facts => arena::push(&mut self.known, facts) as u32 + 1,
                },
            };
            let Some(user) = self.stack.pop() else { return };
            value = user;
        }
    }

    #[inline(always)]
    fn is_unknown<I: AnyIr>(&self, ir: &I, value: Value) -> bool {
        (self.place(value) == UNKNOWN) | !matches!(ir.def(value), Def::Op(_) | Def::Phi | Def::Constant)
    }

    /// A float sum or product of something unknown is unknown, as is a phi of it, so its other operands need not be looked at.
    #[inline(always)]
    fn need<I: AnyIr>(&self, ir: &I, value: Value) -> Need {
        let first_three = ir.first_operands(value);
        let [a, b, c] = first_three.values;
        let is_absorbed = match ir.def(value) {
            Def::Op(op) => {
                let (transfer, count) = (op.info().transfer, first_three.count());
                let is_repeated = (a == b) & (count > 1) | (c == a || c == b) & (count > 2);
                let unknown = |operand: Value| u8::from(self.is_unknown(ir, operand));
                let absorbing = if is_repeated { transfer.absorbing_if_repeated } else { transfer.absorbing };
                absorbing & (unknown(a) | unknown(b) << 1 | unknown(c) << 2) != 0
            }
            _ if self.phi(value) == Phi::Loop => {
                return if phis::reads_integers(ir, value) { Need::Computing } else { Need::NoFacts };
            }
            _ => ir.each_operand(value).any(|operand| self.is_unknown(ir, operand.value)),
        };
        if is_absorbed {
            return Need::NoFacts;
        }
        let is_missing = |&operand: &Value| operand != value && self.is_missing(ir, operand);
        let later = || first_three.has_more().then(|| later_operands(ir, value).find(is_missing)).flatten();
        [a, b, c].into_iter().find(is_missing).or_else(later).map_or(Need::Computing, Need::Operand)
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

    #[inline(always)]
    fn compute<I: AnyIr>(&mut self, ir: &I, value: Value) -> Facts {
        let (first_three, bits) = (ir.first_operands(value), ir.shape(value).bits);
        if let Def::Op(op) = ir.def(value)
            && let OpInfo { transfer: Transfer { is_on_ranges: true, .. }, meaning: Some(meaning), .. } = op.info()
            && first_three.is_whole()
            && !self.flags(ir, value).intersects(Flags::RELAXED)
        {
            let range = |index: usize| self.range(ir, first_three.operand(index), bits);
            let reads = [first_three.key(0), first_three.key(1), first_three.key(2)];
            let float = instruction::range(meaning, bits, [range(0), range(1), range(2)], reads);
            return Facts { float, ..Facts::unknown(bits) };
        }
        self.compute_in_full(ir, value)
    }

    #[inline(always)]
    fn flags<I: AnyIr>(&self, ir: &I, value: Value) -> Flags {
        ir.flags(value) | self.withdrawn.get(value.index()).copied().unwrap_or_default()
    }

    /// That part of [`Cache::read`], of one lane.
    #[inline(always)]
    fn range<I: AnyIr>(&self, ir: &I, Operand { value, swizzle }: Operand, bits: u8) -> FloatRange {
        match self.known.get(self.place(value).wrapping_sub(1) as usize) {
            Some(facts) => facts.float,
            None if ir.def(value) == Def::Constant => FloatRange::constant(ir.constant(value, swizzle.lane(0)), bits),
            None => FloatRange::UNKNOWN,
        }
    }

    #[inline(never)]
    fn compute_in_full<I: AnyIr>(&mut self, ir: &I, value: Value) -> Facts {
        let mut steps = std::mem::take(&mut self.steps);
        let facts = match ir.def(value) {
            Def::Op(op) => instruction::of_value(ir, value, op, self.flags(ir, value), &mut steps, |_, operand| {
                self.read(ir, operand)
            }),
            _ if self.phi(value) == Phi::Loop => {
                self.has_looked_ahead = true;
                phis::of_loop_phi(ir, value, &mut steps)
            }
            _ => {
                let all = ir.each_operand(value).map(|operand| self.read(ir, operand)).reduce(Facts::join);
                all.unwrap_or(Facts::unknown(ir.shape(value).bits))
            }
        };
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
        Facts::of_leaf(ir, operand)
    }
}
