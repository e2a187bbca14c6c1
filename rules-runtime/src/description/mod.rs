//! What a test needs to know of compiled rules.

use crate::ir::AnyIr;
use crate::matching::{Code, Externs, OptionError, Pass};
use crate::select::{Declared, Selection};

/// The text of compiled rules, with their passes and their Rust functions. The macro defines one as `RULES`, for the
/// crate `rules-test`.
pub struct Rules<I: AnyIr + 'static>(Description<I>);

/// The parts of [`Rules`].
pub struct Description<I: AnyIr + 'static> {
    /// The path and text of each file, the root first.
    pub files: &'static [(&'static str, &'static str)],
    /// The same for the prelude.
    pub prelude: &'static [(&'static str, &'static str)],
    /// The Rust functions, as far as rules use them.
    pub externs: Externs<'static, I>,
    /// The generated searches.
    pub code: &'static Code<I>,
    /// The passes over that code, given the value of each option.
    pub passes: Make<I, Result<Vec<Pass<I>>, OptionError>>,
    /// The same for the `select` blocks.
    pub selections: Make<I, Vec<Selection<Declared, Pass<I>>>>,
}

impl<I: AnyIr> Description<I> {
    /// The parts of `rules`.
    pub fn of(rules: &Rules<I>) -> &Self {
        &rules.0
    }

    /// The rules that have these parts.
    pub const fn into_rules(self) -> Rules<I> {
        Rules(self)
    }
}

type Make<I, T> = fn(&[i64], &'static Code<I>) -> T;
