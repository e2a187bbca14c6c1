//! Options, conditions and `let`s that nothing uses.

use rustc_hash::FxHashSet;

use super::solver::for_each_option;
use crate::diagnostic::{Diagnostic, Findings};
use crate::model::{Origin, RuleSet, Test};
use crate::source::FileId;

pub fn lint(set: &RuleSet, root: FileId, findings: &mut Findings) {
    // A file without rules is there for others to include, and each of those uses only some of it.
    let mut files: FxHashSet<FileId> = set.rules().map(|rule| rule.origin.span.file).collect();
    if !files.is_empty() {
        files.insert(root);
    }
    let mut report = |code: &'static str, what: &str, name: &str, origin: &Origin| {
        if files.contains(&origin.span.file) {
            let warning = Diagnostic::warning(code, origin.span, format!("nothing uses the {what} `{name}`"));
            findings.push_in(warning, origin.span, origin.loop_values.as_deref());
        }
    };

    let mut is_used = vec![false; set.options.len()];
    for test in set.rules().filter_map(|rule| rule.enabled.as_ref()).chain(&set.conflicts) {
        for_each_option(&test.expression, &mut |index| is_used[index] = true);
    }
    for condition in &set.conditions {
        if let Test::Extern(function) = &condition.test {
            function.options.iter().for_each(|&index| is_used[index] = true);
        }
    }
    for (option, _) in set.options.iter().zip(is_used).filter(|(option, is_used)| !option.in_prelude && !is_used) {
        report("unused-option", "option", &option.name, &option.origin);
    }

    // One use counts for all types of a condition, and one warning does too.
    let conditions = set.rules().flat_map(|rule| rule.terms.search()).flat_map(|node| &node.conditions);
    let mut settled: FxHashSet<&str> = conditions.map(|&index| &*set.conditions[index].name).collect();
    for condition in set.conditions.iter().filter(|condition| !condition.in_prelude) {
        if settled.insert(&condition.name) {
            report("unused-condition", "condition", &condition.name, &condition.origin);
        }
    }

    for (name, span) in &set.unused_lets {
        report("unused-let", "`let`", name, &Origin { span: *span, loop_values: None });
    }
}
