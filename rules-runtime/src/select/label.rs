//! Finding the cheapest rule for each value in each class.

use std::cmp::Reverse;

use super::target::{ClassSet, each};
use super::{Run, SelectRule, Target};
use crate::graph::Marks;
use crate::ir::{AnyIr, Def, Layout, Operand, Value};
use crate::matching::{Finder, Match, Offer};
use crate::semantics::{Access, AnyOpcode};

/// The cost of what no rule gives.
pub(super) const NEVER: u32 = u32::MAX;

/// How many levels of instructions below a shared value are paid for with it. A user that absorbs the value needs their
/// registers too, and finds them free. Any deeper would only make absorbing look dearer than it is.
const PAID_LEVELS: u8 = 2;

/// One lane of a value.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Node {
    /// Its part of [`Slots::offers`](crate::matching::Slots::offers).
    pub offers: (u32, u32),
    /// How many effects and starts of blocks come before it.
    epoch: u32,
    /// The classes whose labels are final, since it is paid for.
    pub paid: ClassSet,
    /// The classes in which it has a register, and of those the ones whose instructions are not built yet.
    pub needed: ClassSet,
    pub unbuilt: ClassSet,
    /// Its type, as an index of the selection's tables.
    pub table: u8,
    /// Whether it has an effect, and so is built whether or not its result is needed.
    pub is_pinned: bool,
    /// Whether it has an effect or reads memory, and so is built only once.
    pub is_unique: bool,
    /// Whether `Emit::other` defines it.
    pub is_given: bool,
    /// Whether a user's instruction has taken over its trap.
    pub is_sunk: bool,
}

/// How a node gets into a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    /// The user's `Emit` defines it, or it is an immediate.
    Given,
    /// By the match with this index.
    Offer(u32),
    /// From another class, by the edge with this index.
    Edge(u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Label {
    pub cost: u32,
    pub way: Way,
    /// Its register, once it is needed.
    pub register: u32,
    /// How many instructions and constants the rule and its forms match.
    size: u8,
    /// How many immediates of the limited class an instruction gets, at most, if it has this as an operand.
    pub limited: u8,
}

impl Label {
    const NONE: Label = Label { cost: NEVER, way: Way::Given, register: 0, size: 0, limited: 0 };
    const GIVEN: Label = Label { cost: 0, ..Label::NONE };

    #[inline]
    fn rank(&self) -> u64 {
        u64::from(self.cost) << 8 | u64::from(!self.size)
    }
}

impl<'a, I: AnyIr, T: Target, M: Finder<I>> Run<'a, I, T, M> {
    pub(super) fn label(&mut self, layout: &Layout) {
        self.start(layout);
        let (mut epoch, mut block_start) = (0, 0);
        for (_, values) in layout.blocks() {
            epoch += 1;
            for &value in values {
                let def = self.ir.def(value);
                // The IR keeps a parameter, and each result of an unknown instruction, though nothing reads it.
                if self.selector.graph.has(value, Marks::LIVE) || matches!(def, Def::Opaque | Def::Phi) {
                    epoch += u32::from(self.label_value(value, def, epoch, block_start));
                }
            }
            block_start += values.len() as u32;
        }
    }

    fn start(&mut self, layout: &Layout) {
        let (ir, has_lanes, selector) = (self.ir, self.has_lanes(), &mut *self.selector);
        selector.graph.survey(ir, &layout.order);
        selector.graph.uses_are_final = true;
        selector.slots.reserve(self.selection.finder.data().slots);
        selector.slots.offers.clear();
        selector.slots.offered.clear();
        let mut count = ir.value_count();
        if has_lanes {
            selector.first_node.resize(count, 0);
            count = layout.order.iter().fold(0, |first, &value| {
                selector.first_node[value.index()] = first as u32;
                first + usize::from(ir.shape(value).lanes.max(1))
            });
        }
        selector.nodes.clear();
        selector.nodes.resize(count, Node::default());
        selector.labels.clear();
        selector.labels.resize(count * self.width, Label::NONE);
    }

    /// Returns whether the value has an effect.
    #[inline]
    fn label_value(&mut self, value: Value, def: Def<I::Op>, epoch: u32, block_start: u32) -> bool {
        let (ir, finder, info) = (self.ir, &self.selection.finder, *self.selector.graph.info(value));
        let (class, candidates) = match def {
            Def::Op(op) => {
                let operands = ir.first_operands(value).values;
                let state = finder.state(op, operands.map(|operand| self.selector.graph.info(operand).class));
                // To absorb a value from another block is to compute it more often, so it counts as shared.
                for operand in ir.each_operand(value) {
                    if self.selector.graph.info(operand.value).position < block_start {
                        self.lanes(operand.value).for_each(|lane| self.pay_cheapest(lane));
                    }
                }
                (state.class, state.candidates)
            }
            Def::Constant => {
                let first = ir.constant(value, 0);
                let is_uniform = self.lanes(value).all(|lane| ir.constant(value, lane.swizzle.lane(0)) == first);
                (finder.constant_class(ir.shape(value).bits, is_uniform.then_some(first)), finder.constant_candidates())
            }
            Def::Phi => {
                self.selector.graph.note_phi(ir, value);
                (0, 0)
            }
            _ => (0, 0),
        };
        self.selector.graph.info_mut(value).class = class;
        let access = match def {
            Def::Op(op) if ir.dialect().has_memory => op.info().form.access,
            _ => Access::None,
        };
        let (is_pinned, ty) = (access == Access::Writes || info.marks.contains(Marks::PINNED), ir.value_type(value));
        let table = self.selection.table_index(if self.has_lanes() { ty.lane() } else { ty });
        let is_selected = matches!(def, Def::Op(op) if !op.is_copy()) || def == Def::Constant && ty.class().is_value();
        let (is_unique, mut is_covered) = (is_pinned || access == Access::Reads, is_selected);
        for root in self.lanes(value) {
            let node = self.node(root);
            self.selector.nodes[node] = Node { epoch, table, is_pinned, is_unique, ..Node::default() };
            if is_covered {
                self.find_matches(root, node, candidates);
                let immediates = if def == Def::Constant { self.label_immediates(root, node) } else { 0 };
                self.relax(node, immediates);
                is_covered = each(self.selection.registers).any(|class| self.label_at(node, class).cost != NEVER);
            }
        }
        match self.selection.table(table).default {
            Some(default) if !is_covered => self.lanes(value).for_each(|root| self.leave_to_user(root, default)),
            Some(_) if info.uses > 1 => self.lanes(value).for_each(|root| self.pay_cheapest(root)),
            _ => {}
        }
        is_pinned
    }

    /// No rule gives it a register, so `Emit::other` must.
    fn leave_to_user(&mut self, root: Operand, default: u8) {
        let node = self.node(root);
        each(self.selection.registers).for_each(|class| *self.label_mut(node, class) = Label::NONE);
        *self.label_mut(node, default) = Label::GIVEN;
        let own = &mut self.selector.nodes[node];
        (own.paid, own.is_unique, own.is_given) = (1 << default, true, true);
        self.relax(node, ClassSet::MAX);
    }

    #[inline]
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
        selector.nodes[node].offers = (start, selector.slots.offers.len() as u32);
    }

    #[inline(always)]
    pub(super) fn label_at(&self, node: usize, class: u8) -> &Label {
        &self.selector.labels[node * self.width + usize::from(class)]
    }

    #[inline(always)]
    pub(super) fn label_mut(&mut self, node: usize, class: u8) -> &mut Label {
        &mut self.selector.labels[node * self.width + usize::from(class)]
    }

    /// A match, by its index, with its rule.
    #[inline(always)]
    pub(super) fn offer(&self, index: u32) -> (Offer, &'a SelectRule) {
        let offer = self.selector.slots.offers[index as usize];
        (offer, &self.selection.rules[offer.rule as usize])
    }

    /// What a match has in a slot.
    #[inline(always)]
    pub(super) fn slot(&self, offer: Offer, slot: u16) -> Operand {
        self.source(self.selector.slots.offered[offer.start as usize + usize::from(slot)])
    }

    /// Gives a constant its labels as an immediate, and returns their classes.
    fn label_immediates(&mut self, root: Operand, node: usize) -> ClassSet {
        let mut found = 0;
        for class in each(self.selection.included_immediates) {
            if self.fits(class, self.bits(root), self.ir.shape(root.value).bits) {
                let limited = self.selection.limited.is_some_and(|(limited, _)| limited == class).into();
                *self.label_mut(node, class) = Label { size: 2 - limited, limited, ..Label::GIVEN };
                found |= 1 << class;
            }
        }
        found
    }

    /// Works out a node's labels that are not final, from its matches and the labels of their leaves. The edges have yet
    /// to pass on those of the classes in `changed`.
    #[inline]
    fn relax(&mut self, node: usize, mut changed: ClassSet) {
        let Node { offers: (start, end), paid, table, is_unique, .. } = self.selector.nodes[node];
        let table = self.selection.table(table);
        let closed = if is_unique && paid != 0 { self.selection.registers } else { paid };
        let open = (table.holders | 1 << (self.width - 1)) & !closed;
        for index in start..end {
            let (offer, rule) = self.offer(index);
            let old = *self.label_at(node, rule.goal);
            // A form that is final keeps its rule, but its leaves may have been paid for since.
            let is_own = || !self.selection.is_register(rule.goal) && old.way == Way::Offer(index);
            if rule.cost > old.cost || open >> rule.goal & 1 == 0 && !is_own() {
                continue;
            }
            let Some(new) = self.price(index, node) else { continue };
            // Generated code and the interpreter try the orders of commutative operands in different ways.
            let is_less_swapped = |way: Way| matches!(way, Way::Offer(other) if self.offer(other).0.rule == offer.rule && offer.swaps < self.offer(other).0.swaps);
            if new.rank() < old.rank() || new.rank() == old.rank() && is_less_swapped(old.way) {
                *self.label_mut(node, rule.goal) = new;
                changed |= 1 << rule.goal;
            }
        }
        let (registers, labels) =
            (self.selection.registers, &mut self.selector.labels[node * self.width..][..self.width]);
        while changed != 0 {
            let mut sources = std::mem::take(&mut changed);
            for (index, edge) in (0..).zip(&table.edges) {
                if sources >> edge.from & !paid >> edge.to & 1 == 0 {
                    continue;
                }
                let from = &labels[usize::from(edge.from)];
                let (size, limited) = if registers >> edge.from & 1 == 1 { (0, 0) } else { (from.size, from.limited) };
                let cost = from.cost.saturating_add(edge.cost);
                let new = Label { cost, way: Way::Edge(index), register: 0, size, limited };
                if cost != NEVER && new.rank() < labels[usize::from(edge.to)].rank() {
                    labels[usize::from(edge.to)] = new;
                    sources |= 1 << edge.to;
                    changed |= table.read_earlier[index as usize];
                }
            }
        }
    }

    /// The label that a match gives, if it can be used.
    #[inline(always)]
    pub(super) fn price(&mut self, index: u32, node: usize) -> Option<Label> {
        let (offer, rule) = self.offer(index);
        let can_sink = |&slot: &u16| {
            let inner = self.slot(offer, slot);
            self.selector.graph.info(inner.value).uses == 1
                && self.selector.nodes[self.node(inner)].epoch + 1 == self.selector.nodes[node].epoch
        };
        if rule.chain.is_some() || rule.is_inexact && self.selector.graph.is_exact || !rule.sunk.iter().all(can_sink) {
            return None;
        }
        let mut label = Label { cost: rule.cost, way: Way::Offer(index), size: rule.size, ..Label::NONE };
        for &(slot, class) in rule.leaves.iter() {
            let leaf = self.label_at(self.node(self.slot(offer, slot)), class);
            label.cost = label.cost.saturating_add(leaf.cost);
            if !self.selection.is_register(class) {
                label.size = label.size.saturating_add(leaf.size);
                label.limited = label.limited.saturating_add(leaf.limited);
            }
        }
        if let Some((_, limit)) = self.selection.limited {
            label.limited = label.limited.saturating_add(self.selection.computed_limited[offer.rule as usize]);
            if label.limited > limit && label.cost != NEVER {
                label.cost = label.cost.saturating_add(self.cost_of_excess(offer, rule));
            }
        }
        (label.cost != NEVER).then_some(label)
    }

    /// The cheapest class of registers. Of equals it is the last, since a subclass is at least as good as its class.
    pub(super) fn cheapest_register(&self, node: usize) -> Option<u8> {
        let rank = |&class: &u8| (self.label_at(node, class).cost, Reverse(class));
        each(self.selection.registers).min_by_key(rank).filter(|&class| self.label_at(node, class).cost != NEVER)
    }

    #[inline]
    fn pay_cheapest(&mut self, read: Operand) {
        let root = self.source(read);
        let node = self.node(root);
        if self.selector.nodes[node].paid == 0 {
            self.cheapest_register(node).into_iter().for_each(|class| self.pay(root, class, PAID_LEVELS));
        }
    }

    /// Takes it that a node will be built in a class, and so costs its users nothing there.
    #[inline]
    pub(super) fn pay(&mut self, root: Operand, class: u8, levels: u8) {
        let node = self.node(root);
        if self.selector.nodes[node].paid >> class & 1 == 0 {
            self.pay_node(node, class, levels);
        }
    }

    fn pay_node(&mut self, node: usize, class: u8, levels: u8) {
        self.make_final(node, class, levels, false);
        // Any other class should come from this one. Only if none can is the instruction repeated.
        let Node { is_unique, paid, .. } = self.selector.nodes[node];
        for other in each(self.selection.registers & !paid).filter(|_| is_unique) {
            self.label_mut(node, other).cost = self.label_at(node, other).cost.max(NEVER / 2);
        }
        self.relax(node, if is_unique { ClassSet::MAX } else { paid });
    }

    /// `is_source` tells that a final label of the same node rests on this one.
    fn make_final(&mut self, node: usize, class: u8, levels: u8, is_source: bool) {
        let (is_register, Node { paid, table, .. }) = (self.selection.is_register(class), self.selector.nodes[node]);
        if paid >> class & 1 == 1 {
            return;
        }
        match self.label_at(node, class).way {
            Way::Given => {}
            Way::Edge(edge) => {
                let from = self.selection.table(table).edges[edge as usize].from;
                self.make_final(node, from, levels, is_source || is_register);
            }
            Way::Offer(index) => {
                let (offer, rule) = self.offer(index);
                if let Some(levels) = levels.checked_sub(is_register.into()) {
                    rule.leaves.iter().for_each(|&(slot, class)| self.pay(self.slot(offer, slot), class, levels));
                }
            }
        }
        self.selector.nodes[node].paid |= ClassSet::from(is_register || is_source) << class;
        if is_register {
            self.label_mut(node, class).cost = 0;
        }
    }

    /// The bits of a lane of a constant.
    pub(super) fn bits(&self, read: Operand) -> u128 {
        self.ir.word(read.value, read.swizzle.lane(0)).into()
    }
}
