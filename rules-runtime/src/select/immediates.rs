//! Constants as immediates: their ranges, and the limit on how many one instruction has.

use super::label::Way;
use super::{ClassKind, MachineStep, Run, SelectRule, Target};
use crate::ir::{AnyIr, Operand};
use crate::matching::{Finder, Offer};
use crate::semantics::{Formula, Literal, Size, Term, Word};

/// An immediate of the limited class: its bits, and the IR's constant with the cost of its register, unless a rule has
/// computed it.
pub(super) type Limited = (u64, Option<(Operand, u32)>);

impl<I: AnyIr, T: Target, M: Finder<I>> Run<'_, I, T, M> {
    /// Whether a constant of `size` bits is in the range of an immediate.
    #[inline]
    pub(super) fn fits(&mut self, class: u8, constant: u128, size: u8) -> bool {
        let ClassKind::Immediate(range, _) = &self.selection.target.classes[usize::from(class)].kind else {
            return false;
        };
        range.run(I::Word::scratch(&mut self.selector.slots.values), |_| size, |_, _| Word::truncate(constant)).low()
            != 0
    }

    /// A constant of `size` bits as [`MachineOperand::Immediate`](super::MachineOperand::Immediate) has it.
    #[inline]
    pub(super) fn encode(&self, class: u8, constant: u128, size: u8) -> u64 {
        let class = &self.selection.target.classes[usize::from(class)];
        class.extension.apply(constant, size.min(class.bits)) as u64
    }

    /// What a rule computes, as the first immediate of a class that takes it.
    #[inline]
    pub(super) fn compute(&mut self, formula: &Formula, class: u8, slot: impl Fn(&Self, u16) -> Operand) -> (u8, u64) {
        let (constant, size) = match *formula.terms {
            [Term::Input(at, ..)] => (self.bits(slot(self, at)), self.ir.shape(slot(self, at).value).bits),
            [Term::Constant(literal @ Literal::Bits(_), Size::Fixed(size))] => (literal.at(size, |_| size), size),
            _ => self.evaluate(formula, slot),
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
    fn evaluate(&mut self, formula: &Formula, slot: impl Fn(&Self, u16) -> Operand) -> (u128, u8) {
        let mut values = std::mem::take(I::Word::scratch(&mut self.selector.slots.values));
        let size_of = |at: u16| self.ir.shape(slot(self, at).value).bits;
        let constant = formula.run(&mut values, size_of, |at, _| Word::truncate(self.bits(slot(self, at)))).into();
        let size = formula.terms[usize::from(formula.results[0])].size().bits(size_of);
        *I::Word::scratch(&mut self.selector.slots.values) = values;
        (constant, size)
    }

    /// A constant of the IR, with what it costs in a register.
    pub(super) fn limited_constant(&self, constant: Operand) -> Option<(Operand, u32)> {
        let node = self.node(constant);
        Some((constant, self.label_at(node, self.selection.table(self.selector.nodes[node].table).default?).cost))
    }

    /// The values that must go into registers, if an instruction has these. The dearest stay.
    pub(super) fn excess(
        &self,
        found: &mut Vec<Limited>,
    ) -> impl Iterator<Item = (u64, (Operand, u32))> + use<I, T, M> {
        found.sort_by_key(|&(bits, constant)| (bits, constant.is_some()));
        found.dedup_by_key(|&mut (bits, _)| bits);
        found.sort_by_key(|&(_, constant)| constant.map(|(_, cost)| !cost));
        let kept = self.selection.limited.map_or(0, |(_, limit)| found.len().min(limit.into()));
        found.split_off(kept).into_iter().filter_map(|(bits, constant)| Some((bits, constant?)))
    }

    /// What it costs to load the limited immediates that a match's instructions have too many of.
    #[cold]
    pub(super) fn cost_of_excess(&mut self, offer: Offer, rule: &SelectRule) -> u32 {
        self.gather(rule, &|run, slot| run.slot(offer, slot), &mut Vec::new())
    }

    /// Adds the limited immediates that a rule leaves to its user, and gives the cost of its own instructions' excess.
    fn gather(&mut self, rule: &SelectRule, slot: &dyn Fn(&Self, u16) -> Operand, found: &mut Vec<Limited>) -> u32 {
        let (mut starts, mut cost) = (Vec::new(), 0_u32);
        for step in rule.steps.iter() {
            match *step {
                MachineStep::Open => starts.push(found.len()),
                MachineStep::Close(_) => {
                    let excess = self.excess(&mut found.split_off(starts.pop().unwrap_or(0)));
                    cost = excess.fold(cost, |sum, (_, (_, cost))| sum.saturating_add(cost));
                }
                MachineStep::Leaf(at, class) => self.gather_leaf(slot(self, at), class, found),
                MachineStep::Constant(ref formula, class) => {
                    let (class, bits) = self.compute(formula, class, slot);
                    found.extend(self.selection.limited.filter(|&(limited, _)| limited == class).map(|_| (bits, None)));
                }
                MachineStep::Form(_) | MachineStep::Earlier(_) => {}
            }
        }
        cost
    }

    fn gather_leaf(&mut self, leaf: Operand, class: u8, found: &mut Vec<Limited>) {
        let (node, selection) = (self.node(leaf), self.selection);
        match *self.label_at(node, class) {
            label if label.limited == 0 || selection.is_register(class) => {}
            label => match label.way {
                Way::Given => {
                    found.push((
                        self.encode(class, self.bits(leaf), self.ir.shape(leaf.value).bits),
                        self.limited_constant(leaf),
                    ));
                }
                Way::Offer(index) => {
                    let (offer, rule) = self.offer(index);
                    self.gather(rule, &|run, slot| run.slot(offer, slot), found);
                }
                Way::Edge(edge) => {
                    let edge = selection.table(self.selector.nodes[node].table).edges[edge as usize];
                    match edge.rule {
                        Some(rule) => _ = self.gather(&selection.rules[rule as usize], &|_, _| leaf, found),
                        None => self.gather_leaf(leaf, edge.from, found),
                    }
                }
            },
        }
    }
}
