//! What a test needs to know of compiled rules.

use super::options::OptionError;
use super::pass::Pass;
use super::replacement::ExternConstant;
use super::search::ExternCondition;
use crate::ir::Ir;

/// The text of compiled rules, with their passes and their Rust functions. The macro defines one as `RULES`, for the
/// crate `rules-test`.
pub struct Rules<I: Ir + 'static>(Description<I>);

/// The parts of [`Rules`].
pub struct Description<I: Ir + 'static> {
    /// The path and text of each file, the root first.
    pub files: &'static [(&'static str, &'static str)],
    /// The same for the prelude.
    pub prelude: &'static [(&'static str, &'static str)],
    /// The conditions that are written in Rust, as far as rules use them.
    pub conditions: &'static [ExternCondition<I>],
    /// The computed constants that are written in Rust, as far as rules use them.
    pub constants: &'static [ExternConstant],
    /// The passes, given the value of each option.
    pub passes: MakePasses<I>,
}

impl<I: Ir> Description<I> {
    /// The parts of `rules`.
    pub fn of(rules: &Rules<I>) -> &Self {
        &rules.0
    }

    /// The rules that have these parts.
    pub const fn into_rules(self) -> Rules<I> {
        Rules(self)
    }
}

type MakePasses<I> = fn(&[i64]) -> Result<Vec<Pass<I>>, OptionError>;
