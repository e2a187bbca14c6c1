//! The sizes and widths at which a rule must hold, and which lanes its nodes read there.

use rules_dsl::RuleSet;
use rules_dsl::internal::model::{NodeId, Rule, Test};
use rules_dsl::internal::{Instance, root_lane_counts};
use rules_runtime::internal::{ClassOf, TypeClass};

/// Counterexamples are shown at the first of these sizes that has one.
const SIZE_ORDER: [u8; 6] = [32, 16, 8, 64, 128, 1];

/// At most `limit` instances of a rule that can fire, and whether those are all.
pub fn instances<'a>(set: &'a RuleSet, rule: &'a Rule, limit: usize) -> (Vec<Instance<'a>>, bool) {
    let mut all: Vec<_> =
        lane_counts(set, rule).map(|lanes| Instance { set, rule, sizes: Vec::new(), lanes }).collect();
    for class in &rule.terms.classes {
        let extend = |instance: Instance<'a>| {
            let sizes = SIZE_ORDER.into_iter().filter(|&bits| class.sizes.contains(bits));
            sizes.map(move |bits| Instance { sizes: [&instance.sizes[..], &[bits]].concat(), ..instance })
        };
        all = all.into_iter().flat_map(extend).take(limit + 1).collect();
    }
    let is_complete = all.len() <= limit;
    (all.into_iter().filter(Instance::is_legal).take(limit).collect(), is_complete)
}

/// The numbers of root lanes that need a proof.
///
/// The lanes that no swizzle or opcode names are all alike, so one stands for them all. Each condition that only some
/// lane must meet may need one more. Further lanes would only add assumptions. A selector takes each lane alone.
fn lane_counts(set: &RuleSet, rule: &Rule) -> impl Iterator<Item = u8> {
    let terms = &rule.terms;
    let (mut named, mut witnesses) = (0, 0);
    for node in &terms.nodes {
        let made = node.apply().and_then(|apply| set.signature(apply.operator).result.lanes);
        let bound = node.variable().and_then(|index| terms.variables[index].lanes.fixed());
        let swizzled = node.swizzle.map_or(0, |swizzle| swizzle.reach().max(swizzle.count()));
        named = named.max(swizzled).max(made.max(bound).filter(|_| node.lanes.fixed().is_none()).unwrap_or(0));
        witnesses += node.conditions.iter().filter(|&&at| matches!(set.conditions[at].test, Test::AnyLane(_))).count();
        witnesses += node.decorations.negated.iter().filter(|&&at| set.conditions[at].needs_constant()).count();
    }
    root_lane_counts(rule)
        .enumerate()
        .take_while(move |&(at, lanes)| {
            at == 0 || rule.selected.is_none() && usize::from(lanes) <= usize::from(named) + 1 + witnesses
        })
        .map(|(_, lanes)| lanes)
}

/// What a node computes for one lane that its user reads.
#[derive(Clone, Copy)]
pub struct Read {
    /// The lane of the node's own value.
    pub own: u8,
    /// The lane that is read of its operands, where they have no fixed width.
    pub operands: u8,
}

/// Where a variable's lane is in an assignment. A single lane is repeated.
pub fn input_index(instance: &Instance<'_>, variable: usize, lane: u8) -> usize {
    let before: usize = (0..variable).map(|earlier| usize::from(instance.variable_shape(earlier).lanes)).sum();
    before + usize::from(lane.min(instance.variable_shape(variable).lanes - 1))
}

/// The variable that a guard or an immediate reads in a slot.
pub fn slot_variable(instance: &Instance<'_>, slot: u16) -> usize {
    let index = instance.rule.terms.variables.iter().position(|variable| variable.slot == usize::from(slot));
    index.expect("a formula reads only variables")
}

/// Follows the lane that a node's user reads through the node's swizzle.
pub fn trace_lane(instance: &Instance<'_>, node: NodeId, lane: u8) -> Read {
    let terms = &instance.rule.terms;
    let Some(swizzle) = terms.nodes[node].swizzle else { return Read { own: lane, operands: lane } };
    let position = lane.min(swizzle.count() - 1);
    let own = swizzle.lane(position);
    // A search narrows the instruction to the lanes that are read; a replacement builds all up to them.
    Read { own, operands: if terms.is_searched(node) { position } else { own } }
}

/// The class of a node's type, unless only a match tells it. It is then that of a value.
pub fn class(instance: &Instance<'_>, node: NodeId) -> Option<TypeClass> {
    let node = &instance.rule.terms.nodes[node];
    match (node.decorations.copy_of, node.type_class) {
        (Some(original), _) => class(instance, original),
        (_, ClassOf::Fixed(class)) => Some(class),
        (_, ClassOf::Slot(_)) => None,
    }
}

/// Whether a node is a value of the IR, as against an attribute, a state of memory or nothing.
pub fn is_value(instance: &Instance<'_>, node: NodeId) -> bool {
    class(instance, node).is_none_or(TypeClass::is_value)
}

/// Whether a node is a state of memory. A variable that is one has its own index as its bits.
pub fn is_memory(instance: &Instance<'_>, node: NodeId) -> bool {
    class(instance, node) == Some(TypeClass::Memory)
}

/// The name and the members of a node's `attribute`, if it is of one.
pub fn enumeration<'a>(instance: &Instance<'a>, node: NodeId) -> Option<&'a (String, Vec<String>)> {
    let TypeClass::Enum(index) = class(instance, node)? else { return None };
    Some(&instance.set.names.enums[usize::from(index)])
}
