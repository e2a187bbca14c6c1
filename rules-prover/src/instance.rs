//! The sizes and widths at which a rule must hold, and which lanes its nodes read there.

use rules_dsl::RuleSet;
use rules_dsl::internal::model::{NodeId, Rule, Test};
use rules_dsl::internal::{Instance, root_lane_counts};

/// Counterexamples are shown at the first of these sizes that has one.
const SIZE_ORDER: [u8; 5] = [32, 16, 8, 64, 1];

/// The first `limit` instances of a rule that can fire.
pub fn instances<'a>(set: &'a RuleSet, rule: &'a Rule, limit: usize) -> Vec<Instance<'a>> {
    let mut all: Vec<_> =
        lane_counts(set, rule).map(|lanes| Instance { set, rule, sizes: Vec::new(), lanes }).collect();
    for class in &rule.terms.classes {
        let extend = |instance: Instance<'a>| {
            let sizes = SIZE_ORDER.into_iter().filter(|&bits| class.sizes.contains(bits));
            sizes.map(move |bits| Instance { sizes: [&instance.sizes[..], &[bits]].concat(), ..instance })
        };
        all = all.into_iter().flat_map(extend).take(limit).collect();
    }
    all
}

/// The numbers of root lanes that need a proof.
///
/// The lanes that no swizzle or opcode names are all alike, so one stands for them all. Each condition that only some
/// lane must meet may need one more. Further lanes would only add assumptions.
fn lane_counts(set: &RuleSet, rule: &Rule) -> impl Iterator<Item = u8> {
    let terms = &rule.terms;
    let (mut named, mut witnesses) = (0, 0);
    for node in &terms.nodes {
        let made = node.apply().and_then(|apply| set.signature(apply.operator).result.lanes);
        let bound = node.variable().and_then(|index| terms.variables[index].lanes.fixed());
        let swizzled = node.swizzle.map_or(0, |swizzle| swizzle.reach().max(swizzle.count()));
        named = named.max(swizzled).max(made.max(bound).filter(|_| node.lanes.fixed().is_none()).unwrap_or(0));
        witnesses += node.conditions.iter().filter(|&&at| matches!(set.conditions[at].test, Test::AnyLane(_))).count();
    }
    root_lane_counts(rule)
        .enumerate()
        .take_while(move |&(at, lanes)| at == 0 || usize::from(lanes) <= usize::from(named) + 1 + witnesses)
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

/// Follows the lane that a node's user reads through the node's swizzle.
pub fn trace_lane(instance: &Instance<'_>, node: NodeId, lane: u8) -> Read {
    let terms = &instance.rule.terms;
    let Some(swizzle) = terms.nodes[node].swizzle else { return Read { own: lane, operands: lane } };
    let position = lane.min(swizzle.count() - 1);
    let own = swizzle.lane(position);
    // A search narrows the instruction to the lanes that are read; a replacement builds all up to them.
    Read { own, operands: if terms.is_searched(node) { position } else { own } }
}
