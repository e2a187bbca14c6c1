//! One tuple to one untyped rule.

use super::terms::TermBuilder;
use super::{Resolver, Role, UntypedRule, fail};
use crate::diagnostic::{ALLOWABLE_CODES, Diagnostic, has_error};
use crate::expand::{Value, ValueKind};
use crate::model::{Loss, OptionTest, Origin};
use crate::source::Span;
use crate::syntax::ast::Clause;
use crate::syntax::{Fallible, word};

/// What may follow the replacement.
#[derive(Default)]
struct Extras<'a> {
    enabled: Option<OptionTest>,
    guards: Vec<&'a Value>,
    approximate: bool,
    bound: Option<Loss>,
    allowed: Vec<(String, Span)>,
}

impl Resolver<'_> {
    /// The rule, if its terms have no error. It has a `target` in a `select` block.
    pub(super) fn rule(&mut self, value: &Value, origin: &Origin, target: Option<usize>) -> Option<UntypedRule> {
        let (search, replacement, rest) = self.report_failure(split(value, target.is_some()), origin)?;
        let mut extras = Extras::default();
        let errors: Vec<Diagnostic> =
            rest.iter().filter_map(|extra| Some(*self.extra(extra, &mut extras).err()?)).collect();
        let Extras { enabled, guards, approximate, bound, allowed } = extras;

        let mut builder = self.term_builder();
        builder.search(search);
        builder.target = target.map(|target| &self.set.targets[target]);
        let selects = target.map(|target| (target, builder.selected(replacement)));
        if selects.is_none() {
            builder.term(replacement, Role::Replacement);
        }
        for guard in guards {
            builder.guard(guard);
        }
        let TermBuilder { terms, inexact, rounding, diagnostics, .. } = builder;
        let (is_resolved, has_error) = (!has_error(&diagnostics), !errors.is_empty());
        let site = self.report(errors.into_iter().chain(diagnostics).filter(|it| !it.is_allowed_by(&allowed)), origin);
        let span = value.span;
        is_resolved.then_some(UntypedRule {
            site,
            span,
            terms,
            selects,
            enabled,
            inexact: inexact || rounding.is_some(),
            rounding: rounding.filter(|_| !inexact),
            approximate,
            bound,
            allowed,
            has_error,
        })
    }

    fn extra<'v>(&self, value: &'v Value, extras: &mut Extras<'v>) -> Fallible<()> {
        match &value.kind {
            ValueKind::Clause(Clause::Where, guard) => extras.guards.push(&guard.items[0]),
            ValueKind::Clause(Clause::Allow, lint) => {
                let (name, span) = (lint.items[0].text()?, lint.items[0].span);
                if !ALLOWABLE_CODES.contains(&name) {
                    let error = Diagnostic::error("unknown-lint", span, format!("unknown lint `{name}`"));
                    return Err(Box::new(error.suggest(name, None, ALLOWABLE_CODES.iter().copied())));
                }
                extras.allowed.push((name.to_owned(), span));
            }
            ValueKind::Clause(Clause::Within, _) if extras.bound.is_some() => {
                return fail("wrong-value", value.span, "a rule has one bound");
            }
            ValueKind::Clause(Clause::Within, bound) => {
                let bound = &bound.items[0];
                let named = Loss::NAMED.into_iter().find(|loss| bound.text().is_ok_and(|text| text == loss.name()));
                let ulps = bound.int().ok().and_then(|count| count.try_into().ok()).map(Loss::Ulps);
                let wanted = "a number of ULP, `'cancellation'`, `'underflow'`, `'overflow'` or `'nan'`";
                extras.bound = Some(named.or(ulps).ok_or_else(|| bound.is_not(wanted))?);
            }
            ValueKind::Text(text) if &**text == "approximate" => extras.approximate = true,
            ValueKind::Text(_) | ValueKind::Bool(_) if extras.enabled.is_some() => {
                return fail("wrong-value", value.span, "a rule has one option expression; join them with `&&`");
            }
            ValueKind::Text(_) | ValueKind::Bool(_) => extras.enabled = Some(self.option_test(value)?),
            _ => {
                return Err(
                    value.is_not("an option expression, `where TEST`, `approximate`, `within BOUND` or `allow 'LINT'`")
                );
            }
        }
        Ok(())
    }
}

fn is_search(value: &Value) -> bool {
    match &value.kind {
        ValueKind::Tuple(_) | ValueKind::Number(_) | ValueKind::Bool(_) | ValueKind::Clause(Clause::Named, _) => true,
        ValueKind::Text(text) => {
            word::parse(text).is_ok_and(|word| word.is_number || word.marks.iter().any(|it| it.text == "#"))
        }
        _ => false,
    }
}

/// A `select` rule may match any value, to take it from one class to another.
fn split(rule: &Value, selects: bool) -> Fallible<(&Value, &Value, &[Value])> {
    match rule.items().unwrap_or_default() {
        [search, replacement, rest @ ..]
            if is_search(search) || selects && search.text().is_ok_and(|name| !name.contains("->")) =>
        {
            Ok((search, replacement, rest))
        }
        [search, _, ..] => {
            let error =
                Diagnostic::error("bare-search", search.span, "a search starts with an opcode, or is a constant");
            Err(Box::new(error.help("a rule is `(('opcode', operand, …), replacement)`")))
        }
        _ => Err(rule.is_not("a rule, `(search, replacement)`")),
    }
}
