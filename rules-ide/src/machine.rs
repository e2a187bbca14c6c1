//! The names of targets. They are a target's own, so the place decides whether `add` is its opcode or the IR's.

use itertools::Itertools;
use rules_dsl::RuleSet;
use rules_dsl::internal::model::{Machine, OpcodeDecl, TargetDecl};
use rules_dsl::internal::syntax::{SyntaxKind, TokenKind};
use rules_runtime::internal::Type;

use crate::cursor::{Context, Cursor};
use crate::scopes;
use crate::symbols::{self, Symbol, SymbolKind};

/// What the position is part of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Target,
    Replacement,
    /// It may be used in a replacement, or in a search.
    Let,
    Elsewhere,
}

/// The place, and the targets that may be meant there.
fn place<'a>(cursor: &Cursor<'a>) -> (Place, Vec<&'a TargetDecl>) {
    let tree = cursor.analysis.tree(cursor.file);
    let block = scopes::named_block(tree, cursor.offset);
    let item = tree.items().rfind(|item| item.range().start <= cursor.offset);
    let is_let = item.and_then(|item| item.children().next()).is_some_and(|word| word.kind() == SyntaxKind::let_word);
    let place = match block.map(|block| block.kind()) {
        Some(SyntaxKind::machine) => Place::Target,
        Some(SyntaxKind::select) | None if is_let => Place::Let,
        Some(SyntaxKind::select) if is_past_search(cursor) => Place::Replacement,
        _ => Place::Elsewhere,
    };
    // A name that a loop spells may be that of any target.
    let name = block.and_then(|block| block.children().last()).map(|name| name.text().trim_matches(['\'', '"']));
    let named = cursor.set.targets.iter().rfind(|target| Some(&*target.name) == name);
    (place, named.map_or_else(|| cursor.set.targets.iter().collect(), |target| vec![target]))
}

/// Whether a comma of the outermost tuple comes before the position.
fn is_past_search(cursor: &Cursor<'_>) -> bool {
    let mut around = cursor.analysis.tree(cursor.file).nodes_at(cursor.offset);
    let rule = around.find(|node| matches!(node.kind(), SyntaxKind::group | SyntaxKind::partial_group));
    let mut depth = 0;
    rule.into_iter().flat_map(|rule| rule.tokens()).take_while(|token| token.start < cursor.offset).any(|token| {
        depth += i32::from(token.kind == TokenKind::Open) - i32::from(token.kind == TokenKind::Close);
        depth == 1 && token.kind == TokenKind::Comma
    })
}

fn opcodes<'a>(set: &'a RuleSet, targets: &[&'a TargetDecl]) -> impl Iterator<Item = Symbol> {
    targets.iter().flat_map(|it| it.opcodes.values().sorted()).map(|&index| symbols::opcode(set, &set.opcodes[index]))
}

fn classes(targets: &[&TargetDecl]) -> impl Iterator<Item = Symbol> {
    let all = targets.iter().flat_map(|target| target.info.classes.iter().zip(&target.classes));
    all.map(|(class, (origin, _))| Symbol::new(&class.name, SymbolKind::Type, "").declared(origin))
}

/// The text of the token before the position.
fn previous<'a>(cursor: &Cursor<'a>) -> &'a str {
    cursor.tokens[..cursor.before].last().map_or("", |token| token.text)
}

/// The names of targets that can stand at the position: those that hide the IR's, and those that the IR's hide.
pub fn visible(cursor: &Cursor<'_>) -> [Vec<Symbol>; 2] {
    let (set, (place, targets)) = (cursor.set, place(cursor));
    let is_in_list =
        || cursor.analysis.tree(cursor.file).nodes_at(cursor.offset).any(|it| it.kind() == SyntaxKind::list);
    let names = match (place, cursor.context) {
        (_, Context::Code) if matches!(previous(cursor), "to" | "target") => {
            set.targets.iter().map(|it| Symbol::new(&it.name, SymbolKind::Type, "").declared(&it.origin)).collect()
        }
        (Place::Target, Context::Code | Context::Word) if previous(cursor).ends_with([':', '>']) || is_in_list() => {
            classes(&targets).collect()
        }
        (Place::Replacement | Place::Let, Context::Opcode) => opcodes(set, &targets).chain(classes(&targets)).collect(),
        (Place::Replacement | Place::Let, Context::Size) => classes(&targets).collect(),
        _ => Vec::new(),
    };
    if place == Place::Let { [Vec::new(), names] } else { [names, Vec::new()] }
}

/// What the name at the position means, if it declares a part of a target, or a checked rule applies it as one.
pub fn resolve(cursor: &Cursor<'_>) -> Option<Vec<Symbol>> {
    let (set, (place, targets)) = (cursor.set, place(cursor));
    let is_written = |symbol: &Symbol| symbol.text == cursor.name();
    if place == Place::Target && matches!(previous(cursor), "opcode" | "form" | "register" | "operand" | "immediate") {
        return Some(opcodes(set, &targets).chain(classes(&targets)).filter(is_written).collect());
    }
    let nodes = (cursor.context == Context::Opcode).then(|| cursor.nodes())?;
    let applied =
        nodes.into_iter().filter_map(|(rule, node)| set.declaration(rule.terms.nodes[node].apply()?.operator));
    let symbols = applied.filter(|opcode| opcode.machine.is_some()).map(|opcode| symbols::opcode(set, opcode));
    Some(symbols.filter(is_written).unique_by(|symbol| symbol.place).collect())
}

/// An opcode or form with its classes, as its declaration has them.
pub fn signature(set: &RuleSet, opcode: &OpcodeDecl, machine: &Machine) -> String {
    let target = &set.targets[machine.target];
    let spelt = |class: u8, ty: Type| {
        let (name, own) = (&target.class(class).name, target.classes[usize::from(class)].1);
        if (own.kind, own.bits) == (ty.kind, ty.bits) { name.to_string() } else { format!("{name}@{ty}") }
    };
    let operands = opcode.parameters.iter().zip(&machine.operands).zip(opcode.info.operands.iter());
    let operands = operands.map(|((name, &class), &ty)| format!("{name}: {}", spelt(class, ty))).join(", ");
    let result = machine.result.map(|class| format!(" -> {}", spelt(class, opcode.info.result)));
    format!("{}({operands}){}", opcode.info.name, result.unwrap_or_default())
}
