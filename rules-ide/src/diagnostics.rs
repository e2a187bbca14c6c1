//! Diagnostics and their fixes.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

use itertools::Itertools;
use rules_dsl::{Diagnostic, FileId, Sources, Span};

use crate::remap::remap;
use crate::workspace::{Analysis, Document, Workspace};

/// The most diagnostics of one file. More would only slow the editor.
const SHOWN: usize = 1000;

/// Diagnostics with the texts that they are about, which may have been edited since.
#[derive(Debug, Default)]
pub struct Diagnosed {
    /// The texts as they were.
    pub sources: Sources,
    /// What was found in them, in order.
    pub diagnostics: Vec<Diagnostic>,
}

/// Each file that has diagnostics, with those of the prover, the compiler and the lints.
pub fn all(workspace: &Workspace) -> Vec<(FileId, Diagnosed)> {
    let mut lists = Vec::new();
    // Two roots may include one file. An open one is shown as its own root has it.
    let mut taken = HashSet::new();
    for analysis in workspace.analyses.values() {
        let sources = &analysis.checked.set.sources;
        let lints = remap(&analysis.lints, sources);
        let mut by_file: BTreeMap<FileId, Vec<&Diagnostic>> = BTreeMap::new();
        for found in analysis.checked.diagnostics.iter().chain(&lints) {
            by_file.entry(found.span.file).or_default().push(found);
        }
        for (path, file) in &analysis.files {
            let is_elsewhere = workspace.analysis(path).is_some_and(|(own, _)| !std::ptr::eq(own, analysis));
            if is_elsewhere || !taken.insert(path) {
                continue;
            }
            let proofs = workspace.documents.get(path).map(|open| remap(&open.proofs, sources)).unwrap_or_default();
            let found = proofs.iter().chain(by_file.remove(file).unwrap_or_default()).take(SHOWN);
            lists.push((*file, Diagnosed { sources: sources.clone(), diagnostics: found.cloned().collect() }));
        }
    }
    lists.retain(|(_, list)| !list.diagnostics.is_empty());
    lists
}

/// Many editors show only the message, so it has the notes, the help, and the labels that lie within the span.
pub fn message(found: &Diagnostic) -> String {
    let inner = found.labels.iter().filter(|(span, _)| found.span.contains(*span)).map(|(_, text)| text.clone());
    let notes = found.notes.iter().map(|note| format!("note: {note}"));
    let help = found.help.iter().map(|help| format!("help: {help}"));
    [found.message.clone()].into_iter().chain(inner).chain(notes).chain(help).join("\n")
}

/// The diagnostics on these lines, counted from 1, that have a fix; each with a title for that.
pub fn fixes(
    analysis: &Analysis,
    document: &Document,
    file: FileId,
    lines: RangeInclusive<usize>,
) -> Vec<(String, Diagnostic)> {
    let sources = &analysis.checked.set.sources;
    let proofs = remap(&document.proofs, sources);
    let is_on_lines = move |span: Span| {
        let line = |byte| sources.file(file).line(byte);
        span.file == file && line(span.start) <= *lines.end() && *lines.start() <= line(span.end)
    };
    let titled =
        proofs.iter().chain(&analysis.checked.diagnostics).filter(move |found| is_on_lines(found.span)).filter_map(
            |found| {
                let first = found.fix.first()?;
                let title = match sources.text(first.span) {
                    "" => format!("Insert `{}`", first.text),
                    old => format!("Change `{old}` to `{}`", first.text),
                };
                Some((title, found.clone()))
            },
        );
    titled.take(SHOWN).collect()
}
