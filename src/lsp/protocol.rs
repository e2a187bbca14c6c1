//! The protocol's positions and URIs.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rules_dsl::{SourceFile, Sources, Span};
use serde::{Deserialize, Serialize};

/// A line, and a count of UTF-16 units in it, both from 0.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Position {
    pub line: usize,
    pub character: usize,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

impl Position {
    fn of(file: &SourceFile, byte: u32) -> Position {
        let line = file.line(byte);
        let before = &file.text[file.lines(line, line).start..byte as usize];
        Position {
            line: line - 1,
            character: if before.is_ascii() { before.len() } else { before.encode_utf16().count() },
        }
    }

    /// The byte. A position past the end of its line means that end.
    pub fn offset(self, file: &SourceFile) -> usize {
        if self.line >= file.line_count() {
            return file.text.len();
        }
        let bytes = file.lines(self.line + 1, self.line + 1);
        let (line, mut units) = (file.text[bytes.clone()].trim_end_matches(['\r', '\n']), 0);
        let past = line.char_indices().find(|(_, c)| {
            units += c.len_utf16();
            units > self.character
        });
        bytes.start + past.map_or(line.len(), |(at, _)| at)
    }
}

impl Range {
    pub fn of(sources: &Sources, span: Span) -> Range {
        let file = sources.file(span.file);
        Range { start: Position::of(file, span.start), end: Position::of(file, span.end) }
    }
}

/// The path of a `file:` URI. Any other, such as that of a buffer that was never saved, stands for itself.
pub fn path_of(uri: &str) -> PathBuf {
    let Some(rest) = uri.strip_prefix("file://") else { return uri.into() };
    let path = percent_decode_str(rest.strip_prefix("localhost").unwrap_or(rest)).decode_utf8_lossy();
    match path.strip_prefix('/') {
        Some(with_drive) if cfg!(windows) => with_drive.into(),
        Some(_) => path.into_owned().into(),
        None => format!("//{path}").into(),
    }
}

pub fn uri_of(path: &Path) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let path = path.to_string_lossy();
    let path =
        if cfg!(windows) { format!("/{}", path.trim_start_matches(r"\\?\").replace('\\', "/")).into() } else { path };
    format!("file://{}", utf8_percent_encode(&path, RESERVED))
}
