//! What stands at a position. Within a string it goes by the text typed so far, which is seldom complete.

use std::ops::Range;

use rules_dsl::internal::model::{NodeId, Rule, RuleNode};
use rules_dsl::internal::syntax::{SyntaxKind, Token, TokenKind};
use rules_dsl::{FileId, RuleSet, Span};

use crate::Analysis;

/// What kind of name can stand at a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    /// A comment, or the assembly after `syntax`.
    Nothing,
    /// After a `.`: a member of an attribute, one of several results, or a swizzle.
    Part,
    /// Outside strings.
    Code,
    /// Between braces in a string.
    Interpolation,
    /// The first string of a tuple.
    Opcode,
    /// Any other string of a term.
    Word,
    /// In the brackets of a string.
    Condition,
    /// After `@`.
    Size,
    /// After `options->`.
    Option,
    /// Elsewhere in an option expression.
    Member,
    /// The string after `allow`.
    Lint,
    /// The string after `include`.
    Include,
}

/// A position in a file that was analysed.
pub struct Cursor<'a> {
    pub(crate) analysis: &'a Analysis,
    /// The rules that were checked.
    pub set: &'a RuleSet,
    pub(crate) file: FileId,
    pub(crate) text: &'a str,
    /// The byte of the position.
    pub offset: usize,
    /// The file's tokens, less comments.
    pub(crate) tokens: Vec<Token<'a>>,
    /// How many of them come before the one at the position.
    pub(crate) before: usize,
    /// What can stand there.
    pub context: Context,
    /// The name at the position, or where one would go.
    pub word: Range<usize>,
}

impl<'a> Cursor<'a> {
    /// The position before the byte `offset` of `file`.
    pub fn new(analysis: &'a Analysis, file: FileId, offset: usize) -> Cursor<'a> {
        let set = &analysis.checked.set;
        let text = &*set.sources.file(file).text;
        let (comments, tokens): (Vec<_>, Vec<_>) =
            analysis.tree(file).root().tokens().partition(|token| token.kind == TokenKind::Comment);
        let takes_more =
            |token: &Token<'_>| token.kind == TokenKind::Name || token.node.kind() == SyntaxKind::partial_string;
        let before = tokens.partition_point(|token| token.end() + usize::from(takes_more(token)) <= offset);
        let string = tokens.get(before).filter(|token| token.kind == TokenKind::String && token.start < offset);
        let context = match string {
            _ if comments.iter().any(|comment| comment.start < offset && offset <= comment.end()) => Context::Nothing,
            Some(string) => string_context(&tokens[..before], string.text, &text[string.start + 1..offset]),
            None => Context::Code,
        };
        let is_part = |c: char| match context {
            Context::Include => !"'\"\r\n".contains(c),
            Context::Lint | Context::Condition => is_letter(c) || c == '-',
            _ => is_letter(c) || c == '$',
        };
        let word = text[..offset].trim_end_matches(is_part).len()
            ..text.len() - text[offset..].trim_start_matches(is_part).len();
        Cursor { analysis, set, file, text, offset, tokens, before, context, word }
    }

    /// The text of [`Cursor::word`].
    pub fn name(&self) -> &'a str {
        &self.text[self.word.clone()]
    }

    /// The name before the `.` that [`Cursor::word`] follows.
    pub(crate) fn qualifier(&self) -> &'a str {
        let before = self.text[..self.word.start].trim_end_matches('.');
        &before[before.trim_end_matches(is_letter).len()..]
    }

    /// The first rule whose search starts at the position.
    pub fn rule_of_root(&self) -> Option<&'a Rule> {
        self.nodes().into_iter().find(|&(_, node)| node == NodeId::ROOT).map(|(rule, _)| rule)
    }

    /// The nodes that are written at the position: one for each iteration of a loop, and each use of a `let`.
    pub(crate) fn nodes(&self) -> Vec<(&'a Rule, NodeId)> {
        let is_in_term =
            matches!(self.context, Context::Code | Context::Opcode | Context::Word | Context::Size | Context::Part);
        let token = self.tokens.get(self.before).filter(|token| is_in_term && token.start <= self.offset);
        let Some(token) = token else { return Vec::new() };
        let here = Span::new(self.file, token.range());
        // A tuple is also meant by its brackets, and by a name that stands for its opcode.
        let opening = self.tokens[..self.before].last().filter(|before| before.text == "(").map(|open| open.start);
        let is_meant = |head: Span, whole: Span| {
            let is_tuple = head != whole && whole.contains(here);
            head.contains(here)
                || is_tuple && (whole.start == here.start || whole.end == here.end)
                || is_tuple && token.kind != TokenKind::Open && Some(whole.start as usize) == opening
        };
        let of_rule = |rule: &'a Rule| {
            // The later use of a named match has the place of all its operands too.
            let is_written =
                |(_, node): &(NodeId, &RuleNode)| node.decorations.copy_of.is_none() || node.decorations.name.is_some();
            let nodes = NodeId::enumerate(&rule.terms.nodes).filter(is_written);
            nodes.filter(move |(_, node)| is_meant(node.head, node.span)).map(move |(id, _)| (rule, id))
        };
        self.set.rules().flat_map(of_rule).collect()
    }
}

/// Whether a character can be part of a name. Outside strings and comments, other scripts occur only in names.
pub fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii() && !c.is_whitespace()
}

/// `typed` is the string's text up to the position.
fn string_context(before: &[Token<'_>], string: &str, typed: &str) -> Context {
    let lead = typed.trim_end_matches(is_letter);
    let is_after = |open: char, close: char| typed.rfind(open) > typed.rfind(close);
    match before.last().map_or("", |token| token.text) {
        "include" => Context::Include,
        _ if is_after('{', '}') => Context::Interpolation,
        "allow" => Context::Lint,
        "syntax" => Context::Nothing,
        _ if lead.trim_end().ends_with("->") => Context::Option,
        keyword if keyword == "conflict" || string.contains("->") => Context::Member,
        _ if is_after('(', ')') => Context::Condition,
        _ if lead.ends_with('@') => Context::Size,
        _ if lead.ends_with('.') && !lead.starts_with(|c: char| c.is_ascii_digit() || c == '-') => Context::Part,
        "(" => Context::Opcode,
        _ => Context::Word,
    }
}
