//! Diagnostics in rustc's look.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Patch, Renderer, Snippet};

use crate::diagnostic::{Diagnostic, Severity};
use crate::source::{SourceFile, Sources, Span};

/// A fix on a line longer than this is only described, since showing it would print the whole line.
const LONGEST_PATCHED_LINE: usize = 400;
/// The most bytes of a span, and of a line on either side of it, that are looked at. Labels further apart get excerpts
/// of their own. So many errors in a long file or line do not each cost its length.
const REACH: usize = 2048;
/// What is kept on either side of the labels, of a line that is longer than `REACH`.
const MARGIN: usize = 80;

type Label<'a> = (Span, Option<&'a str>);

impl Diagnostic {
    /// The diagnostic with its source lines, in ANSI colours if `coloured`.
    pub fn render(&self, sources: &Sources, coloured: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let mut labels: Vec<Label<'_>> = self.labels.iter().map(|(at, text)| (*at, Some(&**text))).collect();
        let primary = labels.iter().position(|(at, _)| *at == self.span).map(|index| labels.remove(index));
        labels.insert(0, primary.unwrap_or((self.span, None)));

        let mut main = Group::with_title(level.primary_title(&self.message).id(self.code));
        while let Some(&(first, _)) = labels.first() {
            let file = sources.file(first.file);
            let is_near = |at: Span| {
                at.file == first.file
                    && at.start.abs_diff(first.start) as usize <= REACH
                    && (!file.is_converted() || file.line(at.start) == file.line(first.start))
            };
            let near: Vec<Label<'_>> = labels.extract_if(.., |(at, _)| is_near(*at)).collect();
            main = self.add_excerpt(main, sources, &near);
        }
        main = main.elements(self.notes.iter().map(|note| Level::NOTE.message(note)));

        let groups = match (&self.help, self.patch(sources)) {
            (None, _) => vec![main],
            (Some(help), None) => vec![main.element(Level::HELP.message(help))],
            (Some(help), Some(patch)) => vec![main, Level::HELP.secondary_title(help).element(patch)],
        };
        if coloured { Renderer::styled() } else { Renderer::plain() }.render(&groups)
    }

    fn add_excerpt<'a>(&self, group: Group<'a>, sources: &'a Sources, labels: &[Label<'a>]) -> Group<'a> {
        let first = labels[0].0;
        let file = sources.file(first.file);
        let visible =
            |at: Span| at.start as usize..file.text.floor_char_boundary(at.range().end.min(at.start as usize + REACH));
        let labelled = hull(labels.iter().map(|&(at, _)| visible(at)));
        let lines = lines_around(file, &labelled);
        let mut bytes = lines.clone();
        if labelled.start - lines.start > REACH {
            bytes.start = file.text.floor_char_boundary(labelled.start - MARGIN);
        }
        if lines.end - labelled.end > REACH {
            bytes.end = file.text.floor_char_boundary(labelled.end + MARGIN);
        }
        let excerpt = snippet(file, &bytes).annotations(labels.iter().map(|&(at, text)| {
            let kind = if at == self.span { AnnotationKind::Primary } else { AnnotationKind::Context };
            kind.span(within(&bytes, visible(at))).label(text)
        }));
        if bytes.start == lines.start {
            return group.element(excerpt.path(printable(&file.path.to_string_lossy())));
        }
        // The excerpt would count columns from its own start.
        let place = sources.location(first);
        group
            .element(Origin::path(printable(&file.path.to_string_lossy())).line(place.line).char_column(place.column))
            .element(excerpt)
    }

    fn patch<'a>(&'a self, sources: &'a Sources) -> Option<Snippet<'a, Patch<'a>>> {
        let first = self.fix.first().filter(|first| self.fix.iter().all(|edit| edit.span.file == first.span.file))?;
        let file = sources.file(first.span.file);
        let bytes = lines_around(file, &hull(self.fix.iter().map(|edit| edit.span.range())));
        let patches = self.fix.iter().map(|edit| Patch::new(within(&bytes, edit.span.range()), &edit.text));
        (bytes.len() <= LONGEST_PATCHED_LINE && !file.is_converted())
            .then(|| snippet(file, &bytes).path(printable(&file.path.to_string_lossy())).patches(patches))
    }
}

/// A name with its control characters escaped, so that it stays on its line and cannot steer a terminal.
pub fn printable(name: &str) -> String {
    name.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

fn hull(ranges: impl Iterator<Item = Range<usize>>) -> Range<usize> {
    ranges.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
}

fn lines_around(file: &SourceFile, bytes: &Range<usize>) -> Range<usize> {
    file.lines(file.line(bytes.start as u32), file.line(bytes.end as u32))
}

fn snippet<'a, T: Clone>(file: &'a SourceFile, bytes: &Range<usize>) -> Snippet<'a, T> {
    Snippet::source(&file.text[bytes.clone()]).line_start(file.shown_line(bytes.start as u32))
}

fn within(bytes: &Range<usize>, part: Range<usize>) -> Range<usize> {
    part.start - bytes.start..part.end - bytes.start
}
