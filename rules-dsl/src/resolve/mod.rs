//! Name resolution: declares options, opcodes and conditions, and turns tuples and strings into untyped nodes.

mod condition;
mod opcode;
mod option;
mod rule;
mod terms;
mod untyped;

use rules_runtime::MAX_LANES;
use rules_runtime::internal::{Kind, Sizes, Type};
use rustc_hash::FxHashMap;

use crate::diagnostic::{Diagnostic, Findings, Site};
use crate::expand::{DEFAULT_PASS, Expanded, Names, Value};
use crate::model::{Origin, Pass, RuleSet, SetModel};
use crate::source::{Sources, Span};
use crate::syntax::Fallible;
use crate::syntax::ast::Declaration;
use crate::syntax::word::Piece;
pub use terms::MARKERS;
pub use untyped::*;

/// Resolves a file's names against its own declarations and those of `prelude`. `sources` has the text of both.
pub fn resolve(expanded: Expanded, prelude: Option<&RuleSet>, sources: Sources, findings: &mut Findings) -> Resolved {
    let Expanded { declarations, mut passes, unused_lets, names, is_standalone } = expanded;
    let prelude = prelude.filter(|_| !is_standalone).map(RuleSet::as_prelude).unwrap_or_default();
    let unused_lets = unused_lets.iter().map(|name| (name.text.to_string(), name.span)).collect();
    let mut resolver =
        Resolver::new(RuleSet { sources, model: SetModel { unused_lets, ..prelude.model } }, &names, findings);

    // Options and signatures come first, since any term may use one that is declared below it.
    let mut opcodes = Vec::new();
    for (declaration, origin) in &declarations {
        let outcome = match declaration {
            Declaration::Option(option) => resolver.declare_option(option, origin),
            Declaration::Opcode(opcode) => {
                resolver.declare_opcode(opcode, origin).map(|operator| opcodes.push((operator, opcode, origin)))
            }
            Declaration::Conflict(_) | Declaration::Condition(_) => Ok(()),
        };
        resolver.report_failure(outcome, origin);
    }
    let opcodes = opcodes.into_iter().map(|(operator, opcode, at)| resolver.definition(operator, opcode, at)).collect();
    for (declaration, origin) in &declarations {
        let outcome = match declaration {
            Declaration::Conflict(test) => resolver.declare_conflict(test),
            Declaration::Condition(condition) => resolver.declare_condition(condition, origin),
            Declaration::Option(_) | Declaration::Opcode(_) => Ok(()),
        };
        resolver.report_failure(outcome, origin);
    }
    if passes.is_empty() {
        passes.push(Pass { name: DEFAULT_PASS.to_owned(), runs_once: false, rules: Vec::new() });
    }
    let passes = passes.into_iter().map(|Pass { name, runs_once, rules }| {
        let rules = rules.into_iter().filter_map(|(value, origin)| resolver.rule(&value, &origin)).collect();
        Pass { name, runs_once, rules }
    });
    let passes = passes.collect();
    let Resolver { set, conditions, condition_terms, .. } = resolver;
    Resolved { declared: set, opcodes, conditions, condition_terms, passes, names }
}

struct Resolver<'a> {
    set: RuleSet,
    names: &'a Names,
    findings: &'a mut Findings,
    overloads: FxHashMap<String, Vec<Overload>>,
    conditions: Vec<UntypedCondition>,
    condition_terms: Vec<(UntypedTerms, Site)>,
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
        Resolver { set, names, findings, overloads, conditions: Vec::new(), condition_terms: Vec::new(), sites: 0 }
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

/// Splits `uint32x4` into its kind, if it has one, and the rest.
fn split_kind(text: &str) -> (Option<Kind>, &str) {
    let found = Kind::ALL.into_iter().find_map(|kind| Some((Some(kind), text.strip_prefix(kind.name())?)));
    found.unwrap_or((None, text))
}

/// Reads digits as a bit size.
fn parse_bits(digits: &str) -> Option<u8> {
    digits.parse().ok().filter(|&bits| Sizes::ALL.contains(bits))
}

fn parse_type(value: &Value) -> Fallible<Type> {
    let parse = |text: &str| {
        let (kind, rest) = split_kind(text);
        let (bits, lanes) = rest.split_once('x').map_or((rest, None), |(bits, lanes)| (bits, Some(lanes)));
        let bits = if bits.is_empty() {
            None
        } else {
            Some(parse_bits(bits).filter(|&bits| kind.is_some_and(|kind| kind.sizes().contains(bits)))?)
        };
        let lanes = match lanes {
            Some(lanes) => Some(lanes.parse().ok().filter(|lanes| (1..=MAX_LANES as u8).contains(lanes))?),
            None => None,
        };
        Some(Type::new(kind?, bits, lanes))
    };
    let expected = "a type such as `uint`, `float32` or `bool1x4`";
    value.text().ok().and_then(parse).ok_or_else(|| value.is_not(expected))
}
