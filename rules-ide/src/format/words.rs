//! The tokens of a file that parses, as the words that the layout places: with their roles and comments, and with
//! quotes and trailing commas made uniform.

use std::borrow::Cow;
use std::ops::Range;

use itertools::Itertools;
use rules_dsl::internal::syntax::{SyntaxKind, SyntaxNode, SyntaxTree, Token, TokenKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A name, number or string.
    Value,
    Keyword,
    /// A keyword that starts a clause of a declaration.
    Clause,
    /// A sign, or the `*` of a splice or a variadic operand.
    Prefix,
    Infix,
    /// The `[` of a list that may end in a comma.
    List,
    /// The `[` of a comprehension.
    Comprehension,
    /// Any other bracket that opens.
    Open,
    Close,
    Comma,
    Punctuation,
}

impl Role {
    pub fn opens(self) -> bool {
        matches!(self, Role::List | Role::Comprehension | Role::Open)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Comment<'a> {
    pub text: &'a str,
    /// How many line breaks come before it.
    pub breaks: usize,
}

#[derive(Clone, Debug)]
pub struct Word<'a> {
    pub text: Cow<'a, str>,
    pub role: Role,
    /// The comments between it and the word before.
    pub comments: Vec<Comment<'a>>,
    pub follows_blank_line: bool,
}

/// The words of a file. The last is empty, belongs to no item, and carries the comments at the end.
#[derive(Default)]
pub struct Words<'a> {
    pub words: Vec<Word<'a>>,
    /// Each rule, declaration, `}`, and line that opens a block.
    pub items: Vec<Range<usize>>,
    text: &'a str,
    /// Those that wait for the next word. A comma takes none, and so moves in front of them.
    comments: Vec<Comment<'a>>,
    /// The end of the last token.
    end: usize,
}

impl<'a> Words<'a> {
    /// `tree` must have no errors.
    pub fn new(tree: &'a SyntaxTree) -> Words<'a> {
        let text = tree.root().text();
        let mut words = Words { text, ..Words::default() };
        let (mut tokens, mut items) = (tree.root().tokens().peekable(), tree.items().peekable());
        while let Some(item) = items.next() {
            let next = items.peek().copied();
            let end = next.map_or(text.len(), |next| next.range().start);
            let mut own = tokens.peeking_take_while(|token| token.start < end).collect_vec();
            if let Some(last) = own.iter().rposition(|token| token.kind != TokenKind::Comment)
                && own[last].kind == TokenKind::Comma
                && item.kind() != SyntaxKind::rules
                && !would_run_on(&text[item.range().start..own[last].start], next)
            {
                own.remove(last);
            }
            words.item(&own, item.kind() == SyntaxKind::rules);
        }
        tokens.for_each(|comment| words.comment(comment));
        words.word("", text.len(), Role::Punctuation);
        words
    }

    fn breaks_before(&mut self, bytes: Range<usize>) -> usize {
        let gap = &self.text[std::mem::replace(&mut self.end, bytes.end)..bytes.start];
        gap.matches('\n').count()
    }

    fn comment(&mut self, token: Token<'a>) {
        let breaks = self.breaks_before(token.range());
        self.comments.push(Comment { text: token.text.trim_end(), breaks });
    }

    fn word(&mut self, written: &'a str, start: usize, role: Role) {
        let text = match written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inside) if !inside.contains('\'') => format!("'{inside}'").into(),
            _ => written.into(),
        };
        let follows_blank_line = self.breaks_before(start..start + written.len()) > 1;
        let comments = std::mem::take(&mut self.comments);
        self.words.push(Word { text, role, comments, follows_blank_line });
    }

    fn comma(&mut self) {
        self.words.push(Word { text: ",".into(), role: Role::Comma, comments: Vec::new(), follows_blank_line: false });
    }

    /// Ends a rule with a comma, and drops one before a closing bracket unless it makes a tuple.
    fn item(&mut self, item: &[Token<'a>], is_rule: bool) {
        let start = self.words.len();
        // For each open bracket, whether it holds one value without a comma, and how many commas it has.
        let mut open: Vec<(bool, usize)> = Vec::new();
        for &token in item {
            let last = self.words[start..].last().map(|word| word.role);
            match token.kind {
                TokenKind::Comment => self.comment(token),
                TokenKind::Comma => {
                    open.last_mut().into_iter().for_each(|(_, commas)| *commas += 1);
                    self.end = token.end();
                    self.comma();
                }
                TokenKind::Open => {
                    open.push((token.text == "(" && last != Some(Role::Value), 0));
                    self.word(token.text, token.start, role(&token));
                }
                TokenKind::Close => {
                    if open.pop() != Some((true, 1)) && last == Some(Role::Comma) {
                        self.words.pop();
                    }
                    self.word(token.text, token.start, role(&token));
                }
                _ => self.word(token.text, token.start, role(&token)),
            }
        }
        if is_rule && self.words.last().is_some_and(|word| word.role != Role::Comma) {
            self.comma();
        }
        self.items.push(start..self.words.len());
    }
}

fn role(token: &Token<'_>) -> Role {
    let is_comprehension = || token.node.children().any(|part| part.kind() == SyntaxKind::generator);
    match (token.kind, token.node.kind()) {
        (_, SyntaxKind::name | SyntaxKind::sized_type | SyntaxKind::number | SyntaxKind::string) => Role::Value,
        (_, SyntaxKind::domain_word | SyntaxKind::promise_word) => Role::Clause,
        (_, SyntaxKind::infix) => Role::Infix,
        (TokenKind::Name, _) => Role::Keyword,
        (_, SyntaxKind::prefix | SyntaxKind::splice | SyntaxKind::variadic) => Role::Prefix,
        (TokenKind::Open, SyntaxKind::list) if is_comprehension() => Role::Comprehension,
        (TokenKind::Open, SyntaxKind::list) => Role::List,
        (TokenKind::Open, _) => Role::Open,
        (TokenKind::Close, _) => Role::Close,
        (TokenKind::Comma, _) => Role::Comma,
        _ => Role::Punctuation,
    }
}

/// Whether a declaration would take in the next item if no comma stood between them, as `option fast: bool` would take
/// `(search, replacement)` for its members.
fn would_run_on(declaration: &str, next: Option<SyntaxNode<'_>>) -> bool {
    let joined = SyntaxTree::parse(&format!("{declaration}\n{}", next.map_or("", SyntaxNode::text)));
    joined
        .items()
        .next()
        .is_none_or(|first| first.kind() == SyntaxKind::broken || first.range().end > declaration.len() + 1)
}
