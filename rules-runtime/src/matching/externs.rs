//! The Rust functions of a rule set, for the interpreter.

use super::build::ExternBuilder;
use super::replacement::ExternConstant;
use super::search::ExternCondition;
use crate::ir::AnyIr;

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
