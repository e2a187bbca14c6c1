//! One tuple to one checked rule.

use super::terms::Side;
use super::{Resolver, computed, fail};
use crate::diagnostic::{Diagnostic, Severity};
use crate::expand::{Value, ValueKind};
use crate::lanes;
use crate::lints;
use crate::lower::Lowering;
use crate::model::{Guard, OptionTest, Origin, Rule};
use crate::sizes::{self, Role};
use crate::slips;
use crate::source::Span;
use crate::syntax::Fallible;
use crate::syntax::ast::Clause;

/// What may follow the replacement.
#[derive(Default)]
struct Extras<'a> {
    enabled: Option<OptionTest>,
    guards: Vec<&'a Value>,
    approximate: bool,
    allowed: Vec<(String, Span)>,
}

pub(super) fn has_error(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
}

impl Resolver<'_> {
    /// The rule, if it has no error.
    pub(super) fn rule(&mut self, value: &Value, origin: &Origin) -> Option<Rule> {
        let (search, replacement, rest) = self.report_failure(split(value), origin)?;
        let mut extras = Extras::default();
        let mut diagnostics: Vec<Diagnostic> = Vec::new();
        diagnostics.extend(rest.iter().filter_map(|extra| self.extra(extra, &mut extras).err().map(|error| *error)));

        let mut builder = self.term_builder();
        builder.tree(search, Side::Search);
        let replacement = builder.tree(replacement, Side::Replacement);
        let replacement_end = builder.terms.nodes.len();
        let mut roots = vec![(replacement, Role::Result)];
        roots.extend(extras.guards.iter().map(|guard| (builder.tree(guard, Side::Formula), Role::Test)));
        let (mut terms, inexact, mut found) = (builder.terms, builder.inexact, builder.diagnostics);
        if !has_error(&found) {
            computed::check(self.set, &terms, replacement, &mut found);
            sizes::check(self.set, &mut terms, &roots, &mut found);
            lanes::check(self.set, &mut terms, &roots, &mut found);
        }
        if !has_error(&found) {
            slips::variables::check(self.set, self.names, &terms, replacement_end, &mut found);
            slips::literals::check(self.set, &terms, &roots, value.span, &mut found);
        }
        diagnostics.append(&mut found);

        let mut guards = Vec::new();
        for &(root, _) in &roots[1..] {
            if has_error(&diagnostics) {
                break;
            }
            match Lowering::of_rule(self.set, &terms).finish(&[(root, None)], &mut self.formula_terms) {
                Ok(formula) => guards.push(Guard { root, formula }),
                Err(error) => diagnostics.push(*error),
            }
        }
        let Extras { enabled, approximate, allowed, .. } = extras;
        let failed = has_error(&diagnostics);
        diagnostics
            .retain(|found| found.severity == Severity::Error || !allowed.iter().any(|(lint, _)| lint == found.code));
        self.report(diagnostics, origin);
        (!failed).then(|| Rule {
            origin: origin.clone(),
            terms,
            replacement,
            guards,
            enabled,
            inexact,
            approximate,
            allowed,
        })
    }

    fn extra<'v>(&self, value: &'v Value, extras: &mut Extras<'v>) -> Fallible<()> {
        match &value.kind {
            ValueKind::Clause(Clause::Where, guard) => extras.guards.push(&guard.items[0]),
            ValueKind::Clause(Clause::Allow, lint) => {
                let (name, span) = (lint.items[0].text()?, lint.items[0].span);
                if !lints::CODES.contains(&name) {
                    let error = Diagnostic::error("unknown-lint", span, format!("unknown lint `{name}`"));
                    return Err(Box::new(error.suggest(name, None, lints::CODES.iter().copied())));
                }
                extras.allowed.push((name.to_owned(), span));
            }
            ValueKind::Text(text) if &**text == "approximate" => extras.approximate = true,
            ValueKind::Text(_) | ValueKind::Bool(_) if extras.enabled.is_some() => {
                return fail("wrong-value", value.span, "a rule has one option expression; join them with `&&`");
            }
            ValueKind::Text(_) | ValueKind::Bool(_) => extras.enabled = Some(self.option_test(value)?),
            _ => return Err(value.is_not("an option expression, `where TEST`, `approximate` or `allow 'LINT'`")),
        }
        Ok(())
    }
}

fn split(rule: &Value) -> Fallible<(&Value, &Value, &[Value])> {
    match rule.items().unwrap_or_default() {
        [search, replacement, rest @ ..] if matches!(search.kind, ValueKind::Tuple(_)) => {
            Ok((search, replacement, rest))
        }
        [search, _, ..] => {
            let error = Diagnostic::error("bare-search", search.span, "a search starts with an opcode");
            Err(Box::new(error.help("a rule is `(('opcode', operand, …), replacement)`")))
        }
        _ => Err(rule.is_not("a rule, `(search, replacement)`")),
    }
}
