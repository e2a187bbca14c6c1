//! `never-equal`: an `==`, `!=` or `in` that always comes out the same because of a misspelling or needless quotes.
//!
//! `size == 16` compares the string `'size'` with a number if nothing binds `size`, so the rules under it vanish. An
//! unbound name can also be meant, as in `operand == a`, so a comparison is judged by all its evaluations together.

use rustc_hash::FxHashMap;

use super::names::Names;
use super::value::{Value, ValueKind};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{Expression, ExpressionKind};
use crate::syntax::parse_number;

/// Where a comparison is being evaluated.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub in_guard: bool,
    /// In a function that is only being tried for cycles, with made-up arguments.
    pub in_cycle_check: bool,
}

/// The outcomes of comparing one unbound name, or one number in quotes.
struct Outcomes {
    value: Value,
    was_equal: bool,
    in_guard: bool,
    /// The first value on the other side that shows a mistake, such as a number compared with a name.
    doubtful: Option<Value>,
}

#[derive(Default)]
pub struct Comparisons(FxHashMap<Span, Outcomes>);

impl Comparisons {
    /// Records that `left` was compared with `right`, or for `in` with each item of it.
    pub fn record(&mut self, names: &Names, operator: &str, sides: [(&Expression, &Value); 2], context: Context) {
        let [(left, left_value), (right, right_value)] = sides;
        let is_unbound = |side: &Expression| names.unbound(side.span).is_some();
        let mut compare = |side: &Expression, value: &Value, others: &[Value], may_be_meant: bool| {
            let Ok(text) = value.text() else { return };
            let is_quoted_number = matches!(side.kind, ExpressionKind::Text(_))
                && text.contains(|c: char| c.is_ascii_digit())
                && parse_number(text, side.span).is_ok();
            if !is_unbound(side) && !is_quoted_number {
                return;
            }
            let fresh = || Outcomes { value: value.clone(), was_equal: false, in_guard: false, doubtful: None };
            let outcomes = self.0.entry(side.span).or_insert_with(fresh);
            outcomes.was_equal |= others.iter().any(|other| other.equals(value));
            outcomes.in_guard |= context.in_guard;
            let is_doubtful = |other: &&Value| match other.kind {
                ValueKind::Number(_) | ValueKind::Bool(_) | ValueKind::BitSize(_) => true,
                _ => !may_be_meant && !is_quoted_number && !context.in_cycle_check,
            };
            if outcomes.doubtful.is_none() {
                outcomes.doubtful = others.iter().find(is_doubtful).cloned();
            }
        };
        // A letter is most likely a variable of the rules, which a loop may or may not yield.
        let is_written_out = |side: &Expression| {
            is_unbound(side) || matches!(side.kind, ExpressionKind::Text(_) | ExpressionKind::List(_))
        };
        let may_be_meant =
            |value: &Value, other| value.text().is_ok_and(|text| text.len() == 1) && !is_written_out(other);
        let alone = std::slice::from_ref;
        if operator != "in" {
            compare(left, left_value, alone(right_value), may_be_meant(left_value, right));
            // One warning is enough for `a == b`.
            if !is_unbound(left) {
                compare(right, right_value, alone(left_value), may_be_meant(right_value, left));
            }
            return;
        }
        let items = right_value.items().unwrap_or_default();
        compare(left, left_value, items, may_be_meant(left_value, right));
        if let ExpressionKind::List(elements) | ExpressionKind::Tuple(elements) = &right.kind
            && !elements.iter().any(|element| matches!(element.kind, ExpressionKind::Splice(_)))
        {
            elements.iter().zip(items).for_each(|(element, item)| compare(element, item, alone(left_value), true));
        }
    }

    pub fn warnings(&self, names: &Names) -> impl Iterator<Item = Diagnostic> {
        self.0.iter().filter(|(_, outcomes)| !outcomes.was_equal).filter_map(|(&span, outcomes)| {
            let (text, other) = (outcomes.value.text().ok()?, outcomes.doubtful.as_ref()?.brief());
            if names.unbound(span).is_none() {
                let message = format!("`'{text}'` is a string, so it never equals `{other}`");
                return Some(
                    Diagnostic::warning("never-equal", span, message).help("remove the quotes").edit(span, text),
                );
            }
            let message = format!("no `let` or loop binds `{text}`, so it is a string that never equals `{other}`");
            let warning = Diagnostic::warning("never-equal", span, message)
                .note("operators are computed as the file is expanded, before any option or matched value is known");
            let warning = warning.help(if outcomes.in_guard {
                "to test a matched value, write the comparison as a term: `where ('OPCODE', a, b)`".to_owned()
            } else {
                format!("use a name that is bound here; for an option, put `'options->{text} == …'` on the rule")
            });
            Some(if outcomes.in_guard && text.len() == 1 { warning } else { names.suggest_value(warning) })
        })
    }
}
