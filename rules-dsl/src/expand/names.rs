//! What expansion learns about names that nothing binds.
//!
//! Such a name stands for itself, which is how `a` becomes a variable without quotes. A misspelt `let` does the same,
//! so this keeps what it takes to tell the two apart once the rules are read.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluate::Scope;
use super::value::{Value, ValueKind};
use crate::diagnostic::{Diagnostic, nearest_name};
use crate::limits;
use crate::source::Span;
use crate::syntax::ast::Name;

/// A place where a name stood for itself.
pub struct Unbound {
    pub name: Rc<str>,
    /// The name in scope there that is spelt most like it.
    pub similar: Option<Rc<str>>,
    /// The name of a loop or a parameter there that it abbreviates or spells out, as `size` does `s`.
    abbreviation: Option<Rc<str>>,
}

#[derive(Default)]
pub struct Names {
    unbound: FxHashMap<Span, Unbound>,
    /// Where a `let` or a loop first gave each name a number.
    numbers: FxHashMap<Rc<str>, Span>,
    /// Every name that has been bound anywhere, in order.
    bound: Vec<Rc<str>>,
    is_bound: FxHashSet<Rc<str>>,
    /// For an unbound name, how many of `bound` it was compared with, and those that are spelt like it.
    spelt_like: FxHashMap<Rc<str>, (usize, Vec<Rc<str>>)>,
    compared_letters: usize,
}

impl Names {
    pub fn unbound(&self, span: Span) -> Option<&Unbound> {
        self.unbound.get(&span)
    }

    /// Where a `let` or a loop gives this name a number, if one does.
    pub fn number(&self, name: &str) -> Option<Span> {
        self.numbers.get(name).copied()
    }

    pub(super) fn add_bound(&mut self, name: &Name) {
        if self.is_bound.insert(name.text.clone()) {
            self.bound.push(name.text.clone());
        }
    }

    pub(super) fn add_value(&mut self, name: &Name, value: &Value) {
        if matches!(value.kind, ValueKind::Number(_)) {
            self.numbers.entry(name.text.clone()).or_insert(name.span);
        }
    }

    pub(super) fn add_unbound(&mut self, name: &Rc<str>, span: Span, scope: &Scope<'_>) {
        if !self.unbound.contains_key(&span) {
            // A name of one letter is one edit away from every other such name, so no suggestion would mean anything.
            let candidates = if name.len() > 1 { self.spelt_like(name) } else { &[] };
            let similar =
                nearest_name(name, candidates.iter().map(|name| &**name).filter(|name| scope.has_value(name)));
            let abbreviation =
                scope.loop_names().find(|bound| bound.starts_with(&**name) || name.starts_with(&***bound));
            let unbound =
                Unbound { name: name.clone(), similar: similar.map(Rc::from), abbreviation: abbreviation.cloned() };
            self.unbound.insert(span, unbound);
        }
    }

    /// Each pair of names is compared once, however often they are used.
    fn spelt_like(&mut self, name: &Rc<str>) -> &[Rc<str>] {
        let (compared, found) = self.spelt_like.entry(name.clone()).or_default();
        for bound in &self.bound[*compared..] {
            if self.compared_letters > limits::SUGGESTION_WORK {
                break;
            }
            self.compared_letters += 16 + name.len() * bound.len();
            found.extend(nearest_name(name, [&**bound]).map(|_| bound.clone()));
        }
        *compared = self.bound.len();
        // The caller compares them again.
        self.compared_letters += found.iter().map(|bound| 16 + name.len() * bound.len()).sum::<usize>();
        if self.compared_letters > limits::SUGGESTION_WORK { &[] } else { found }
    }

    /// Adds the name or literal that was probably meant, if the diagnostic stands on a name that nothing binds.
    pub fn suggest(&self, diagnostic: Diagnostic) -> Diagnostic {
        let meant = self.unbound(diagnostic.span).and_then(Unbound::misspells);
        offer(diagnostic, meant)
    }

    /// The same where no variable can stand, so that a looser guess is likely to be right too.
    pub(super) fn suggest_value(&self, diagnostic: Diagnostic) -> Diagnostic {
        let meant = self.unbound(diagnostic.span).and_then(|name| name.misspells().or(name.abbreviation.as_deref()));
        offer(diagnostic, meant)
    }
}

impl Unbound {
    fn misspells(&self) -> Option<&str> {
        self.similar.as_deref().or(literal_named(&self.name))
    }
}

fn offer(diagnostic: Diagnostic, meant: Option<&str>) -> Diagnostic {
    let (span, Some(meant)) = (diagnostic.span, meant) else { return diagnostic };
    diagnostic.help(format!("did you mean `{meant}`?")).edit(span, meant)
}

/// How to write the literal that Python, C or Rust knows by this name.
pub fn literal_named(name: &str) -> Option<&'static str> {
    Some(match &*name.to_ascii_lowercase() {
        "true" => "True",
        "false" => "False",
        "inf" | "infinity" | "huge_val" | "huge_valf" => "float('inf')",
        "neg_inf" | "neg_infinity" => "-float('inf')",
        "nan" => "float('nan')",
        "pi" | "m_pi" => "3.141592653589793",
        "tau" => "6.283185307179586",
        _ => return None,
    })
}
