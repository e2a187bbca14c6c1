//! The cases of all functions, grouped and printed.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};

use itertools::Itertools;
use rules_dsl::{RuleSet, Span};
use serde_json::{Value, json};

use super::inquiry::{Case, Findings};
use super::target::Target;
use crate::files::printable;
use crate::listing::{counted, rule_place};
use crate::output::diagnostics::place;

/// What cases that are alike have in common: the target, and the kind, place and detail of each reason.
type Likeness = (usize, Vec<(&'static str, Span, String)>);

/// Cases that are alike, and the nearest of them.
struct Group {
    count: u64,
    /// How many groups there were before it.
    age: usize,
    shader: String,
    function: String,
    case: Case,
}

pub struct Answer<'a> {
    set: &'a RuleSet,
    targets: &'a [Target<'a>],
    groups: HashMap<Likeness, Group>,
}

impl<'a> Answer<'a> {
    pub fn new(set: &'a RuleSet, targets: &'a [Target<'a>]) -> Self {
        Answer { set, targets, groups: HashMap::new() }
    }

    pub fn add(&mut self, Findings { shader, function, cases }: Findings) {
        for case in cases {
            let (key, age, shader, function) = (likeness(&case), self.groups.len(), shader.clone(), function.clone());
            let group = Group { count: 1, age, shader, function, case };
            match self.groups.get_mut(&key) {
                Some(old) if group.case.distance < old.case.distance => {
                    *old = Group { count: old.count + 1, age: old.age, ..group }
                }
                Some(old) => old.count += 1,
                None => _ = self.groups.insert(key, group),
            }
        }
    }

    /// The firings, and the misses with the nearest first.
    fn ranked(&self) -> (Vec<&Group>, Vec<&Group>) {
        let groups = self.groups.values().sorted_by_key(|it| (it.case.distance, Reverse(it.count), it.age));
        groups.partition(|group| group.case.reasons.is_empty())
    }

    pub fn write_text(&self, out: &mut dyn Write, functions: u64, top: usize) -> io::Result<()> {
        let (fired, missed) = self.ranked();
        let mut lines = Vec::new();
        for (span, turns) in
            &self.targets.iter().sorted_by_key(|it| it.rule.origin.span).chunk_by(|it| it.rule.origin.span)
        {
            let passes = turns.map(|target| &self.set.passes[target.pass].name).unique().format(" and ");
            let text = self.set.sources.text(span).split_whitespace().format(" ");
            lines.push(format!("{} (pass {passes}): {text}", rule_place(self.set, span)));
        }
        let functions = counted(functions, "function");
        lines.push(match fired.iter().map(|group| group.count).sum() {
            0 => format!("It did not fire in {functions}."),
            count => format!("It fired {} in {functions}.", counted(count, "time")),
        });
        fired.iter().take(top).for_each(|group| lines.extend(self.lines("Fired", group)));
        missed.iter().take(top).for_each(|group| lines.extend(self.lines("Missed", group)));
        if missed.is_empty() {
            lines.push(format!("No {}instruction comes near it.", if fired.is_empty() { "" } else { "other " }));
        } else if missed.len() > top {
            let rest = counted((missed.len() - top) as u64, "more kind");
            lines.extend([String::new(), format!("`--top` shows {rest} of miss.")]);
        }
        lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))
    }

    fn lines(&self, verb: &str, Group { count, shader, function, case, .. }: &Group) -> Vec<String> {
        let mut head = format!("{verb} at %{} in @{function} of {shader}", case.root.0);
        head.extend(self.targets[case.target].rule.origin.loop_values.iter().map(|values| format!(", with {values}")));
        head.extend((*count > 1).then(|| format!(", and at {} more like it", count - 1)));
        let reasons = case.reasons.iter().enumerate().map(|(index, reason)| {
            format!("  {}{}: {}", if index == 0 { "" } else { "also " }, reason.kind, reason.message)
        });
        let instructions = case.instructions.iter().map(|line| format!("    {line}"));
        [String::new(), head].into_iter().chain(instructions).chain(reasons).collect()
    }

    pub fn write_json(&self, out: &mut dyn Write, functions: u64, top: usize) -> io::Result<()> {
        let (fired, missed) = self.ranked();
        let [times, misses] = [&fired, &missed].map(|groups| groups.iter().map(|group| group.count).sum::<u64>());
        writeln!(out, "{}", json!({ "outcome": "summary", "functions": functions, "fired": times, "missed": misses }))?;
        fired.iter().take(top).chain(missed.iter().take(top)).try_for_each(|it| writeln!(out, "{}", self.record(it)))
    }

    fn record(&self, Group { count, shader, function, case, .. }: &Group) -> Value {
        let (target, sources) = (&self.targets[case.target], &self.set.sources);
        let reasons =
            case.reasons.iter().map(|it| place(it.span, sources, json!({ "kind": it.kind, "message": it.message })));
        let members = json!({
            "outcome": if case.reasons.is_empty() { "fired" } else { "missed" },
            "pass": self.set.passes[target.pass].name,
            "with": target.rule.origin.loop_values.as_deref(),
            "count": count,
            "shader": shader,
            "function": function,
            "root": format!("%{}", case.root.0),
            "instructions": case.instructions,
            "reasons": reasons.collect::<Value>(),
        });
        place(target.rule.origin.span, sources, members)
    }
}

fn likeness(case: &Case) -> Likeness {
    (case.target, case.reasons.iter().map(|reason| (reason.kind, reason.span, reason.detail.clone())).collect())
}
