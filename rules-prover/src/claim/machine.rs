//! What a `select` rule must keep beside its value: registers and immediates have sizes of their own.
//!
//! An instruction reads the low bits of a wider operand. Above a narrower one it finds what the operand's class
//! promises, or else any bits, which are one more input of the claim.

use rules_dsl::internal::Instance;
use rules_dsl::internal::model::{NodeId, Selected, TargetDecl};
use rules_runtime::internal::Primitive::*;
use rules_runtime::internal::{ClassKind, Extension, Formula};

use super::Value;
use super::builder::{Builder, Results};
use super::conditions::on_one_lane;
use crate::bits::mask;
use crate::graph::{FALSE, TRUE, Term};

/// The register, operand or immediate that holds a node of the replacement.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Holder {
    /// The node, or for a register the node of the search that it is. Equal holders have equal bits.
    pub node: NodeId,
    pub class: u8,
    pub bits: u8,
    pub extension: Extension,
}

fn selected<'a>(instance: &Instance<'a>) -> Option<(&'a Selected, &'a TargetDecl)> {
    instance.rule.selected.as_deref().map(|selected| (selected, &instance.set.targets[selected.target]))
}

/// What holds a node, if that is an operand of a target's opcode or the root of a `select` rule's replacement.
pub fn holder(instance: &Instance<'_>, id: NodeId) -> Option<Holder> {
    let ((selected, target), terms) = (selected(instance)?, &instance.rule.terms);
    let in_class =
        |node, class| Holder { node, class, bits: target.class(class).bits, extension: target.class(class).extension };
    let constants = selected.constants.iter().map(|&(id, class, _)| (id, class));
    let Some((_, class)) = selected.leaves.iter().copied().chain(constants).find(|&(own, _)| own == id) else {
        // What an instruction leaves above its result is for its meaning to say.
        let class = instance.set.machine(terms.nodes[id].apply()?.operator)?.result?;
        return Some(Holder { extension: Extension::Unknown, ..in_class(id, class) });
    };
    let matched = terms.matched(id).filter(|_| target.class(class).is_register());
    Some(in_class(matched.unwrap_or(id), class))
}

/// The class of the rule's result, if it promises something of the bits above that.
pub fn extended_goal(instance: &Instance<'_>) -> Option<Holder> {
    let (selected, target) = selected(instance)?;
    let class = target.info.classes.get(usize::from(selected.data.goal))?;
    let holder = Holder { node: NodeId::ROOT, class: selected.data.goal, bits: class.bits, extension: class.extension };
    (class.extension != Extension::Unknown && class.bits > instance.bits(NodeId::ROOT)).then_some(holder)
}

/// Each constant that the rule computes, with its class and the ranges of which one must take it.
pub fn immediates<'a>(instance: &Instance<'a>) -> Vec<(NodeId, &'a str, Vec<&'a Formula>)> {
    let Some((selected, target)) = selected(instance) else { return Vec::new() };
    let ranges = |class: u8| {
        let kinds = target.immediates(class).map(|(_, class)| &class.kind);
        kinds.filter_map(|kind| if let ClassKind::Immediate(range, _) = kind { Some(range) } else { None }).collect()
    };
    selected.constants.iter().map(|&(id, class, _)| (id, &*target.class(class).name, ranges(class))).collect()
}

/// The instructions of the search whose traps the replacement has: the root, and those that it takes over.
pub fn replaced_instructions(instance: &Instance<'_>) -> Vec<NodeId> {
    let sunk = instance.rule.selected.iter().flat_map(|selected| selected.data.sunk.iter());
    [NodeId::ROOT].into_iter().chain(sunk.map(|&slot| NodeId::new(slot.into()))).collect()
}

impl Builder<'_> {
    /// A node's value, for a user that reads so many bits.
    pub(super) fn read(&mut self, id: NodeId, lane: u8, bits: Option<u8>, results: Results) -> Option<Value> {
        let (mut value, own) = (self.value(id, lane, results)?, self.instance.bits(id));
        let Some(holder) = holder(self.instance, id) else { return Some(value) };
        // A register has some bits, also where the IR has poison.
        if self.instance.rule.terms.nodes[id].variable().is_some() {
            value.is_undefined = FALSE;
        }
        let Some(bits) = bits.filter(|&bits| bits != own) else { return Some(value) };
        let extend = if holder.extension == Extension::Sign { SignExtend } else { ZeroExtend };
        let mut term = self.claim.graph.build(extend, bits, &[value.bits]);
        if bits > own && holder.extension == Extension::Unknown {
            let known = self.claim.upper_bits.iter().find(|(other, ..)| *other == holder).map(|&(.., input)| input);
            let input = known.unwrap_or_else(|| self.claim.input(holder.bits));
            self.claim.upper_bits.extend(known.is_none().then_some((holder, input)));
            let graph = &mut self.claim.graph;
            let any = graph.build(ZeroExtend, bits, &[input]);
            let upper = graph.with_constant(And, any, !mask(own));
            term = graph.apply(Or, &[upper, term]);
        }
        Some(Value { bits: term, is_arithmetic: FALSE, ..value })
    }

    /// Whether the bits above the result are as its class promises.
    pub(super) fn is_extended(&mut self) -> Option<Term> {
        let Some(goal) = extended_goal(self.instance) else { return Some(TRUE) };
        let whole = self.read(self.instance.rule.replacement, 0, Some(goal.bits), Results::Waived)?.bits;
        let graph = &mut self.claim.graph;
        let low = graph.build(ZeroExtend, self.instance.bits(NodeId::ROOT), &[whole]);
        let extended =
            graph.build(if goal.extension == Extension::Sign { SignExtend } else { ZeroExtend }, goal.bits, &[low]);
        Some(graph.apply(Equal, &[whole, extended]))
    }

    /// Whether each immediate is in its range.
    pub(super) fn immediates_fit(&mut self) -> Option<Term> {
        let mut needs = Vec::new();
        for (id, _, ranges) in immediates(self.instance) {
            let (constant, graph) = (self.value(id, 0, Results::Folded)?.bits, &mut self.claim.graph);
            let tests: Vec<Term> = ranges.into_iter().map(|range| on_one_lane(graph, range, constant)).collect();
            needs.push(graph.any(tests));
        }
        Some(self.claim.graph.all(needs))
    }
}
