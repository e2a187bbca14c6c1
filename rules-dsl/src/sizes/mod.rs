//! The bit-size validator.
//!
//! The search is solved by union-find, because a variable ties distant nodes together. A replacement is a tree over
//! classes that it may not change, so one walk up and down sizes it.

mod advice;
mod built;
mod search;
mod wording;

use std::cell::OnceCell;

use rules_runtime::Sizes;
use rules_runtime::internal::Size;

use crate::diagnostic::Diagnostic;
use crate::model::{NodeId, RuleSet, Terms};
use crate::source::Span;
pub use advice::{does_arithmetic, usual_size};

/// What a term beside the search is for, which decides its size and lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A replacement: the size and lanes of the search's root.
    Result,
    /// The same, but computed lane by lane and not built.
    Meaning,
    /// One lane of a meaning.
    Lane,
    /// A guard or the like: 1 bit.
    Test,
}

/// A place that limits a class's size, and how.
#[derive(Clone, Copy, Debug)]
struct Limit {
    sizes: Sizes,
    node: NodeId,
    cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    /// The node's `@`.
    Annotation,
    /// The node is the result of its opcode.
    Result,
    /// The node is an operand of this node.
    OperandOf(NodeId),
    /// The node is `True`, `False` or a float.
    Literal,
    /// The node has the condition of this index.
    Condition(usize),
    /// The node is a guard or the like.
    Test,
}

struct Checker<'a> {
    set: &'a RuleSet,
    terms: &'a mut Terms,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// For each class, what fixes its size, if anything does.
    pins: Vec<Option<Limit>>,
    /// For each class, whether an error has made its size meaningless.
    broken: Vec<bool>,
    /// Each open size that was reported for meeting a number, with that number.
    pinned: Vec<[Size; 2]>,
    /// For each node, the one that reads it. Only advice needs it.
    users: OnceCell<Vec<Option<NodeId>>>,
}

/// Gives every node its class, and reports all that is wrong with the sizes.
pub fn check(set: &RuleSet, terms: &mut Terms, roots: &[(NodeId, Role)], diagnostics: &mut Vec<Diagnostic>) {
    let errors_before = diagnostics.len();
    let (pins, broken, pinned, users) = Default::default();
    let mut checker = Checker { set, terms, diagnostics, pins, broken, pinned, users };
    checker.solve_search();
    for &(root, role) in roots {
        checker.size_term(root, role);
    }
    if checker.diagnostics.len() == errors_before {
        checker.restrict_to_matchable();
        checker.restrict_to_buildable();
    }
}

impl Checker<'_> {
    fn head(&self, node: NodeId) -> Span {
        self.terms.nodes[node].head
    }
}
