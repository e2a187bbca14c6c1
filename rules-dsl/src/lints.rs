//! Warnings about rules that are legal but cannot be what was meant.

/// The codes that `allow` takes.
pub const CODES: &[&str] = &["never-fires", "no-effect", "unmatchable-literal"];
