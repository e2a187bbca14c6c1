//! Name resolution: declares options, opcodes and conditions, and turns tuples and strings into untyped nodes.

mod condition;
mod dialect;
mod naming;
mod opcode;
mod option;
mod rule;
mod select;
mod signature;
mod target;
mod terms;
mod untyped;

use rules_runtime::Flags;
use rules_runtime::internal::Kind;
use rustc_hash::FxHashMap;

use crate::diagnostic::{Diagnostic, Findings, Site};
use crate::expand::{DEFAULT_PASS, Expanded, Names, Value};
use crate::model::{Origin, Pass, RuleSet, SetModel};
use crate::source::{Sources, Span};
use crate::syntax::Fallible;
use crate::syntax::ast::{Declaration, IrDeclaration, Name};
use crate::syntax::word::Piece;
pub use naming::WILDCARD;
pub use terms::MARKERS;
pub use untyped::*;

/// Resolves a file's names against its own declarations and those of `prelude`. `sources` has the text of both.
pub fn resolve(expanded: Expanded, prelude: Option<&RuleSet>, sources: Sources, findings: &mut Findings) -> Resolved {
    let Expanded { declarations, mut passes, targets, selects, unused_lets, names, is_standalone } = expanded;
    let other_ir = prelude.filter(|_| !is_standalone).and_then(|prelude| dialect::other_ir(prelude, &declarations));
    let prelude = prelude.filter(|_| !is_standalone && other_ir.is_none()).map(RuleSet::as_prelude).unwrap_or_default();
    let unused_lets = unused_lets.iter().map(|name| (name.text.to_string(), name.span)).collect();
    let mut resolver =
        Resolver::new(RuleSet { sources, model: SetModel { unused_lets, ..prelude.model } }, &names, findings);
    resolver.other_ir = other_ir;

    // Types, options and signatures come first, since any term may use one that is declared below it.
    resolver.declare_typing(&declarations);
    for (declaration, origin) in &declarations {
        let outcome = match declaration {
            Declaration::Ir(declaration) => resolver.declare_ir(declaration, origin),
            Declaration::Option(option) => resolver.declare_option(option, origin),
            _ => Ok(()),
        };
        resolver.report_failure(outcome, origin);
    }
    resolver.note_signature_sizes(&declarations);
    let relations: Vec<_> = declarations.iter().map(|(declaration, _)| condition::as_relation(declaration)).collect();
    let mut opcodes = Vec::new();
    for ((declaration, origin), relation) in declarations.iter().zip(&relations) {
        let opcode = if let Declaration::Opcode(opcode) = declaration { Some(opcode) } else { relation.as_ref() };
        let Some(members) = opcode.and_then(|opcode| resolver.report_failure(opcode::members(opcode), origin)) else {
            continue;
        };
        let outcome = resolver.declare_opcodes(&members, origin).and_then(|operators| {
            resolver.complete_relation(declaration, operators[0])?;
            Ok(operators)
        });
        let operators = resolver.report_failure(outcome, origin).unwrap_or_default();
        opcodes.extend(operators.into_iter().zip(members).map(|(operator, member)| (operator, member, origin)));
    }
    let promises = resolver.promises(&declarations);
    let mut define = |(operator, member, origin): (_, signature::Member<'_>, _)| {
        let own = promises.get(member.declaration.name.text().unwrap_or_default());
        resolver.definition(operator, &member, own.map_or(&[], Vec::as_slice), origin)
    };
    let mut opcodes: Vec<UntypedOpcode> = opcodes.into_iter().map(&mut define).collect();
    for (declaration, origin) in &declarations {
        let outcome = match declaration {
            Declaration::Mode { name, sizes, test } => {
                resolver.declare_mode(name, sizes.as_ref(), test.as_ref(), origin)
            }
            Declaration::Conflict(test) => resolver.declare_conflict(test),
            Declaration::Condition(condition) => resolver.declare_condition(condition, origin),
            _ => Ok(()),
        };
        resolver.report_failure(outcome, origin);
    }
    for (declaration, origin) in &declarations {
        if let Declaration::Ir(IrDeclaration::Flag(name, ..)) = declaration
            && let Some(flag) = name.text().ok().and_then(|name| resolver.set.names.flag(name))
        {
            resolver.declare_flag_condition(flag, origin);
        }
    }
    for opcode in &opcodes {
        opcode.domains.iter().for_each(|&(flag, _)| resolver.declare_flag_condition(flag, &opcode.site.origin));
    }
    opcodes.extend(targets.iter().flat_map(|target| resolver.declare_target(target)));
    if passes.is_empty() {
        passes.push(Pass { name: DEFAULT_PASS.to_owned(), runs_once: false, rules: Vec::new() });
    }
    let passes = passes.into_iter().map(|Pass { name, runs_once, rules }| {
        let rules = rules.into_iter().filter_map(|(value, origin)| resolver.rule(&value, &origin, None)).collect();
        Pass { name, runs_once, rules }
    });
    let passes = passes.collect();
    let selects = selects.into_iter().filter_map(|block| resolver.select_block(block)).collect();
    let Resolver { set, conditions, condition_terms, immediates, .. } = resolver;
    Resolved { declared: set, opcodes, conditions, condition_terms, immediates, passes, selects, names }
}

struct Resolver<'a> {
    set: RuleSet,
    names: &'a Names,
    findings: &'a mut Findings,
    overloads: FxHashMap<String, Vec<Overload>>,
    conditions: Vec<UntypedCondition>,
    condition_terms: Vec<(UntypedTerms, Site)>,
    immediates: Vec<(usize, usize, u8)>,
    /// The declaration for which the file sees no prelude, though it does not say `standalone`.
    other_ir: Option<Span>,
    /// How many sites have been numbered.
    sites: usize,
}

/// One of the conditions that share a name.
struct Overload {
    /// Its index in the finished [`SetModel::conditions`].
    index: usize,
    kind: Kind,
    /// Its declaration, unless that is in the prelude.
    own: Option<Span>,
}

impl<'a> Resolver<'a> {
    fn new(set: RuleSet, names: &'a Names, findings: &'a mut Findings) -> Self {
        let mut overloads: FxHashMap<String, Vec<Overload>> = FxHashMap::default();
        for (index, condition) in set.conditions.iter().enumerate() {
            overloads.entry(condition.name.clone()).or_default().push(Overload {
                index,
                kind: condition.kind,
                own: None,
            });
        }
        let (conditions, condition_terms, immediates) = Default::default();
        Resolver { set, names, findings, overloads, conditions, condition_terms, immediates, other_ir: None, sites: 0 }
    }

    /// The `flag` declarations of each opcode, by its name.
    fn promises<'d>(
        &mut self,
        declarations: &'d [(Declaration<Value>, Origin)],
    ) -> FxHashMap<&'d str, Vec<(Flags, &'d Value)>> {
        let name = |(declaration, _): &'d (Declaration<Value>, Origin)| match declaration {
            Declaration::Opcode(opcode) => Some((opcode.name.text().ok()?, Vec::new())),
            _ => None,
        };
        let mut promises: FxHashMap<&str, Vec<_>> = declarations.iter().filter_map(name).collect();
        for (declaration, origin) in declarations {
            let Declaration::Ir(IrDeclaration::Flag(flag, opcode, test)) = declaration else { continue };
            let Some(flag) = flag.text().ok().and_then(|flag| self.set.names.flag(flag)) else { continue };
            let name = opcode.text().unwrap_or_default();
            if let Some(own) = promises.get_mut(name) {
                own.push((flag, test));
            } else {
                let error =
                    Diagnostic::error("unknown-opcode", opcode.span, format!("this file declares no opcode `{name}`"));
                self.report([error.suggest(name, None, promises.keys().copied())], origin);
            }
        }
        promises
    }

    /// Reports the findings about one item, and gives the site under which typing adds its own.
    fn report(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>, origin: &Origin) -> Site {
        self.sites += 1;
        let site = Site { origin: origin.clone(), order: self.sites };
        self.findings.report(&site, diagnostics);
        site
    }

    fn report_failure<T>(&mut self, outcome: Fallible<T>, origin: &Origin) -> Option<T> {
        outcome.map_err(|error| self.report([*error], origin)).ok()
    }
}

fn fail<T>(code: &'static str, span: Span, message: impl Into<String>) -> Fallible<T> {
    Err(Box::new(Diagnostic::error(code, span, message)))
}

/// The place of a piece of a string, if the string is written out in the file.
fn exact_span(sources: &Sources, string: &Value, piece: Piece<'_>) -> Option<Span> {
    let (written, text) = (sources.text(string.span), string.text().ok()?);
    let quote = usize::from(written.starts_with(['\'', '"']));
    let start = string.span.start as usize + quote + piece.offset;
    (written.get(quote..written.len() - quote) == Some(text))
        .then(|| Span::new(string.span.file, start..start + piece.text.len()))
}

/// The place of a piece of a string, or else of the string.
fn piece_span(sources: &Sources, string: &Value, piece: Piece<'_>) -> Span {
    exact_span(sources, string, piece).unwrap_or(string.span)
}

/// The error for a string whose small language stops making sense at `offset`.
fn malformed(sources: &Sources, string: &Value, offset: usize, expected: &str) -> Box<Diagnostic> {
    let rest = &string.text().unwrap_or_default()[offset..];
    let piece = Piece { text: &rest[..rest.ceil_char_boundary(1)], offset };
    let error =
        Diagnostic::error("syntax", piece_span(sources, string, piece), format!("`{}` is malformed", string.brief()));
    Box::new(error.help(format!("expected {expected}")))
}

/// An error at the second of two equal names.
fn require_distinct(what: &str, names: &[Name]) -> Fallible<()> {
    let mut seen = FxHashMap::default();
    names.iter().try_for_each(|name| match seen.insert(&name.text, name.span) {
        Some(first) => Err(Box::new(Diagnostic::duplicate(what, &name.text, name.span, first))),
        None => Ok(()),
    })
}
