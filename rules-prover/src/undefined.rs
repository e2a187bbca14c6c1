//! Searches that match only what is undefined, such as a quotient by the literal 0. Such a rule is right whatever it
//! gives, and so its proof says nothing.

use rules_dsl::internal::model::{NodeId, Rule};
use rules_dsl::{Diagnostic, RuleSet};
use rules_runtime::Flags;

use crate::claim::{Relaxation, claim};
use crate::decide::{Decider, Decision, FIRST_TRY};
use crate::graph::Laws;
use crate::instance::instances;
use crate::query::Query;
use crate::solver::Session;

const CODE: &str = "always-undefined";
/// A rule with more instances gets no warning.
const INSTANCES: usize = 64;

/// A warning, if an instruction of the search is undefined wherever the rule fires.
pub fn always_undefined(set: &RuleSet, rule: &Rule, solver: Option<&Session<'_>>) -> Option<Diagnostic> {
    let has_domain = |&node: &NodeId| {
        let declaration = rule.terms.nodes[node].apply().and_then(|apply| set.declaration(apply.operator));
        declaration.is_some_and(|opcode| opcode.info.domains.iter().any(|(flag, _)| *flag == Flags::NONE))
    };
    let mut suspects: Vec<NodeId> = rule.terms.search_ids().filter(has_domain).collect();
    if suspects.is_empty() || !rule.can_fire() || rule.allowed.iter().any(|(code, _)| code == CODE) {
        return None;
    }
    let mut can_fire = false;
    let (all, is_complete) = instances(set, rule, INSTANCES);
    for instance in is_complete.then_some(all)? {
        let mut claim = claim(&instance, Relaxation::default()).ok()?;
        let (assumptions, zeros) = (claim.assumptions(), vec![0; claim.inputs.len()]);
        let is_impossible = |query: Query| {
            matches!(
                Decider { solver, budget: FIRST_TRY, base: &zeros, is_thorough: false }.briefly(&query),
                Decision::Impossible
            )
        };
        suspects.retain(|&suspect| {
            let lanes =
                claim.undefined.iter().filter(|(node, _)| *node == suspect).map(|&(_, is_undefined)| is_undefined);
            let is_undefined = lanes.reduce(|all, lane| claim.graph.all([all, lane]));
            is_undefined.is_some_and(|is_undefined| {
                let is_defined = claim.graph.not(is_undefined);
                is_impossible(Query::for_goal(&claim.graph, &assumptions, is_defined, Laws::Ieee))
            })
        });
        suspects.first()?;
        can_fire = can_fire || !is_impossible(Query::new(&claim.graph, &assumptions, Laws::Ieee));
    }
    let node = &rule.terms.nodes[*suspects.last().filter(|_| can_fire)?];
    let name = set.signature(node.apply()?.operator).name;
    let warning = Diagnostic::warning(CODE, node.span, format!("this `{name}` is undefined wherever the rule fires"))
        .note("it may then give any bits, so a proof of the rule says little")
        .help(format!("check its operands and size, or write `allow '{CODE}'`"));
    Some(rule.origin.loop_values.iter().fold(warning, |warning, turn| warning.note(format!("with {turn}"))))
}
