//! Names in a search that are no plain variables: `_`, `@T` and `x := (…)`.
//!
//! Each later use of `x` becomes a copy of the named term, so that whatever reads a rule as mathematics needs to
//! know nothing of names. Only the matcher and the builder go by [`Decorations::copy_of`].

use rules_runtime::internal::Type;

use super::fail;
use super::terms::{Side, TermBuilder};
use crate::diagnostic::Diagnostic;
use crate::expand::{Value, ValueKind};
use crate::limits;
use crate::model::{Apply, Decorations, NodeId, NodeKind};
use crate::source::Span;
use crate::syntax::{Fallible, past_limit};

/// The variable that is a new one each time.
pub const WILDCARD: &str = "_";

impl TermBuilder<'_> {
    /// Fills a node from `name := term`.
    pub(super) fn name_match(
        &mut self,
        id: NodeId,
        [name, term]: [&Value; 2],
        read_as: Option<Type>,
    ) -> Fallible<NodeKind> {
        let text = name.text()?;
        if self.side != Side::Search {
            return fail("misplaced-mark", name.span, "`:=` names a part of a match, so it belongs in the search");
        }
        if !matches!(term.kind, ValueKind::Tuple(_)) || text == WILDCARD {
            return fail("misplaced-mark", name.span, "`:=` gives a name to `('opcode', operand, …)`");
        }
        self.fill(id, term, read_as);
        let variable = self.variables.get(text).map(|&index| self.terms.variables[index].first);
        if let Some(first) = variable.or(self.named.get(text).copied()) {
            let error = Diagnostic::duplicate("name", text, name.span, self.terms.nodes[first].span);
            return Err(Box::new(error.help("put `:=` at the first place where the name stands")));
        }
        self.named.insert(text.to_owned(), id);
        self.terms.nodes[id].decorations.name = Some(text.to_owned());
        Ok(self.terms.nodes[id].kind.clone())
    }

    /// Fills a node with a copy of the match that has this name.
    pub(super) fn reuse(&mut self, id: NodeId, name: &str, original: NodeId) -> Fallible<NodeKind> {
        let span = self.terms.nodes[id].span;
        if original == NodeId::ROOT && self.side == Side::Replacement {
            return fail(
                "unbound-variable",
                span,
                format!("`{name}` is what the rule replaces, so the replacement cannot read it"),
            );
        }
        let mut pending = vec![(id, original)];
        while let Some((copy, original)) = pending.pop() {
            let mut node = self.terms.nodes[original].clone();
            let gives_vector = |apply: &Apply| self.set.signature(apply.operator).result.is_vector();
            if node.swizzle.is_some() || node.kind.apply().is_some_and(gives_vector) && !self.set.dialect.is_typed() {
                return fail(
                    "lanes-conflict",
                    span,
                    format!("`{name}` has a swizzle or makes a vector, so it cannot be used again"),
                );
            }
            if self.terms.nodes.len() > 2 * limits::RULE_NODES {
                return Err(past_limit(span, format!("this has more than {} nodes", limits::RULE_NODES)));
            }
            if let NodeKind::Apply(apply) = &mut node.kind {
                let operands = self.reserve(apply.operands.len(), span);
                pending.extend(operands.clone().zip(std::mem::replace(&mut apply.operands, operands)));
            }
            let name = (copy == id).then(|| name.to_owned());
            node.decorations = Decorations { name, copy_of: Some(original), ..node.decorations };
            (node.span, node.head) = (span, span);
            self.terms.nodes[copy] = node;
        }
        Ok(self.terms.nodes[id].kind.clone())
    }

    /// Gives a node the size of the first that has this size variable.
    pub(super) fn size_variable(&mut self, id: NodeId, name: &str, span: Span) -> Fallible<()> {
        if self.side == Side::Search {
            self.size_variables.entry(name.to_owned()).or_insert(id);
        }
        let Some(&first) = self.size_variables.get(name) else {
            let error = Diagnostic::error("size-invalid", span, format!("there is no size variable `{name}`"));
            return Err(Box::new(error.help(format!("put `@{name}` on what has that size in the search"))));
        };
        self.terms.nodes[id].decorations.size_variable = Some((name.to_owned(), first));
        Ok(())
    }

    /// The node whose size `bit_size(name)` is: a variable, a named match, or the first with that size variable.
    pub(super) fn measured(&self, name: &str, span: Span) -> Fallible<NodeId> {
        match self.named.get(name).or(self.size_variables.get(name)).filter(|_| !self.variables.contains_key(name)) {
            Some(&node) => Ok(node),
            None => Ok(self.terms.variables.get(self.variable(name, span, None)?).map_or(NodeId::ROOT, |it| it.first)),
        }
    }

    /// A new variable for a `_`. A replacement can read it only if the search has no other.
    pub(super) fn wildcard(&mut self, id: NodeId) -> usize {
        let is_first = self.terms.variables.iter().all(|variable| variable.name != WILDCARD);
        self.variables.remove(WILDCARD);
        let index = self.bind(WILDCARD, id);
        if !is_first {
            self.variables.remove(WILDCARD);
        }
        index
    }
}
