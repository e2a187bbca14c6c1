//! Diagnostics and their fixes, as the protocol has them.

use std::collections::{BTreeMap, HashSet};

use rules_dsl::{Diagnostic, FileId, Severity, Sources, Span};
use serde_json::{Value, json};

use super::carry::carry;
use super::protocol::Range;
use super::workspace::{Analysis, Workspace};

/// More of one file would only slow the editor.
const SHOWN: usize = 1000;

/// For each URI, all that is known to be wrong with its file. Every open document has an entry.
pub fn all(workspace: &Workspace) -> BTreeMap<String, Vec<Value>> {
    let mut lists: BTreeMap<String, Vec<Value>> =
        workspace.documents.values().map(|document| (document.uri.clone(), Vec::new())).collect();
    // Two roots may include one file. An open one is shown as its own root has it.
    let mut taken = HashSet::new();
    for analysis in workspace.analyses.values() {
        let sources = &analysis.checked.set.sources;
        let lints = carry(&analysis.lints, sources);
        let mut by_file: BTreeMap<FileId, Vec<&Diagnostic>> = BTreeMap::new();
        for found in analysis.checked.diagnostics.iter().chain(&lints) {
            by_file.entry(found.span.file).or_default().push(found);
        }
        for (path, file) in &analysis.files {
            let is_elsewhere = workspace.analysis(path).is_some_and(|(own, _)| !std::ptr::eq(own, analysis));
            if is_elsewhere || !taken.insert(path) {
                continue;
            }
            let proofs = workspace.documents.get(path).map(|open| carry(&open.proofs, sources)).unwrap_or_default();
            let found = proofs.iter().chain(by_file.remove(file).unwrap_or_default()).take(SHOWN);
            let list: Vec<Value> = found.map(|found| diagnostic(workspace, sources, found)).collect();
            if !list.is_empty() {
                lists.extend(workspace.uri(sources, *file).map(|uri| (uri, list)));
            }
        }
    }
    lists
}

pub fn location(workspace: &Workspace, sources: &Sources, span: Span) -> Option<Value> {
    Some(json!({ "uri": workspace.uri(sources, span.file)?, "range": Range::of(sources, span) }))
}

fn diagnostic(workspace: &Workspace, sources: &Sources, found: &Diagnostic) -> Value {
    // Many editors show only the message, so it has the labels that lie within the span too.
    let inner = found.labels.iter().filter(|(span, _)| found.span.contains(*span)).map(|(_, text)| text.clone());
    let notes = found.notes.iter().map(|note| format!("note: {note}"));
    let help = found.help.iter().map(|help| format!("help: {help}"));
    let message: Vec<String> = [found.message.clone()].into_iter().chain(inner).chain(notes).chain(help).collect();
    let related =
        found.labels.iter().filter(|(span, _)| *span != found.span).filter_map(|(span, text)| {
            Some(json!({ "location": location(workspace, sources, *span)?, "message": text }))
        });
    json!({
        "range": Range::of(sources, found.span),
        "severity": match found.severity { Severity::Error => 1, Severity::Warning => 2, _ => 3 },
        "code": found.code,
        "source": "nir-rules",
        "message": message.join("\n"),
        "relatedInformation": related.collect::<Value>(),
    })
}

/// The fixes of the diagnostics on the lines of `range`.
pub fn actions(workspace: &Workspace, analysis: &Analysis, file: FileId, range: Range) -> Value {
    let sources = &analysis.checked.set.sources;
    let is_in_range = |span: Span| {
        let line = |byte| sources.file(file).line(byte) - 1;
        span.file == file && line(span.start) <= range.end.line && range.start.line <= line(span.end)
    };
    let action = |found: &Diagnostic| {
        let mut changes: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        for edit in &found.fix {
            let change = json!({ "range": Range::of(sources, edit.span), "newText": edit.text });
            changes.entry(workspace.uri(sources, edit.span.file)?).or_default().push(change);
        }
        let first = found.fix.first()?;
        let title = match sources.text(first.span) {
            "" => format!("Insert `{}`", first.text),
            old => format!("Change `{old}` to `{}`", first.text),
        };
        let diagnostics = [diagnostic(workspace, sources, found)];
        Some(json!({ "title": title, "kind": "quickfix", "diagnostics": diagnostics, "edit": { "changes": changes } }))
    };
    analysis.checked.diagnostics.iter().filter(|found| is_in_range(found.span)).filter_map(action).take(SHOWN).collect()
}
