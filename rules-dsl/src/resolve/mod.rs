//! Gives names their meaning, and runs the checks of sizes and lanes on each declaration and rule.

mod computed;
mod condition;
mod opcode;
mod option;
mod rule;
mod terms;

use rules_runtime::{Kind, MAX_LANES, Sizes, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::{Diagnostic, Findings};
use crate::expand::{DEFAULT_PASS, Expanded, Names, Value};
use crate::model::{Operator, Origin, Pass, RuleSet};
use crate::source::{Sources, Span};
use crate::syntax::Fallible;
use crate::syntax::ast::Declaration;
use crate::syntax::word::Piece;
pub use terms::MARKERS;

/// Adds what a file declares to `set`, which holds its prelude.
pub fn resolve(expanded: &Expanded, set: &mut RuleSet, findings: &mut Findings) {
    let mut conditions: FxHashMap<String, Vec<usize>> = FxHashMap::default();
    for (index, condition) in set.conditions.iter().enumerate() {
        conditions.entry(condition.name.clone()).or_default().push(index);
    }
    let mut resolver = Resolver {
        set,
        findings,
        names: &expanded.names,
        conditions,
        unfinished: FxHashSet::default(),
        formula_terms: 0,
    };
    let declarations = || expanded.declarations.iter();
    let mut opcodes = Vec::new();
    for (declaration, origin) in declarations() {
        let outcome = match declaration {
            Declaration::Option(option) => resolver.declare_option(option, origin),
            Declaration::Opcode(opcode) => resolver.declare_opcode(opcode, origin).map(|id| opcodes.push((id, opcode))),
            Declaration::Conflict(_) | Declaration::Condition(_) => Ok(()),
        };
        resolver.report_failure(outcome, origin);
    }
    resolver.define_opcodes(&opcodes);
    for (declaration, origin) in declarations() {
        let outcome = match declaration {
            Declaration::Conflict(test) => resolver.declare_conflict(test),
            Declaration::Condition(condition) => resolver.declare_condition(condition, origin),
            Declaration::Option(_) | Declaration::Opcode(_) => Ok(()),
        };
        resolver.report_failure(outcome, origin);
    }
    for pass in &expanded.passes {
        let rules = pass.rules.iter().filter_map(|(value, origin)| resolver.rule(value, origin)).collect();
        resolver.set.passes.push(Pass { name: pass.name.clone(), runs_once: pass.runs_once, rules });
    }
    if set.passes.is_empty() {
        set.passes.push(Pass { name: DEFAULT_PASS.to_owned(), runs_once: false, rules: Vec::new() });
    }
    set.unused_lets = expanded.unused_lets.iter().map(|name| (name.text.to_string(), name.span)).collect();
}

struct Resolver<'a> {
    set: &'a mut RuleSet,
    findings: &'a mut Findings,
    names: &'a Names,
    /// The overloads of each condition.
    conditions: FxHashMap<String, Vec<usize>>,
    /// The opcodes that have a meaning which is not, or not yet, reduced to primitives.
    unfinished: FxHashSet<Operator>,
    /// The size of all formulas so far.
    formula_terms: usize,
}

impl Resolver<'_> {
    fn report(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>, origin: &Origin) {
        for diagnostic in diagnostics {
            self.findings.push_in(diagnostic, origin.span, origin.loop_values.as_deref());
        }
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
            0
        } else {
            parse_bits(bits).filter(|&bits| kind.is_some_and(|kind| kind.sizes().contains(bits)))?
        };
        let lanes =
            lanes.map_or(Some(0), |lanes| lanes.parse().ok().filter(|lanes| (1..=MAX_LANES as u8).contains(lanes)))?;
        Some(Type::new(kind?, bits, lanes))
    };
    let expected = "a type such as `uint`, `float32` or `bool1x4`";
    value.text().ok().and_then(parse).ok_or_else(|| value.is_not(expected))
}
