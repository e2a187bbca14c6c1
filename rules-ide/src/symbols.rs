//! The names that can stand at a position. Completion offers them all; hover and definition pick the one written.

use std::path::Path;

use itertools::Itertools;
use rules_dsl::internal::model::{OpcodeDecl, Origin};
use rules_dsl::internal::syntax::{SyntaxKind, TokenKind};
use rules_dsl::internal::{BUILT_INS, MARKERS};
use rules_dsl::{FileId, RuleSet, Span};
use rules_runtime::internal::{Kind as ValueKind, OptionType, Primitive, Type, TypeClass};

use crate::codes;
use crate::cursor::{Context, Cursor, is_letter};
use crate::{machine, roots, scopes};

const KEYWORDS: &str = "allow and any approximate associative at attribute builder commutative condition conflict \
    constant conversion cost defined else extern False flag for form freeze guarantees holds if immediate in include \
    ir known legal let limit low_bits memory mode not nsw nuw observes omit on once opcode operand option or pass \
    poison reads register select selection sign_extended sizes standalone syntax target to traps True type typed \
    untyped uses where within writes zero_extended";

/// What kind of thing a name stands for, by which an editor picks its icon.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SymbolKind {
    /// An opcode, primitive, condition or built-in function.
    Function,
    /// A variable of a rule, a parameter, or what a `let` or a loop binds.
    Variable,
    /// An option.
    Property,
    /// A `type`, an `attribute`, a target or one of its classes.
    Type,
    /// A bit size, or the code of a lint.
    Value,
    /// A word of the language.
    Keyword,
    /// A file to include.
    File,
    /// A member of an enum or a flag set.
    Member,
}

/// Something that a name stands for.
pub struct Symbol {
    /// Its name.
    pub text: String,
    /// What it is.
    pub kind: SymbolKind,
    /// Its signature or the like, in one line.
    pub summary: String,
    /// Where to go for it, and the byte of that file at which its declaration starts, if it has one.
    pub place: Option<(Span, Option<usize>)>,
    /// The values of the loops that declared it, such as `size = 32`.
    pub loop_values: Option<String>,
}

impl Symbol {
    pub(crate) fn new(text: impl ToString, kind: SymbolKind, summary: impl ToString) -> Symbol {
        Symbol { text: text.to_string(), kind, summary: summary.to_string(), place: None, loop_values: None }
    }

    pub(crate) fn declared(self, origin: &Origin) -> Symbol {
        let place = Some((origin.span, Some(origin.span.start as usize)));
        Symbol { place, loop_values: origin.loop_values.as_deref().map(str::to_owned), ..self }
    }
}

/// The symbols that can stand at the position. Each comes before those that it hides.
pub fn visible(cursor: &Cursor<'_>) -> Vec<Symbol> {
    let [before, after] = machine::visible(cursor);
    before.into_iter().chain(outside_targets(cursor)).chain(after).collect()
}

fn outside_targets(cursor: &Cursor<'_>) -> Vec<Symbol> {
    let set = cursor.set;
    let functions = || BUILT_INS.iter().map(|name| Symbol::new(name, SymbolKind::Function, "a built-in function"));
    match cursor.context {
        Context::Nothing => Vec::new(),
        Context::Code => {
            let keywords = KEYWORDS.split(' ').map(|keyword| Symbol::new(keyword, SymbolKind::Keyword, ""));
            let declared = types(set).chain(attribute_members(set, None));
            bound(cursor)
                .into_iter()
                .chain(variables(cursor))
                .chain(declared)
                .chain(functions())
                .chain(keywords)
                .collect()
        }
        Context::Part => {
            let result = |declared: &OpcodeDecl| {
                let part = declared.info.name.strip_prefix(cursor.qualifier())?.strip_prefix('.')?;
                Some(Symbol { text: part.to_owned(), ..opcode(set, declared) })
            };
            attribute_members(set, Some(cursor.qualifier())).chain(set.opcodes.iter().filter_map(result)).collect()
        }
        Context::Interpolation => bound(cursor).into_iter().chain(functions()).collect(),
        Context::Opcode => opcodes(set).chain(primitives()).collect(),
        Context::Word => {
            let declared = opcodes(set).chain(types(set)).chain(attribute_members(set, None));
            variables(cursor).chain([Symbol::new("options->", SymbolKind::Keyword, "")]).chain(declared).collect()
        }
        Context::Condition => conditions(set).chain(markers()).collect(),
        Context::Size => {
            let sizes = set.all_sizes().iter().map(|bits| Symbol::new(bits, SymbolKind::Value, ""));
            let named = types(set).filter(|ty| set.names.types.iter().any(|(name, _)| *name == ty.text));
            sizes
                .chain(named)
                .chain(ValueKind::ALL.map(|kind| Symbol::new(kind.name(), SymbolKind::Keyword, "")))
                .collect()
        }
        Context::Option => options(set).collect(),
        Context::Member => {
            [Symbol::new("options->", SymbolKind::Keyword, "")].into_iter().chain(members(set)).collect()
        }
        Context::Lint => rules_dsl::internal::ALLOWABLE_CODES
            .iter()
            .map(|code| Symbol::new(code, SymbolKind::Value, codes::summary(code)))
            .collect(),
        Context::Include => files(cursor),
    }
}

/// What the name at the position means. A condition may have several declarations.
pub fn resolve(cursor: &Cursor<'_>) -> Vec<Symbol> {
    let (set, is_written) = (cursor.set, |name: &Symbol| name.text == cursor.name());
    if let Some(meant) = machine::resolve(cursor).filter(|meant| !meant.is_empty()) {
        return meant;
    }
    let mut names: Vec<Symbol> = visible(cursor).into_iter().filter(is_written).collect();
    names.retain(|name| name.place.is_some() || !name.summary.is_empty());
    if cursor.context != Context::Condition {
        names.truncate(1);
    }
    let variable = cursor.nodes().into_iter().find_map(|(rule, node)| {
        let node = &rule.terms.nodes[node];
        let named = node.decorations.copy_of.filter(|_| node.decorations.name.is_some());
        Some(rule.terms.nodes[named.or(node.variable().map(|index| rule.terms.variables[index].first))?].span)
    });
    let is_unbound = names.iter().all(|name| name.kind != SymbolKind::Variable);
    match (variable, cursor.context) {
        (Some(first), Context::Word | Context::Code) if is_unbound || cursor.context == Context::Word => {
            vec![Symbol { place: Some((first, None)), ..Symbol::new(cursor.name(), SymbolKind::Variable, "") }]
        }
        // A declaration's own name, or a bare one that stands for itself.
        (None, Context::Word | Context::Code | Context::Member) if names.is_empty() => {
            opcodes(set).chain(conditions(set)).chain(options(set)).chain(members(set)).filter(is_written).collect()
        }
        _ => names,
    }
}

/// The names that are bound around the position, and then the `let`s of the other files.
fn bound(cursor: &Cursor<'_>) -> Vec<Symbol> {
    let name = |file: FileId, binding: scopes::Binding<'_>| {
        let place = Some((Span::new(file, binding.name.range()), Some(binding.binder.range().start)));
        Symbol { place, ..Symbol::new(binding.name.text, SymbolKind::Variable, "") }
    };
    let own = scopes::visible(cursor.analysis.tree(cursor.file), cursor.offset);
    let mut names: Vec<Symbol> = own.into_iter().map(|binding| name(cursor.file, binding)).collect();
    for file in cursor.analysis.files.values().copied().filter(|&file| file != cursor.file).sorted() {
        // A file sees the block that includes it, and the top level of any other.
        let (tree, own_name) = (cursor.analysis.tree(file), cursor.set.sources.file(cursor.file).path.file_name());
        let include = roots::includes(tree).find(|path| Path::new(path.inside_quotes()).file_name() == own_name);
        let shared = scopes::in_blocks(tree, include.map_or(0, |path| path.start));
        names.extend(shared.into_iter().map(|binding| name(file, binding)));
    }
    names
}

/// The variables that the rule at the position has so far.
fn variables<'a>(cursor: &'a Cursor<'_>) -> impl Iterator<Item = Symbol> + 'a {
    /// A list may hold thousands of rules. Only this many tokens before the position are read.
    const REACH: usize = 1000;
    use SyntaxKind::{arguments, group, list, partial_group, partial_list};
    let mut around = cursor.analysis.tree(cursor.file).nodes_at(cursor.offset);
    let outermost = around.find(|node| matches!(node.kind(), group | list | arguments | partial_group | partial_list));
    let first = outermost.map_or(cursor.offset, |node| node.range().start);
    let start = cursor.tokens.partition_point(|token| token.start < first);
    let start = start.clamp(cursor.before.saturating_sub(REACH), cursor.before);
    let operands = cursor.tokens[start..cursor.before].windows(2).filter(|pair| {
        pair[0].kind == TokenKind::Comma
            || pair[1].kind == TokenKind::Name && cursor.text[pair[1].end()..].trim_start().starts_with(":=")
    });
    let words = operands
        .filter(|pair| !pair[1].text.contains("->") && matches!(pair[1].kind, TokenKind::Name | TokenKind::String));
    let names =
        words.filter_map(|pair| pair[1].inside_quotes().trim_start_matches('#').split(|c| !is_letter(c)).next());
    names.filter(|name| name.starts_with(char::is_alphabetic)).map(|name| Symbol::new(name, SymbolKind::Variable, ""))
}

/// Its summary has the operands as a rule writes them: attributes first, and memory last.
pub(crate) fn opcode(set: &RuleSet, opcode: &OpcodeDecl) -> Symbol {
    let (info, name) = (&opcode.info, opcode.info.spelling());
    if let Some(machine) = &opcode.machine {
        return Symbol::new(name, SymbolKind::Function, machine::signature(set, opcode, machine))
            .declared(&opcode.origin);
    }
    let has_several_sizes = info.form.size_variables > 1 && set.dialect.is_typed();
    let spelt = |ty: Type| match ty.class {
        TypeClass::Any | TypeClass::Int | TypeClass::Float if has_several_sizes && ty.bits.is_none() => {
            format!("{}@{}", set.display_type(ty), char::from(b'A' + ty.variable))
        }
        _ => set.display_type(ty).to_string(),
    };
    let operands =
        info.written_order().map(|at| format!("{}: {}", opcode.parameters[at], spelt(info.operands[at]))).join(", ");
    Symbol::new(name, SymbolKind::Function, format!("{name}({operands}) -> {}", spelt(info.result)))
        .declared(&opcode.origin)
}

fn at_type(set: &RuleSet, name: &str, symbol: Symbol) -> Symbol {
    let span = set.type_origins.iter().find(|(known, _)| known == name).map(|&(_, span)| span);
    Symbol { place: span.map(|span| (span, Some(span.start as usize))), ..symbol }
}

fn types(set: &RuleSet) -> impl Iterator<Item = Symbol> {
    set.type_origins.iter().map(|(name, _)| at_type(set, name, Symbol::new(name, SymbolKind::Type, "")))
}

/// Those of the attribute with this name, or of all.
fn attribute_members(set: &RuleSet, only: Option<&str>) -> impl Iterator<Item = Symbol> {
    let enums = set.names.enums.iter().filter(move |(name, _)| only.is_none_or(|only| only == name));
    enums.flat_map(|(name, members)| {
        members.iter().map(|it| at_type(set, name, Symbol::new(it, SymbolKind::Member, "")))
    })
}

fn opcodes(set: &RuleSet) -> impl Iterator<Item = Symbol> {
    let all = set.opcodes.iter().chain(set.conversions.iter().map(|conversion| &conversion.generic));
    let in_force = |declared: &&OpcodeDecl| {
        set.operator(&declared.info.name)
            .and_then(|found| set.declaration(found))
            .is_some_and(|found| std::ptr::eq(found, *declared))
    };
    let symbol = |declared: &OpcodeDecl| {
        let symbol = opcode(set, declared);
        Symbol { text: symbol.text.split('.').next().unwrap_or_default().to_owned(), ..symbol }
    };
    // A variadic opcode, or one with several results, is offered once.
    all.filter(in_force).map(symbol).dedup_by(|a, b| a.text == b.text)
}

fn primitives() -> impl Iterator<Item = Symbol> {
    Primitive::ALL.iter().map(|primitive| {
        let (name, operands) = (primitive.name(), primitive.operands().iter().join(", "));
        Symbol::new(name, SymbolKind::Function, format!("{name}({operands}) -> {}", primitive.result()))
    })
}

/// One of the file's own hides all of the prelude's that have its name.
fn conditions(set: &RuleSet) -> impl Iterator<Item = Symbol> {
    let own = set.conditions.iter().filter(|condition| !condition.in_prelude).counts_by(|condition| &condition.name);
    let in_force =
        set.conditions.iter().filter(move |condition| !condition.in_prelude || !own.contains_key(&condition.name));
    in_force.map(|condition| Symbol::new(&condition.name, SymbolKind::Function, "").declared(&condition.origin))
}

fn markers() -> impl Iterator<Item = Symbol> {
    MARKERS.iter().map(|(name, waived)| {
        let summary = waived.names().next().map(|flag| format!("no match if the instruction has `{flag}`"));
        Symbol::new(name, SymbolKind::Keyword, summary.unwrap_or_default())
    })
}

fn options(set: &RuleSet) -> impl Iterator<Item = Symbol> {
    let in_force = set.options.iter().rev().unique_by(|option| &option.name);
    in_force.map(|option| Symbol::new(&option.name, SymbolKind::Property, "").declared(&option.origin))
}

fn members(set: &RuleSet) -> impl Iterator<Item = Symbol> {
    set.options.iter().rev().flat_map(|option| {
        let members =
            if let OptionType::Enum(members) | OptionType::Flags(members) = &option.ty { &members[..] } else { &[] };
        members.iter().map(|member| Symbol::new(member, SymbolKind::Member, "").declared(&option.origin))
    })
}

/// The file that the path at the position names, and the rule files in the folder that it leads to.
fn files(cursor: &Cursor<'_>) -> Vec<Symbol> {
    let home = cursor.set.sources.file(cursor.file).path.with_file_name("");
    let included = cursor.analysis.files.get(&crate::identity(&home.join(cursor.name()))).copied();
    let included = included.map(|file| Symbol {
        place: Some((Span::new(file, 0..0), None)),
        ..Symbol::new(cursor.name(), SymbolKind::File, "")
    });
    let folder = &cursor.name()[..cursor.name().rfind('/').map_or(0, |slash| slash + 1)];
    let nearby = roots::rule_files(&home.join(folder))
        .sorted()
        .filter_map(|path| Some(Symbol::new(format!("{folder}{}", path.file_name()?.to_str()?), SymbolKind::File, "")));
    included.into_iter().chain(nearby).collect()
}
