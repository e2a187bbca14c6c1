//! Which rules the last run chose, and what the others would have cost.

use super::nodes::{NEVER, Node, Way};
use super::{Run, Selection, Selector, Target};
use crate::ir::{AnyIr, Value};
use crate::matching::Finder;

/// A rule at one lane of one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cover<T: Target> {
    /// The value, as the selector was given it.
    pub value: Value,
    /// Its lane.
    pub lane: u8,
    /// The rule's index in its `select` block.
    pub rule: usize,
    /// The class that it gives, if it has a result.
    pub class: Option<T::Class>,
    /// The cost of the rule's own instructions.
    pub own_cost: u32,
    /// That and the cost of its operands, but for those that are shared. `None` if it matches and cannot be used.
    pub cost: Option<u32>,
    /// An operand that no rule brings into the class in which this one reads it. Without one, a rule that cannot be
    /// used is inexact, or has an instruction that may trap and cannot sink.
    pub unreachable: Option<(Value, T::Class)>,
    /// The index of its match. A chain rule has none.
    offer: Option<u32>,
}

impl<T: Target> Selector<T> {
    /// The rules that the last run built, from the first value to the last. It must have been on these arguments.
    pub fn covers<I: AnyIr, M: Finder<I>>(&mut self, ir: &I, selection: &Selection<T, M>) -> Vec<Cover<T>> {
        let mut chosen = self.code.chosen.clone();
        chosen.reverse();
        chosen.sort_by_key(|&(node, _)| node);
        let run = &mut self.before_building(ir, selection);
        let cover = |(node, rule): (u32, u32)| {
            let own = run.matches(node as usize).into_iter().filter(|it| it.rule == rule as usize);
            own.min_by_key(|it| it.cost.unwrap_or(NEVER)).unwrap_or_else(|| run.chain(node as usize, rule))
        };
        chosen.into_iter().map(cover).collect()
    }

    /// Every match that the last run found at a value, with each order of commutative operands. Chain rules are left out.
    pub fn matches<I: AnyIr, M: Finder<I>>(
        &mut self,
        ir: &I,
        selection: &Selection<T, M>,
        value: Value,
    ) -> Vec<Cover<T>> {
        let mut run = self.before_building(ir, selection);
        run.selector.nodes.own(value).flat_map(|node| run.matches(node)).collect()
    }

    /// The chain rules that the last run had for a value's type.
    pub fn chains<I: AnyIr, M: Finder<I>>(
        &mut self,
        ir: &I,
        selection: &Selection<T, M>,
        value: Value,
    ) -> Vec<Cover<T>> {
        let (mut run, mut chains) = (self.before_building(ir, selection), Vec::new());
        for node in run.selector.nodes.own(value) {
            let edges = &selection.table(run.selector.nodes.all[node].table).edges;
            chains.extend(edges.iter().filter_map(|edge| Some(run.chain(node, edge.rule?))));
        }
        chains
    }

    /// What a cover of the last run has matched at a node of its search. The root is node 0, and the operands of a node
    /// are numbered as `expand --to plan` shows.
    pub fn slot(&self, cover: &Cover<T>, node: usize) -> Option<Value> {
        let offers = &self.slots.offers[cover.offer? as usize..];
        let end = offers.get(1).map_or(self.slots.offered.len(), |next| next.start as usize);
        Some(self.slots.offered[offers[0].start as usize..end].get(node)?.value)
    }

    /// The labels as they were when the rules were chosen. To build a load or a trap is to pay for it, which changes them.
    fn before_building<'a, I: AnyIr, M: Finder<I>>(
        &'a mut self,
        ir: &'a I,
        selection: &'a Selection<T, M>,
    ) -> Run<'a, I, T, M> {
        let mut run = Run { ir, selection, selector: self };
        if std::mem::take(&mut run.selector.is_built) {
            let layout = std::mem::take(&mut run.selector.layout);
            run.label(&layout);
            run.selector.layout = layout;
        }
        run
    }
}

impl<I: AnyIr, T: Target, M: Finder<I>> Run<'_, I, T, M> {
    fn matches(&mut self, node: usize) -> Vec<Cover<T>> {
        let (start, end) = self.selector.nodes.all[node].offers;
        let cover = |index: u32| {
            let ((offer, rule), cost) = (self.offer(index), self.price(index, node).map(|label| label.cost));
            let mut leaves = rule.leaves.iter().map(|&(slot, class)| (self.leaf(offer, slot), class));
            let lacking = leaves.find(|&(leaf, class)| self.label_at(leaf, class).cost == NEVER);
            let unreachable = lacking.map(|(leaf, class)| (self.selector.nodes.all[leaf].value, T::__class(class)));
            rule.chain.is_none().then(|| Cover {
                unreachable,
                offer: Some(index),
                ..self.cover(node, offer.rule, cost)
            })
        };
        (start..end).filter_map(cover).collect()
    }

    fn chain(&mut self, node: usize, number: u32) -> Cover<T> {
        let rule = &self.selection.rules[number as usize];
        let from = rule.leaves[0].1;
        let cost = self.cost_in(node, from).map(|cost| cost.saturating_add(rule.cost));
        Cover {
            unreachable: cost.is_none().then(|| (self.selector.nodes.all[node].value, T::__class(from))),
            ..self.cover(node, number, cost)
        }
    }

    /// What it costs to build a node in a class. The label has 0 if the node is shared.
    fn cost_in(&mut self, node: usize, class: u8) -> Option<u32> {
        let label = *self.label_at(node, class);
        match label.way {
            Way::Given => (label.cost != NEVER).then_some(0),
            Way::Offer => self.price(label.index, node).map(|label| label.cost),
            Way::Included => self.cost_in(node, label.index as u8),
            Way::Chain => self.chain(node, label.index).cost,
        }
    }

    fn cover(&self, node: usize, number: u32, cost: Option<u32>) -> Cover<T> {
        let (rule, Node { value, lane, .. }) = (&self.selection.rules[number as usize], self.selector.nodes.all[node]);
        let class = (usize::from(rule.goal) + 1 < self.width()).then(|| T::__class(rule.goal));
        Cover { value, lane, rule: number as usize, class, own_cost: rule.cost, cost, unreachable: None, offer: None }
    }
}
