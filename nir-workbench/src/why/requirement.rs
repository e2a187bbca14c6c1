//! A requirement that is not met, in words.

use itertools::Itertools;
use rules_dsl::internal::model::{NodeId, Requirement};
use rules_runtime::Def;
use rules_runtime::internal::{AnyOpcode, Clause, TypeClass};

use super::reason::{Compared, Reason};
use crate::listing::{self, Listed};

impl<F: Listed> Compared<'_, F> {
    /// Why the rule's requirement with this index is not met. `node` is the first that it asks about.
    pub(super) fn requirement(&self, index: usize, node: NodeId) -> Reason {
        let (terms, found) = (&self.rule.terms, self.operand(node));
        let (mut span, mut detail) = (terms.nodes[node].head, String::new());
        let (kind, message) = match self.rule.requirements[index] {
            Requirement::Same(_, original) => {
                let (name, first) = (terms.name_of(original), self.operand(original));
                ("variable", format!("`{name}` is {first} in one place and {found} in another"))
            }
            Requirement::SameSize(a, b) | Requirement::SameClass(a, b) => {
                let is_size = matches!(self.rule.requirements[index], Requirement::SameSize(..));
                let kind = if is_size { "size" } else { "type" };
                let [a, b] = [a, b].map(|node| format!("{} is a `:{}`", self.operand(node), self.type_of(node)));
                (kind, format!("{a} and {b}, but `@{}` gives them one {kind}", terms.name_of(node)))
            }
            Requirement::Class(_, class) => {
                detail = self.type_of(node);
                let wanted = match (self.set.names.of_class(class), class) {
                    (Some(name), _) => format!("a `{name}`"),
                    (None, TypeClass::Float) => "a float".to_owned(),
                    (None, _) => "an integer".to_owned(),
                };
                ("type", format!("{found} is a `:{detail}`, and the rule needs {wanted}"))
            }
            Requirement::Not(_, condition) => {
                detail.clone_from(&self.set.conditions[condition].name);
                ("condition", format!("`{detail}` holds of {found}, and the rule has `!{detail}`"))
            }
            Requirement::Call { condition, .. } => ("condition", in_rust(&self.set.opcodes[condition].info.name)),
            Requirement::Legal(_) => {
                let built = self.built_with_legal_clause(index);
                span = terms.nodes[built].head;
                let bits = |id: NodeId| terms.size(id).bits(|slot| self.bits(NodeId::new(slot.into())));
                let operands = terms.nodes[built].operands().map(bits).format(" and ");
                detail = format!("from {operands} to {} bits", bits(built));
                ("size", format!("the replacement's `{}` is not legal {detail}", self.word(built)))
            }
            Requirement::CurrentMemory(_) => {
                let read = terms.nodes[node].user.map_or(found, |read| self.operand(read));
                ("memory", format!("memory may change after {read} reads it, and before the replacement would"))
            }
            Requirement::Unobserved(_) => {
                let value = self.value(node);
                let info = if let Def::Op(op) = self.function.def(value) { Some(op.info()) } else { None };
                let cause = match info {
                    Some(info) if info.form.faults => "it may trap",
                    Some(info) if info.may_trap() => "it may trap, or be read before the next write",
                    _ => "it may be read before the next write",
                };
                ("memory", format!("`{}` must stay, since {cause}", listing::instruction(self.function, value)))
            }
        };
        Reason { kind, message, span, detail, value: Some(self.value(node)) }
    }

    /// The node of the replacement that a [`Requirement::Legal`] comes from. They are in the same order.
    fn built_with_legal_clause(&self, requirement: usize) -> NodeId {
        let (terms, earlier) = (&self.rule.terms, &self.rule.requirements[..requirement]);
        let clauses = |id: NodeId| {
            let apply = terms.nodes[id].apply().filter(|_| terms.nodes[id].decorations.copy_of.is_none());
            let opcode = apply.and_then(|apply| self.set.declaration(apply.operator));
            std::iter::repeat_n(id, opcode.map_or(0, |opcode| opcode.info.clause(Clause::Legal).count()))
        };
        let position = earlier.iter().filter(|it| matches!(it, Requirement::Legal(_))).count();
        terms.preorder(self.rule.replacement).flat_map(clauses).nth(position).unwrap_or(self.rule.replacement)
    }
}

/// The message for a condition that cannot be asked. Only a rule that is switched off gets so far.
pub(super) fn in_rust(condition: &str) -> String {
    format!("`{condition}` is written in Rust, so only compiled rules can ask it")
}
