//! The text of a rule file to its formatted text.

use std::io;
use std::path::Path;

use rules_dsl::{Diagnostic, Findings, Sources, on_deep_stack, syntax};

use super::layout::layout;

/// The formatted text, or why the file does not parse. A byte-order mark and CRLF are no matter of layout, and stay.
pub fn format(path: &Path, text: &str) -> io::Result<Result<String, (Vec<Diagnostic>, Sources)>> {
    on_deep_stack(|| {
        let (mut sources, mut findings) = (Sources::default(), Findings::default());
        let file = sources.add(path, text);
        syntax::parse(file, &sources.file(file).text, &mut findings);
        let errors = findings.finish();
        if !errors.is_empty() {
            return Err((errors, sources));
        }
        let mark = if text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        let line_end =
            if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) { "\r\n" } else { "\n" };
        Ok(mark.to_owned() + &layout(&sources.file(file).text).replace('\n', line_end))
    })
}
