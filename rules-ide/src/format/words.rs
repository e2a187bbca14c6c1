//! A file that parses, as the words that the layout places. The grammar says what each token is, and little more is
//! known of it here: a name that it does not read as one is a keyword.

use std::borrow::Cow;
use std::iter::Peekable;
use std::ops::Range;

use pest::Parser;
use pest::iterators::Pair;
use rules_dsl::syntax::{Grammar, Rule};

use crate::tokens::{Kind, Token, tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A name, number or string.
    Value,
    Keyword,
    /// A keyword that starts a clause of a declaration.
    Clause,
    /// A sign, or the `*` of a splice.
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
}

/// A token and its role.
pub type Read<'a> = (Token<'a>, Role);

impl<'a> Words<'a> {
    /// `text` must parse.
    pub fn new(text: &'a str) -> Words<'a> {
        let mut collector = Collector { text, out: Words::default(), comments: Vec::new(), end: 0 };
        let mut tokens = tokens(text).peekable();
        while let Some(first) = tokens.peek().copied() {
            if first.kind == Kind::Comment {
                collector.comment(first);
                tokens.next();
                continue;
            }
            let item = parse_item(&text[first.start..]).expect("the file parses");
            let is_rule = item.clone().into_inner().any(|kind| kind.as_rule() == Rule::rules);
            let mut read = read_item(item, first.start, &mut tokens);
            read.truncate(read.len() - usize::from(ends_in_idle_comma(text, &read, is_rule)));
            collector.item(&read, is_rule);
        }
        collector.word(Token { kind: Kind::Symbol, text: "", start: text.len() }, Role::Punctuation);
        collector.out
    }
}

fn parse_item(text: &str) -> Option<Pair<'_, Rule>> {
    Grammar::parse(Rule::item, text).ok()?.next()
}

/// Takes the tokens of an item that starts at `offset`.
fn read_item<'a>(
    item: Pair<'a, Rule>,
    offset: usize,
    tokens: &mut Peekable<impl Iterator<Item = Token<'a>>>,
) -> Vec<Read<'a>> {
    let end = offset + item.as_span().end();
    let marks = item.into_inner().flatten().filter_map(|pair| Some((offset + pair.as_span().start(), role(pair)?)));
    let mut marks = marks.peekable();
    let with_role = |token: Token<'a>| {
        let marked = std::iter::from_fn(|| marks.next_if(|&(start, _)| start <= token.start)).last();
        let role = marked.map(|(_, role)| role).unwrap_or(match token.kind {
            Kind::Name => Role::Keyword,
            Kind::Number | Kind::String => Role::Value,
            Kind::Open => Role::Open,
            Kind::Close => Role::Close,
            Kind::Comma => Role::Comma,
            Kind::Symbol | Kind::Comment => Role::Punctuation,
        });
        (token, role)
    };
    std::iter::from_fn(|| tokens.next_if(|token| token.start < end)).map(with_role).collect()
}

/// The role that a part of the grammar gives its first token.
fn role(pair: Pair<'_, Rule>) -> Option<Role> {
    Some(match pair.as_rule() {
        Rule::name => Role::Value,
        Rule::domain | Rule::promise_word => Role::Clause,
        Rule::prefix | Rule::splice if !pair.as_str().starts_with("not") => Role::Prefix,
        Rule::infix => Role::Infix,
        Rule::list if pair.clone().into_inner().any(|part| part.as_rule() == Rule::generator) => Role::Comprehension,
        Rule::list => Role::List,
        _ => return None,
    })
}

/// Whether a declaration ends in a comma without which it would end all the same.
fn ends_in_idle_comma(text: &str, item: &[Read<'_>], is_rule: bool) -> bool {
    let Some((comma, _)) = item.last().filter(|(_, role)| *role == Role::Comma && !is_rule) else { return false };
    let (own, rest) = (&text[item[0].0.start..comma.start], &text[comma.end()..]);
    let next = tokens(rest).find(|token| token.kind != Kind::Comment);
    let next = next.and_then(|first| parse_item(&rest[first.start..])).map_or("", |next| next.as_str());
    parse_item(&format!("{own}\n{next}")).is_some_and(|joined| joined.as_span().end() <= own.len() + 1)
}

struct Collector<'a> {
    text: &'a str,
    out: Words<'a>,
    /// Those that wait for the next word. A comma takes none, and so moves in front of them.
    comments: Vec<Comment<'a>>,
    /// The end of the last token.
    end: usize,
}

impl<'a> Collector<'a> {
    fn breaks_before(&mut self, token: Token<'_>) -> usize {
        let gap = &self.text[std::mem::replace(&mut self.end, token.end())..token.start];
        gap.matches('\n').count()
    }

    fn comment(&mut self, token: Token<'a>) {
        let breaks = self.breaks_before(token);
        self.comments.push(Comment { text: token.text.trim_end(), breaks });
    }

    fn word(&mut self, token: Token<'a>, role: Role) {
        let text = match token.text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inside) if !inside.contains('\'') => format!("'{inside}'").into(),
            _ => token.text.into(),
        };
        let follows_blank_line = self.breaks_before(token) > 1;
        let comments = std::mem::take(&mut self.comments);
        self.out.words.push(Word { text, role, comments, follows_blank_line });
    }

    fn comma(&mut self) {
        self.out.words.push(Word {
            text: ",".into(),
            role: Role::Comma,
            comments: Vec::new(),
            follows_blank_line: false,
        });
    }

    /// Ends a rule with a comma, and drops one before a closing bracket unless it makes a tuple.
    fn item(&mut self, item: &[Read<'a>], is_rule: bool) {
        let start = self.out.words.len();
        // For each open bracket, whether it holds one value without a comma, and how many commas it has.
        let mut open: Vec<(bool, usize)> = Vec::new();
        for &(token, role) in item {
            let last = self.out.words[start..].last().map(|word| word.role);
            match token.kind {
                Kind::Comment => self.comment(token),
                Kind::Comma => {
                    open.last_mut().into_iter().for_each(|(_, commas)| *commas += 1);
                    self.end = token.end();
                    self.comma();
                }
                Kind::Open => {
                    open.push((token.text == "(" && last != Some(Role::Value), 0));
                    self.word(token, role);
                }
                Kind::Close => {
                    if open.pop() != Some((true, 1)) && last == Some(Role::Comma) {
                        self.out.words.pop();
                    }
                    self.word(token, role);
                }
                _ => self.word(token, role),
            }
        }
        if is_rule && self.out.words.last().is_some_and(|word| word.role != Role::Comma) {
            self.comma();
        }
        self.out.items.push(start..self.out.words.len());
    }
}
