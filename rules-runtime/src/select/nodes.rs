//! What the selector notes of each lane of each value: its node, and a label for each class.

use super::target::ClassSet;
use crate::ir::{Operand, Swizzle, Value};

/// The cost of what no rule gives.
pub(super) const NEVER: u32 = u32::MAX;

/// One lane of a value that is no copy.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub value: Value,
    pub lane: u8,
    /// Its part of [`Slots::offers`](crate::matching::Slots::offers).
    pub offers: (u32, u32),
    /// How many effects and starts of blocks come before it.
    pub epoch: u32,
    /// The classes whose labels are final, since it is paid for.
    pub paid: ClassSet,
    /// The classes in which it has a register, and of those the ones whose instructions are not built yet.
    pub needed: ClassSet,
    pub unbuilt: ClassSet,
    /// Its type, as an index of the selection's tables.
    pub table: u8,
    pub traits: Traits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Traits(u8);

bitflags::bitflags! {
    impl Traits: u8 {
        /// It has an effect, and so is built whether or not its result is needed.
        const PINNED = 1;
        /// It has an effect or reads memory, and so is built only once.
        const UNIQUE = 1 << 1;
        /// `Emit::other` defines it.
        const GIVEN = 1 << 2;
        /// A user's instruction has taken over its trap.
        const SUNK = 1 << 3;
        /// No rule can cover it, and `Emit::other` gets it even if nothing needs its result.
        const OTHER = 1 << 4;
    }
}

impl Node {
    #[inline(always)]
    pub fn new(value: Value, lane: u8, epoch: u32, table: u8, traits: Traits) -> Node {
        Node { value, lane, offers: (0, 0), epoch, paid: 0, needed: 0, unbuilt: 0, table, traits }
    }

    /// The operand that reads it.
    #[inline(always)]
    pub fn read(&self) -> Operand {
        Operand { value: self.value, swizzle: Swizzle::new(&[self.lane]) }
    }
}

/// How a node gets into a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    /// The user's `Emit` defines it, or it is an immediate.
    Given,
    /// By the match with the label's index.
    Offer,
    /// As it is in the class with the label's index.
    Included,
    /// From another class, by the chain rule with the label's index.
    Chain,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Label {
    pub cost: u32,
    pub way: Way,
    pub index: u32,
    /// How many instructions and constants the rule and its forms match.
    pub size: u8,
    /// How many immediates of the limited class an instruction gets, at most, if it has this as an operand.
    pub limited: u8,
}

impl Label {
    pub const NONE: Label = Label { cost: NEVER, way: Way::Given, index: 0, size: 0, limited: 0 };
    pub const GIVEN: Label = Label { cost: 0, ..Label::NONE };

    /// The lower is the better.
    #[inline(always)]
    pub fn rank(&self) -> u64 {
        u64::from(self.cost) << 8 | u64::from(!self.size)
    }
}

/// The nodes of one function, in the order of its layout.
#[derive(Debug, Default)]
pub(super) struct Nodes {
    pub all: Vec<Node>,
    /// For each node, one for each class and then one for an instruction without a result.
    pub labels: Vec<Label>,
    /// For each value, the place of its first lane in `sources`.
    first_lane: Vec<u32>,
    /// For each lane of each value, the node that it comes from through moves and vectors.
    sources: Vec<u32>,
}

impl Nodes {
    /// Node 0 stands for all that no class can hold, such as attributes and states of memory. It has these labels.
    pub fn reset(&mut self, values: usize, table: u8, blank: &[Label]) {
        self.all.clear();
        self.labels.clear();
        self.sources.clear();
        self.first_lane.clear();
        self.first_lane.resize(values, 0);
        self.add(Node::new(Value(u32::MAX), 0, 0, table, Traits::empty()), blank);
    }

    /// The lanes that are added next are those of this value.
    #[inline(always)]
    pub fn start_value(&mut self, value: Value) {
        self.first_lane[value.index()] = self.sources.len() as u32;
    }

    #[inline(always)]
    pub fn add(&mut self, node: Node, labels: &[Label]) -> usize {
        self.sources.push(self.all.len() as u32);
        self.all.push(node);
        self.labels.extend_from_slice(labels);
        self.all.len() - 1
    }

    /// Adds a lane that is a copy of an operand's first.
    #[inline]
    pub fn add_copy(&mut self, read: Operand) {
        self.sources.push(self.of(read) as u32);
    }

    /// The node that an operand's first lane comes from.
    #[inline(always)]
    pub fn of(&self, read: Operand) -> usize {
        self.sources[self.first_lane[read.value.index()] as usize + usize::from(read.swizzle.lane(0))] as usize
    }

    /// The nodes of a value's own lanes. A copy has none, nor has what is dead.
    #[inline]
    pub fn own(&self, value: Value) -> std::ops::Range<usize> {
        let first = self.of(Operand::scalar(value));
        first..first + self.all[first..].iter().take_while(|node| node.value == value).count()
    }
}
