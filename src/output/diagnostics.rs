//! Showing diagnostics, to people and to programs.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{MAIN_SEPARATOR, Path};
use std::sync::{Mutex, PoisonError};

use clap::ValueEnum;
use itertools::Itertools;
use rules_dsl::internal::without_dots;
use rules_dsl::{Diagnostic, Severity, Sources, Span};
use serde_json::{Value, json};

use crate::output::github;

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For people to read
    #[default]
    Text,
    /// One object a line, on standard output
    Json,
}

/// The formats of the commands that CI runs on rule files.
#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum FindingFormat {
    /// Source lines with labels, on standard error
    #[default]
    Text,
    /// One object a line, on standard output
    Json,
    /// Annotations for GitHub Actions, on standard output
    Github,
    /// As `text`, and GitLab's code quality report on standard output
    Gitlab,
    /// As `text`, and JUnit's XML on standard output
    Junit,
}

/// The codes of the errors that were shown as text.
static SHOWN_ERRORS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());

pub fn show(diagnostic: &Diagnostic, sources: &Sources, format: FindingFormat) -> io::Result<()> {
    match format {
        FindingFormat::Text | FindingFormat::Gitlab | FindingFormat::Junit => {
            if diagnostic.severity == Severity::Error {
                SHOWN_ERRORS.lock().unwrap_or_else(PoisonError::into_inner).insert(diagnostic.code);
            }
            writeln!(anstream::stderr(), "{}\n", diagnostic.render(sources, true))
        }
        FindingFormat::Json => writeln!(io::stdout(), "{}", to_json(diagnostic, sources)),
        FindingFormat::Github => writeln!(io::stdout(), "{}", github::annotation(diagnostic, sources)),
    }
}

/// Writes to standard error, unless that text has been written. A command may read or prepare the same rules twice.
pub fn show_once(text: String) -> io::Result<()> {
    static SHOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let is_new = SHOWN.lock().unwrap_or_else(PoisonError::into_inner).insert(text.clone());
    if is_new { writeln!(anstream::stderr(), "{text}") } else { Ok(()) }
}

/// Says how to learn more of the errors that a command has shown.
pub fn point_to_explanations() {
    let codes = SHOWN_ERRORS.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(first) = codes.first() else { return };
    let subject =
        if codes.len() == 1 { "this error".to_owned() } else { format!("an error ({})", codes.iter().join(", ")) };
    // The command has failed already, and its status tells.
    let _ = writeln!(io::stderr(), "For more about {subject}, try `nir-rules explain {first}`.");
}

/// A path as a forge compares it with those of the repository, which is taken to be the working directory.
pub fn repository_path(path: &Path) -> String {
    let inside = std::env::current_dir().ok().and_then(|root| path.strip_prefix(root).ok());
    without_dots(inside.unwrap_or(path)).to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// An object with the place of a span, and the members of `rest`.
pub fn place(span: Span, sources: &Sources, rest: Value) -> Value {
    let (start, end) = (sources.location(span), sources.location(Span { start: span.end, ..span }));
    let mut object = json!({
        "file": start.path.to_string_lossy(),
        "line": start.line,
        "column": start.column,
        "end_line": end.line,
        "end_column": end.column,
    });
    if let (Value::Object(object), Value::Object(rest)) = (&mut object, rest) {
        object.extend(rest);
    }
    object
}

fn to_json(diagnostic: &Diagnostic, sources: &Sources) -> Value {
    let labels: Value =
        diagnostic.labels.iter().map(|(span, text)| place(*span, sources, json!({ "message": text }))).collect();
    let edits = diagnostic.fix.iter().filter(|edit| !sources.file(edit.span.file).is_converted());
    let fix: Value = edits.map(|edit| place(edit.span, sources, json!({ "text": edit.text }))).collect();
    let Diagnostic { severity, code, message, notes, help, .. } = diagnostic;
    let members = json!({
        "severity": severity.name(), "code": code, "message": message,
        "labels": labels, "notes": notes, "help": help, "fix": fix,
    });
    place(diagnostic.span, sources, members)
}
