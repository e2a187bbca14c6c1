//! Rules that never fire because an earlier one always does.
//!
//! A search can only hide one that has its opcodes and literals in the same places. So each rule is filed under the
//! rarest of those, and is compared only with the later rules that have it too.

mod cover;

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{warn, with_loop_values};
use crate::diagnostic::{Diagnostic, Findings};
use crate::model::{NodeId, NodeKind, Rule, RuleSet};
use crate::option_solver::{Answer, Demand, Solver};
pub(super) use cover::Cover;

/// How many earlier rules one rule is compared with.
pub(super) const COMPARISONS: usize = 512;
/// The most rules that may hide one together, each under other options.
const HIDERS: usize = 8;

/// A hash of an opcode or literal and of the path to it, whatever the order of commutative operands.
type Feature = u64;

pub fn lint(set: &RuleSet, solver: &Solver<'_>, rules: &[&Rule], findings: &mut Findings) {
    let mut family: Vec<usize> = (0..set.opcodes.len()).collect();
    for conversion in &set.conversions {
        conversion.members.iter().for_each(|&member| family[member] = conversion.members[0]);
    }
    let features: Vec<Vec<Vec<Feature>>> = rules.iter().map(|rule| features(set, &family, rule)).collect();
    let mut counts: FxHashMap<Feature, usize> = FxHashMap::default();
    features.iter().flatten().flatten().for_each(|&feature| *counts.entry(feature).or_default() += 1);

    let mut filed: FxHashMap<Feature, Vec<usize>> = FxHashMap::default();
    for (index, (rule, nodes)) in rules.iter().zip(&features).enumerate() {
        let buckets = nodes.iter().rev().filter_map(|node| filed.get(node.first()?));
        let earlier: BTreeSet<usize> = buckets.flatten().copied().take(COMPARISONS).collect();
        if let Some(warning) = judge(set, solver, rule, earlier.into_iter().map(|index| rules[index])) {
            warn(findings, rule, warning);
            continue;
        }
        let rarest = nodes.iter().rev().min_by_key(|node| node.iter().map(|feature| counts[feature]).max());
        rarest.into_iter().flatten().for_each(|&feature| filed.entry(feature).or_default().push(index));
    }
}

/// For each opcode of a search one feature, and for each literal one for each size.
fn features(set: &RuleSet, family: &[usize], rule: &Rule) -> Vec<Vec<Feature>> {
    let mut paths = vec![0; rule.terms.search_len];
    let of_node = |id: NodeId| {
        let node = &rule.terms.nodes[id];
        match &node.kind {
            NodeKind::Apply(apply) => {
                let feature = FxBuildHasher.hash_one((paths[id], family[*set.members(&apply.operator).first()?]));
                for (place, operand) in node.operands().enumerate() {
                    let place = if place == 1 && set.signature(apply.operator).commutative { 0 } else { place };
                    paths[operand] = FxBuildHasher.hash_one((feature, place));
                }
                Some(vec![feature])
            }
            NodeKind::Constant(constant) => {
                let sizes = rule.terms.classes[node.class].sizes.iter().rev();
                Some(sizes.map(|bits| FxBuildHasher.hash_one((paths[id], bits, constant.at(bits)))).collect())
            }
            NodeKind::Variable { .. } | NodeKind::BitSize(_) => None,
        }
    };
    rule.terms.search_ids().filter_map(of_node).collect()
}

/// Whether `rule` is enabled only where one of `others` is.
pub(super) fn implies(solver: &Solver<'_>, rule: &Rule, others: &[&Rule]) -> bool {
    let disabled = others.iter().map(|other| Some((&other.enabled.as_ref()?.expression, false)));
    let Some(mut demands) = disabled.collect::<Option<Vec<Demand<'_>>>>() else { return true };
    demands.extend(rule.enabled.iter().map(|test| (&test.expression, true)));
    solver.solve(&demands) == Answer::Never
}

fn judge<'a>(
    set: &RuleSet,
    solver: &Solver<'_>,
    rule: &Rule,
    earlier: impl Iterator<Item = &'a Rule>,
) -> Option<Diagnostic> {
    let mut hiders = Vec::new();
    for other in earlier.filter(|other| Cover::matches(set, other, rule)) {
        if !implies(solver, rule, &[other]) {
            hiders.push(other);
        } else if Cover::repeats(set, other, rule) && implies(solver, other, &[rule]) {
            let warning = Diagnostic::warning("duplicate-rule", rule.origin.span, "this rule repeats an earlier one");
            return Some(point_at(warning, other, "the first is here").help("remove one of them"));
        } else {
            return Some(hidden(rule, &[other]));
        }
    }
    hiders.truncate(HIDERS);
    (hiders.len() > 1 && implies(solver, rule, &hiders)).then(|| hidden(rule, &hiders))
}

fn hidden(rule: &Rule, hiders: &[&Rule]) -> Diagnostic {
    let (cause, label) = match hiders {
        [_] => ("an earlier one matches all that it does", "this is tried first"),
        _ => ("whatever the options, an earlier one matches all that it does", "this is tried first, if enabled"),
    };
    let warning = Diagnostic::warning("hidden-rule", rule.origin.span, format!("this rule never fires: {cause}"));
    let warning = hiders.iter().fold(warning, |warning, hider| point_at(warning, hider, label));
    warning.help("put the more specific rule first, or remove it")
}

pub(super) fn point_at(warning: Diagnostic, other: &Rule, text: &str) -> Diagnostic {
    warning.label(other.origin.span, with_loop_values(text, &other.origin))
}
