//! The ids of a rule's nodes and size classes. Each indexes a slice as it is.

use std::fmt;
use std::ops::{Index, IndexMut, Range};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// The id at this position.
            pub const fn new(index: usize) -> $name {
                $name(index as u32)
            }

            /// Its position.
            pub const fn index(self) -> usize {
                self.0 as usize
            }

            /// Each entry of a table with its id.
            pub fn enumerate<T>(table: &[T]) -> impl DoubleEndedIterator<Item = ($name, &T)> + Clone {
                table.iter().enumerate().map(|(index, entry)| ($name::new(index), entry))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        id!(@index $name, [T]);
        id!(@index $name, Vec<T>);
    };
    (@index $name:ident, $table:ty) => {
        impl<T> Index<$name> for $table {
            type Output = T;

            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> IndexMut<$name> for $table {
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    };
}

id! {
    /// A node of [`Terms`](super::Terms). For a node of the search, the position is also the matcher's slot.
    NodeId
}

id! {
    /// A [`SizeClass`](super::SizeClass).
    ClassId
}

impl NodeId {
    /// The root of the search.
    pub const ROOT: NodeId = NodeId(0);

    /// The next operand of the same user.
    pub const fn next(self) -> NodeId {
        NodeId(self.0 + 1)
    }
}

/// Consecutive nodes, such as the operands of one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeRange(Range<usize>);

impl NodeRange {
    /// The nodes at these positions.
    pub fn new(positions: Range<usize>) -> NodeRange {
        NodeRange(positions)
    }

    /// The node that is `offset` after the first.
    pub fn at(&self, offset: usize) -> NodeId {
        NodeId::new(self.0.start + offset)
    }

    /// How many nodes come before this one, which must be among them.
    pub fn offset_of(&self, node: NodeId) -> usize {
        node.index() - self.0.start
    }

    /// Whether the node is one of them.
    pub fn contains(&self, node: NodeId) -> bool {
        self.0.contains(&node.index())
    }

    /// All but the first.
    pub fn without_first(self) -> NodeRange {
        NodeRange(self.0.start + 1..self.0.end)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Iterator for NodeRange {
    type Item = NodeId;

    fn next(&mut self) -> Option<NodeId> {
        self.0.next().map(NodeId::new)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl DoubleEndedIterator for NodeRange {
    fn next_back(&mut self) -> Option<NodeId> {
        self.0.next_back().map(NodeId::new)
    }
}

impl ExactSizeIterator for NodeRange {}
