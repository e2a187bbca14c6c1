//! The rules of an older version, which need not be judged again.

use std::collections::HashMap;

use rules_dsl::RuleSet;
use rules_dsl::internal::model::Rule;
use rules_prover::{Properties, Verdict, rule_id};

/// For each meaning, the verdicts that each rule with it is allowed.
#[derive(Default)]
pub struct Base(HashMap<String, Vec<Vec<&'static str>>>);

fn allowed(rule: &Rule) -> Vec<&'static str> {
    Verdict::ALLOWABLE.into_iter().filter(|verdict| rule.allowed.iter().any(|(name, _)| name == verdict)).collect()
}

impl Base {
    /// Adds the rules of a file, and those that stand for the properties of its opcodes.
    pub fn add(&mut self, set: &RuleSet) -> std::io::Result<()> {
        for set in [set, &Properties::of(set)?.set] {
            set.rules().for_each(|rule| self.0.entry(rule_id(set, rule)).or_default().push(allowed(rule)));
        }
        Ok(())
    }

    /// Whether it has a rule with that meaning. One that has lost an `allow` claims more than it did, and so is new.
    pub fn has(&self, set: &RuleSet, rule: &Rule) -> bool {
        let is_no_stricter = |old: &Vec<&str>| old.iter().all(|verdict| allowed(rule).contains(verdict));
        !self.0.is_empty() && self.0.get(&rule_id(set, rule)).is_some_and(|known| known.iter().any(is_no_stricter))
    }
}
