//! What is said of the name and the node at a position.

use itertools::Itertools;
use rules_dsl::RuleSet;
use rules_dsl::internal::model::{NodeId, Rule};
use rules_dsl::internal::syntax::{SyntaxTree, TokenKind};
use rules_runtime::internal::ClassOf;

use crate::Analysis;
use crate::cursor::Cursor;
use crate::symbols::{self, Symbol, SymbolKind};

/// How many declarations, and how many iterations of a loop, are shown.
const SHOWN: usize = 6;
/// The most bytes of one declaration.
const LONGEST: usize = 2000;

/// A part of a description. Text from a rule file is always `Code`, so that no editor reads it as markup.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Paragraph {
    /// In the rule language.
    Code(String),
    /// In words.
    Prose(String),
}

/// The declarations of the name at the position, and the bit size of the node there.
pub fn hover(cursor: &Cursor<'_>) -> Vec<Paragraph> {
    let (set, nodes) = (cursor.set, cursor.nodes());
    // The opcode may come from a loop, or be spelt with its values.
    let written =
        nodes.iter().map(|(rule, node)| &rule.terms.nodes[*node]).filter(|it| it.decorations.copy_of.is_none());
    let opcodes = written.filter_map(|node| set.declaration(node.apply()?.operator));
    let opcodes = opcodes.unique_by(|opcode| &opcode.info.name).map(|opcode| symbols::opcode(set, opcode));
    let names = symbols::resolve(cursor).into_iter().chain(opcodes);
    let described = names.filter_map(|name| describe(cursor.analysis, &name)).unique().take(SHOWN);
    described.chain(sizes(set, &nodes).map(Paragraph::Code)).collect()
}

/// A symbol's declaration with its comment, or else its summary.
pub fn describe(analysis: &Analysis, name: &Symbol) -> Option<Paragraph> {
    let Some((span, Some(start))) = name.place else {
        let is_signature = name.kind == SymbolKind::Function && name.summary.contains("->");
        let paragraph = if is_signature { Paragraph::Code } else { Paragraph::Prose };
        return (!name.summary.is_empty()).then(|| paragraph(name.summary.clone()));
    };
    let written = declaration(analysis.tree(span.file), start);
    // What a loop or a conversion declares is not written out.
    let signature = Some(name.summary.clone()).filter(|summary| !written.contains(summary));
    let iteration = name.loop_values.as_ref().map(|values| format!("# with {values}"));
    Some(Paragraph::Code(signature.into_iter().chain(iteration).chain([written]).join("\n")))
}

/// The declaration that starts at `start`, or the header of that loop, after the comment right above it.
fn declaration(tree: &SyntaxTree, start: usize) -> String {
    let node = tree.nodes_at(start).find(|node| node.range().start == start);
    let own = node.into_iter().flat_map(|node| node.tokens());
    let own = own.take_while(|token| token.text != "{" && token.start < start + LONGEST);
    let end = own.filter(|token| token.kind != TokenKind::Comment).last().map_or(start, |token| token.end());
    let text = tree.root().text();
    let end = text.floor_char_boundary(end.min(start + LONGEST));
    let (above, indentation) = text[..start].rsplit_once('\n').unwrap_or(("", &text[..start]));
    let comment =
        above.rsplit('\n').map(str::trim).take_while(|line| line.starts_with('#') && indentation.trim().is_empty());
    let comment: Vec<&str> = comment.take(SHOWN).collect();
    let lines = text[start..end].lines().map(|line| line.strip_prefix(indentation).unwrap_or(line));
    comment.into_iter().rev().chain(lines).join("\n")
}

/// The size of the nodes, once if all agree, and else for each rule that has them.
fn sizes(set: &RuleSet, nodes: &[(&Rule, NodeId)]) -> Option<String> {
    let said = nodes.iter().map(|&(rule, node)| (rule, size(set, rule, node)));
    let said: Vec<(&Rule, String)> = said.unique_by(|(_, size)| size.clone()).take(SHOWN + 1).collect();
    let line = |(rule, size): &(&Rule, String)| {
        let iteration = rule.origin.loop_values.as_ref().map(|values| format!(", with {values}")).unwrap_or_default();
        format!("{size}  # line {}{iteration}", set.sources.location(rule.origin.span).line)
    };
    match &said[..] {
        [] => None,
        [(_, size)] => Some(size.clone()),
        _ => Some(said.iter().take(SHOWN).map(line).chain((said.len() > SHOWN).then(|| "…".to_owned())).join("\n")),
    }
}

fn size(set: &RuleSet, rule: &Rule, id: NodeId) -> String {
    let (terms, node) = (&rule.terms, &rule.terms.nodes[id]);
    let sizes = terms.classes[node.class].sizes;
    let variable = node.variable().map(|index| &terms.variables[index]);
    let name = match (variable, node.apply()) {
        _ if let Some(name) = node.decorations.copy_of.and(node.decorations.name.as_ref()) => name.clone(),
        (Some(variable), _) => variable.name.clone(),
        (None, Some(apply)) => set.signature(apply.operator).name.to_owned(),
        (None, None) => rule.display_node(set, id).to_string(),
    };
    let peers = terms.variables.iter().filter(|peer| terms.nodes[peer.first].class == node.class && peer.name != name);
    let peers = peers.map(|peer| &peer.name).take(SHOWN).join(", ");
    let bits = match sizes.single() {
        _ if sizes.is_empty() => "no possible size".to_owned(),
        Some(1) => "1 bit".to_owned(),
        None if !peers.is_empty() => format!("{sizes} bits, the same as {peers}"),
        _ => format!("{sizes} bits"),
    };
    let class = if let ClassOf::Fixed(class) = node.type_class { set.names.of_class(class) } else { None };
    let bits = match rule.selected.as_deref() {
        Some(selected) if id == rule.replacement => format!("{bits}; {}", set.price(selected)),
        Some(selected) if let Some(&(_, class)) = selected.leaves.iter().find(|(leaf, _)| *leaf == id) => {
            format!("{bits}; read in {}", set.targets[selected.target].class(class).name)
        }
        _ => bits,
    };
    match node.lanes.fixed() {
        _ if let Some(class) = class => format!("{name}: {class}"),
        None => format!("{name}: {bits}"),
        Some(1) => format!("{name}: {bits}; 1 lane"),
        Some(lanes) => format!("{name}: {bits}; {lanes} lanes"),
    }
}
