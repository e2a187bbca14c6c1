//! Moves diagnostics of an earlier text to where their lines are now.

use std::collections::HashMap;

use imara_diff::Hunk;
use rules_dsl::{Diagnostic, FileId, Sources, Span};

use crate::changed_lines;
use crate::workspace::StaleDiagnostics;

/// The diagnostics whose lines have not been edited, with spans in `now`. A label on an edited line is dropped.
pub fn remap(earlier: &StaleDiagnostics, now: &Sources) -> Vec<Diagnostic> {
    let mut edits = Edits { before: &earlier.sources, now, files: HashMap::new() };
    let remapped = earlier.diagnostics.iter().filter_map(|found| {
        let mut found = found.clone();
        found.span = edits.follow(found.span)?;
        found.labels = found.labels.into_iter().filter_map(|(span, text)| Some((edits.follow(span)?, text))).collect();
        Some(found)
    });
    remapped.collect()
}

struct Edits<'a> {
    before: &'a Sources,
    now: &'a Sources,
    /// For each earlier file, which it is now and how its lines have changed.
    files: HashMap<FileId, Option<(FileId, Vec<Hunk>)>>,
}

impl Edits<'_> {
    fn follow(&mut self, span: Span) -> Option<Span> {
        let old = self.before.file(span.file);
        let compare = || {
            let file = self.now.ids().find(|&id| self.now.file(id).path == old.path)?;
            Some((file, changed_lines(&old.text, &self.now.file(file).text)))
        };
        let (file, hunks) = self.files.entry(span.file).or_insert_with(compare).as_ref()?;
        // Hunks count lines from 0.
        let (first, last) = (old.line(span.start), old.line(span.end));
        let (above, rest) = hunks.split_at(hunks.partition_point(|hunk| (hunk.before.end as usize) < first));
        if rest.first().is_some_and(|hunk| (hunk.before.start as usize) < last) {
            return None;
        }
        let line = above.last().map_or(first, |hunk| first - hunk.before.end as usize + hunk.after.end as usize);
        let start = self.now.file(*file).lines(line, line).start + span.start as usize - old.lines(first, first).start;
        Some(Span::new(*file, start..start + span.range().len()))
    }
}
