//! What name resolution gives: every name is an index, and no size or number of lanes is inferred yet.

use rules_runtime::internal::{Clause, Sizes, Type};
use rules_runtime::{Flags, Swizzle};

use crate::diagnostic::Site;
use crate::expand::Names;
use crate::model::{
    Decorations, Loss, NodeId, NodeKind, NodeRange, Operator, OptionTest, Origin, Pass, Rounding, RuleSet, SelectBlock,
    Test,
};
use crate::source::Span;

/// A file whose names are resolved.
pub struct Resolved {
    /// The prelude, with the file's options and the signatures of its opcodes.
    pub declared: RuleSet,
    pub opcodes: Vec<UntypedOpcode>,
    /// They are numbered after the prelude's conditions.
    pub conditions: Vec<UntypedCondition>,
    /// The terms of all conditions, each with one root. Those of a refused declaration are here too, to be checked.
    pub condition_terms: Vec<(UntypedTerms, Site)>,
    /// For each immediate, the indices of its condition, its target and its class.
    pub immediates: Vec<(usize, usize, u8)>,
    pub passes: Vec<Pass<UntypedRule>>,
    pub selects: Vec<SelectBlock<UntypedRule>>,
    /// What expansion saw of names, for the warnings about accidental variables.
    pub names: Names,
}

/// The meaning and domains of an opcode or conversion.
pub struct UntypedOpcode {
    pub operator: Operator,
    pub site: Site,
    pub has_meaning: bool,
    /// `None` after an error. The search is the opcode applied to its parameters.
    pub terms: Option<UntypedTerms>,
    /// The root and lane of each lane of the result.
    pub results: Vec<(NodeId, Option<u8>)>,
    /// The root of each `where`, with the flag under which it applies.
    pub domains: Vec<(Flags, NodeId)>,
    pub clauses: Vec<(Clause, NodeId)>,
}

pub struct UntypedCondition {
    pub name: String,
    pub operand: Type,
    /// With indices into [`Resolved::condition_terms`]. `None` if its term has an error.
    pub test: Option<Test<usize>>,
    pub origin: Origin,
}

/// A [`Rule`](crate::model::Rule) before typing.
pub struct UntypedRule {
    pub site: Site,
    /// Its tuple, which may be written in a `let` elsewhere.
    pub span: Span,
    /// The first root is the replacement. Its effects follow, and then the guards.
    pub terms: UntypedTerms,
    /// In a `select` block: the target, and the class whose name stands around the replacement.
    pub selects: Option<(usize, Option<u8>)>,
    pub enabled: Option<OptionTest>,
    pub inexact: bool,
    pub rounding: Option<Rounding>,
    pub approximate: bool,
    pub bound: Option<Loss>,
    pub allowed: Vec<(String, Span)>,
    /// An option expression or an `allow` is wrong. The terms are still typed, so that one run shows their errors too.
    pub has_error: bool,
}

/// [`Terms`](crate::model::Terms) before typing. Typing keeps the numbers of nodes and variables.
#[derive(Default)]
pub struct UntypedTerms {
    pub nodes: Vec<UntypedNode>,
    pub search_len: usize,
    pub variables: Vec<UntypedVariable>,
    /// The sizes that the search's root can have, where no opcode tells.
    pub root_sizes: Option<Sizes>,
    /// The terms that follow the search.
    pub roots: Vec<(NodeId, Role)>,
}

/// The fields of a [`RuleNode`](crate::model::RuleNode) that are written in the file.
#[derive(Clone)]
pub struct UntypedNode {
    pub kind: NodeKind,
    pub span: Span,
    pub head: Span,
    pub bits: Option<u8>,
    pub swizzle: Option<Swizzle>,
    pub conditions: Vec<usize>,
    pub decorations: Decorations,
}

pub struct UntypedVariable {
    pub name: String,
    /// Its first occurrence.
    pub first: NodeId,
}

/// What a term beside the search is for, which decides its size and lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is built as instructions, with the size and lanes of the search's root.
    Replacement,
    /// The replacement of a `select` rule, whose register may be wider or narrower than the root.
    Selected,
    /// An instruction that comes before that.
    Effect,
    /// It has the root's size, but is computed lane by lane.
    Meaning,
    /// One lane of a meaning that is written as a list.
    Lane,
    /// A guard, a domain or a condition: 1 bit.
    Test,
}

impl UntypedTerms {
    pub fn search(&self) -> &[UntypedNode] {
        &self.nodes[..self.search_len]
    }

    /// For each node, the one that it is an operand of.
    pub fn users(&self) -> Vec<Option<NodeId>> {
        let mut users = vec![None; self.nodes.len()];
        for (user, node) in NodeId::enumerate(&self.nodes) {
            node.kind.operands().for_each(|operand| users[operand] = Some(user));
        }
        users
    }

    pub fn search_ids(&self) -> NodeRange {
        NodeRange::new(0..self.search_len)
    }
}
