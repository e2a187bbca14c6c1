//! What a test needs to know of compiled rules.

use super::build::ExternBuilder;
use super::compiled::Code;
use super::options::OptionError;
use super::pass::Pass;
use super::replacement::ExternConstant;
use super::search::ExternCondition;
use crate::ir::AnyIr;

/// The text of compiled rules, with their passes and their Rust functions. The macro defines one as `RULES`, for the
/// crate `rules-test`.
pub struct Rules<I: AnyIr + 'static>(Description<I>);

/// The functions that the author of a rule set has written in Rust.
pub struct Externs<'a, I: AnyIr> {
    /// The conditions.
    pub conditions: &'a [ExternCondition<I>],
    /// The computed constants.
    pub constants: &'a [ExternConstant],
    /// The builders.
    pub builders: &'a [ExternBuilder<I>],
}

impl<'a, I: AnyIr> Externs<'a, I> {
    /// These conditions, and no other function.
    pub const fn of_conditions(conditions: &'a [ExternCondition<I>]) -> Self {
        Externs { conditions, constants: &[], builders: &[] }
    }
}

impl<I: AnyIr> Clone for Externs<'_, I> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<I: AnyIr> Copy for Externs<'_, I> {}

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
    pub passes: MakePasses<I>,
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

type MakePasses<I> = fn(&[i64], &'static Code<I>) -> Result<Vec<Pass<I>>, OptionError>;
