//! How often each rule fires.

use std::path::Path;

use rules_dsl::internal::model::SelectBlock;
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

/// A count of 0 for each rule after loops, in the order of the passes and then of `block`. With `is_exact`, inexact
/// rules are off.
pub fn rule_counts<'a>(
    set: &'a RuleSet,
    block: Option<&'a SelectBlock>,
    options: &[i64],
    is_exact: bool,
) -> Vec<RuleCount<'a>> {
    let rules = set
        .passes
        .iter()
        .chain(block.map(|block| &block.pass))
        .flat_map(|pass| pass.rules.iter().map(move |rule| (&*pass.name, rule)));
    let counts = rules.map(|(pass, rule): (_, &Rule)| {
        let is_enabled = !(is_exact && rule.inexact) && rule.enabled.as_ref().is_none_or(|it| it.holds(options));
        RuleCount { pass, rule, is_enabled, count: 0 }
    });
    counts.collect()
}

impl<'a> Firings<'a> {
    /// An observer for the passes of `set`, be they interpreted or generated. It overlooks those of other sets.
    pub fn new(set: &'a RuleSet) -> Self {
        Firings { set, rules: Vec::new() }
    }

    /// Notes the rules of the `select` block that were built, by their indices there.
    pub fn add_covers(&mut self, rules: &[usize]) {
        let first: usize = self.set.passes.iter().map(|pass| pass.rules.len()).sum();
        self.rules.extend(rules.iter().map(|rule| first + rule));
    }

    /// Adds them to the counts of the same rule set.
    pub fn add_to(&self, counts: &mut [RuleCount<'_>]) {
        self.rules.iter().for_each(|&rule| counts[rule].count += 1);
    }
}

impl<F: AnyIr> Observer<F> for Firings<'_> {
    fn allows(&mut self, _: &F, rewrite: &Rewrite<'_>) -> bool {
        let mut first = 0;
        for pass in &self.set.passes {
            let file = |rule: &Rule| self.set.sources.file(rule.origin.span.file).path.file_name();
            let rule = pass.rules.get(rewrite.rule).filter(|_| pass.name == rewrite.pass);
            if rule.is_some_and(|rule| file(rule) == Path::new(&rewrite.place.file).file_name()) {
                self.rules.push(first + rewrite.rule);
            }
            first += pass.rules.len();
        }
        true
    }
}
