//! The rule compiler, from the text of a rule to an optimised function.

#[path = "../support/mod.rs"]
mod support;

mod differential;
