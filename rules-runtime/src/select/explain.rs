//! Which rules the last run chose, and what the others would have cost.

use super::label::{NEVER, Way};
use super::{Run, Selection, Selector, Target};
use crate::ir::{AnyIr, Operand, Value};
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
        chosen.sort_by_key(|(root, ..)| (self.graph.info(root.value).position, root.swizzle.lane(0)));
        let run = &mut self.before_building(ir, selection);
        let cover = |(root, _, rule): (Operand, u8, u32)| {
            let own = run.matches(root).into_iter().filter(|it| it.rule == rule as usize);
            own.min_by_key(|it| it.cost.unwrap_or(NEVER)).unwrap_or_else(|| run.chain(root, rule))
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
        run.lanes(value).flat_map(|root| run.matches(root)).collect()
    }

    /// The chain rules that the last run had for a value's type.
    pub fn chains<I: AnyIr, M: Finder<I>>(
        &mut self,
        ir: &I,
        selection: &Selection<T, M>,
        value: Value,
    ) -> Vec<Cover<T>> {
        let (mut run, mut chains) = (self.before_building(ir, selection), Vec::new());
        for root in run.lanes(value) {
            let edges = &selection.table(run.selector.nodes[run.node(root)].table).edges;
            chains.extend(edges.iter().filter_map(|edge| Some(run.chain(root, edge.rule?))));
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
        let mut run = Run { ir, selection, width: selection.target.classes.len() + 1, selector: self };
        if std::mem::take(&mut run.selector.is_built) {
            let layout = std::mem::take(&mut run.selector.layout);
            run.label(&layout);
            run.selector.layout = layout;
        }
        run
    }
}

impl<I: AnyIr, T: Target, M: Finder<I>> Run<'_, I, T, M> {
    fn matches(&mut self, root: Operand) -> Vec<Cover<T>> {
        let node = self.node(root);
        let (start, end) = self.selector.nodes[node].offers;
        let cover = |index: u32| {
            let ((offer, rule), cost) = (self.offer(index), self.price(index, node).map(|label| label.cost));
            let mut leaves = rule.leaves.iter().map(|&(slot, class)| (self.slot(offer, slot), class));
            let lacking = leaves.find(|&(leaf, class)| self.label_at(self.node(leaf), class).cost == NEVER);
            let unreachable = lacking.map(|(leaf, class)| (leaf.value, T::__class(class)));
            rule.chain.is_none().then(|| Cover {
                unreachable,
                offer: Some(index),
                ..self.cover(root, offer.rule, cost)
            })
        };
        (start..end).filter_map(cover).collect()
    }

    fn chain(&mut self, root: Operand, number: u32) -> Cover<T> {
        let rule = &self.selection.rules[number as usize];
        let from = rule.leaves[0].1;
        let cost = self.cost_in(self.node(root), from).map(|cost| cost.saturating_add(rule.cost));
        Cover { unreachable: cost.is_none().then(|| (root.value, T::__class(from))), ..self.cover(root, number, cost) }
    }

    /// What it costs to build a node in a class. The label has 0 if the node is shared.
    fn cost_in(&mut self, node: usize, class: u8) -> Option<u32> {
        let label = *self.label_at(node, class);
        match label.way {
            Way::Given => (label.cost != NEVER).then_some(0),
            Way::Offer(index) => self.price(index, node).map(|label| label.cost),
            Way::Edge(edge) => {
                let edge = self.selection.table(self.selector.nodes[node].table).edges[edge as usize];
                self.cost_in(node, edge.from).map(|cost| cost.saturating_add(edge.cost))
            }
        }
    }

    fn cover(&self, root: Operand, number: u32, cost: Option<u32>) -> Cover<T> {
        let (rule, value, lane) = (&self.selection.rules[number as usize], root.value, root.swizzle.lane(0));
        let class = (usize::from(rule.goal) + 1 < self.width).then(|| T::__class(rule.goal));
        Cover { value, lane, rule: number as usize, class, own_cost: rule.cost, cost, unreachable: None, offer: None }
    }
}
