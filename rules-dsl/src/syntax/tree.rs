//! The lossless syntax tree, which the compiler, the formatter and the editor all read.
//!
//! A node is a rule of the grammar and a range of the text. The text that lies between a node's children is its own
//! punctuation, comments and blanks, so the tree loses nothing, and the compiler does not pay for tokens that it skips.
//! All nodes lie in one vector: a chain of operators may be thousands deep, and dropping it must not recurse.

use std::ops::Range;

use super::SyntaxKind;
use super::token::Token;

/// The syntax of one file. Its items are a flat list: the line that opens a block and its `}` are an item each.
#[derive(Debug)]
pub struct SyntaxTree {
    pub(super) text: String,
    pub(super) nodes: Arena,
    pub(super) root: NodeData,
    /// One for each `broken` item, in order. After too many errors the rest of the file is one such item, without one.
    pub(super) failures: Vec<Failure>,
}

/// Where and why an item does not parse.
#[derive(Debug)]
pub(super) struct Failure {
    pub at: usize,
    pub cause: Cause,
}

#[derive(Debug)]
pub(super) enum Cause {
    Expected(Vec<SyntaxKind>),
    TooDeep,
    TooMuchPunctuation,
}

#[derive(Clone, Debug)]
pub(super) struct NodeData {
    kind: SyntaxKind,
    bytes: Range<u32>,
    /// Indices in the arena.
    children: Range<u32>,
}

impl NodeData {
    pub fn leaf(kind: SyntaxKind, bytes: Range<usize>) -> NodeData {
        NodeData { kind, bytes: bytes.start as u32..bytes.end as u32, children: 0..0 }
    }

    pub fn range(&self) -> Range<usize> {
        self.bytes.start as usize..self.bytes.end as usize
    }
}

/// The nodes of a tree. The children of each lie side by side.
#[derive(Debug, Default)]
pub(super) struct Arena(Vec<NodeData>);

impl Arena {
    /// Stores `children`, and gives their parent, which its own parent will store.
    pub fn branch(
        &mut self,
        kind: SyntaxKind,
        bytes: Range<usize>,
        children: impl IntoIterator<Item = NodeData>,
    ) -> NodeData {
        let first = self.0.len() as u32;
        self.0.extend(children);
        NodeData { children: first..self.0.len() as u32, ..NodeData::leaf(kind, bytes) }
    }
}

impl SyntaxTree {
    /// The whole file.
    pub fn root(&self) -> SyntaxNode<'_> {
        SyntaxNode { tree: self, data: &self.root }
    }

    /// The rules and declarations, and the starts and ends of blocks.
    pub fn items(&self) -> impl Children<'_> {
        self.root().children()
    }

    /// The nodes that hold a position or end at it, from its item inwards.
    pub fn nodes_at(&self, offset: usize) -> impl Iterator<Item = SyntaxNode<'_>> {
        let path = std::iter::successors(Some(self.root()), move |node| {
            let before = node.child_data().partition_point(|child| child.range().start <= offset);
            let data = node.child_data()[..before].last().filter(|child| offset <= child.range().end)?;
            Some(SyntaxNode { tree: self, data })
        });
        path.skip(1)
    }
}

/// Nodes in the order of the text.
pub trait Children<'a>: DoubleEndedIterator<Item = SyntaxNode<'a>> + ExactSizeIterator + Clone {}

impl<'a, T: DoubleEndedIterator<Item = SyntaxNode<'a>> + ExactSizeIterator + Clone> Children<'a> for T {}

/// A node of a [`SyntaxTree`].
#[derive(Clone, Copy)]
pub struct SyntaxNode<'a> {
    tree: &'a SyntaxTree,
    data: &'a NodeData,
}

impl<'a> SyntaxNode<'a> {
    /// The rule of the grammar that it stands for.
    pub fn kind(self) -> SyntaxKind {
        self.data.kind
    }

    /// Its bytes. Where its rule ends in an optional part that is absent, they take in the blanks and comments after it.
    pub fn range(self) -> Range<usize> {
        self.data.range()
    }

    /// The text of those bytes.
    pub fn text(self) -> &'a str {
        &self.tree.text[self.range()]
    }

    /// The nodes right below it.
    pub fn children(self) -> impl Children<'a> {
        self.child_data().iter().map(move |data| SyntaxNode { data, ..self })
    }

    fn child_data(self) -> &'a [NodeData] {
        &self.tree.nodes.0[self.data.children.start as usize..self.data.children.end as usize]
    }

    /// All its text but blanks, in order.
    pub fn tokens(self) -> impl Iterator<Item = Token<'a>> {
        let (mut open, mut at) = (vec![(self, self.children().peekable())], self.range().start);
        std::iter::from_fn(move || {
            loop {
                let (node, children) = open.last_mut()?;
                let end = children.peek().map_or(node.range().end, |child| child.range().start);
                if let Some(token) = Token::first(*node, &self.tree.text[at..end], at) {
                    at = token.end();
                    return Some(token);
                }
                at = end;
                match children.next() {
                    Some(child) => open.push((child, child.children().peekable())),
                    None => _ = open.pop(),
                }
            }
        })
    }
}
