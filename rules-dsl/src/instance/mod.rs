//! Instances of a rule: the rule with a size for each node and a number of lanes for its root.
//!
//! The prover covers every instance, the loop lint tries the likely ones, and tests draw random ones. Which to take
//! is each one's own policy. What an instance is, and how its search becomes instructions, is here.

mod build;
mod demands;
mod modes;

use rules_runtime::internal::{OpInfo, SizeVariables};
use rules_runtime::{MAX_LANES, Shape};

use crate::model::{Apply, NodeId, Rule, RuleSet};
pub use build::SearchBuilder;
pub use demands::{VariableDemands, constant_meets, demanded_flags, lane_test, variable_demands};
pub use modes::float_modes;

/// A rule that [can fire](crate::model::RuleModel::can_fire), at sizes and lanes that it allows.
#[derive(Clone)]
pub struct Instance<'a> {
    /// The set that the rule is of.
    pub set: &'a RuleSet,
    /// The rule.
    pub rule: &'a Rule,
    /// The size of each of the rule's size classes.
    pub sizes: Vec<u8>,
    /// How many lanes the root has: one of [`root_lane_counts`].
    pub lanes: u8,
}

/// The numbers of lanes that the root of a rule's search can have, the fewest first.
pub fn root_lane_counts(rule: &Rule) -> impl Iterator<Item = u8> + Clone {
    let (allowed, fixed) = (rule.terms.root_lanes, rule.terms.nodes[NodeId::ROOT].lanes);
    (1..=MAX_LANES as u8).filter(move |&lanes| allowed >> lanes & 1 == 1 && fixed.count(lanes) == lanes)
}

impl<'a> Instance<'a> {
    /// The size of a node's value.
    pub fn bits(&self, node: NodeId) -> u8 {
        self.sizes[self.rule.terms.nodes[node].class]
    }

    /// How many lanes a node's user reads of it.
    pub fn lanes_read(&self, node: NodeId) -> u8 {
        self.rule.terms.nodes[node].lanes.count(self.lanes)
    }

    /// The shape of a variable's value.
    pub fn variable_shape(&self, index: usize) -> Shape {
        let variable = &self.rule.terms.variables[index];
        Shape::vector(self.bits(variable.first), variable.lanes.count(self.lanes))
    }

    /// The opcode of a node, and its size variables.
    pub fn opcode(&self, node: NodeId, apply: &Apply) -> (&'a OpInfo, SizeVariables) {
        let index = self.opcode_index(node, apply).expect("a class has only the sizes that its opcodes have");
        let info = &self.set.opcodes[index].info;
        (info, info.size_variables(self.bits(node), |operand| self.bits(apply.operands.at(operand))))
    }

    /// Whether every `legal where` of the search and the replacement holds.
    pub fn is_legal(&self) -> bool {
        let terms = &self.rule.terms;
        terms.search_ids().chain(self.rule.without_immediates(self.rule.replacement)).all(|id| {
            terms.nodes[id].apply().map(|apply| self.opcode(id, apply)).is_none_or(|(info, sizes)| info.is_legal(sizes))
        })
    }

    /// A conversion such as `b2f` stands for several opcodes, of which the node's size picks one.
    fn opcode_index(&self, node: NodeId, apply: &Apply) -> Option<usize> {
        let mut members = self.set.members(&apply.operator).iter().copied();
        members.find(|&member| self.set.opcodes[member].info.result.sizes().contains(self.bits(node)))
    }
}
