//! Verdicts as diagnostics.

use rules_dsl::internal::model::{FloatMode, Loss, NodeId, NodeKind, Rule};
use rules_dsl::{Diagnostic, RuleSet, Span};
use rules_runtime::internal::Sizes;

use crate::GuardRemedy;
use crate::deviation::worst_error;
use crate::verdict::{Doubt, Liberty, LibertyRemedy, Pick, Refutation, SizeRemedy, Verdict};

impl Verdict {
    /// An error for a rule that is neither `proved` nor `inexact`, whose code is the verdict, or for one that lacks its bound.
    pub fn diagnostic(&self, set: &RuleSet, rule: &Rule) -> Option<Diagnostic> {
        let error = |message: String, remedy: Option<&str>| {
            let remedy = remedy.map_or(String::new(), |remedy| format!("{remedy}, or "));
            let help = match self {
                Verdict::Tested(Doubt::SolverFault(_)) => format!("{remedy}allow `tested` for the run"),
                _ => format!("{remedy}accept it with `allow '{}'` on the rule", self.name()),
            };
            Diagnostic::error(self.name(), rule.origin.span, message).help(help)
        };
        let diagnostic = match self {
            Verdict::Inexact if lacks_bound(rule) => missing_bound(set, rule),
            Verdict::Proved | Verdict::Inexact => return None,
            Verdict::Refuted(refutation) => refutation.diagnostic(set, rule),
            Verdict::Tested(doubt) => error(format!("this rule is tested, not proved: {doubt}"), doubt.remedy()),
            Verdict::Vacuous => error("no input meets the conditions of this rule".to_owned(), Some("remove it")),
            Verdict::Unknown(name) if crate::opcode_without_meaning(set, rule) == Some(name) => error(
                format!("this rule cannot be proved: `{name}` has a signature alone"),
                Some("give the opcode a meaning"),
            ),
            Verdict::Unknown(name) => error(
                format!("this rule cannot be proved without the condition `{name}`, which has no meaning"),
                Some("declare what it `guarantees` or `observes` (`guarantees True` if it only steers the rule)"),
            ),
        };
        Some(
            rule.origin.loop_values.iter().fold(diagnostic, |diagnostic, turn| diagnostic.note(format!("with {turn}"))),
        )
    }
}

/// A rule that fires on `exact` code must say by how much it errs.
pub fn lacks_bound(rule: &Rule) -> bool {
    rule.approximate && rule.bound.is_none()
}

fn missing_bound(set: &RuleSet, rule: &Rule) -> Diagnostic {
    let message = "an `approximate` rule fires on `exact` code, and so must state its worst error";
    let (error, worst) = (Diagnostic::error("missing-bound", rule.origin.span, message), worst_error(set, rule));
    let help = format!("add `{}` after `approximate`", worst.as_ref().map_or(Loss::Ulps(0), |it| it.loss).clause());
    worst.into_iter().fold(error, |error, worst| error.note(worst.measured())).help(help)
}

fn bits(count: impl ToString) -> String {
    let count = count.to_string();
    format!("{count} {}", if count == "1" { "bit" } else { "bits" })
}

fn holds(is_proved: bool) -> &'static str {
    if is_proved { "it holds" } else { "it passes all tests" }
}

impl Refutation {
    fn diagnostic(&self, set: &RuleSet, rule: &Rule) -> Diagnostic {
        let past = self.deviation.as_ref().zip(rule.bound).filter(|_| self.liberty_remedy.is_none());
        let how = match rule.rounding {
            _ if let Some((found, bound)) = past => {
                format!(", by {}, which is past its bound `{}`", found.loss, bound.clause())
            }
            Some(mark) => format!(", by more than `{}` allows", mark.name()),
            None if rule.inexact || rule.approximate => ", by more than rounding".to_owned(),
            None => String::new(),
        };
        let mode = if self.mode == FloatMode::default() { String::new() } else { format!(", where {}", self.mode) };
        let message = format!("this rule is wrong at {}{how}{mode}", bits(self.bits));
        let mut diagnostic = Diagnostic::error("refuted", rule.origin.span, message);
        for (root, side, value) in
            [(NodeId::ROOT, "search", &self.search), (rule.replacement, "replacement", &self.replacement)]
        {
            let (span, outcome) = (rule.terms.nodes[root].span, format!("the {side} {}", value.as_result()));
            diagnostic = match rule.origin.span.contains(span) {
                true => diagnostic.label(span, outcome),
                false => diagnostic.note(outcome),
            };
        }
        for Pick { node, is_undefined, value } in &self.picks {
            let undefined = if set.dialect.has_poison { "reads poison" } else { "is undefined" };
            let (word, any) = (word(set, rule, *node), if *is_undefined { undefined } else { "makes a NaN" });
            diagnostic = diagnostic.note(format!("the replacement's `{word}` {any} here, and so may give {value}"));
        }
        for (name, value) in &self.inputs {
            diagnostic = diagnostic.note(format!("{name}@{} = {value}", value.bits));
        }
        diagnostic = self.notes.iter().fold(diagnostic, |diagnostic, note| diagnostic.note(note.clone()));
        let large = self.deviation.as_ref().filter(|it| it.loss > Loss::Ulps(1) && past.is_none());
        if let Some(deviation) = large {
            let example = deviation.example.as_ref().map(|example| format!(": {example}")).unwrap_or_default();
            diagnostic = diagnostic.note(format!("it is wrong by more than a last place, with {deviation}{example}"));
        }
        let size = self.size_remedy.as_ref().map(|remedy| remedy.advice(set, rule));
        let advice: Vec<String> = size
            .into_iter()
            .chain(self.liberty_remedy.as_ref().map(|remedy| remedy.advice(set, rule, large.is_some())))
            .chain(self.guard_remedy.as_ref().map(|remedy| remedy.advice(set, rule)))
            .collect();
        if let Some((remedy, end)) = self.guard_remedy.as_ref().zip(place_for_extras(set, rule)) {
            diagnostic = diagnostic.edit(end, format!(", {}", remedy.clauses()));
        }
        diagnostic.help = (!advice.is_empty()).then(|| advice.join("\n"));
        diagnostic
    }
}

/// What a node of the search is called.
pub fn word(set: &RuleSet, rule: &Rule, node: NodeId) -> String {
    match &rule.terms.nodes[node].kind {
        NodeKind::Apply(apply) => set.signature(apply.operator).name.to_owned(),
        NodeKind::Variable { index, .. } => rule.terms.variables[*index].name.clone(),
        NodeKind::BitSize(of) => word(set, rule, *of),
        NodeKind::Constant(constant) => constant.to_string(),
    }
}

/// Just inside the closing bracket of a rule that is written out for itself.
fn place_for_extras(set: &RuleSet, rule: &Rule) -> Option<Span> {
    let (span, file) = (rule.origin.span, set.sources.file(rule.origin.span.file));
    let inner = set.sources.text(span).strip_prefix('(')?.strip_suffix(')')?;
    let is_own = rule.origin.loop_values.is_none()
        && !file.is_converted()
        && rule.terms.nodes.iter().all(|node| span.contains(node.span));
    (is_own && !inner.ends_with([',', ' ', '\t', '\n', '\r'])).then_some(Span {
        start: span.end - 1,
        end: span.end - 1,
        ..span
    })
}

impl GuardRemedy {
    fn clauses(&self) -> String {
        Vec::from_iter(self.guards.iter().map(|guard| format!("where {guard}"))).join(", ")
    }

    fn advice(&self, set: &RuleSet, rule: &Rule) -> String {
        let holds = holds(self.is_proved);
        if !set.sources.file(rule.origin.span.file).is_converted() {
            return format!("{holds} with a guard: add `{}`", self.clauses());
        }
        let conditions =
            self.guards.iter().filter_map(|guard| guard.strip_prefix("('")?.strip_suffix(')')?.split_once("', "));
        let conditions =
            Vec::from_iter(conditions.map(|(condition, variable)| format!("`{condition}` on `{variable}`")));
        format!("{holds} with the condition {}", conditions.join(" and "))
    }
}

impl SizeRemedy {
    fn advice(&self, set: &RuleSet, rule: &Rule) -> String {
        let (word, sizes) = (word(set, rule, NodeId::new(self.node)), self.sizes.iter().copied().collect::<Sizes>());
        let written = match sizes.single() {
            Some(size) => format!("`'{word}@{size}'`"),
            None => format!("`'{word}@{{s}}'` in `for s in {:?}`", self.sizes),
        };
        format!("{} where `{word}` has {}: write {written}", holds(self.is_proved), bits(sizes))
    }
}

impl LibertyRemedy {
    fn advice(&self, set: &RuleSet, rule: &Rule, is_large: bool) -> String {
        let (root, holds) = (word(set, rule, NodeId::ROOT), holds(self.is_proved));
        if self.liberties == [Liberty::Rounding] {
            let caveat = if is_large { "if an error of more than a last place is meant, " } else { "" };
            // Mesa has no such mark.
            let is_python = set.sources.file(rule.origin.span.file).is_converted();
            let lowering = if is_python { "" } else { ", or mark a lowering `approximate`" };
            return format!("{holds} over the reals: {caveat}write `'~{root}'`{lowering}");
        }
        let cases = self.liberties.iter().map(|liberty| liberty.row().1).collect::<Vec<_>>().join(" and ");
        let marks = self.liberties.iter().map(|liberty| liberty.mark()).collect::<Vec<_>>().join(",");
        match self.everywhere {
            true => format!("{holds} but for {cases}: write `({marks})` on each float opcode of the search"),
            false => format!("{holds} but for {cases}: write `'{root}({marks})'`"),
        }
    }
}
