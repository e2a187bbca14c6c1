//! Loops as warnings.

use rules_runtime::internal::OptionType;
use rustc_hash::FxHashSet;

use super::replay::Loop;
use crate::Checked;
use crate::diagnostic::{Diagnostic, Findings, Severity};
use crate::lints::{allows, with_loop_values};
use crate::model::{NodeId, OptionDecl, Rule, RuleSet};

const CODE: &str = "rewrite-loop";

pub fn warnings(checked: &Checked, loops: &[Loop<'_>], left_out: Vec<&Rule>) -> Vec<Diagnostic> {
    let (set, suspect_words) = (&checked.set, words_near_errors(checked));
    let is_allowed = |found: &Loop<'_>| found.steps.iter().any(|(rule, _)| allows(rule, CODE));
    let shown =
        loops.iter().filter(|found| !is_allowed(found) && !names(set, found).any(|name| suspect_words.contains(name)));
    let mut warnings: Vec<Diagnostic> = shown.flat_map(|found| warning(set, found)).collect();
    if let Some(last) = warnings.last_mut().filter(|_| loops.iter().any(|found| found.ended_search)) {
        last.notes.push(format!("the search stopped after {} loops, so there may be more", loops.len()));
    } else {
        warnings.extend(unsearched(left_out));
    }
    warnings
}

/// Says that the search did not start from these rules, so that silence is not taken for a result.
fn unsearched(mut rules: Vec<&Rule>) -> Option<Diagnostic> {
    rules.retain(|rule| !allows(rule, CODE));
    rules.sort_by_key(|&rule| (rule.origin.span, std::ptr::from_ref(rule)));
    rules.dedup_by_key(|&mut rule| std::ptr::from_ref(rule));
    let message = match rules.len().checked_sub(1)? {
        0 => "the search for loops did not start from this rule".to_owned(),
        others => format!("the search for loops did not start from this rule and {others} more"),
    };
    let note = Diagnostic::warning("loops-unsearched", rules[0].origin.span, message)
        .note("the pass or the rule is too large for the bounds of the search, so a loop may be missed");
    Some(Diagnostic { severity: Severity::Note, ..note })
}

/// A rule, meaning or conflict that has an error is not in the set, and may be just what would end a loop.
fn words_near_errors(checked: &Checked) -> FxHashSet<&str> {
    let places = checked.errors().flat_map(|error| error.labels.iter().map(|label| label.0).chain([error.span]));
    let lines = places.map(|span| {
        let file = checked.set.sources.file(span.file);
        (span.file, file.line(span.start), file.line(span.end))
    });
    let texts = lines.collect::<FxHashSet<_>>().into_iter().map(|(file, first, last)| {
        let file = checked.set.sources.file(file);
        &file.text[file.lines(first, last)]
    });
    texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_')).collect()
}

/// The opcodes that a loop rewrites, and the options that it changes.
fn names<'a>(set: &'a RuleSet, found: &'a Loop<'_>) -> impl Iterator<Item = &'a str> {
    let roots = found.steps.iter().filter_map(|(rule, _)| rule.terms.nodes[NodeId::ROOT].apply());
    roots.map(|root| set.signature(root.operator).name).chain(settings(set, found).map(|(option, _)| &*option.name))
}

fn settings<'a>(set: &'a RuleSet, found: &'a Loop<'_>) -> impl Iterator<Item = (&'a OptionDecl, i64)> {
    set.options.iter().zip(found.options.iter().copied()).filter(|(option, value)| option.default != *value)
}

/// The warning points at the rule that is written last, which is most likely the one that was just added.
fn warning(set: &RuleSet, found: &Loop<'_>) -> Vec<Diagnostic> {
    let rules = found.steps.iter().map(|(rule, _)| *rule);
    let Some(last) = rules.max_by_key(|rule| found.pass.rules.element_offset(rule)) else { return Vec::new() };
    let message = match found.steps.len() {
        1 => "this rule rewrites its own result without end".to_owned(),
        count => format!("these {count} rules rewrite each other's results without end"),
    };
    let mut warning = Diagnostic::warning(CODE, last.origin.span, message);
    for ((rule, term), step) in found.steps.iter().zip(1..) {
        let text =
            if found.steps.len() == 1 { format!("rewrites {term}") } else { format!("step {step} rewrites {term}") };
        let text = if std::ptr::eq(*rule, last) { text } else { with_loop_values(&text, &rule.origin) };
        warning = warning.label(rule.origin.span, text);
    }
    let (flags, tests): (Vec<String>, Vec<String>) =
        settings(set, found).map(|(option, value)| (setting(option, value), test(option, value))).unzip();
    let options = if flags.is_empty() { "the default options".to_owned() } else { format!("`{}`", flags.join(" ")) };
    let program = found.program.build(set).map_or_else(String::new, |function| format!("{function:#}"));
    let program = program.trim_end();
    warning =
        warning.note(format!("with {options}, pass `{}` does not settle on this program:\n{program}", found.pass.name));
    warning = warning.help(match (found.steps.len(), tests.len()) {
        (1, _) => "narrow the search, so that it does not match what the rule builds".to_owned(),
        (_, 0 | 1) => "narrow one of the rules, give them opposite options, or move one to a later pass".to_owned(),
        _ => format!("if no back end sets these options together, declare `conflict '{}'`", tests.join(" && ")),
    });
    // Two loops may end in the same rule, so each has findings of its own.
    let mut findings = Findings::default();
    findings.push_in(warning, last.origin.span, last.origin.loop_values.as_deref());
    findings.finish()
}

fn members(members: &[impl AsRef<str>], bits: i64) -> impl Iterator<Item = &str> {
    members.iter().enumerate().filter(move |(bit, _)| bits >> bit & 1 != 0).map(|(_, member)| member.as_ref())
}

/// An option's value as the command line sets it.
fn setting(OptionDecl { name, ty, .. }: &OptionDecl, value: i64) -> String {
    match ty {
        OptionType::Bool if value != 0 => format!("--set {name}"),
        // A shell would take `|` for a pipe.
        _ => format!("--set {name}={}", ty.spell(value).replace('|', ",")),
    }
}

/// An option expression for how a value differs from the default.
fn test(OptionDecl { name, ty, default, .. }: &OptionDecl, value: i64) -> String {
    match ty {
        OptionType::Bool => format!("{}options->{name}", if value == 0 { "!" } else { "" }),
        OptionType::Int => format!("options->{name} == {value}"),
        OptionType::Enum(names) => format!("options->{name} == {}", names[value as usize]),
        OptionType::Flags(names) => {
            let added = members(names, value & !default).map(|member| format!("(options->{name} & {member})"));
            let removed = members(names, default & !value).map(|member| format!("!(options->{name} & {member})"));
            added.chain(removed).collect::<Vec<_>>().join(" && ")
        }
    }
}
