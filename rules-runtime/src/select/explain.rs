//! Which rules the last run chose, and what the others would have cost.

use super::label::NEVER;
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
}

impl<T: Target> Selector<T> {
    /// The rules that the last run built, from the first value to the last. It must have been on these arguments.
    pub fn covers<I: AnyIr, M: Finder<I>>(&mut self, ir: &I, selection: &Selection<T, M>) -> Vec<Cover<T>> {
        let mut chosen = self.code.chosen.clone();
        chosen.reverse();
        chosen.sort_by_key(|(root, ..)| (self.graph.info(root.value).position, root.swizzle.lane(0)));
        let run = &mut Run { ir, selection, width: selection.target.classes.len() + 1, selector: self };
        let cover = |(root, class, rule): (Operand, u8, u32)| {
            let matched =
                run.matches(root).into_iter().filter(|it| it.rule == rule as usize).filter_map(|it| it.cost).min();
            let cost = matched.or(Some(run.label_at(run.node(root), class).cost).filter(|&cost| cost != NEVER));
            run.cover(root, rule, cost)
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
        let mut run = Run { ir, selection, width: selection.target.classes.len() + 1, selector: self };
        run.lanes(value).flat_map(|root| run.matches(root)).collect()
    }
}

impl<I: AnyIr, T: Target, M: Finder<I>> Run<'_, I, T, M> {
    fn matches(&mut self, root: Operand) -> Vec<Cover<T>> {
        let node = self.node(root);
        let (start, end) = self.selector.nodes[node].offers;
        let cover = |index: u32| {
            let (offer, rule) = self.offer(index);
            let cost = self.price(index, node).map(|label| label.cost);
            rule.chain.is_none().then(|| self.cover(root, offer.rule, cost))
        };
        (start..end).filter_map(cover).collect()
    }

    fn cover(&self, root: Operand, number: u32, cost: Option<u32>) -> Cover<T> {
        let rule = &self.selection.rules[number as usize];
        let class = (usize::from(rule.goal) + 1 < self.width).then(|| T::__class(rule.goal));
        Cover { value: root.value, lane: root.swizzle.lane(0), rule: number as usize, class, own_cost: rule.cost, cost }
    }
}
