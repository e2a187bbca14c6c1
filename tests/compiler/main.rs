//! The rule compiler, from the text of a rule to an optimised function.

#[path = "../support/mod.rs"]
mod support;

mod automaton;
mod diagnostics;
mod differential;
mod driver;
mod facts;
mod folding;
mod incremental;
mod language;
mod limits;
mod python_idioms;
mod random_rules;
mod scalarise;
mod text_form;
