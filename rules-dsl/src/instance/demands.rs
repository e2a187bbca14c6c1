//! What a search demands of the values in an instance, beyond their opcodes and shapes.

use rules_runtime::Flags;
use rules_runtime::internal::{Formula, Kind};

use crate::model::{Condition, NodeKind, Rule, RuleSet, Test};

/// What all occurrences of a variable demand together.
#[derive(Clone, Default)]
pub struct VariableDemands {
    /// Whether only a constant will do, because of a `#` or a condition.
    pub constant: bool,
    /// The kind that `@` gives it.
    pub made_as: Option<Kind>,
    /// The conditions on its value, as indices into [`conditions`](crate::model::SetModel::conditions). Those on
    /// its uses are left out.
    pub conditions: Vec<usize>,
    /// Whether a guard reads it.
    pub is_guarded: bool,
}

/// The demands on each variable of a rule.
pub fn variable_demands(set: &RuleSet, rule: &Rule) -> Vec<VariableDemands> {
    let terms = &rule.terms;
    let mut all = vec![VariableDemands::default(); terms.variables.len()];
    for node in terms.search() {
        let NodeKind::Variable { index, constant, made_as } = node.kind else { continue };
        let demands = &mut all[index];
        demands.constant |= constant || node.conditions.iter().any(|&index| set.conditions[index].needs_constant());
        demands.made_as = demands.made_as.or(made_as);
        demands.conditions.extend(node.conditions.iter().filter(|&&index| !set.conditions[index].asks_about_uses()));
    }
    let guard_nodes = rule.guards.iter().flat_map(|guard| terms.preorder(guard.root));
    guard_nodes.filter_map(|node| terms.nodes[node].variable()).for_each(|index| all[index].is_guarded = true);
    all
}

/// The flags that an instruction needs to meet these conditions.
pub fn demanded_flags(set: &RuleSet, conditions: &[usize]) -> Flags {
    conditions.iter().fold(Flags::NONE, |flags, &index| match set.conditions[index].test {
        Test::Flag(flag) => flags | flag,
        _ => flags,
    })
}

/// What a condition is declared to ask of the value in a lane.
pub fn lane_test(condition: &Condition) -> Option<&Formula> {
    match &condition.test {
        Test::EveryLane(test) | Test::AnyLane(test) | Test::Known(test) => Some(test),
        Test::Extern(function) => function.guarantees.as_ref(),
        Test::Flag(_) => None,
    }
}

/// Whether a constant meets conditions, as far as their declarations tell.
pub fn constant_meets(set: &RuleSet, conditions: &[usize], bits: u8, value: u64) -> bool {
    conditions.iter().map(|&index| &set.conditions[index]).all(|condition| {
        condition.sizes.contains(bits)
            && lane_test(condition)
                .is_none_or(|test| test.run(&mut Vec::new(), |_| bits, |_, _| u128::from(value)) != 0)
    })
}
