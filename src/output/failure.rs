//! How a command fails.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use crate::files::shown;

pub type Outcome<T = ()> = Result<T, Failure>;

/// Ordered from the mildest to the gravest.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Failure {
    /// The input was read, and faults in it have been shown.
    Findings,
    /// Wrong usage, or input or output that failed; that has been shown.
    Shown,
    /// The same, with the message still to be shown.
    Error(String),
    /// Whoever read standard output has stopped, and wants no message.
    ClosedPipe,
}

impl Failure {
    pub fn cannot(action: &str, path: &Path, error: &io::Error) -> Failure {
        Failure::Error(format!("cannot {action} `{}`: {error}", shown(path)))
    }

    /// Shows the message, if there is one, so that the command can go on with other input.
    pub fn show(self) -> Failure {
        let Failure::Error(message) = self else { return self };
        show_error(&message);
        Failure::Shown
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
