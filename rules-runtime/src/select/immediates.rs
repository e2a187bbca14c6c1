//! Constants as immediates: their ranges, and the limit on how many one instruction has.

use std::slice::Iter;

use super::nodes::{Label, Way};
use super::reduce::Bindings;
use super::target::{ClassSet, each};
use super::{ClassKind, MachineStep, Run, SelectRule, Target};
use crate::ir::{AnyIr, Operand};
use crate::matching::{Finder, Offer};
use crate::semantics::{Formula, Literal, Size, Term, Word};

/// An immediate of the limited class: its bits, and the node of the IR's constant with the cost of its register, unless a rule has
/// computed it.
pub(super) type Limited = (u64, Option<(usize, u32)>);

impl<I: AnyIr, T: Target, M: Finder<I>> Run<'_, I, T, M> {
    /// Gives a constant its labels as an immediate, and returns their classes.
    #[inline]
    pub(super) fn label_immediates(&mut self, node: usize) -> ClassSet {
        let (own, mut found) = (self.selector.nodes.all[node], 0);
        let (constant, size) = self.constant(own.read());
        for class in each(self.selection.included_immediates & self.selection.table(own.table).holders) {
            if self.fits(class, constant, size) {
                let limited = self.selection.limited.is_some_and(|(limited, _)| limited == class).into();
                *self.label_mut(node, class) = Label { size: 2 - limited, limited, ..Label::GIVEN };
                found |= 1 << class;
            }
        }
        found
    }

    /// The bits and the size of a lane of a constant.
    #[inline(always)]
    fn constant(&self, read: Operand) -> (u128, u8) {
        (self.ir.word(read.value, read.swizzle.lane(0)).into(), self.ir.shape(read.value).bits)
    }

    /// Whether a constant of `size` bits is in the range of an immediate.
    #[inline]
    fn fits(&mut self, class: u8, constant: u128, size: u8) -> bool {
        T::__fits(class, constant as u64, size).unwrap_or_else(|| self.runs_to_true(class, constant, size))
    }

    #[inline(never)]
    fn runs_to_true(&mut self, class: u8, constant: u128, size: u8) -> bool {
        let ClassKind::Immediate(range, _) = &self.selection.target.classes[usize::from(class)].kind else {
            return false;
        };
        range.run(I::Word::scratch(&mut self.selector.slots.values), |_| size, |_, _| Word::truncate(constant)).low()
            != 0
    }

    /// A constant of `size` bits as [`MachineOperand::Immediate`](super::MachineOperand::Immediate) has it.
    #[inline]
    fn encode(&self, class: u8, constant: u128, size: u8) -> u64 {
        let class = &self.selection.target.classes[usize::from(class)];
        class.extension.apply(constant, size.min(class.bits)) as u64
    }

    /// The same, of the IR's constant at a node.
    #[inline]
    pub(super) fn encode_node(&self, class: u8, node: usize) -> u64 {
        let (constant, size) = self.constant(self.selector.nodes.all[node].read());
        self.encode(class, constant, size)
    }

    /// What a rule computes, as the first immediate of a class that takes it.
    #[inline]
    pub(super) fn compute(&mut self, formula: &Formula, class: u8, bindings: Bindings) -> (u8, u64) {
        let (constant, size) = match *formula.terms {
            [Term::Input(at, ..)] => self.constant(self.read_of(bindings, at)),
            [Term::Constant(literal @ Literal::Bits(_), Size::Fixed(size))] => (literal.at(size, |_| size), size),
            _ => self.evaluate(formula, bindings),
        };
        let selection = self.selection;
        if selection.target.classes[usize::from(class)].includes == 0 {
            return (class, self.encode(class, constant, size));
        }
        let mut immediates =
            selection.target.members(class).filter(|(_, it)| matches!(it.kind, ClassKind::Immediate(..)));
        // That some immediate takes it is part of the rule's proof, so the last one need not be asked.
        let mut found = immediates.next().expect("the checker has found an immediate").0;
        for (next, _) in immediates {
            found = if self.fits(found, constant, size) { break } else { next };
        }
        (found, self.encode(found, constant, size))
    }

    /// The value of a formula over slots, and its size.
    #[inline(never)]
    fn evaluate(&mut self, formula: &Formula, bindings: Bindings) -> (u128, u8) {
        let mut values = std::mem::take(I::Word::scratch(&mut self.selector.slots.values));
        let size_of = |at: u16| self.ir.shape(self.read_of(bindings, at).value).bits;
        let input = |at: u16, _| Word::truncate(self.constant(self.read_of(bindings, at)).0);
        let constant = formula.run(&mut values, size_of, input).into();
        let size = formula.terms[usize::from(formula.results[0])].size().bits(size_of);
        *I::Word::scratch(&mut self.selector.slots.values) = values;
        (constant, size)
    }

    /// A constant of the IR, with what it costs in a register.
    pub(super) fn limited_constant(&self, node: usize) -> Option<(usize, u32)> {
        Some((node, self.label_at(node, self.selection.table(self.selector.nodes.all[node].table).default?).cost))
    }

    /// Leaves of an instruction's limited immediates those that must go into registers. The dearest stay as they are.
    pub(super) fn keep_excess(&self, found: &mut Vec<Limited>, start: usize) {
        found[start..].sort_by_key(|&(bits, constant)| (bits, constant.is_some()));
        let mut end = start;
        for at in start..found.len() {
            if at == start || found[at].0 != found[end - 1].0 {
                found[end] = found[at];
                end += 1;
            }
        }
        found.truncate(end);
        found[start..].sort_by_key(|&(_, constant)| constant.map(|(_, cost)| !cost));
        let limit = self.selection.limited.map_or(0, |(_, limit)| limit.into());
        found.drain(start..end.min(start + limit));
    }

    /// What it costs to load the limited immediates that a match's instructions have too many of.
    #[cold]
    pub(super) fn cost_of_excess(&mut self, offer: Offer, rule: &SelectRule) -> u32 {
        let mut found = std::mem::take(&mut self.selector.excess);
        let cost = self.gather(&mut rule.steps.iter(), Bindings::Match(offer.start), &mut found);
        found.clear();
        self.selector.excess = found;
        cost
    }

    /// Takes steps up to the end of the instruction in hand, or of the rule, and adds the limited immediates that they give
    /// it. Returns the cost of the excess of the instructions among them.
    fn gather(&mut self, steps: &mut Iter<'_, MachineStep>, bindings: Bindings, found: &mut Vec<Limited>) -> u32 {
        let mut cost = 0_u32;
        while let Some(step) = steps.next() {
            match *step {
                MachineStep::Open => {
                    let start = found.len();
                    cost = cost.saturating_add(self.gather(steps, bindings, found));
                    self.keep_excess(found, start);
                    let costs = found.drain(start..).filter_map(|(_, constant)| Some(constant?.1));
                    cost = costs.fold(cost, u32::saturating_add);
                }
                MachineStep::Close(_) => break,
                MachineStep::Leaf(at, class) => self.gather_leaf(self.node_of(bindings, at), class, found),
                MachineStep::Constant(ref formula, class) => {
                    let (class, bits) = self.compute(formula, class, bindings);
                    found.extend(self.selection.limited.filter(|&(limited, _)| limited == class).map(|_| (bits, None)));
                }
                MachineStep::Form(_) | MachineStep::Earlier(_) => {}
            }
        }
        cost
    }

    fn gather_leaf(&mut self, node: usize, class: u8, found: &mut Vec<Limited>) {
        let (label, selection) = (*self.label_at(node, class), self.selection);
        match self.rule_of(node, &label) {
            _ if label.limited == 0 || self.is_register(class) => {}
            Some((rule, bindings)) => {
                _ = self.gather(&mut selection.rules[rule as usize].steps.iter(), bindings, found)
            }
            None if label.way == Way::Included => self.gather_leaf(node, label.index as u8, found),
            None => found.push((self.encode_node(class, node), self.limited_constant(node))),
        }
    }
}
