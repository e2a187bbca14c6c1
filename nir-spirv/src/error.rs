//! Why a module was refused.

use nir_core::RewriteLoop;

/// Why a module could not be read or optimised.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is not a well-formed module, or is past a limit.
    #[error("at word {word}: {problem}")]
    #[non_exhaustive]
    Invalid {
        /// Where the fault is, in words from the start.
        word: usize,
        /// What it is.
        problem: String,
    },
    /// The rules do not settle.
    #[error("in @{function}, {cause}")]
    #[non_exhaustive]
    Unsettled {
        /// The function's name.
        function: String,
        /// The rules that kept firing.
        cause: RewriteLoop,
    },
    /// The rules built what SPIR-V cannot express with the module's capabilities.
    #[error("in @{function}, the result cannot be written as SPIR-V: {problem}")]
    #[non_exhaustive]
    Unwritable {
        /// The function's name.
        function: String,
        /// What is missing.
        problem: String,
    },
}

pub fn invalid(word: usize, problem: impl Into<String>) -> Error {
    Error::Invalid { word, problem: problem.into() }
}
