//! Watching rules fire, for traces, counts and bisection.

use super::Run;
use super::build::conversion;
use crate::ir::{AnyIr, Def, Operand, Value};
use crate::matching::{Matcher, Replacement, RuleData, RulePlace, Step};
use crate::semantics::AnyOpcode;

/// A rule that matches at an instruction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rewrite<'a> {
    /// The name of the rule's pass.
    pub pass: &'a str,
    /// Which of the pass's rules it is, from 0, after loops are expanded and whatever the options.
    pub rule: usize,
    /// Where the rule is written.
    pub place: RulePlace,
    /// The instruction that is replaced.
    pub root: Value,
    /// The instructions that the search matched, the root first.
    pub matched: &'a [Value],
    /// What would take the root's place. What a `builder` makes is not known before it runs, and shows as a read of the root.
    pub replacement: &'a Built,
    /// How many instructions the rule builds, less the matched ones that lose their last use. Moves, vectors and what
    /// folds at once do not count.
    pub growth: i32,
}

/// A replacement, or a part of one, before it is built.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Built {
    /// A value that the search found, and that is no constant.
    Read(Operand),
    /// A constant, or what folds to one at once.
    Constant {
        /// Its size.
        bits: u8,
    },
    /// A new instruction.
    Op {
        /// Its place in [`Opcode::ALL`](crate::Opcode::ALL).
        opcode: usize,
        /// The size of its result.
        bits: u8,
        /// What it reads.
        operands: Vec<Built>,
    },
}

/// Is told of each rewrite by [`crate::Driver::run_observed`]. Folding and other clean-up are not rewrites.
///
/// The function is in the middle of a pass: its blocks are as they were when the pass began, and instructions that
/// come after the root may still name values that have been replaced.
pub trait Observer<I: AnyIr> {
    /// Called before the rule fires. If this is false the rule does not fire, and no other is tried at that root.
    fn allows(&mut self, ir: &I, rewrite: &Rewrite<'_>) -> bool;

    /// Called once the replacement is built, before it is cleaned up. `result` stands for the root from now on, and
    /// `made` are the new instructions, each after those that it reads. An opcode on constants has folded already.
    fn rewritten(&mut self, _ir: &I, _rewrite: &Rewrite<'_>, _result: Value, _made: &[Value]) {}
}

impl<I: AnyIr, M: Matcher<I>> Run<'_, I, M> {
    #[cold]
    pub(super) fn fire_observed(&mut self, root: Value, rule: u32) {
        let (pass, first_made) = (self.matcher.data(), self.ir.value_count());
        let data @ RuleData { replacement, .. } = &pass.rules[rule as usize];
        let below_root = replacement.inherits.iter().skip(1).map(|&(slot, _)| self.slot(slot).value);
        let matched: Vec<Value> = [root].into_iter().chain(below_root).collect();
        let (built, made) = self.preview(replacement);
        let rewrite = Rewrite {
            pass: pass.name,
            rule: data.ordinal,
            place: data.place(),
            root,
            matched: &matched,
            replacement: &built,
            growth: made - self.freed(replacement, &matched),
        };
        let Some(observer) = self.observer.take() else { return };
        if !self.driver.budget.is_spent(root, first_made) && observer.allows(self.ir, &rewrite) {
            self.driver.budget.spend(root, rule, first_made);
            self.build(root, replacement);
            let made = (first_made as u32..self.ir.value_count() as u32).map(Value);
            let made: Vec<Value> = made.filter(|&value| self.driver.graph.is_live(value)).collect();
            observer.rewritten(self.ir, &rewrite, self.driver.graph.current(root), &made);
        }
        self.observer = Some(observer);
    }

    /// What the replacement would be, and how many of its instructions count towards the growth.
    fn preview(&self, replacement: &Replacement<I::Op>) -> (Built, i32) {
        let (mut stack, mut made) = (Vec::new(), 0);
        let mut apply = |stack: &mut Vec<Built>, op: I::Op, bits| {
            let operands = stack.split_off(stack.len() - op.info().operands.len());
            let folds = op.info().has_meaning() && operands.iter().all(|it| matches!(it, Built::Constant { .. }));
            made += i32::from(!folds && !op.is_copy());
            if folds { Built::Constant { bits } } else { Built::Op { opcode: op.number(), bits, operands } }
        };
        for step in replacement.steps.iter() {
            let top = match *step {
                Step::Slot(slot) => match self.slot(slot) {
                    read if self.ir.def(read.value) != Def::Constant => Built::Read(read),
                    read => Built::Constant { bits: self.ir.shape(read.value).bits },
                },
                Step::Number(_, size) => Built::Constant { bits: self.bits(size) },
                Step::Build(op, ty) => apply(&mut stack, op, self.bits(ty.size)),
                Step::Convert(ops, ty) => apply(&mut stack, conversion(ops, self.bits(ty.size)), self.bits(ty.size)),
                Step::Constant(_, ty) | Step::Compute(_, ty) | Step::Retype(ty) => {
                    stack.truncate(stack.len() - step.operand_count());
                    Built::Constant { bits: self.bits(ty.size) }
                }
                Step::Call(..) => {
                    stack.truncate(stack.len() - step.operand_count());
                    Built::Read(self.slot(0))
                }
                Step::Swizzle(swizzle) => {
                    if let Some(Built::Read(read)) = stack.last_mut() {
                        *read = read.then(swizzle);
                    }
                    continue;
                }
                Step::Flag(_) => continue,
            };
            stack.push(top);
        }
        (stack.pop().expect("a replacement has a result"), made)
    }

    fn freed(&self, replacement: &Replacement<I::Op>, matched: &[Value]) -> i32 {
        let is_kept = |value: Value| {
            replacement.steps.iter().any(|step| matches!(*step, Step::Slot(slot) if self.slot(slot).value == value))
        };
        let (mut dying, mut lost_uses, mut freed) = (vec![matched[0]], Vec::new(), 0);
        while let Some(value) = dying.pop() {
            freed += i32::from(matches!(self.ir.def(value), Def::Op(op) if !op.is_copy()));
            for operand in self.ir.each_operand(value).map(|operand| operand.value) {
                lost_uses.push(operand);
                let lost = lost_uses.iter().filter(|&&used| used == operand).count();
                if matched.contains(&operand)
                    && lost == self.driver.graph.info(operand).uses as usize
                    && !is_kept(operand)
                {
                    dying.push(operand);
                }
            }
        }
        freed
    }
}
