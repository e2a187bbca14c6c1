//! How often each rule fires.

use rules_dsl::{Rule, RuleSet};
use rules_runtime::internal::AnyIr;
use rules_runtime::{Observer, Rewrite};

/// One rule after loops.
pub struct RuleCount<'a> {
    /// The name of its pass.
    pub pass: &'a str,
    /// The rule itself.
    pub rule: &'a Rule,
    /// Whether the options let it fire.
    pub is_enabled: bool,
    /// How often it has fired.
    pub count: u64,
}

/// An observer that notes the rules that fire. Each thread can have its own.
pub struct Firings<'a> {
    set: &'a RuleSet,
    /// Indices into the result of [`rule_counts`].
    rules: Vec<usize>,
}

/// A count of 0 for each rule after loops, in the order of the passes. With `is_exact`, inexact rules are off.
pub fn rule_counts<'a>(set: &'a RuleSet, options: &[i64], is_exact: bool) -> Vec<RuleCount<'a>> {
    let rules = set.passes.iter().flat_map(|pass| pass.rules.iter().map(move |rule| (&*pass.name, rule)));
    let counts = rules.map(|(pass, rule): (_, &Rule)| {
        let is_enabled = !(is_exact && rule.inexact) && rule.enabled.as_ref().is_none_or(|it| it.holds(options));
        RuleCount { pass, rule, is_enabled, count: 0 }
    });
    counts.collect()
}

impl<'a> Firings<'a> {
    /// An observer for the passes of `set`, be they interpreted or generated.
    pub fn new(set: &'a RuleSet) -> Self {
        Firings { set, rules: Vec::new() }
    }

    /// Adds them to the counts of the same rule set.
    pub fn add_to(&self, counts: &mut [RuleCount<'_>]) {
        self.rules.iter().for_each(|&rule| counts[rule].count += 1);
    }
}

impl<F: AnyIr> Observer<F> for Firings<'_> {
    fn allows(&mut self, _: &F, rewrite: &Rewrite<'_>) -> bool {
        let earlier_passes = self.set.passes.iter().take_while(|pass| pass.name != rewrite.pass);
        self.rules.push(earlier_passes.map(|pass| pass.rules.len()).sum::<usize>() + rewrite.rule);
        true
    }
}
