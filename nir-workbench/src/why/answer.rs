//! The cases of all functions, grouped.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use rules_dsl::Span;

use super::inquiry::Case;

/// What cases that are alike have in common: the target, and the kind, place and detail of each reason.
type Likeness = (usize, Vec<(&'static str, Span, String)>);

/// Cases that are alike, and the nearest of them.
pub struct CaseGroup {
    /// How many there are.
    pub count: u64,
    /// How many groups there were before it.
    age: usize,
    /// The shader of the nearest case.
    pub shader: String,
    /// The function of the nearest case.
    pub function: String,
    /// The case that comes nearest to the rule.
    pub case: Case,
}

/// The cases of an [`Inquiry`](super::Inquiry) in many functions.
#[derive(Default)]
pub struct Answer {
    groups: HashMap<Likeness, CaseGroup>,
}

impl Answer {
    /// Adds the cases of a function. Of two that are equally near, the one that was added first stands for its group.
    pub fn add(&mut self, shader: &str, function: &str, cases: Vec<Case>) {
        for case in cases {
            let reasons = case.reasons.iter().map(|reason| (reason.kind, reason.span, reason.detail.clone()));
            let (key, age) = ((case.target, reasons.collect()), self.groups.len());
            let group = CaseGroup { count: 1, age, shader: shader.to_owned(), function: function.to_owned(), case };
            match self.groups.get_mut(&key) {
                Some(old) if group.case.distance < old.case.distance => {
                    *old = CaseGroup { count: old.count + 1, age: old.age, ..group }
                }
                Some(old) => old.count += 1,
                None => _ = self.groups.insert(key, group),
            }
        }
    }

    /// The firings, and the misses with the nearest first.
    pub fn ranked(&self) -> (Vec<&CaseGroup>, Vec<&CaseGroup>) {
        let groups = self.groups.values().sorted_by_key(|it| (it.case.distance, Reverse(it.count), it.age));
        groups.partition(|group| group.case.reasons.is_empty())
    }
}
