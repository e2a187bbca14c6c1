//! Errors and warnings as plain data.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use crate::limits;
use crate::model::Origin;
use crate::source::Span;
use crate::syntax::Fallible;

/// The codes that `allow` takes.
pub const ALLOWABLE_CODES: &[&str] = &[
    "accidental-variable",
    "always-undefined",
    "duplicate-rule",
    "float-as-integer",
    "hidden-rule",
    "integer-as-float",
    "never-cheapest",
    "never-enabled",
    "never-fires",
    "no-effect",
    "refuted",
    "rewrite-loop",
    "tested",
    "unknown",
    "unmatchable-literal",
    "vacuous",
];

/// Whether a finding stops a build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// The file cannot be used.
    Error,
    /// The file can be used, but probably does not do what was meant.
    Warning,
    /// Nothing is known to be wrong, but some of the file was not looked at.
    Note,
}

impl Severity {
    /// `error`, `warning` or `note`.
    pub fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        }
    }
}

/// New text for a place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// What to replace.
    pub span: Span,
    /// What to put there.
    pub text: String,
}

/// One finding in a rule file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it stops a build.
    pub severity: Severity,
    /// Its kind, such as `size-conflict`.
    pub code: &'static str,
    /// What is wrong, in one sentence.
    pub message: String,
    /// Where it is.
    pub span: Span,
    /// Remarks on places. One on `span` itself is the primary label.
    pub labels: Vec<(Span, String)>,
    /// Further facts, such as the loop values in force.
    pub notes: Vec<String>,
    /// What to do about it.
    pub help: Option<String>,
    /// The edits that do what `help` says, where they are known.
    pub fix: Vec<Edit>,
}

impl Diagnostic {
    /// An error at `span`.
    pub fn error(code: &'static str, span: Span, message: impl Into<String>) -> Diagnostic {
        let (labels, notes, fix) = Default::default();
        Diagnostic { severity: Severity::Error, code, message: message.into(), span, labels, notes, help: None, fix }
    }

    /// A warning at `span`.
    pub fn warning(code: &'static str, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(code, span, message) }
    }

    pub(crate) fn duplicate(what: &str, name: &str, second: Span, first: Span) -> Diagnostic {
        Diagnostic::error("duplicate-name", second, format!("there is already {} {what} `{name}`", article(what)))
            .label(first, "the first is here")
    }

    /// Adds a remark on a place.
    pub fn label(mut self, span: Span, text: impl Into<String>) -> Diagnostic {
        self.labels.push((span, text.into()));
        self
    }

    /// Adds a further fact.
    pub fn note(mut self, text: impl Into<String>) -> Diagnostic {
        self.notes.push(text.into());
        self
    }

    /// Says what to do.
    pub fn help(mut self, text: impl Into<String>) -> Diagnostic {
        self.help = Some(text.into());
        self
    }

    /// Adds an edit to the fix.
    pub fn edit(mut self, span: Span, text: impl Into<String>) -> Diagnostic {
        self.fix.push(Edit { span, text: text.into() });
        self
    }

    /// Whether one of a rule's `allow` clauses silences it.
    pub(crate) fn is_allowed_by(&self, allowed: &[(String, Span)]) -> bool {
        self.severity != Severity::Error && allowed.iter().any(|(lint, _)| lint == self.code)
    }

    /// Offers the known name that is nearest to `wrong`. The fix is exact if `place` is the name itself.
    pub(crate) fn suggest<'a>(
        self,
        wrong: &str,
        place: Option<Span>,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        thread_local! {
            /// Each check has a thread of its own.
            static COMPARED: Cell<usize> = const { Cell::new(0) };
        }
        if COMPARED.get() > limits::SUGGESTION_WORK {
            return self;
        }
        let known = known.into_iter().inspect(|name| COMPARED.set(COMPARED.get() + 16 + name.len() * wrong.len()));
        match (nearest_name(wrong, known.take_while(|_| COMPARED.get() <= limits::SUGGESTION_WORK)), place) {
            (None, _) => self,
            (Some(name), None) => self.help(format!("did you mean `{name}`?")),
            (Some(name), Some(place)) => self.help(format!("did you mean `{name}`?")).edit(place, name),
        }
    }
}

pub(crate) fn has_error(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
}

fn article(noun: &str) -> &'static str {
    if noun.starts_with(['a', 'e', 'i', 'o', 'u']) { "an" } else { "a" }
}

/// The known name that `wrong` is most likely a misspelling of.
pub fn nearest_name<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (wrong, allowed) = (wrong.to_lowercase(), (wrong.len() / 3).clamp(1, 6));
    let close = known.into_iter().filter(|name| name.len().abs_diff(wrong.len()) <= allowed);
    let scored = close.map(|name| (strsim::osa_distance(&wrong, &name.to_lowercase()), name));
    let shared_start = |name: &str| name.bytes().zip(wrong.bytes()).take_while(|(a, b)| a == b).count();
    let best = scored.min_by_key(|&(distance, name)| (distance, usize::MAX - shared_start(name), name))?;
    (best.0 <= allowed).then_some(best.1)
}

/// A rule or declaration, as the subject of findings.
#[derive(Clone)]
pub(crate) struct Site {
    pub origin: Origin,
    /// Findings that start at the same byte are shown in this order, whichever stage made them.
    pub order: usize,
}

/// Collects findings. One that a loop repeats is kept once, with the loop's values at each iteration.
#[derive(Debug, Default)]
pub struct Findings {
    list: Vec<Finding>,
    seen: FxHashMap<(&'static str, Span, Span), usize>,
}

#[derive(Debug)]
struct Finding {
    diagnostic: Diagnostic,
    iterations: Vec<String>,
    order: usize,
}

impl Findings {
    /// Adds a finding that belongs to no loop.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        let span = diagnostic.span;
        self.push_in(diagnostic, span, None);
    }

    /// Adds a finding about the rule or declaration at `item`, under the values of the loops around it.
    pub fn push_in(&mut self, diagnostic: Diagnostic, item: Span, loop_values: Option<&str>) {
        self.insert(diagnostic, item, loop_values, 0);
    }

    pub(crate) fn report(&mut self, site: &Site, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        for diagnostic in diagnostics {
            self.insert(diagnostic, site.origin.span, site.origin.loop_values.as_deref(), site.order);
        }
    }

    pub(crate) fn report_failure<T>(&mut self, site: &Site, outcome: Fallible<T>) -> Option<T> {
        outcome.map_err(|error| self.report(site, [*error])).ok()
    }

    fn insert(&mut self, mut diagnostic: Diagnostic, item: Span, loop_values: Option<&str>, order: usize) {
        let index = *self.seen.entry((diagnostic.code, diagnostic.span, item)).or_insert(self.list.len());
        if index == self.list.len() {
            if !item.contains(diagnostic.span) {
                diagnostic = diagnostic.label(item, "used here");
            }
            self.list.push(Finding { diagnostic, iterations: Vec::new(), order });
        }
        let iterations = &mut self.list[index].iterations;
        if let Some(values) = loop_values
            && iterations.last().is_none_or(|last| last != values)
        {
            iterations.push(values.to_owned());
        }
    }

    /// All findings, in the order of files and lines.
    pub fn finish(mut self) -> Vec<Diagnostic> {
        const NAMED: usize = 8;
        self.list.sort_by_key(|found| (found.diagnostic.span.file, found.diagnostic.span.start, found.order));
        let with_iterations = |Finding { diagnostic, iterations, .. }| {
            let Some((first, others)) = iterations.split_first() else { return diagnostic };
            let diagnostic = diagnostic.note(format!("with {first}"));
            match others.len() {
                0 => diagnostic,
                1..=NAMED => diagnostic.note(format!("also with {}", others.join("; "))),
                all => diagnostic.note(format!("also with {}; and {} more", others[..NAMED].join("; "), all - NAMED)),
            }
        };
        self.list.into_iter().map(with_iterations).collect()
    }
}
