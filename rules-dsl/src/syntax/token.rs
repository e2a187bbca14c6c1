//! The tokens of a syntax tree: its leaves, and the punctuation and comments between them.

use std::ops::Range;

use super::{SyntaxKind, SyntaxNode};

/// The class of a [`Token`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A name or a keyword.
    Name,
    /// Without its sign.
    Number,
    /// With its quotes. One that is not closed ends with its line.
    String,
    /// From `#` to the end of the line.
    Comment,
    /// `(`, `[` or `{`.
    Open,
    /// `)`, `]` or `}`.
    Close,
    /// `,`.
    Comma,
    /// An operator, or other punctuation.
    Symbol,
}

/// The smallest piece of a file.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    /// Its class.
    pub kind: TokenKind,
    /// As it is written.
    pub text: &'a str,
    /// Its first byte.
    pub start: usize,
    /// The innermost node that holds it.
    pub node: SyntaxNode<'a>,
}

impl<'a> Token<'a> {
    /// The first token of `own`: text of `node` that starts at `offset` and belongs to no child.
    pub(super) fn first(node: SyntaxNode<'a>, own: &'a str, offset: usize) -> Option<Token<'a>> {
        let rest = own.trim_start();
        let (kind, length) = match (rest.chars().next()?, node.kind()) {
            ('#', _) => (TokenKind::Comment, rest.find(['\r', '\n']).unwrap_or(rest.len())),
            ('(' | '[' | '{', _) => (TokenKind::Open, 1),
            (')' | ']' | '}', _) => (TokenKind::Close, 1),
            (',', _) => (TokenKind::Comma, 1),
            ('-', SyntaxKind::opcode) => (TokenKind::Symbol, "->".len()),
            (':', SyntaxKind::named) => (TokenKind::Symbol, ":=".len()),
            ('=' | ':' | '*', kind) if kind != SyntaxKind::infix => (TokenKind::Symbol, 1),
            (_, SyntaxKind::string | SyntaxKind::partial_string) => (TokenKind::String, rest.len()),
            (_, SyntaxKind::number) => (TokenKind::Number, rest.len()),
            (first, kind) if kind == SyntaxKind::name || first.is_ascii_alphabetic() => (TokenKind::Name, rest.len()),
            _ => (TokenKind::Symbol, rest.len()),
        };
        Some(Token { kind, text: &rest[..length], start: offset + own.len() - rest.len(), node })
    }

    /// The byte after its last.
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Its bytes.
    pub fn range(&self) -> Range<usize> {
        self.start..self.end()
    }

    /// The text of a string without its quotes, or all of another token's.
    pub fn inside_quotes(&self) -> &'a str {
        match self.node.kind() {
            SyntaxKind::string => &self.text[1..self.text.len() - 1],
            SyntaxKind::partial_string => &self.text[1..],
            _ => self.text,
        }
    }
}
