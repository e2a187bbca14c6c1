//! Finding the cheapest rule for each value in each class.

use super::nodes::{Label, NEVER, Node, Traits, Way};
use super::target::{ClassSet, each};
use super::{Run, SelectRule, Target};
use crate::driver::state_of;
use crate::graph::Marks;
use crate::ir::{AnyIr, Def, Layout, Operand, Swizzle, Value};
use crate::matching::{Finder, Match, Offer};
use crate::semantics::{Access, AnyOpcode, Role};

impl<'a, I: AnyIr, T: Target, M: Finder<I>> Run<'a, I, T, M> {
    #[inline(never)]
    pub(super) fn label(&mut self, layout: &Layout) {
        self.start(layout);
        let mut epoch = 0;
        for (_, values) in layout.blocks() {
            epoch += 1;
            let first_node = self.selector.nodes.all.len();
            for &value in values {
                epoch += u32::from(self.label_value(value, epoch, first_node));
            }
            self.selector.block_ends.push(self.selector.nodes.all.len() as u32);
        }
    }

    fn start(&mut self, layout: &Layout) {
        let (selection, selector) = (self.selection, &mut *self.selector);
        selector.graph.demands.are_unread = !selection.finder.data().reads_flags;
        selector.graph.survey(self.ir, &layout.order);
        selector.graph.uses_are_final = true;
        selector.slots.reserve(selection.finder.data().slots);
        selector.slots.offers.clear();
        selector.slots.offered.clear();
        selector.nodes.reset(self.ir.value_count(), selection.unheld_table(), &selection.blank);
        selector.block_ends.clear();
        selector.phis.clear();
    }

    /// Returns whether the value has an effect. `first_node` is that of its block.
    #[inline(always)]
    fn label_value(&mut self, value: Value, epoch: u32, first_node: usize) -> bool {
        let (ir, finder, marks) = (self.ir, &self.selection.finder, self.selector.graph.info(value).marks);
        let (def, is_live) = (ir.def(value), marks.contains(Marks::LIVE));
        let mut traits = if marks.contains(Marks::PINNED) { Traits::PINNED | Traits::UNIQUE } else { Traits::empty() };
        let (class, candidates) = match def {
            Def::Op(op) if is_live => {
                let state = state_of(ir, finder, &self.selector.graph.values, value, op);
                if first_node > 1 {
                    self.pay_for_operands_before(value, first_node);
                }
                if op.is_copy() && (self.has_lanes() || ir.value_type(value).lanes() == 1) {
                    self.selector.graph.info_mut(value).class = state.class;
                    self.label_copy(value, op);
                    return false;
                }
                traits |= match op.info().form.access {
                    _ if !ir.dialect().has_memory => Traits::empty(),
                    Access::None => Traits::empty(),
                    Access::Reads => Traits::UNIQUE,
                    Access::Writes => Traits::PINNED | Traits::UNIQUE,
                };
                (state.class, state.candidates)
            }
            Def::Constant if is_live => {
                let (first, shape) = (ir.constant(value, 0), ir.shape(value));
                let is_uniform = (1..shape.lanes).all(|lane| ir.constant(value, lane) == first);
                let class = finder.constant_class(shape.bits, is_uniform.then_some(first));
                if !ir.value_type(value).class().is_value() {
                    self.selector.graph.info_mut(value).class = class;
                    return false;
                }
                (class, finder.constant_candidates())
            }
            Def::Op(_) | Def::Constant => return false,
            _ => {
                self.label_other(value, def, is_live);
                return traits.contains(Traits::PINNED);
            }
        };
        self.selector.graph.info_mut(value).class = class;
        let (table, first) = (self.table_of(value), self.selector.nodes.all.len());
        let (blank, mut is_covered) = (&self.selection.blank[..self.width()], true);
        self.selector.nodes.start_value(value);
        for lane in 0..self.lane_count(value) {
            let node = self.selector.nodes.add(Node::new(value, lane, epoch, table, traits), blank);
            if is_covered {
                self.find_matches(Operand { value, swizzle: Swizzle::new(&[lane]) }, node, candidates);
                let immediates = if def == Def::Constant { self.label_immediates(node) } else { 0 };
                is_covered = self.relax(node, immediates) & self.registers() != 0 || self.has_register(node);
            }
        }
        let nodes = first..self.selector.nodes.all.len();
        match self.selection.table(table).default {
            Some(default) if !is_covered => nodes.for_each(|node| self.leave_to_user(node, default)),
            Some(_) if self.selector.graph.info(value).uses > 1 => nodes.for_each(|node| self.pay_cheapest(node)),
            _ => {}
        }
        traits.contains(Traits::PINNED)
    }

    #[inline(always)]
    fn table_of(&self, value: Value) -> u8 {
        let ty = self.ir.value_type(value);
        self.selection.table_index(if self.has_lanes() { ty.lane() } else { ty })
    }

    /// To absorb a value from another block is to compute it more often, so it counts as shared.
    #[inline(always)]
    fn pay_for_operands_before(&mut self, user: Value, first_node: usize) {
        for operand in self.ir.each_operand(user) {
            for lane in 0..if self.has_lanes() { operand.swizzle.count() } else { 1 } {
                let node = self.selector.nodes.of(operand.then(Swizzle::new(&[lane])));
                if (1..first_node).contains(&node) {
                    self.pay_cheapest(node);
                }
            }
        }
    }

    /// A move or a vector costs nothing: its users read the nodes of its operands.
    fn label_copy(&mut self, value: Value, op: I::Op) {
        self.selector.nodes.start_value(value);
        for lane in 0..self.lane_count(value) {
            let (index, lane) = if op.info().role == Role::Gather { (lane.into(), 0) } else { (0, lane) };
            self.selector.nodes.add_copy(self.ir.operand(value, index).then(Swizzle::new(&[lane])));
        }
    }

    /// What is no opcode and no constant is for `Emit::other`, unless only the driver has it.
    #[inline]
    fn label_other(&mut self, value: Value, def: Def<I::Op>, is_live: bool) {
        let is_kept = match (def, self.ir.origin(value)) {
            (_, (Some(_), _)) => is_live,
            (_, (None, None)) => false,
            // A parameter always stays, and each result of an unknown instruction stays with that.
            (Def::Opaque, _) => self.ir.each_operand(value).all(|it| self.selector.graph.has(it.value, Marks::LIVE)),
            _ => true,
        };
        if def == Def::Phi {
            self.selector.graph.note_phi(self.ir, value);
            self.selector.phis.extend(is_live.then_some(value));
        }
        if is_kept {
            let index = self.table_of(value);
            let table = self.selection.table(index);
            let (paid, given) = (table.default.map_or(0, |default| 1 << default), &table.given[..self.width()]);
            self.selector.nodes.start_value(value);
            for lane in 0..self.lane_count(value) {
                let node = Node::new(value, lane, 0, index, Traits::UNIQUE | Traits::GIVEN | Traits::OTHER);
                self.selector.nodes.add(Node { paid, ..node }, given);
            }
        }
    }

    /// No rule gives it a register, so `Emit::other` must.
    #[cold]
    fn leave_to_user(&mut self, node: usize, default: u8) {
        each(self.registers()).for_each(|class| *self.label_mut(node, class) = Label::NONE);
        *self.label_mut(node, default) = Label::GIVEN;
        let own = &mut self.selector.nodes.all[node];
        (own.paid, own.traits) = (1 << default, own.traits | Traits::UNIQUE | Traits::GIVEN);
        self.relax(node, ClassSet::MAX);
    }

    #[inline(always)]
    fn find_matches(&mut self, root: Operand, node: usize, candidates: u32) {
        let (finder, selector) = (&self.selection.finder, &mut *self.selector);
        let (candidates, start) = (finder.narrow(candidates, self.ir, root.value), selector.slots.offers.len() as u32);
        if candidates != 0 {
            let options = &finder.data().options;
            finder.find(
                candidates,
                &mut Match::at_lane(self.ir, &mut selector.graph, &mut selector.slots, options, root),
            );
        }
        selector.nodes.all[node].offers = (start, selector.slots.offers.len() as u32);
    }

    #[inline(always)]
    pub(super) fn label_at(&self, node: usize, class: u8) -> &Label {
        &self.selector.nodes.labels[node * self.width() + usize::from(class)]
    }

    #[inline(always)]
    pub(super) fn label_mut(&mut self, node: usize, class: u8) -> &mut Label {
        let place = node * self.width() + usize::from(class);
        &mut self.selector.nodes.labels[place]
    }

    fn has_register(&self, node: usize) -> bool {
        each(self.registers()).any(|class| self.label_at(node, class).cost != NEVER)
    }

    /// A match, by its index, with its rule.
    #[inline(always)]
    pub(super) fn offer(&self, index: u32) -> (Offer, &'a SelectRule) {
        let offer = self.selector.slots.offers[index as usize];
        (offer, &self.selection.rules[offer.rule as usize])
    }

    /// The node that a match has in a slot.
    #[inline(always)]
    pub(super) fn leaf(&self, offer: Offer, slot: u16) -> usize {
        self.selector.nodes.of(self.selector.slots.offered[offer.start as usize + usize::from(slot)])
    }

    /// Works out a node's labels that are not final, from its matches and the labels of their leaves. Those of the classes
    /// in `changed` have yet to be passed on. Returns those classes, and the ones that matches have improved.
    #[inline(always)]
    pub(super) fn relax(&mut self, node: usize, mut changed: ClassSet) -> ClassSet {
        let Node { offers: (start, end), paid, table, traits, .. } = self.selector.nodes.all[node];
        let (table, registers) = (self.selection.table(table), self.registers());
        let closed = if paid != 0 && traits.contains(Traits::UNIQUE) { registers | paid } else { paid };
        let open = (table.holders | 1 << (self.width() - 1)) & !closed;
        for index in start..end {
            let (offer, rule) = self.offer(index);
            let old = *self.label_at(node, rule.goal);
            // A form that is final keeps its rule, but its leaves may have been paid for since.
            let is_own = || registers >> rule.goal & 1 == 0 && (old.way, old.index) == (Way::Offer, index);
            if rule.cost > old.cost || open >> rule.goal & 1 == 0 && !is_own() {
                continue;
            }
            let Some(new) = self.price(index, node) else { continue };
            // Generated code and the interpreter try the orders of commutative operands in different ways.
            let is_less_swapped = || {
                let (other, _) = self.offer(old.index);
                other.rule == offer.rule && offer.swaps < other.swaps
            };
            if new.rank() < old.rank() || new.rank() == old.rank() && old.way == Way::Offer && is_less_swapped() {
                *self.label_mut(node, rule.goal) = new;
                changed |= 1 << rule.goal;
            }
        }
        let width = self.width();
        table.pass_on(&mut self.selector.nodes.labels[node * width..][..width], changed, paid);
        changed
    }

    /// The label that a match gives, if it can be used.
    #[inline(always)]
    pub(super) fn price(&mut self, index: u32, node: usize) -> Option<Label> {
        let (offer, rule) = self.offer(index);
        let can_sink = |&slot: &u16| {
            let nodes = &self.selector.nodes.all;
            let inner = &nodes[self.leaf(offer, slot)];
            self.selector.graph.info(inner.value).uses == 1 && inner.epoch + 1 == nodes[node].epoch
        };
        if rule.chain.is_some() || rule.is_inexact && self.selector.graph.is_exact || !rule.sunk.iter().all(can_sink) {
            return None;
        }
        let (mut cost, mut size, mut limited) = (u64::from(rule.cost), u32::from(rule.size), 0);
        for &(slot, class) in rule.leaves.iter() {
            let leaf = self.label_at(self.leaf(offer, slot), class);
            cost += u64::from(leaf.cost);
            if !self.is_register(class) {
                size += u32::from(leaf.size);
                limited += u32::from(leaf.limited);
            }
        }
        if let Some((_, limit)) = self.selection.limited {
            limited += u32::from(self.selection.computed_limited[offer.rule as usize]);
            if limited > limit.into() && cost < NEVER.into() {
                cost += u64::from(self.cost_of_excess(offer, rule));
            }
        }
        let [size, limited] = [size, limited].map(|count| count.min(u8::MAX.into()) as u8);
        (cost < NEVER.into()).then_some(Label { cost: cost as u32, way: Way::Offer, index, size, limited })
    }
}
