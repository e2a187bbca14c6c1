//! Rules that are written as Rust tokens: their text, and the way back from a place in it to the tokens.

use std::ops::Range;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};

/// The text has each token at the line and column that it has in the Rust file, so that a rule's place is true.
pub struct Inline {
    /// The Rust file, from the crate's root if it lies there.
    pub path: PathBuf,
    pub text: String,
    tokens: Vec<(Range<usize>, Span)>,
    /// The line and column of the text's end.
    end: (usize, usize),
    /// Whether the last token is at its own place. One that another macro has moved here may not be.
    is_in_place: bool,
    /// Whether the last token was part of an operator that goes on.
    is_joint: bool,
}

impl Inline {
    pub fn new(tokens: TokenStream, block: Span, crate_root: &Path) -> Inline {
        let file = block.unwrap().local_file().and_then(|file| std::path::absolute(file).ok());
        let file = file.unwrap_or_else(|| block.unwrap().file().into());
        let path = file.strip_prefix(crate_root).unwrap_or(&file).to_owned();
        let mut inline =
            Inline { path, text: String::new(), tokens: Vec::new(), end: (1, 1), is_in_place: true, is_joint: true };
        inline.append(tokens);
        inline
    }

    /// The first and the last token in some bytes of the text.
    pub fn tokens_in(&self, bytes: Range<usize>) -> Option<(Span, Span)> {
        let last = self.tokens.len().checked_sub(1)?;
        let first = self.tokens.partition_point(|(token, _)| token.end <= bytes.start).min(last);
        let end = self.tokens.partition_point(|(token, _)| token.start < bytes.end);
        Some((self.tokens[first].1, self.tokens[end.saturating_sub(1).max(first)].1))
    }

    fn append(&mut self, tokens: TokenStream) {
        // A stack of its own, since the parser, which refuses deep nesting, has not seen these yet.
        let mut open = vec![(tokens.into_iter(), None)];
        while let Some((tokens, close)) = open.last_mut() {
            match tokens.next() {
                Some(TokenTree::Group(group)) => {
                    let brackets = match group.delimiter() {
                        Delimiter::Parenthesis => Some(("(", ")")),
                        Delimiter::Bracket => Some(("[", "]")),
                        Delimiter::Brace => Some(("{", "}")),
                        Delimiter::None => None,
                    };
                    brackets.inspect(|(opening, _)| self.push(opening, group.span_open()));
                    open.push((group.stream().into_iter(), brackets.map(|(_, closing)| (closing, group.span_close()))));
                }
                // Rust turns a doc comment into an attribute: `#`, perhaps `!`, and a group.
                Some(TokenTree::Punct(mark))
                    if mark.as_char() == '#' && mark.span().source_text().is_some_and(|text| text.starts_with('/')) =>
                {
                    tokens.find(|token| matches!(token, TokenTree::Group(_)));
                }
                Some(token) => {
                    self.push(&token.to_string(), token.span());
                    self.is_joint = matches!(token, TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint);
                }
                None => {
                    close.inspect(|&(closing, span)| self.push(closing, span));
                    open.pop();
                }
            }
        }
    }

    fn push(&mut self, token: &str, span: Span) {
        let (line, column) = (span.unwrap().line(), span.unwrap().column());
        if line > self.end.0 {
            self.write(&"\n".repeat(line - self.end.0));
            self.is_in_place = true;
        }
        self.is_in_place &= line == self.end.0 && column >= self.end.1;
        let spaces = if self.is_in_place { column - self.end.1 } else { usize::from(!self.may_touch(token)) };
        self.write(&" ".repeat(spaces));
        self.tokens.push((self.text.len()..self.text.len() + token.len(), span));
        self.write(token);
        self.is_joint = false;
    }

    /// Whether a token that has no place follows without a space. A call or an index must touch what it follows.
    fn may_touch(&self, token: &str) -> bool {
        self.is_joint
            || self.text.ends_with(['(', '[', '@'])
            || matches!(token, "," | ")" | "]" | ":" | "@")
            // `:=` is no token of Rust's, so a macro that passes it on leaves it in two.
            || token == "=" && self.text.ends_with(':')
            || matches!(token, "(" | "[")
                && self.text.ends_with(|last: char| last.is_alphanumeric() || "_)]".contains(last))
                // These are keywords only before a space.
                && !matches!(self.text.rsplit([' ', '\n']).next(), Some("omit" | "at" | "cost" | "limit"))
    }

    fn write(&mut self, text: &str) {
        self.text.push_str(text);
        let advance = |(line, column), character| if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
        self.end = text.chars().fold(self.end, advance);
    }
}
