//! The wording of size errors.

use rules_runtime::internal::Sizes;

use super::advice::conversion;
use super::built::{Demand, Known};
use super::{Cause, Checker, Limit};
use crate::diagnostic::Diagnostic;
use crate::model::{ClassId, NodeId, NodeKind};

/// `1 bit`, or `16, 32 or 64 bits`.
pub fn bits(sizes: Sizes) -> String {
    format!("{sizes} bit{}", if sizes.single() == Some(1) { "" } else { "s" })
}

impl Checker<'_> {
    /// A node's variable, opcode or literal.
    pub(super) fn bare_name(&self, node: NodeId) -> String {
        match &self.terms.nodes[node].kind {
            NodeKind::Apply(apply) => self.set.signature(apply.operator).name.to_owned(),
            NodeKind::Variable { index, .. } => self.terms.variables[*index].name.clone(),
            NodeKind::BitSize(of) => format!("bit_size({})", self.bare_name(*of)),
            NodeKind::Constant(constant) => constant.to_string(),
        }
    }

    pub(super) fn name(&self, node: NodeId) -> String {
        format!("`{}`", self.bare_name(node))
    }

    pub(super) fn operands_agree(&self, node: NodeId) -> String {
        format!("the operands of {} have one size", self.name(node))
    }

    pub(super) fn result_agrees(&self, node: NodeId) -> String {
        format!("{} has the size of its operands", self.name(node))
    }

    /// Completes "… has 32 bits ".
    fn reason(&self, limit: Limit) -> String {
        match limit.cause {
            Cause::Annotation => "by its `@`".to_owned(),
            Cause::Result => format!("as the result of {}", self.name(limit.node)),
            Cause::Literal if limit.sizes.single() == Some(1) => "as a boolean".to_owned(),
            Cause::Literal => "to be this float".to_owned(),
            Cause::Condition(index) => format!("to meet `{}`", self.set.conditions[index].name),
            Cause::Test => "as a test".to_owned(),
            Cause::OperandOf(user) => {
                let apply = self.terms.nodes[user].kind.apply();
                let index = self.terms.nodes[user].kind.operands().offset_of(limit.node);
                let parameter = apply
                    .and_then(|apply| self.set.declaration(apply.operator))
                    .map(|opcode| &opcode.parameters[index]);
                match parameter.filter(|name| name.len() > 2) {
                    Some(name) => format!("as the {} of {}", name.replace('_', " "), self.name(user)),
                    None => format!("as operand {} of {}", index + 1, self.name(user)),
                }
            }
        }
    }

    fn with_limit(&self, diagnostic: Diagnostic, limit: Limit) -> Diagnostic {
        let span = if matches!(limit.cause, Cause::OperandOf(_)) {
            self.terms.nodes[limit.node].span
        } else {
            self.head(limit.node)
        };
        diagnostic.label(span, format!("{} {}", bits(limit.sizes), self.reason(limit)))
    }

    /// Labels a limit, and what had left its class with the sizes `left`.
    pub(super) fn limit_labels(&self, diagnostic: Diagnostic, limit: Limit, left: Sizes) -> Diagnostic {
        let class = self.class_of[limit.node];
        let diagnostic = self.with_limit(diagnostic, limit);
        match self.pins[class] {
            Some(pin) => self.with_limit(diagnostic, pin),
            None => diagnostic.label(self.head(self.classes[class].first), format!("otherwise {}", bits(left))),
        }
    }

    /// One node must have two sizes.
    pub(super) fn pinned_twice(&self, has: Limit, wants: Limit) -> Diagnostic {
        // Where an opcode and its own `@` disagree, the message should ask for the opcode's size, which cannot change.
        let (has, wants) =
            if wants.cause == Cause::Annotation && has.node == wants.node { (wants, has) } else { (has, wants) };
        let (name, reason) = (self.name(wants.node), self.reason(wants));
        let message = format!("{name} has {}, but must have {} {reason}", bits(has.sizes), bits(wants.sizes));
        self.conflict(message, wants.node, [has, wants])
    }

    /// Two nodes must have one size, because `rule` says so.
    pub(super) fn clash(&self, rule: &str, node: NodeId, [a, b]: [Limit; 2]) -> Diagnostic {
        self.conflict(
            format!("{rule}, but {} meet{} {}", bits(a.sizes), if a.sizes.0 == 1 { "s" } else { "" }, bits(b.sizes)),
            node,
            [a, b],
        )
    }

    fn conflict(&self, message: String, node: NodeId, [a, b]: [Limit; 2]) -> Diagnostic {
        let error =
            self.with_limit(self.with_limit(Diagnostic::error("size-conflict", self.head(node), message), a), b);
        self.advise_on_conflict(error, [a, b])
    }

    /// The first variable of the search in a class, other than `but`.
    fn variable_in(&self, class: ClassId, but: Option<usize>) -> Option<NodeId> {
        let mut variables = self.terms.variables.iter().enumerate().filter(|(index, _)| Some(*index) != but);
        variables.find(|(_, variable)| self.class_of[variable.first] == class).map(|(_, variable)| variable.first)
    }

    /// The node of the search on which an `@` would fix an open size.
    fn node_to_annotate(&self, open: Known) -> NodeId {
        let own = self.terms.nodes[open.witness].kind.variable().map(|index| self.terms.variables[index].first);
        own.or_else(|| self.variable_in(open.class, None)).unwrap_or(open.witness)
    }

    /// Completes "`b` has ", for a size that the search leaves open.
    fn open_size(&self, open: Known) -> String {
        match self.variable_in(open.class, self.terms.nodes[open.witness].kind.variable()) {
            Some(other) => format!("the size of {}", self.name(other)),
            None => "any size".to_owned(),
        }
    }

    fn with_open(&self, diagnostic: Diagnostic, open: Known) -> Diagnostic {
        let node = self.node_to_annotate(open);
        let size = self.open_size(Known { witness: node, ..open });
        diagnostic.label(self.head(node), format!("{} has {size} here", self.name(node)))
    }

    /// A term has one size where another is wanted.
    pub(super) fn mismatch(&self, found: Known, wanted: Known, demand: Demand) -> Diagnostic {
        let rule = match demand {
            Demand::Operands(node) => self.operands_agree(node),
            Demand::SizeVariable => "a size variable stands for one size".to_owned(),
            Demand::Pin | Demand::Roots => "both sides of a rule have one size".to_owned(),
        };
        let (open, other, pin) = match (self.pins[found.class], self.pins[wanted.class]) {
            (Some(has), Some(wants)) if matches!(demand, Demand::Pin) => return self.pinned_twice(has, wants),
            (Some(a), Some(b)) => return self.clash(&rule, found.witness, [b, a]),
            (None, Some(pin)) => (found, wanted, pin),
            (Some(pin), None) => (wanted, found, pin),
            (None, None) => {
                let (a, b) = (self.name(wanted.witness), self.name(found.witness));
                let message = format!("{rule}, but the search lets {a} and {b} differ");
                let error = Diagnostic::error("size-joined", self.head(found.witness), message)
                    .label(self.head(found.witness), format!("this must have the size of {a}"))
                    .help("convert one of them, or give both one size in the search: a number, or a size variable such as `@T`");
                return self.with_open(self.with_open(error, wanted), found);
            }
        };
        let reason = match demand {
            Demand::Pin => self.reason(pin),
            Demand::Operands(node) => format!("beside {} in {}", self.name(other.witness), self.name(node)),
            Demand::SizeVariable => "by its size variable".to_owned(),
            Demand::Roots if open.witness == NodeId::ROOT => "to agree with the replacement".to_owned(),
            Demand::Roots => "to agree with the search".to_owned(),
        };
        let (name, size) = (self.name(open.witness), self.open_size(open));
        let message = format!("{name} has {size} in the search, but must have {} {reason}", bits(pin.sizes));
        let primary = self.head(if open.witness == NodeId::ROOT { other.witness } else { open.witness });
        let error = self.with_open(self.with_limit(Diagnostic::error("size-pinned", primary, message), pin), open);
        let mut class = self.terms.search_ids().filter(|&node| self.class_of[node] == open.class);
        let is_matched = !(self.classes[open.class].matched & pin.sizes).is_empty();
        if !is_matched || !class.all(|node| self.suits(node, pin.sizes.0)) {
            return error.help(conversion(pin.sizes.0, open.witness == NodeId::ROOT));
        }
        self.offer_size(error, "match only that size", self.node_to_annotate(open), pin.sizes.0)
    }

    /// Nothing gives a size to the unsized operands of `user`, of which `operand` is one.
    pub(super) fn ambiguous(&self, user: NodeId, operand: NodeId) -> Diagnostic {
        let error = Diagnostic::error(
            "size-ambiguous",
            self.head(operand),
            format!("nothing tells the size of {}", self.name(operand)),
        )
        .label(self.head(operand), "no number, variable or root gives this a size")
        .label(self.head(user), format!("{} takes any size here", self.name(user)));
        self.offer_size(error, "give it one", operand, 32)
    }
}
