//! Formatting a document by small edits.

use std::io;
use std::ops::Range;

use rules_dsl::{Edit, SourceFile, Sources, Span};

use crate::changed_lines;
use crate::workspace::Document;

/// An edit for each run of lines that changes, so that the editor keeps its cursor and marks; and the text that
/// their spans are of. A file that does not parse gets `None`: its diagnostics say why.
pub fn format_edits(document: &Document) -> io::Result<Option<(Vec<Edit>, Sources)>> {
    let Ok(formatted) = super::format(&document.path, &document.text)? else { return Ok(None) };
    // A blank keeps the column of a byte-order mark, which `Sources` would drop.
    let [before, after] = [&document.text, &formatted]
        .map(|text| text.replacen('\u{feff}', "\u{2003}", usize::from(text.starts_with('\u{feff}'))));
    let mut sources = Sources::default();
    let [old, new] = [before, after].map(|text| sources.add(&document.path, &text));
    let (old_file, new_file) = (sources.file(old), sources.file(new));
    let edits = changed_lines(&old_file.text, &new_file.text).into_iter().map(|hunk| Edit {
        span: Span::new(old, bytes(old_file, hunk.before)),
        text: formatted[bytes(new_file, hunk.after)].to_owned(),
    });
    Ok(Some((edits.collect(), sources)))
}

/// The bytes of some lines, which count from 0.
fn bytes(file: &SourceFile, lines: Range<u32>) -> Range<usize> {
    let start =
        |line: usize| if line < file.line_count() { file.lines(line + 1, line + 1).start } else { file.text.len() };
    start(lines.start as usize)..start(lines.end as usize)
}
