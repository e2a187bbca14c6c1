//! The wording of syntax errors.

use std::ops::Range;

use super::tree::{Cause, Failure};
use super::{SyntaxKind, brackets, item, past_limit, python, too_deep, word};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::{FileId, Span};

/// The error for the `broken` item at `bytes`.
pub fn diagnostic(file: FileId, text: &str, bytes: Range<usize>, failure: &Failure) -> Diagnostic {
    let (at, span) = (failure.at, Span::new(file, failure.at..failure.at + 1));
    match &failure.cause {
        Cause::TooDeep => *too_deep(span),
        Cause::TooMuchPunctuation => {
            *past_limit(span, format!("this file has more than {} brackets, commas and operators", limits::PUNCTUATION))
        }
        Cause::Expected(wanted) => {
            python::idiom(file, text, bytes.start, at).unwrap_or_else(|| unexpected(file, text, bytes, at, wanted))
        }
    }
}

fn unexpected(file: FileId, text: &str, bytes: Range<usize>, at: usize, wanted: &[SyntaxKind]) -> Diagnostic {
    let Range { start, end: resume } = bytes;
    let character = |at: usize| Span::new(file, at..at + text[at..].chars().next().map_or(0, char::len_utf8));
    let unclosed = brackets::unclosed(&text[start..at.min(resume)]).map(|open| start + open);
    let found = text[at..].chars().next();
    match (unclosed, found) {
        (Some(open), _) if at >= resume => {
            let message = format!("this `{}` is never closed", &text[open..open + 1]);
            return Diagnostic::error("syntax", character(open), message);
        }
        (_, Some(quote @ ('\'' | '"'))) if !text[at + 1..].lines().next().is_some_and(|rest| rest.contains(quote)) => {
            return Diagnostic::error("syntax", character(at), "this string does not end on its line");
        }
        _ => {}
    }
    let before = text[start..at].trim_end_matches([' ', '\t']);
    let follows_a_name = before.ends_with(|last: char| last.is_alphabetic() || last == '_') && unclosed.is_some();
    if follows_a_name && matches!(found, Some('(' | '[')) && start + before.len() < at {
        let gap = Span::new(file, start + before.len()..at);
        let error = Diagnostic::error("syntax", character(at), "expected `,` before this bracket");
        return error.help("for a call or an index, remove the space").edit(gap, "");
    }
    let wants = |rules: &[SyntaxKind]| rules.iter().any(|rule| wanted.contains(rule));
    let expected = match unclosed.map(|open| &text[open..open + 1]) {
        _ if at == start => "a rule or a declaration",
        None if wants(&[SyntaxKind::EOI]) && word::is_name(text[start..at].trim_end()) => {
            let word = text[start..at].trim_end();
            let span = Span::new(file, start..start + word.len());
            let error = Diagnostic::error("syntax", span, format!("expected a rule or a declaration, found `{word}`"));
            let error = error.help("if this name stands for rules, end it with `,`");
            return error.suggest(word, Some(span), item::KEYWORDS);
        }
        // A comma would only move the error, unless another item follows it.
        None if wants(&[SyntaxKind::EOI]) && found.is_some_and(|c| !c.is_alphabetic() && !matches!(c, '(' | '[')) => {
            "`,`"
        }
        None if wants(&[SyntaxKind::EOI]) => {
            let end = brackets::last(&text[start..at]).map_or(at, |bracket| start + bracket + 1);
            let place = Span::new(file, end..end);
            return Diagnostic::error("syntax", place, "expected `,` after this rule").help("add it").edit(place, ",");
        }
        _ if wants(&[SyntaxKind::primary, SyntaxKind::expression, SyntaxKind::operation, SyntaxKind::clause]) => {
            "a value"
        }
        Some("(") if wants(&[SyntaxKind::infix, SyntaxKind::last_comma]) => "`,` or `)`",
        Some("[") if wants(&[SyntaxKind::infix]) => "`,` or `]`",
        _ => item::outline(&text[start..]),
    };
    let found =
        found.map_or("the end of the file".to_owned(), |c| format!("`{}`", c.escape_debug()).replace("\\'", "'"));
    let diagnostic = Diagnostic::error("syntax", character(at), format!("expected {expected}, found {found}"));
    match unclosed {
        Some(open) => diagnostic.label(character(open), "inside this bracket"),
        None => diagnostic,
    }
}
