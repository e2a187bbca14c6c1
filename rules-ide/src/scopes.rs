//! The names that `let`s, loops and parameters bind.

use rules_dsl::internal::syntax::{SyntaxKind, SyntaxNode, SyntaxTree, Token, TokenKind};

#[derive(Clone, Copy)]
pub struct Binding<'a> {
    pub name: Token<'a>,
    /// The `let`, loop, generator or declaration that binds it.
    pub binder: SyntaxNode<'a>,
}

/// The bindings that are visible at `offset`, each before those that it hides.
pub fn visible(tree: &SyntaxTree, offset: usize) -> Vec<Binding<'_>> {
    let lists = tree.nodes_at(offset).filter(|node| matches!(node.kind(), SyntaxKind::list | SyntaxKind::partial_list));
    let mut in_lists: Vec<_> = lists.flat_map(SyntaxNode::children).flat_map(loop_names).collect();
    in_lists.reverse();
    // An opcode is whole without its meaning, so one that is being typed follows it as a `=` and a fragment.
    let last = Vec::from_iter(tree.items().rev().filter(|item| item.range().start <= offset).take(3));
    let equals = last.iter().take(2).position(|item| item.text().starts_with('='));
    let parameters = last.get(equals.map_or(0, |at| at + 1)).copied().into_iter().flat_map(parameters);
    in_lists.into_iter().chain(parameters).chain(in_blocks(tree, offset)).collect()
}

/// The `let`s and loop names of the blocks around `offset`. A `let` is visible in all of its block, also above itself.
pub fn in_blocks(tree: &SyntaxTree, offset: usize) -> Vec<Binding<'_>> {
    // Where each open block starts, and what it binds.
    let mut open: Vec<(usize, Vec<Binding<'_>>)> = vec![(0, Vec::new())];
    let mut visible = Vec::new();
    for item in tree.items() {
        if opens_block(item) {
            // A loop's names are known from where they are bound, so that they can be asked about there.
            let names = loop_names(item);
            open.push((names.first().map_or(item.range().end - 1, |first| first.name.start), names));
        } else if item.kind() == SyntaxKind::close && open.len() > 1 {
            let holds_offset = open.pop().filter(|(start, _)| (*start..=item.range().start).contains(&offset));
            visible.extend(holds_offset.into_iter().flat_map(|(_, bindings)| bindings.into_iter().rev()));
        } else if let Some((_, bindings)) = open.last_mut()
            && item.children().next().is_some_and(|keyword| keyword.kind() == SyntaxKind::let_word)
        {
            bindings.extend(item.children().nth(1).and_then(|name| Binding::of(name, item)));
        }
    }
    let unclosed = open.into_iter().filter(|(start, _)| *start <= offset).flat_map(|(_, bindings)| bindings);
    visible.extend(unclosed.rev());
    visible
}

/// The line that opens the `pass`, `target` or `select` block around `offset`.
pub fn named_block(tree: &SyntaxTree, offset: usize) -> Option<SyntaxNode<'_>> {
    let mut open = Vec::new();
    for item in tree.items().take_while(|item| item.range().start < offset) {
        if opens_block(item) {
            open.push(item);
        } else if item.kind() == SyntaxKind::close {
            open.pop();
        }
    }
    open.into_iter().rfind(|item| matches!(item.kind(), SyntaxKind::pass | SyntaxKind::machine | SyntaxKind::select))
}

pub fn opens_block(item: SyntaxNode<'_>) -> bool {
    match item.kind() {
        SyntaxKind::machine | SyntaxKind::select => true,
        SyntaxKind::pass | SyntaxKind::repeat | SyntaxKind::when | SyntaxKind::open => true,
        SyntaxKind::partial_repeat => item.children().any(opens_block),
        _ => false,
    }
}

/// What a loop or a generator binds.
fn loop_names(binder: SyntaxNode<'_>) -> Vec<Binding<'_>> {
    let target = match binder.kind() {
        SyntaxKind::repeat | SyntaxKind::generator | SyntaxKind::partial_generator => binder.children().nth(1),
        SyntaxKind::partial_repeat => return binder.children().flat_map(loop_names).collect(),
        _ => None,
    };
    let names = target.into_iter().flat_map(SyntaxNode::tokens).filter(|token| token.kind == TokenKind::Name);
    names.map(|name| Binding { name, binder }).collect()
}

fn parameters(declaration: SyntaxNode<'_>) -> impl Iterator<Item = Binding<'_>> {
    let parameters = declaration.children().flat_map(|part| match part.kind() {
        SyntaxKind::formals | SyntaxKind::parameters | SyntaxKind::partial_parameters => part.children().collect(),
        SyntaxKind::attributes => part.children().flat_map(SyntaxNode::children).collect(),
        SyntaxKind::parameter => vec![part],
        _ => Vec::new(),
    });
    parameters.filter_map(move |parameter| Binding::of(parameter, declaration))
}

impl<'a> Binding<'a> {
    /// The binding of the name with which `node` starts.
    fn of(node: SyntaxNode<'a>, binder: SyntaxNode<'a>) -> Option<Self> {
        node.tokens().find(|token| token.text != "*").map(|name| Binding { name, binder })
    }
}
