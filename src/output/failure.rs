//! How a command fails.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use nir_workbench::ConfigurationError;
use rules_dsl::RuleSet;

use super::diagnostics::{self, FindingFormat};
use crate::files::shown;

pub type Outcome<T = ()> = Result<T, Failure>;

/// Ordered from the mildest to the gravest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Failure {
    /// The input was read, and faults in it have been shown.
    Findings,
    /// A fault of the input, with the message still to be shown.
    Finding(String),
    /// Wrong usage, or input or output that failed; that has been shown.
    Shown,
    /// The same, with the message still to be shown.
    Error(String),
    /// Whoever read standard output has stopped, and wants no message.
    ClosedPipe,
}

impl Failure {
    pub fn error(error: impl Display) -> Failure {
        Failure::Error(error.to_string())
    }

    /// A fault of the rules is shown at once, with its lines from the sources of `rules`.
    pub fn configuration(error: ConfigurationError, rules: Option<&RuleSet>) -> Failure {
        match (&error, rules) {
            (ConfigurationError::Uninterpretable(fault), Some(set)) => {
                diagnostics::show(fault, &set.sources, FindingFormat::Text)
                    .map_or_else(Failure::from, |()| Failure::Findings)
            }
            _ => Failure::error(error),
        }
    }

    pub fn cannot(action: &str, path: &Path, error: &io::Error) -> Failure {
        Failure::Error(format!("cannot {action} `{}`: {error}", shown(path)))
    }

    fn show(self) -> Failure {
        let (message, shown) = match self {
            Failure::Finding(message) => (message, Failure::Findings),
            Failure::Error(message) => (message, Failure::Shown),
            _ => return self,
        };
        show_error(&message);
        shown
    }

    /// Shows the message, if there is one, and keeps the graver outcome, so that a command can go on with other input.
    pub fn record(self, gravest: &mut Outcome) {
        *gravest = std::mem::replace(gravest, Ok(())).max(Err(self.show()));
    }

    pub fn report(self) -> ExitCode {
        ExitCode::from(if self.show() == Failure::Findings { 1 } else { 2 })
    }
}

pub fn show_error(message: &str) {
    // If standard error fails too, only the exit status is left to tell.
    let _ = writeln!(io::stderr(), "error: {message}");
}

/// A failure to write to standard output or standard error.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            _ => Failure::Error(format!("cannot write the output: {error}")),
        }
    }
}
