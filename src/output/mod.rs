//! What all commands print in the same way: diagnostics, differences and failures.

pub mod diagnostics;
pub mod diff;
pub mod failure;
pub mod findings;
mod github;
mod gitlab;
mod junit;
