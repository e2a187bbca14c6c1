//! The driver's side table: which instructions are alive, how often each is used, and what replaced the others.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::demands::{Demands, may_demand};
use super::users::Users;
use crate::flags::Flags;
use crate::ir::{Def, Ir};
use crate::leading::{each_read, trailing};
use crate::matcher::Class;
use crate::operand::{Operand, Value};
use crate::{arena, facts};

pub(super) const LIVE: u8 = 1;
/// Replaced: `uses` holds the successor's id.
pub(super) const FORWARDED: u8 = 2;
/// A move, a vector or a vector constant, which arithmetic users may read through.
pub(super) const COPY: u8 = 4;
/// Anything but a constant that has been cleaned.
pub(super) const VARYING: u8 = 8;
/// Has an effect, so it lives without uses.
const PINNED: u8 = 16;
/// On the worklist.
const QUEUED: u8 = 32;
/// For a walk that visits each node once. The walk clears it again.
pub(super) const SEEN: u8 = 64;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Node {
    pub uses: u32,
    /// The index in the layout. A new instruction has that of the one it replaces.
    pub position: u32,
    pub class: Class,
    pub marks: u8,
    /// The flags that it has because of what reads it.
    pub demanded: Flags,
    /// The only user, plus 1, if that is left out of the table of duplicates. It can have none until there is a second.
    parked: u32,
}

impl Node {
    #[inline]
    pub(super) fn park(&mut self, user: Value) {
        self.parked = user.0 + 1;
    }
}

#[derive(Debug, Default)]
pub(crate) struct Graph {
    pub(super) nodes: Vec<Node>,
    pub(super) users: Users,
    pub(super) demands: Demands,
    pub facts: facts::Cache,
    /// Instructions at which a rule may fire, by position.
    queue: BinaryHeap<Reverse<(u32, Value)>>,
    stack: Vec<Value>,
    /// Parked instructions that may have a duplicate now.
    pub(super) unparked: Vec<Value>,
    /// How many values there were before this run.
    pub(super) first_new: usize,
    /// Whether the survey found instructions that nothing needs.
    pub(super) has_dead: bool,
    /// Whether anything was replaced or redirected since.
    pub(super) changed: bool,
    /// Whether the sweep is over, so that no use is a copy or duplicate that has yet to be merged.
    pub uses_are_final: bool,
    /// Whether all inexact rules are off.
    pub is_exact: bool,
}

impl Graph {
    #[inline]
    pub fn node(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }

    #[inline]
    pub(super) fn node_mut(&mut self, value: Value) -> &mut Node {
        &mut self.nodes[value.index()]
    }

    #[inline]
    pub(super) fn has(&self, value: Value, marks: u8) -> bool {
        self.node(value).marks & marks != 0
    }

    /// Finds what effects depend on, and counts its uses.
    pub(super) fn survey<I: Ir>(&mut self, ir: &I, order: &[Value]) {
        self.first_new = ir.value_count();
        self.nodes.clear();
        self.nodes.resize(self.first_new, Node::default());
        self.unparked.clear();
        self.users.clear();
        self.facts.clear();
        self.uses_are_final = false;
        let (mut dead, mut rest) = (0, order);
        while let Some(phi) = count_uses(ir, &mut self.nodes, &mut rest, &mut dead, &mut self.demands.readers) {
            dead -= self.revive(ir, phi) - 1;
        }
        self.mark_demands(ir);
        (self.has_dead, self.changed) = (dead != 0, false);
    }

    /// Marks a phi live, with all that it reads from later in the layout, which the survey has passed as dead.
    fn revive<I: Ir>(&mut self, ir: &I, phi: Value) -> usize {
        let (mut revived, horizon) = (0, self.node(phi).position);
        self.stack.push(phi);
        while let Some(value) = self.stack.pop() {
            self.node_mut(value).marks |= LIVE | VARYING;
            revived += 1;
            if may_demand(ir.def(value)) {
                self.demands.readers.push(value);
            }
            for index in 0..ir.operand_count(value) {
                let operand = ir.operand(value, index).value;
                let node = self.node_mut(operand);
                node.uses += 1;
                if node.uses == 1 && node.marks & LIVE == 0 && node.position > horizon {
                    self.stack.push(operand);
                }
            }
        }
        revived
    }

    /// Enters an instruction that was just made, at the position of `anchor`.
    #[inline]
    pub(super) fn adopt<I: Ir>(&mut self, ir: &I, value: Value, anchor: Value) {
        assert!(value.index() >= self.nodes.len(), "the new instruction {value:?} has an id that is not new");
        let node = Node { position: self.node(anchor).position, marks: LIVE | VARYING, ..Node::default() };
        arena::pad(&mut self.nodes, value.index());
        arena::push(&mut self.nodes, node);
        each_read(ir, value, |index, operand| self.add_use(operand, value, index));
        if may_demand(ir.def(value)) {
            self.add_demands_of(ir, value);
        }
    }

    /// Whether an id from [`Graph::first_new`] on is that of an instruction which has not been cleaned yet.
    pub(super) fn was_made(&self, value: Value) -> bool {
        self.nodes.get(value.index()).is_some_and(|node| node.marks & LIVE != 0)
    }

    /// The value that stands for `value` now.
    #[inline]
    pub(super) fn current(&mut self, value: Value) -> Value {
        current(&mut self.nodes, value)
    }

    /// Makes one operand of `user` read something else.
    pub(super) fn redirect<I: Ir>(&mut self, ir: &mut I, user: Value, index: usize, operand: Operand) {
        let old = ir.operand(user, index).value;
        ir.set_operand(user, index, operand);
        self.add_use(operand.value, user, index);
        self.release(old);
        self.bury(ir);
        self.changed = true;
    }

    /// Hands all uses of `old` to `new`, and drops what that leaves dead. The users still name `old`.
    pub(super) fn forward<I: Ir>(&mut self, ir: &I, old: Value, new: Value) {
        let node = self.node_mut(old);
        let uses = std::mem::replace(&mut node.uses, new.0);
        node.marks = FORWARDED;
        let demanded = node.demanded;
        if demanded != Flags::NONE {
            self.demand(ir, new, demanded);
        }
        self.gain_uses(new, uses);
        self.stack.push(old);
        self.bury(ir);
        self.changed = true;
    }

    #[inline(always)]
    fn add_use(&mut self, value: Value, user: Value, index: usize) {
        self.users.link(value, user, index);
        self.gain_uses(value, 1);
    }

    #[inline(always)]
    fn gain_uses(&mut self, value: Value, uses: u32) {
        let node = &mut self.nodes[value.index()];
        node.uses += uses;
        if let Some(user) = std::mem::take(&mut node.parked).checked_sub(1) {
            self.unparked.push(Value(user));
        }
        self.uses_changed(value);
    }

    /// Takes one use from a value. If it dies of that, it is left on the stack.
    #[inline(always)]
    fn release(&mut self, value: Value) {
        let value = self.current(value);
        let node = self.node_mut(value);
        node.uses -= 1;
        if node.uses == 0 && node.marks & PINNED == 0 {
            node.marks &= !LIVE;
            self.stack.push(value);
        } else {
            self.uses_changed(value);
        }
    }

    /// Releases the operands of each dead value on the stack.
    #[inline]
    fn bury<I: Ir>(&mut self, ir: &I) {
        while let Some(value) = self.stack.pop() {
            each_read(ir, value, |_, operand| self.release(operand));
        }
    }

    /// Puts an instruction on the worklist.
    #[inline]
    pub(super) fn enqueue(&mut self, value: Value) {
        let node = &mut self.nodes[value.index()];
        if node.marks & (LIVE | QUEUED) == LIVE {
            node.marks |= QUEUED;
            self.queue.push(Reverse((node.position, value)));
        }
    }

    /// Takes the earliest live instruction from the worklist.
    pub(super) fn dequeue(&mut self) -> Option<Value> {
        while let Some(Reverse((_, value))) = self.queue.pop() {
            self.node_mut(value).marks &= !QUEUED;
            if self.has(value, LIVE) {
                return Some(value);
            }
        }
        None
    }
}

/// Takes instructions from the end of `rest` until one is a live phi, and adds those that seem dead to `dead`. Those that
/// may demand something of their operands go into `readers`.
#[inline(never)]
fn count_uses<I: Ir>(
    ir: &I,
    nodes: &mut [Node],
    rest: &mut &[Value],
    dead: &mut usize,
    readers: &mut Vec<Value>,
) -> Option<Value> {
    for (position, &value) in rest.iter().enumerate().rev() {
        let (def, node) = (ir.def(value), &mut nodes[value.index()]);
        let is_pinned = matches!(def, Def::Branch | Def::Effect);
        node.position = position as u32;
        if node.uses | u32::from(is_pinned) == 0 {
            *dead += 1;
            continue;
        }
        if matches!(def, Def::Phi) {
            *rest = &rest[..position];
            return Some(value);
        }
        node.marks = LIVE | VARYING | (u8::from(is_pinned) * PINNED);
        if may_demand(def) {
            readers.push(value);
        }
        let leading = ir.leading_operands(value);
        for (index, operand) in (0..).zip(leading.values) {
            nodes[operand.index()].uses += u32::from(index < leading.count);
        }
        if leading.has_more() {
            trailing(ir, value).for_each(|operand| nodes[operand.index()].uses += 1);
        }
    }
    None
}

/// The value that stands for `value` now.
#[inline(always)]
fn current(nodes: &mut [Node], value: Value) -> Value {
    let node = &nodes[value.index()];
    let next = std::hint::select_unpredictable(node.marks & FORWARDED == 0, value, Value(node.uses));
    if nodes[next.index()].marks & FORWARDED == 0 { next } else { follow_chain(nodes, value) }
}

/// Each value on the way is made to name the last.
#[cold]
fn follow_chain(nodes: &mut [Node], value: Value) -> Value {
    let mut last = value;
    while nodes[last.index()].marks & FORWARDED != 0 {
        last = Value(nodes[last.index()].uses);
    }
    let mut step = value;
    while step != last {
        step = Value(std::mem::replace(&mut nodes[step.index()].uses, last.0));
    }
    last
}

/// Makes an instruction's operands name the values that replaced them.
#[inline(never)]
pub(super) fn follow_operands<I: Ir>(ir: &mut I, nodes: &mut [Node], user: Value) {
    ir.rename_operands(user, |value| current(nodes, value));
}
