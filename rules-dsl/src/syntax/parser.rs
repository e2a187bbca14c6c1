//! Text to syntax tree. Pest reads one item at a time, so that one error does not hide the next.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::LazyLock;

use pest::Parser as _;
use pest::error::{Error, ErrorVariant, InputLocation};
use pest::pratt_parser::{Assoc, Op, PrattParser};

use super::tree::{Arena, Cause, Failure, NodeData, SyntaxTree};
use super::{Grammar, Pair, SyntaxKind, brackets, fast_path, next, python};
use crate::limits;

/// The most children of an operation, a choice or a chain of indices. Each operator nests the tree one deeper, without
/// a bracket that would have been counted.
pub const LONGEST_CHAIN: usize = 2 * limits::NESTING;

/// Python's precedence, from the loosest operator to the tightest.
static OPERATORS: LazyLock<PrattParser<SyntaxKind>> = LazyLock::new(|| {
    let left = |kind| Op::infix(kind, Assoc::Left);
    PrattParser::new()
        .op(left(SyntaxKind::or_word))
        .op(left(SyntaxKind::and_word))
        .op(Op::prefix(SyntaxKind::not_word))
        .op(left(SyntaxKind::comparison))
        .op(left(SyntaxKind::bit_or))
        .op(left(SyntaxKind::bit_xor))
        .op(left(SyntaxKind::bit_and))
        .op(left(SyntaxKind::shift))
        .op(left(SyntaxKind::sum))
        .op(left(SyntaxKind::product))
        .op(Op::prefix(SyntaxKind::sign))
        .op(Op::infix(SyntaxKind::power, Assoc::Right))
});

impl SyntaxTree {
    /// Parses a file. An item that does not parse becomes a `broken` leaf, up to the next line that can start an item.
    ///
    /// It recurses as deep as the limits allow, so call it within [`on_deep_stack`](crate::on_deep_stack).
    pub fn parse(text: &str) -> SyntaxTree {
        Parser::new(text, false).file()
    }

    /// The same for an editor: in place of a `broken` leaf stand the `partial_…` nodes of the grammar, which any text
    /// has. Only a file past a limit is still one leaf.
    pub fn parse_partial(text: &str) -> SyntaxTree {
        Parser::new(text, true).file()
    }

    /// The tree whose one item is the expression between the braces of a string.
    pub(super) fn parse_interpolation(text: &str) -> Option<SyntaxTree> {
        let mut parser = Parser::new(text, false);
        parser.read(SyntaxKind::interpolation, 0..text.len()).ok()?;
        Some(parser.finish())
    }
}

pub(super) struct Parser<'a> {
    text: &'a str,
    reads_broken_items: bool,
    nodes: Arena,
    items: Vec<NodeData>,
    failures: Vec<Failure>,
    errors: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, reads_broken_items: bool) -> Self {
        let (nodes, items, failures) = Default::default();
        Parser { text, reads_broken_items, nodes, items, failures, errors: 0 }
    }

    fn file(mut self) -> SyntaxTree {
        let text = self.text;
        let mut offset = skip_blank(text, self.skip_if_past_limit(0));
        while offset < text.len() {
            offset = skip_blank(text, self.item(offset));
        }
        self.finish()
    }

    pub fn finish(mut self) -> SyntaxTree {
        let root = self.nodes.branch(SyntaxKind::file, 0..self.text.len(), self.items);
        SyntaxTree { text: self.text.to_owned(), nodes: self.nodes, root, failures: self.failures }
    }

    /// Pest recurses without a bound, and holds a whole item in memory, so the limits are checked before it starts.
    /// Gives where to go on: `start`, or the end of the file.
    fn skip_if_past_limit(&mut self, start: usize) -> usize {
        let rest = &self.text[start..];
        let too_much =
            || brackets::punctuation(rest).nth(limits::PUNCTUATION).map(|(at, _)| (at, Cause::TooMuchPunctuation));
        let too_deep = brackets::too_deep(rest).map(|at| (at, Cause::TooDeep));
        let Some((at, cause)) = too_deep.or_else(|| (rest.len() > limits::PUNCTUATION).then(too_much)?) else {
            return start;
        };
        self.failures.push(Failure { at: start + at, cause });
        self.items.push(NodeData::leaf(SyntaxKind::broken, start..self.text.len()));
        self.text.len()
    }

    /// Reads the item at `start`, and gives its end.
    fn item(&mut self, start: usize) -> usize {
        let text = self.text;
        if let Some(rule) = fast_path::rule(text, start, &mut self.nodes) {
            let end = rule.range().end;
            self.items.push(rule);
            return end;
        }
        // A failure may read to the end of the file, so trying every line after many would take quadratic time.
        if self.errors == limits::SYNTAX_ERRORS {
            if self.reads_broken_items {
                return self.read_partial(start..brackets::next_item(text, start));
            }
            self.items.push(NodeData::leaf(SyntaxKind::broken, start..text.len()));
            return text.len();
        }
        let error = match self.read(SyntaxKind::item, start..text.len()) {
            Ok(end) => return end,
            Err(error) => error,
        };
        self.errors += 1;
        let docstring = python::triple_quoted(&text[start..]);
        let end = docstring.map_or_else(|| brackets::next_item(text, start), |length| start + length);
        if self.reads_broken_items {
            self.read_partial(start..end);
        } else {
            let at = start + error_offset(&error);
            let expected = match error.variant {
                ErrorVariant::ParsingError { positives, .. } => positives,
                ErrorVariant::CustomError { .. } => Vec::new(),
            };
            self.failures.push(Failure { at, cause: Cause::Expected(expected) });
            self.items.push(NodeData::leaf(SyntaxKind::broken, start..end));
        }
        // The scan for limits read `'''` as an empty string and an open one, so it may have missed brackets after it.
        if docstring.is_some() { self.skip_if_past_limit(end) } else { end }
    }

    /// Reads text that is no item, and gives its end.
    fn read_partial(&mut self, mut bytes: Range<usize>) -> usize {
        while bytes.start < bytes.end {
            let end = self.read(SyntaxKind::broken, bytes.clone()).expect("this rule takes any text");
            bytes.start = skip_blank(&self.text[..bytes.end], end);
        }
        bytes.end
    }

    /// Matches `rule` at the start of `bytes`, adds its first child to the items, and gives the end of the match.
    pub fn read(&mut self, rule: SyntaxKind, bytes: Range<usize>) -> Result<usize, Error<SyntaxKind>> {
        let pair = next(&mut Grammar::parse(rule, &self.text[bytes.clone()])?);
        let end = bytes.start + pair.as_span().end();
        let item = node(&mut self.nodes, next(&mut pair.into_inner()), bytes.start);
        self.items.push(item);
        Ok(end)
    }
}

fn range(pair: &Pair<'_>, offset: usize) -> Range<usize> {
    offset + pair.as_span().start()..offset + pair.as_span().end()
}

/// The node for a pair whose input starts at `offset`. The levels of an expression that hold one operand are left out.
fn node(nodes: &mut Arena, pair: Pair<'_>, offset: usize) -> NodeData {
    let (kind, bytes, mut parts) = (pair.as_rule(), range(&pair, offset), pair.into_inner());
    match (kind, parts.len()) {
        (SyntaxKind::expression | SyntaxKind::operation | SyntaxKind::primary, 1) => {
            node(nodes, next(&mut parts), offset)
        }
        // A longer one stays flat, and is refused when the tree is lowered.
        (SyntaxKind::operation, ..=LONGEST_CHAIN) => operation(nodes, parts, offset),
        _ => {
            let children: Vec<NodeData> = parts.map(|part| node(nodes, part, offset)).collect();
            nodes.branch(kind, bytes, children)
        }
    }
}

/// Nests operators by precedence. Each `operation` then holds a `prefix` and an operand, or an `infix` between two.
fn operation<'a>(nodes: &mut Arena, parts: impl Iterator<Item = Pair<'a>>, offset: usize) -> NodeData {
    let nodes = RefCell::new(nodes);
    let branch = |children: &[NodeData]| {
        let bytes = children[0].range().start..children[children.len() - 1].range().end;
        nodes.borrow_mut().branch(SyntaxKind::operation, bytes, children.iter().cloned())
    };
    let leaf = |kind, operator: Pair<'_>| NodeData::leaf(kind, range(&operator, offset));
    // The one child of an operator names its level of precedence.
    let parts = parts.map(|part| match part.as_rule() {
        SyntaxKind::prefix | SyntaxKind::infix => next(&mut part.into_inner()),
        _ => part,
    });
    OPERATORS
        .map_primary(|operand| node(&mut nodes.borrow_mut(), operand, offset))
        .map_prefix(|operator, operand| branch(&[leaf(SyntaxKind::prefix, operator), operand]))
        .map_infix(|left, operator, right| branch(&[left, leaf(SyntaxKind::infix, operator), right]))
        .parse(parts)
}

/// Skips what the grammar does between tokens.
pub fn skip_blank(text: &str, offset: usize) -> usize {
    let mut rest = &text[offset..];
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_ascii_whitespace() || c == '\u{a0}');
        if !rest.starts_with('#') {
            return text.len() - rest.len();
        }
        rest = rest.split_once('\n').map_or("", |(_, after)| after);
    }
}

pub fn error_offset(error: &Error<SyntaxKind>) -> usize {
    let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
    at
}
