//! Paying for a value with several uses, so that its users get its register for nothing.

use super::nodes::{Label, NEVER, Node, Traits, Way};
use super::target::{ClassSet, each};
use super::{Run, Target};
use crate::ir::AnyIr;
use crate::matching::Finder;

/// How many levels of instructions below a shared value are paid for with it. A user that absorbs the value needs their
/// registers too, and finds them free. Any deeper would only make absorbing look dearer than it is.
const PAID_LEVELS: u8 = 2;

impl<I: AnyIr, T: Target, M: Finder<I>> Run<'_, I, T, M> {
    /// The cheapest class of registers. Of equals it is the last, since a subclass is at least as good as its class.
    #[inline]
    pub(super) fn cheapest_register(&self, node: usize) -> Option<u8> {
        let holders = self.selection.table(self.selector.nodes.all[node].table).holders;
        let rank = |class: u8| u64::from(self.label_at(node, class).cost) << 8 | u64::from(!class);
        let best = each(self.registers() & holders).map(rank).min()?;
        (best >> 8 != NEVER.into()).then_some(!best as u8)
    }

    #[inline(always)]
    pub(super) fn pay_cheapest(&mut self, node: usize) {
        if self.selector.nodes.all[node].paid == 0
            && let Some(class) = self.cheapest_register(node)
        {
            self.pay_node(node, class, PAID_LEVELS);
        }
    }

    /// Takes it that a node will be built in a class, and so costs its users nothing there.
    #[inline(always)]
    pub(super) fn pay(&mut self, node: usize, class: u8, levels: u8) {
        let Label { way, index, .. } = *self.label_at(node, class);
        // To pay for a class of operands is to pay for the member that the node is.
        let class = if way == Way::Included && !self.is_register(class) { index as u8 } else { class };
        let is_immediate = way == Way::Given || self.selection.included_immediates >> class & 1 == 1;
        if self.selector.nodes.all[node].paid >> class & 1 == 0 && !is_immediate {
            self.pay_node(node, class, levels);
        }
    }

    fn pay_node(&mut self, node: usize, class: u8, levels: u8) {
        self.make_final(node, class, levels);
        // Any other class should come from this one. Only if none can is the instruction repeated.
        let Node { traits, paid, .. } = self.selector.nodes.all[node];
        if traits.contains(Traits::UNIQUE) && paid != 0 {
            for other in each(self.registers() & !paid) {
                self.label_mut(node, other).cost = self.label_at(node, other).cost.max(NEVER / 2);
            }
        }
        self.relax(node, paid);
    }

    /// Makes a register's label final, with the labels of the same node that it rests on.
    #[inline(always)]
    fn make_final(&mut self, node: usize, mut class: u8, levels: u8) {
        let mut is_final = false;
        while self.selector.nodes.all[node].paid >> class & 1 == 0 {
            let (is_register, Label { way, index, .. }) = (self.is_register(class), *self.label_at(node, class));
            is_final |= is_register;
            self.selector.nodes.all[node].paid |= ClassSet::from(is_final) << class;
            if is_register {
                self.label_mut(node, class).cost = 0;
            }
            class = match way {
                Way::Given => return,
                Way::Included => index as u8,
                Way::Chain => self.selection.rules[index as usize].leaves[0].1,
                Way::Offer => {
                    let (offer, rule) = self.offer(index);
                    if let Some(levels) = levels.checked_sub(is_register.into()) {
                        rule.leaves.iter().for_each(|&(slot, class)| self.pay(self.leaf(offer, slot), class, levels));
                    }
                    return;
                }
            };
        }
    }
}
