//! Bit-size inference.
//!
//! The search is solved by union-find, because a variable ties distant nodes together. A replacement is a tree over
//! classes that it may not change, so one walk up and down sizes it.

mod advice;
mod built;
mod search;
mod wording;

use std::cell::OnceCell;

use rules_runtime::internal::Size;
use rules_runtime::internal::Sizes;

use crate::diagnostic::Diagnostic;
use crate::model::{ClassId, NodeId, RuleSet, SizeClass};
use crate::resolve::UntypedTerms;
use crate::source::Span;
pub use advice::{does_arithmetic, usual_size};

/// A constraint on the size of a node's class. One that allows a single size is called a *pin*.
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
    terms: &'a UntypedTerms,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// For each node, its class. One that nothing sizes, which is an error, is left in the root's.
    class_of: Vec<ClassId>,
    classes: Vec<SizeClass>,
    /// For each class, what fixes its size, if anything does.
    pins: Vec<Option<Limit>>,
    /// For each class, whether an error has made its size meaningless.
    broken: Vec<bool>,
    /// The pairs of an open size and a number that a `size-pinned` error has named.
    reported_pins: Vec<[Size; 2]>,
    /// For each node, whether it has no size by itself, and will get that of its user.
    awaits_result: Vec<bool>,
    /// Whether the term in hand is built of a target's instructions.
    selects: bool,
    /// For each node, the one that reads it. Only advice needs it.
    users: OnceCell<Vec<Option<NodeId>>>,
}

/// The class of each node, and the classes. All that is wrong with the sizes is added to `diagnostics`.
pub fn infer(set: &RuleSet, terms: &UntypedTerms, diagnostics: &mut Vec<Diagnostic>) -> (Vec<ClassId>, Vec<SizeClass>) {
    let (errors_before, class_of) = (diagnostics.len(), vec![ClassId::new(0); terms.nodes.len()]);
    let (classes, pins, broken, reported_pins, users) = Default::default();
    let awaits_result = vec![false; terms.nodes.len()];
    let mut checker = Checker {
        set,
        terms,
        diagnostics,
        class_of,
        classes,
        pins,
        broken,
        reported_pins,
        awaits_result,
        selects: false,
        users,
    };
    checker.solve_search();
    for &(root, role) in &terms.roots {
        checker.size_term(root, role);
    }
    if checker.diagnostics.len() == errors_before {
        checker.restrict_to_matchable();
        checker.restrict_to_buildable();
    }
    (checker.class_of, checker.classes)
}

impl Checker<'_> {
    fn head(&self, node: NodeId) -> Span {
        self.terms.nodes[node].head
    }
}
