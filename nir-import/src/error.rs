//! Why an import fails.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use rules_dsl::internal::printable;

use crate::convert::Refusals;
use crate::python::PYTHON;

/// Why a file cannot be imported.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system refused something.
    #[error("cannot {action} `{}`: {error}", printable(&.path.to_string_lossy()))]
    Io {
        /// A verb, such as `read`.
        action: &'static str,
        /// The file that it was tried on.
        path: PathBuf,
        /// The cause.
        error: io::Error,
    },
    /// Python ended without a record of this file, and without an exception.
    #[error("`{PYTHON}` stopped before the end of `{0}`, with {1}")]
    Unfinished(PathBuf, ExitStatus),
    /// The file raised an exception, or its passes hold what is no rule.
    #[error("{}", Vec::from_iter(.0.iter().map(Fault::to_string)).join("\n"))]
    Faults(Vec<Fault>),
    /// The converted rules have errors.
    #[error("the checker refuses some of the converted rules")]
    Refused(Box<Refusals>),
}

/// What is wrong at one place of a Python file.
#[derive(Debug, thiserror::Error)]
#[error("{}: {message}", place(.file.display(), *.line))]
pub struct Fault {
    /// The file that is imported, or a module of it.
    pub file: PathBuf,
    /// Counted from 1.
    pub line: Option<u32>,
    /// What is wrong.
    pub message: String,
}

impl Error {
    pub(crate) fn cannot(action: &'static str, path: &Path, error: io::Error) -> Error {
        Error::Io { action, path: path.to_owned(), error }
    }
}

/// `FILE:LINE`, as far as that is known.
pub fn place(file: impl Display, line: Option<u32>) -> String {
    line.map_or_else(|| file.to_string(), |line| format!("{file}:{line}"))
}
