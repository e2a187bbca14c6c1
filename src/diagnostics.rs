//! Showing diagnostics, to people and to programs.

use std::io::{self, Write};

use clap::ValueEnum;
use rules_dsl::{Diagnostic, Sources, Span};
use serde_json::{Value, json};

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Source lines with labels, on standard error
    #[default]
    Text,
    /// One object a line, on standard output
    Json,
}

pub fn show(diagnostic: &Diagnostic, sources: &Sources, format: Format) -> io::Result<()> {
    match format {
        Format::Text => writeln!(anstream::stderr(), "{}\n", diagnostic.render(sources, true)),
        Format::Json => writeln!(io::stdout(), "{}", to_json(diagnostic, sources)),
    }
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
    let fix: Value =
        diagnostic.fix.iter().map(|edit| place(edit.span, sources, json!({ "text": edit.text }))).collect();
    let Diagnostic { severity, code, message, notes, help, .. } = diagnostic;
    let members = json!({
        "severity": severity.name(), "code": code, "message": message,
        "labels": labels, "notes": notes, "help": help, "fix": fix,
    });
    place(diagnostic.span, sources, members)
}
