//! Diagnostics in rustc's look.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Patch, Renderer, Snippet};

use crate::diagnostic::{Diagnostic, Severity};
use crate::source::{Sources, Span};

/// A fix for a line longer than this is said, not shown: the line would be printed whole.
const LONGEST_PATCHED_LINE: usize = 400;

impl Diagnostic {
    /// The diagnostic with its source lines, in ANSI colours if `coloured`.
    pub fn render(&self, sources: &Sources, coloured: bool) -> String {
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let mut labels: Vec<(Span, Option<&str>)> = self.labels.iter().map(|(at, text)| (*at, Some(&**text))).collect();
        let primary = labels.iter().position(|(at, _)| *at == self.span).map(|index| labels.remove(index));
        labels.insert(0, primary.unwrap_or((self.span, None)));

        let mut main = Group::with_title(level.primary_title(&self.message).id(self.code));
        while let Some(&(first, _)) = labels.first() {
            let in_file: Vec<_> = labels.extract_if(.., |(at, _)| at.file == first.file).collect();
            let (snippet, bytes) = excerpt(sources, first, in_file.iter().map(|(at, _)| *at));
            main = main.element(snippet.annotations(in_file.iter().map(|&(at, text)| {
                let kind = if at == self.span { AnnotationKind::Primary } else { AnnotationKind::Context };
                kind.span(within(&bytes, at)).label(text)
            })));
        }
        main = main.elements(self.notes.iter().map(|note| Level::NOTE.message(note)));

        let patch = self.fix.first().filter(|first| self.fix.iter().all(|edit| edit.span.file == first.span.file));
        let patch = patch.map(|first| excerpt(sources, first.span, self.fix.iter().map(|edit| edit.span)));
        let groups = match (&self.help, patch.filter(|(_, bytes)| bytes.len() <= LONGEST_PATCHED_LINE)) {
            (None, _) => vec![main],
            (Some(help), None) => vec![main.element(Level::HELP.message(help))],
            (Some(help), Some((snippet, bytes))) => {
                let patches = self.fix.iter().map(|edit| Patch::new(within(&bytes, edit.span), &edit.text));
                vec![main, Level::HELP.secondary_title(help).element(snippet.patches(patches))]
            }
        };
        if coloured { Renderer::styled() } else { Renderer::plain() }.render(&groups)
    }
}

/// Only the lines that `spans` touch, so that many errors in a long file do not each cost its length.
fn excerpt<T: Clone>(
    sources: &Sources,
    first: Span,
    spans: impl Iterator<Item = Span>,
) -> (Snippet<'_, T>, Range<usize>) {
    let file = sources.file(first.file);
    let (start, end) = spans.fold((first.start, first.end), |(start, end), at| (start.min(at.start), end.max(at.end)));
    let bytes = file.lines(file.line(start), file.line(end));
    (Snippet::source(&file.text[bytes.clone()]).line_start(file.line(start)).path(file.path.to_string_lossy()), bytes)
}

fn within(bytes: &Range<usize>, span: Span) -> Range<usize> {
    span.start as usize - bytes.start..span.end as usize - bytes.start
}
