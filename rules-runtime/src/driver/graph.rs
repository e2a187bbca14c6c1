//! The driver's side table: which instructions are alive, how often each is used, and what replaced the others.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::users::Users;
use crate::facts;
use crate::ir::{Def, Ir};
use crate::matcher::Class;
use crate::operand::{Operand, Value};

pub(super) const LIVE: u8 = 1;
/// Replaced: `uses` holds the successor's id.
pub(super) const FORWARDED: u8 = 2;
/// A move, a vector or a vector constant, which arithmetic users may read through.
pub(super) const COPY: u8 = 4;
pub(super) const CONSTANT: u8 = 8;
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
}

#[derive(Debug, Default)]
pub(crate) struct Graph {
    pub(super) nodes: Vec<Node>,
    pub(super) users: Users,
    pub facts: facts::Cache,
    /// Instructions at which a rule may fire, by position.
    queue: BinaryHeap<Reverse<(u32, Value)>>,
    stack: Vec<Value>,
    /// How many values there were before this run.
    pub(super) first_new: usize,
    pub(super) changed: bool,
    /// Whether the sweep is over, so that no use is a copy or duplicate that has yet to be merged.
    pub uses_are_final: bool,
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
        self.users.clear();
        self.facts.clear();
        self.uses_are_final = false;
        let (mut live, mut nodes) = (0, &mut self.nodes[..]);
        for (position, &value) in order.iter().enumerate().rev() {
            let def = ir.def(value);
            let node = &mut nodes[value.index()];
            node.position = position as u32;
            if matches!(def, Def::Branch | Def::Effect) {
                node.marks = PINNED;
            } else if node.uses == 0 {
                continue;
            }
            if def == Def::Phi {
                live += self.revive(ir, value);
                nodes = &mut self.nodes;
                continue;
            }
            node.marks |= LIVE;
            live += 1;
            ir.each_operand(value).for_each(|operand| nodes[operand.value.index()].uses += 1);
        }
        self.changed = live != order.len();
    }

    /// Marks a phi live, with all that it reads from later in the layout, which the survey has passed as dead.
    fn revive<I: Ir>(&mut self, ir: &I, phi: Value) -> usize {
        let (mut revived, horizon) = (0, self.node(phi).position);
        self.stack.push(phi);
        while let Some(value) = self.stack.pop() {
            self.node_mut(value).marks |= LIVE;
            revived += 1;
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
    pub(super) fn adopt<I: Ir>(&mut self, ir: &I, value: Value, anchor: Value) {
        assert!(value.index() >= self.nodes.len(), "the new instruction {value:?} has an id that is not new");
        self.nodes.resize(value.index(), Node::default());
        self.nodes.push(Node { position: self.node(anchor).position, marks: LIVE, ..Node::default() });
        for index in 0..ir.operand_count(value) {
            self.add_use(ir.operand(value, index).value, value, index);
        }
    }

    /// Whether an id from [`Graph::first_new`] on is that of an instruction which has not been cleaned yet.
    pub(super) fn was_made(&self, value: Value) -> bool {
        self.nodes.get(value.index()).is_some_and(|node| node.marks & LIVE != 0)
    }

    /// The value that stands for `value` now.
    #[inline]
    pub(super) fn current(&mut self, value: Value) -> Value {
        let mut last = value;
        while self.has(last, FORWARDED) {
            last = Value(self.node(last).uses);
        }
        let mut step = value;
        while step != last {
            step = Value(std::mem::replace(&mut self.node_mut(step).uses, last.0));
        }
        last
    }

    /// Makes one operand of `user` read something else.
    pub(super) fn redirect<I: Ir>(&mut self, ir: &mut I, user: Value, index: usize, operand: Operand) {
        let old = ir.operand(user, index).value;
        ir.set_operand(user, index, operand);
        self.add_use(operand.value, user, index);
        self.stack.push(old);
        self.release(ir);
        self.changed = true;
    }

    /// Hands all uses of `old` to `new`, and drops what that leaves dead. The users still name `old`.
    pub(super) fn forward<I: Ir>(&mut self, ir: &I, old: Value, new: Value) {
        let node = self.node_mut(old);
        let uses = std::mem::replace(&mut node.uses, new.0);
        node.marks = FORWARDED;
        self.node_mut(new).uses += uses;
        self.uses_changed(new);
        self.stack.extend(ir.each_operand(old).map(|operand| operand.value));
        self.release(ir);
        self.changed = true;
    }

    fn add_use(&mut self, value: Value, user: Value, index: usize) {
        self.node_mut(value).uses += 1;
        self.users.link(value, user, index);
        self.uses_changed(value);
    }

    /// Takes one use from each value on the stack, and from the operands of those that die of it.
    fn release<I: Ir>(&mut self, ir: &I) {
        while let Some(value) = self.stack.pop() {
            let value = self.current(value);
            let node = self.node_mut(value);
            node.uses -= 1;
            if node.uses == 0 && node.marks & PINNED == 0 {
                node.marks &= !LIVE;
                self.stack.extend(ir.each_operand(value).map(|operand| operand.value));
            } else {
                self.uses_changed(value);
            }
        }
    }

    /// Puts an instruction on the worklist.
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
