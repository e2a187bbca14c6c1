//! Text to syntax tree.

pub mod ast;
mod brackets;
mod expression;
mod item;
mod plain;
mod python;
pub mod switch;
pub mod word;

use pest::Parser as _;
use pest::error::{Error, ErrorVariant, InputLocation};

use crate::diagnostic::{Diagnostic, Findings};
use crate::limits;
use crate::source::{FileId, Span};
use ast::{Item, ItemKind, Name};
pub use brackets::next_item;
pub use expression::parse_number;
pub use grammar::{Grammar, Rule};
pub(crate) use python::instead_of_function;

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "syntax/grammar.pest"]
    pub struct Grammar;
}

type Pair<'a> = pest::iterators::Pair<'a, Rule>;

/// Diagnostics are boxed because the deep recursions return them.
pub type Fallible<T> = Result<T, Box<Diagnostic>>;

/// Where the text that pest was given lies in its file.
#[derive(Clone, Copy)]
struct Origin {
    file: FileId,
    offset: usize,
}

impl Origin {
    fn span(self, pair: &Pair<'_>) -> Span {
        Span::new(self.file, self.offset + pair.as_span().start()..self.offset + pair.as_span().end())
    }

    fn name(self, pair: &Pair<'_>) -> Fallible<Name> {
        let span = self.span(pair);
        if pair.as_str().len() > limits::WORD_BYTES {
            return Err(past_limit(span, format!("this is longer than {} bytes", limits::WORD_BYTES)));
        }
        Ok(Name { text: pair.as_str().into(), span })
    }
}

/// The error for input that is larger or deeper than a limit allows.
pub fn past_limit(span: Span, message: impl Into<String>) -> Box<Diagnostic> {
    Box::new(Diagnostic::error("limit", span, message))
}

pub fn too_deep(span: Span) -> Box<Diagnostic> {
    past_limit(span, format!("this is nested more than {} deep", limits::NESTING))
}

/// Reads the items of a file. After an error it goes on with the next line that can start one.
pub fn parse(file: FileId, text: &str, findings: &mut Findings) -> Vec<Item> {
    if let Some(at) = brackets::too_deep(text) {
        findings.push(*too_deep(Span::new(file, at..at + 1)));
        return Vec::new();
    }
    if text.len() > limits::MARKS
        && let Some((at, _)) = brackets::marks(text).nth(limits::MARKS)
    {
        let message = format!("this file has more than {} brackets, commas and operators", limits::MARKS);
        findings.push(*past_limit(Span::new(file, at..at + 1), message));
        return Vec::new();
    }
    let mut blocks = Blocks::default();
    let (mut offset, mut errors) = (skip_blank(text, 0), 0);
    while offset < text.len() && errors < limits::SYNTAX_ERRORS {
        if let Some((rule, end)) = plain::rule(file, text, offset) {
            blocks.innermost().push(rule);
            offset = skip_blank(text, end);
            continue;
        }
        let origin = Origin { file, offset };
        let (outcome, next) = match Grammar::parse(Rule::item, &text[offset..]).map(|mut pairs| next(&mut pairs)) {
            Ok(pair) => {
                let end = offset + pair.as_span().end();
                (blocks.add(origin, next(&mut pair.into_inner())), end)
            }
            Err(error) => {
                let failed_at = offset + error_offset(&error);
                let resume = python::triple_quoted(&text[offset..])
                    .map_or_else(|| brackets::next_item(text, offset), |length| offset + length);
                blocks.skip(&text[offset..resume], Span::new(file, offset..offset));
                let error = python::idiom(file, text, offset, failed_at)
                    .unwrap_or_else(|| syntax_error(file, text, offset, failed_at, resume, &error));
                (Err(Box::new(error)), resume)
            }
        };
        if let Err(diagnostic) = outcome {
            errors += 1;
            let last = errors == limits::SYNTAX_ERRORS;
            findings.push(if last { diagnostic.note("the rest of this file is not read") } else { *diagnostic });
        }
        offset = skip_blank(text, next);
    }
    while let Some(open) = blocks.open.last() {
        if errors == 0 {
            findings.push(Diagnostic::error("syntax", open.span, "this block has no closing `}`"));
        }
        blocks.close();
    }
    blocks.done
}

/// The next child, which the grammar guarantees.
fn next<'a>(pairs: &mut impl Iterator<Item = Pair<'a>>) -> Pair<'a> {
    pairs.next().expect("the grammar has this child")
}

/// Skips what the grammar does between tokens.
fn skip_blank(text: &str, offset: usize) -> usize {
    let mut rest = &text[offset..];
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == '\u{a0}');
        if !rest.starts_with('#') {
            return text.len() - rest.len();
        }
        rest = rest.split_once('\n').map_or("", |(_, after)| after);
    }
}

fn error_offset(error: &Error<Rule>) -> usize {
    match error.location {
        InputLocation::Pos(at) | InputLocation::Span((at, _)) => at,
    }
}

/// Nests the flat sequence of openings, items and `}`.
#[derive(Default)]
struct Blocks {
    done: Vec<Item>,
    open: Vec<Item>,
}

impl Blocks {
    fn add(&mut self, origin: Origin, pair: Pair<'_>) -> Fallible<()> {
        if pair.as_rule() == Rule::close {
            let stray = || Box::new(Diagnostic::error("syntax", origin.span(&pair), "this `}` closes no block"));
            return self.close().ok_or_else(stray);
        }
        let (text, span) = (pair.as_str(), origin.span(&pair));
        let item = origin.item(pair).inspect_err(|_| self.skip(text, span))?;
        match item.kind {
            ItemKind::Pass(..) | ItemKind::For(..) | ItemKind::If(..) => self.open.push(item),
            _ => self.innermost().push(item),
        }
        Ok(())
    }

    /// If broken text opens a block, its items are dropped: they would miss the names that it binds.
    fn skip(&mut self, text: &str, span: Span) {
        for _ in 0..brackets::open_braces(text) {
            let never = ast::Expression { kind: ast::ExpressionKind::Number(ast::Number::Int(0)), span };
            self.open.push(Item { kind: ItemKind::If(never, Vec::new()), span });
        }
    }

    fn close(&mut self) -> Option<()> {
        let block = self.open.pop()?;
        self.innermost().push(block);
        Some(())
    }

    fn innermost(&mut self) -> &mut Vec<Item> {
        match self.open.last_mut().map(|item| &mut item.kind) {
            Some(ItemKind::Pass(_, body) | ItemKind::For(_, _, body) | ItemKind::If(_, body)) => body,
            _ => &mut self.done,
        }
    }
}

fn syntax_error(file: FileId, text: &str, start: usize, at: usize, resume: usize, error: &Error<Rule>) -> Diagnostic {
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
    let wanted = match &error.variant {
        ErrorVariant::ParsingError { positives, .. } => positives.as_slice(),
        ErrorVariant::CustomError { .. } => &[],
    };
    let wants = |rules: &[Rule]| rules.iter().any(|rule| wanted.contains(rule));
    let expected = match unclosed.map(|open| &text[open..open + 1]) {
        _ if at == start => "a rule or a declaration",
        None if wants(&[Rule::EOI]) && word::is_name(text[start..at].trim_end()) => {
            let word = text[start..at].trim_end();
            let span = Span::new(file, start..start + word.len());
            let error = Diagnostic::error("syntax", span, format!("expected a rule or a declaration, found `{word}`"));
            let error = error.help("if this name stands for rules, end it with `,`");
            return error.suggest(word, Some(span), item::KEYWORDS);
        }
        // A comma would only move the error, unless another item follows it.
        None if wants(&[Rule::EOI]) && found.is_some_and(|c| !c.is_alphabetic() && !matches!(c, '(' | '[')) => "`,`",
        None if wants(&[Rule::EOI]) => {
            let end = brackets::last(&text[start..at]).map_or(at, |bracket| start + bracket + 1);
            let place = Span::new(file, end..end);
            return Diagnostic::error("syntax", place, "expected `,` after this rule").help("add it").edit(place, ",");
        }
        _ if wants(&[Rule::primary, Rule::expression, Rule::operation, Rule::clause]) => "a value",
        Some("(") if wants(&[Rule::infix, Rule::last_comma]) => "`,` or `)`",
        Some("[") if wants(&[Rule::infix]) => "`,` or `]`",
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
