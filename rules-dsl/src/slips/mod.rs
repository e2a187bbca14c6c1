//! Warnings about likely typos (*slips*): terms that are legal, but do not say what their author meant.
//!
//! Each changes what a rule matches or builds, so they are looked for whenever a file is read, and a build shows them.
//! The [lints](crate::lints) compare rules with each other, and run only on request.

pub mod literals;
pub mod variables;

/// The warnings that a build shows.
pub const CODES: &[&str] =
    &["accidental-variable", "float-as-integer", "integer-as-float", "never-equal", "no-effect", "unmatchable-literal"];
