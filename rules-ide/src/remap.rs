//! Moves diagnostics of an earlier text to where their lines are now.

use std::collections::HashMap;

use rules_dsl::{Diagnostic, Sources, Span};

use crate::changed_lines;
use crate::diagnostics::Diagnosed;

/// The diagnostics whose lines have not been edited, with spans in `now`. A label on an edited line is dropped.
pub fn remap(earlier: &Diagnosed, now: &Sources) -> Vec<Diagnostic> {
    // For each earlier file, which it is now and how its lines have changed.
    let mut files = HashMap::new();
    let mut follow = |span: Span| {
        let old = earlier.sources.file(span.file);
        let compare = || {
            let file = now.ids().find(|&id| now.file(id).path == old.path)?;
            Some((file, changed_lines(&old.text, &now.file(file).text)))
        };
        let (file, hunks) = files.entry(span.file).or_insert_with(compare).as_ref()?;
        // Hunks count lines from 0.
        let (first, last) = (old.line(span.start), old.line(span.end));
        let (above, rest) = hunks.split_at(hunks.partition_point(|hunk| (hunk.before.end as usize) < first));
        if rest.first().is_some_and(|hunk| (hunk.before.start as usize) < last) {
            return None;
        }
        let line = above.last().map_or(first, |hunk| first - hunk.before.end as usize + hunk.after.end as usize);
        let start = now.file(*file).lines(line, line).start + span.start as usize - old.lines(first, first).start;
        Some(Span::new(*file, start..start + span.range().len()))
    };
    let remapped = earlier.diagnostics.iter().cloned().filter_map(|mut found| {
        found.span = follow(found.span)?;
        found.labels = found.labels.into_iter().filter_map(|(span, text)| Some((follow(span)?, text))).collect();
        found.fix.iter_mut().try_for_each(|edit| follow(edit.span).map(|span| edit.span = span))?;
        Some(found)
    });
    remapped.collect()
}
