//! The text of rule files, and places in it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A file in [`Sources`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(u32);

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    /// The file.
    pub file: FileId,
    /// The first byte.
    pub start: u32,
    /// The byte after the last.
    pub end: u32,
}

impl Span {
    /// The span of those bytes.
    pub fn new(file: FileId, bytes: Range<usize>) -> Span {
        Span { file, start: bytes.start as u32, end: bytes.end as u32 }
    }

    /// The bytes, as a range.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(crate) fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    /// Whether `other` lies within this span.
    pub fn contains(self, other: Span) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }
}

const STRIDE: usize = 256;

fn count_characters(bytes: &[u8]) -> u32 {
    bytes.iter().filter(|&&byte| byte & 0xc0 != 0x80).count() as u32
}

/// One rule file.
#[derive(Clone, Debug)]
pub struct SourceFile {
    /// The path by which the user or an `include` named it.
    pub path: PathBuf,
    /// The text, without a byte-order mark.
    pub text: String,
    line_starts: Vec<u32>,
    /// For each `STRIDE` bytes, how many characters come before them. Columns on a long line are counted from there.
    characters: Vec<u32>,
    /// If the text was made from the file at `path`, the line there that each of its own stands for.
    original_lines: Option<Vec<u32>>,
}

impl SourceFile {
    /// The line, from 1, that holds a byte.
    pub fn line(&self, byte: u32) -> usize {
        self.line_starts.partition_point(|&start| start <= byte)
    }

    /// The same, as the user knows it.
    pub fn shown_line(&self, byte: u32) -> usize {
        let own = self.line(byte);
        self.original_lines.as_ref().map_or(own, |lines| lines.get(own - 1).map_or(1, |&line| line as usize))
    }

    /// Whether the text is not that of the file, but was made from it. Only its lines then mean something to the user.
    pub fn is_converted(&self) -> bool {
        self.original_lines.is_some()
    }

    /// How many lines there are, counting an empty one after the last line break.
    pub fn line_count(&self) -> usize {
        self.line_starts.len()
    }

    fn characters_before(&self, byte: usize) -> usize {
        (self.characters[byte / STRIDE] + count_characters(&self.text.as_bytes()[byte - byte % STRIDE..byte])) as usize
    }

    /// The bytes of the lines `first` to `last`, counted from 1.
    pub fn lines(&self, first: usize, last: usize) -> Range<usize> {
        self.line_starts[first - 1] as usize..self.line_starts.get(last).map_or(self.text.len(), |&end| end as usize)
    }
}

/// A place as an editor shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location<'a> {
    /// The file.
    pub path: &'a Path,
    /// The line, from 1.
    pub line: usize,
    /// The character in the line, from 1.
    pub column: usize,
}

/// Every file that was read for a rule set.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<Arc<SourceFile>>,
}

impl Sources {
    /// Adds a file, as it was read.
    pub fn add(&mut self, path: &Path, text: &str) -> FileId {
        // A lone CR ends a line too. Every byte keeps its offset.
        let lines = text.strip_prefix('\u{feff}').unwrap_or(text).split("\r\n");
        let text = lines.map(|line| line.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n");
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect();
        let mut characters = vec![0];
        for chunk in text.as_bytes().chunks(STRIDE) {
            characters.push(characters[characters.len() - 1] + count_characters(chunk));
        }
        self.files.push(Arc::new(SourceFile {
            path: path.to_owned(),
            text,
            line_starts,
            characters,
            original_lines: None,
        }));
        FileId(self.files.len() as u32 - 1)
    }

    /// Says that a text was made from the file at `path`, and which line there each of its lines stands for.
    pub fn set_original(&mut self, id: FileId, path: &Path, lines: Vec<u32>) {
        let file = Arc::make_mut(&mut self.files[id.0 as usize]);
        (file.path, file.original_lines) = (path.to_owned(), Some(lines));
    }

    /// The files, in the order of their reading.
    pub fn files(&self) -> impl ExactSizeIterator<Item = &SourceFile> {
        self.files.iter().map(|file| &**file)
    }

    /// The ids of the files, in the same order.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = FileId> + use<> {
        (0..self.files.len() as u32).map(FileId)
    }

    /// One file.
    pub fn file(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize]
    }

    /// The text of a span.
    pub fn text(&self, span: Span) -> &str {
        &self.file(span.file).text[span.range()]
    }

    /// Where a span starts.
    pub fn location(&self, span: Span) -> Location<'_> {
        let file = self.file(span.file);
        let line = file.line(span.start);
        let column =
            1 + file.characters_before(span.start as usize) - file.characters_before(file.lines(line, line).start);
        Location {
            path: &file.path,
            line: file.shown_line(span.start),
            column: if file.is_converted() { 1 } else { column },
        }
    }
}
