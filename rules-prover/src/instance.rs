//! The sizes and widths at which a rule must hold, and which lanes its nodes read there.

use rules_dsl::RuleSet;
use rules_dsl::model::{Apply, NodeId, Rule, Test};
use rules_runtime::{MAX_LANES, OpInfo};
use serde::{Deserialize, Serialize};

/// One size for each class of a rule, and a number of lanes for its root.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Instance {
    pub sizes: Vec<u8>,
    pub lanes: u8,
}

/// Counterexamples are shown at the first of these sizes that has one.
const SIZE_ORDER: [u8; 5] = [32, 16, 8, 64, 1];

/// The first `limit` instances of a rule that can fire.
pub fn instances(set: &RuleSet, rule: &Rule, limit: usize) -> Vec<Instance> {
    let mut all: Vec<Instance> = lane_counts(set, rule).map(|lanes| Instance { sizes: Vec::new(), lanes }).collect();
    for class in &rule.terms.classes {
        let extend = |instance: Instance| {
            let sizes = SIZE_ORDER.into_iter().filter(|&bits| class.sizes.contains(bits));
            sizes.map(move |bits| Instance { sizes: [&instance.sizes[..], &[bits]].concat(), ..instance })
        };
        all = all.into_iter().flat_map(extend).take(limit).collect();
    }
    all
}

/// The lanes that a rule does not name are all alike, so one stands for them, with one more for each condition that
/// any lane may meet. Further lanes would only add assumptions.
fn lane_counts(set: &RuleSet, rule: &Rule) -> impl Iterator<Item = u8> {
    let terms = &rule.terms;
    let (mut named, mut witnesses) = (0, 0);
    for node in &terms.nodes {
        let made = node.apply().map_or(0, |apply| set.signature(apply.operator).result.lanes);
        let bound = node.variable().map_or(0, |index| terms.variables[index].lanes);
        let swizzled = node.swizzle.map_or(0, |swizzle| swizzle.reach().max(swizzle.count()));
        named = named.max(swizzled).max(if node.lanes == 0 { made.max(bound) } else { 0 });
        witnesses += node.conditions.iter().filter(|&&at| matches!(set.conditions[at].test, Test::AnyLane(_))).count();
    }
    let fixed = terms.nodes[0].lanes;
    let allowed = move |&lanes: &u8| terms.root_lanes >> lanes & 1 == 1 && (fixed == 0 || fixed == lanes);
    let counts = (1..=MAX_LANES as u8).filter(allowed).enumerate();
    counts
        .take_while(move |&(at, lanes)| at == 0 || usize::from(lanes) <= usize::from(named) + 1 + witnesses)
        .map(|(_, lanes)| lanes)
}

/// A rule at one instance.
#[derive(Clone, Copy)]
pub struct Sized<'a> {
    pub set: &'a RuleSet,
    pub rule: &'a Rule,
    pub instance: &'a Instance,
}

/// What a node computes for one lane that its user reads.
#[derive(Clone, Copy)]
pub struct Read {
    /// The lane of the node's own value.
    pub own: u8,
    /// The lane that is read of its operands, where they have no fixed width.
    pub operands: u8,
}

impl<'a> Sized<'a> {
    pub fn bits(&self, node: NodeId) -> u8 {
        self.instance.sizes[self.rule.terms.nodes[node].class]
    }

    /// The number that a count of lanes in the model stands for.
    pub fn lanes(&self, count: u8) -> u8 {
        if count == 0 { self.instance.lanes } else { count }
    }

    pub fn variable_lanes(&self, variable: usize) -> u8 {
        self.lanes(self.rule.terms.variables[variable].lanes)
    }

    /// Where a variable's lane is in an assignment. A single lane is repeated.
    pub fn input(&self, variable: usize, lane: u8) -> usize {
        let before: usize = (0..variable).map(|earlier| usize::from(self.variable_lanes(earlier))).sum();
        before + usize::from(lane.min(self.variable_lanes(variable) - 1))
    }

    pub fn read(&self, node: NodeId, lane: u8) -> Read {
        let Some(swizzle) = self.rule.terms.nodes[node].swizzle else { return Read { own: lane, operands: lane } };
        let position = lane.min(swizzle.count() - 1);
        let own = swizzle.lane(position);
        // A search narrows the instruction to the lanes that are read; a replacement builds all up to them.
        Read { own, operands: if node < self.rule.terms.search_len { position } else { own } }
    }

    /// The opcode of a node, and the size of its unsized types.
    pub fn opcode(&self, node: NodeId, apply: &Apply) -> (&'a OpInfo, u8) {
        let members = self.set.members(&apply.operator).iter().map(|&member| &self.set.opcodes[member].info);
        let info = { members }.find(|info| info.result.sizes().contains(self.bits(node)));
        let info = info.expect("a class has only the sizes that its opcodes have");
        (info, self.bits(self.set.signature(apply.operator).shared_size_node(node, apply)))
    }
}
