//! The tokens of a rule file, comments included. Any text has them, so they serve where a file does not parse.

#![allow(missing_docs)]

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name or a keyword.
    Name,
    Number,
    /// With its quotes. One that is not closed ends with its line.
    String,
    Comment,
    Open,
    Close,
    Comma,
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.end()
    }

    /// Whether a string has its second quote.
    pub fn is_closed(&self) -> bool {
        self.text.len() > 1 && self.text.as_bytes().first() == self.text.as_bytes().last()
    }

    /// The text of a string without its quotes, or all of another token's.
    pub fn inside_quotes(&self) -> &'a str {
        if self.kind == Kind::String {
            &self.text[1..self.text.len() - usize::from(self.is_closed())]
        } else {
            self.text
        }
    }
}

const LONG_SYMBOLS: [&str; 9] = ["->", "**", "//", "<<", ">>", "<=", ">=", "==", "!="];

/// Outside strings and comments, the grammar has no use for other scripts but in names.
pub fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii() && !c.is_whitespace()
}

pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let first = rest.chars().next()?;
        let line = || rest.find(['\r', '\n']).unwrap_or(rest.len());
        let (kind, length) = match first {
            '#' => (Kind::Comment, line()),
            '\'' | '"' => {
                let end = rest[1..].find([first, '\r', '\n']).map_or(rest.len(), |end| end + 1);
                (Kind::String, end + usize::from(rest[end..].starts_with(first)))
            }
            '(' | '[' | '{' => (Kind::Open, 1),
            ')' | ']' | '}' => (Kind::Close, 1),
            ',' => (Kind::Comma, 1),
            _ if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) => {
                (Kind::Number, number_length(rest))
            }
            _ if is_letter(first) => (Kind::Name, rest.find(|c| !is_letter(c)).unwrap_or(rest.len())),
            _ => (Kind::Symbol, 1 + usize::from(LONG_SYMBOLS.iter().any(|symbol| rest.starts_with(symbol)))),
        };
        let token = Token { kind, text: &rest[..length], start: text.len() - rest.len() };
        rest = &rest[length..];
        Some(token)
    })
}

fn number_length(text: &str) -> usize {
    let is_decimal = !text.starts_with("0x") && !text.starts_with("0X");
    let continues = |at: usize, c: char| {
        is_letter(c) || is_decimal && (c == '.' || matches!(c, '+' | '-') && text[..at].ends_with(['e', 'E']))
    };
    text.char_indices().find(|&(at, c)| !continues(at, c)).map_or(text.len(), |(at, _)| at)
}
