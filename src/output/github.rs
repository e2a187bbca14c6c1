//! A diagnostic as a workflow command of GitHub Actions, escaped as `@actions/core` does it.

use rules_dsl::{Diagnostic, Severity, Sources, Span};

pub fn annotation(diagnostic: &Diagnostic, sources: &Sources) -> String {
    let command = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        _ => "notice",
    };
    let span = diagnostic.span;
    let (start, end) = (sources.location(span), sources.location(Span { start: span.end, ..span }));
    let file = property(&super::diagnostics::repository_path(start.path));
    // It takes columns only within one line, and counts the last one in.
    let columns = match start.line == end.line {
        true => format!(",col={},endColumn={}", start.column, start.column.max(end.column - 1)),
        false => String::new(),
    };
    let (title, message) = (property(diagnostic.code), data(&diagnostic.render(sources, false)));
    format!("::{command} title={title},file={file},line={},endLine={}{columns}::{message}", start.line, end.line)
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
