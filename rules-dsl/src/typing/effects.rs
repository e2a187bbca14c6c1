//! Where a replacement may read and write memory.
//!
//! A proof speaks of states of memory as values, but every new instruction stands where the root did. So a new read
//! must name the state that memory has there, and a write that the replacement leaves out must really go.

use rules_runtime::internal::Access;

use crate::diagnostic::Diagnostic;
use crate::model::{NodeId, NodeKind, Requirement, RuleSet, Terms};
use crate::syntax::Fallible;

struct Effects<'a> {
    set: &'a RuleSet,
    terms: &'a Terms,
}

/// What a matcher must check for the replacement's reads and write to be in order.
pub(super) fn check(set: &RuleSet, terms: &Terms, replacement: NodeId) -> Fallible<Vec<Requirement>> {
    let effects = Effects { set, terms };
    let refuse = |id: NodeId, message: &str, help: &str| {
        Err(Box::new(Diagnostic::error("effect-order", terms.nodes[id].head, message).help(help)))
    };
    let built = |wanted: Access| {
        let own = terms.preorder(replacement).filter(|&id| terms.nodes[id].decorations.copy_of.is_none());
        own.filter(|&id| effects.access(id) == wanted).collect::<Vec<NodeId>>()
    };
    let (reads, writes) = (built(Access::Reads), built(Access::Writes));
    let reuse = "to use one that is matched, name it in the search: `x := (…)`";
    if let Some(&added) = writes.iter().find(|&&write| write != replacement) {
        return refuse(added, "this would add a write; only the root of a replacement can be one", reuse);
    }
    if let Some(&added) = reads.get(terms.search_ids().filter(|&id| effects.access(id) == Access::Reads).count()) {
        return refuse(added, "this would add a read; a replacement has no more than its search", reuse);
    }
    if effects.access(NodeId::ROOT) != Access::Writes {
        let reads = reads.into_iter().filter(|&read| read != replacement || !effects.only_changes_state(read));
        return Ok(reads.map(|read| Requirement::CurrentMemory(effects.slot(effects.state_before(read)))).collect());
    }
    let base = if writes.is_empty() { replacement } else { effects.state_before(replacement) };
    if let Some(&stale) = reads.iter().find(|&&read| effects.slot(effects.state_before(read)) != effects.slot(base)) {
        return refuse(
            stale,
            "this reads a state that memory no longer has",
            "read the state that the replacement goes on from",
        );
    }
    let (mut state, mut dropped) = (effects.state_before(NodeId::ROOT), Vec::new());
    while effects.slot(state) != effects.slot(base) {
        if effects.access(state) != Access::Writes {
            return refuse(
                base,
                "this state of memory does not lead to the root",
                "go on from one that the search's writes do",
            );
        }
        dropped.push(Requirement::Unobserved(state));
        state = effects.state_before(state);
    }
    Ok(dropped)
}

impl Effects<'_> {
    fn access(&self, id: NodeId) -> Access {
        let opcode = self.terms.nodes[id].apply().and_then(|apply| self.set.declaration(apply.operator));
        opcode.map_or(Access::None, |opcode| opcode.info.form.access)
    }

    fn state_before(&self, access: NodeId) -> NodeId {
        self.terms.nodes[access].operands().next_back().expect("memory is the last operand")
    }

    /// The first node of the search that has a node's value, or else the node.
    fn slot(&self, id: NodeId) -> NodeId {
        let node = &self.terms.nodes[id];
        let variable = node.variable().map(|index| self.terms.variables[index].first);
        variable.or(node.decorations.copy_of.map(|original| self.slot(original))).unwrap_or(id)
    }

    /// Whether a read is the root again, but for the state that it names. The IR's instruction then stays as it is.
    fn only_changes_state(&self, read: NodeId) -> bool {
        let [old, new] = [NodeId::ROOT, read].map(|id| &self.terms.nodes[id]);
        let is_same = |(old, new): (NodeId, NodeId)| match (&self.terms.nodes[old].kind, &self.terms.nodes[new].kind) {
            (NodeKind::Constant(a), NodeKind::Constant(b)) => {
                a.literal() == b.literal() && self.terms.size(old) == self.terms.size(new)
            }
            _ => self.slot(old) == self.slot(new),
        };
        old.apply().map(|apply| apply.operator) == new.apply().map(|apply| apply.operator)
            && old.operands().zip(new.operands()).rev().skip(1).all(is_same)
    }
}
