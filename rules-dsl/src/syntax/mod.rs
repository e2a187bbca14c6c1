//! Text to a lossless [`SyntaxTree`], and that to the [`ast`] that expansion reads.

pub mod ast;
mod brackets;
mod error;
mod expression;
mod fast_path;
mod item;
pub(crate) mod option;
mod parser;
mod python;
mod token;
mod tree;
pub mod word;

use crate::diagnostic::{Diagnostic, Findings};
use crate::limits;
use crate::source::{FileId, Span};
use ast::{Item, ItemKind, Name};
pub use expression::parse_number;
use grammar::Grammar;
pub use grammar::Rule as SyntaxKind;
pub(crate) use python::instead_of_function;
pub use token::{Token, TokenKind};
use tree::Cause;
pub use tree::{Children, SyntaxNode, SyntaxTree};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "syntax/grammar.pest"]
    pub struct Grammar;
}

type Pair<'a> = pest::iterators::Pair<'a, SyntaxKind>;

/// Diagnostics are boxed because the deep recursions return them.
pub type Fallible<T> = Result<T, Box<Diagnostic>>;

/// Lowers the nodes of a tree whose text starts at `offset` in `file`.
#[derive(Clone, Copy)]
struct AstBuilder {
    file: FileId,
    offset: usize,
}

impl AstBuilder {
    fn span(self, node: SyntaxNode<'_>) -> Span {
        Span::new(self.file, self.offset + node.range().start..self.offset + node.range().end)
    }

    fn name(self, node: SyntaxNode<'_>) -> Fallible<Name> {
        let span = self.span(node);
        if node.range().len() > limits::WORD_BYTES {
            return Err(past_limit(span, format!("this is longer than {} bytes", limits::WORD_BYTES)));
        }
        Ok(Name { text: node.text().into(), span })
    }
}

/// The error for input that is larger or deeper than a limit allows.
pub fn past_limit(span: Span, message: impl Into<String>) -> Box<Diagnostic> {
    Box::new(Diagnostic::error("limit", span, message))
}

pub fn too_deep(span: Span) -> Box<Diagnostic> {
    past_limit(span, format!("this is nested more than {} deep", limits::NESTING))
}

/// The items of a file that [`SyntaxTree::parse`] has read, nested into blocks, less those that have an error.
pub fn lower(file: FileId, tree: &SyntaxTree, findings: &mut Findings) -> Vec<Item> {
    let (mut blocks, mut failures, mut errors) = (Blocks::default(), tree.failures.iter(), 0);
    for node in tree.items() {
        let diagnostic = if node.kind() == SyntaxKind::broken
            && let Some(failure) = failures.next()
        {
            if let Cause::Expected(_) = failure.cause {
                blocks.skip(node.text(), Span::new(file, node.range().start..node.range().start));
            }
            error::diagnostic(file, &tree.text, node.range(), failure)
        } else {
            let Err(diagnostic) = blocks.add(AstBuilder { file, offset: 0 }, node) else { continue };
            *diagnostic
        };
        errors += 1;
        if errors == limits::SYNTAX_ERRORS {
            findings.push(diagnostic.note("the rest of this file is not read"));
            break;
        }
        findings.push(diagnostic);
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
fn next<T>(children: &mut impl Iterator<Item = T>) -> T {
    children.next().expect("the grammar has this child")
}

/// Nests the flat sequence of openings, items and `}`.
#[derive(Default)]
struct Blocks {
    done: Vec<Item>,
    open: Vec<Item>,
}

impl Blocks {
    fn add(&mut self, builder: AstBuilder, node: SyntaxNode<'_>) -> Fallible<()> {
        let span = builder.span(node);
        if node.kind() == SyntaxKind::close {
            return self.close().ok_or_else(|| Box::new(Diagnostic::error("syntax", span, "this `}` closes no block")));
        }
        let item = builder.item(node).inspect_err(|_| self.skip(node.text(), span))?;
        match item.kind {
            ItemKind::Pass(..) | ItemKind::For(..) | ItemKind::If(..) => self.open.push(item),
            _ => self.innermost().push(item),
        }
        Ok(())
    }

    /// If broken text opens a block, its items go under an `if 0`: without the names that the block binds, they
    /// would only give more errors.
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
