//! The answers to requests about one document.

use std::collections::HashMap;

use itertools::Itertools;
use lsp_server::{ErrorCode, ResponseError};
use lsp_types::request::{
    CodeActionRequest, Completion, DocumentSymbolRequest, Formatting, GotoDefinition, HoverRequest, Request,
};
use lsp_types::{
    CodeAction, CodeActionKind, CompletionItem, Documentation, Hover, HoverContents, MarkupKind, Range, WorkspaceEdit,
};
use rules_dsl::{Diagnostic, FileId, Span};
use rules_ide::{Analysis, Context, Cursor, Document, diagnostics, hover, outline, symbols};
use serde_json::{Value, json};

use super::parameters::Parameters;
use super::transport::error;
use super::{Server, convert};

pub type Answer = Result<Value, ResponseError>;

/// A request, and the open document that it is about.
pub struct Question<'a> {
    pub server: &'a Server,
    pub document: &'a Document,
    pub analysis: &'a Analysis,
    pub file: FileId,
    pub parameters: Parameters<'a>,
}

pub fn handler(method: &str) -> Result<fn(&Question<'_>) -> Answer, ResponseError> {
    match method {
        HoverRequest::METHOD => Ok(hover),
        Completion::METHOD => Ok(completion),
        GotoDefinition::METHOD => Ok(definition),
        DocumentSymbolRequest::METHOD => Ok(outline),
        Formatting::METHOD => Ok(formatting),
        CodeActionRequest::METHOD => Ok(code_actions),
        _ => Err(error(ErrorCode::MethodNotFound, format!("there is no method `{method}`"))),
    }
}

impl<'a> Question<'a> {
    fn cursor(&self) -> Result<Cursor<'a>, ResponseError> {
        let file = self.analysis.checked.set.sources.file(self.file);
        Ok(Cursor::new(self.analysis, self.file, convert::offset(file, self.parameters.get("/position")?)))
    }
}

fn hover(question: &Question<'_>) -> Answer {
    let cursor = question.cursor()?;
    let mut paragraphs = hover::hover(&cursor);
    let inexact = cursor.rule_of_root().filter(|rule| rule.inexact || rule.approximate);
    let error = inexact.and_then(|rule| rules_prover::worst_error(cursor.set, rule));
    paragraphs.extend(error.map(|error| hover::Paragraph::Code(format!("# {}", error.measured()))));
    let contents = HoverContents::Markup(convert::markup(&paragraphs, &question.server.client.hover_markup));
    Ok(json!((!paragraphs.is_empty()).then_some(Hover { contents, range: None })))
}

fn completion(question: &Question<'_>) -> Answer {
    /// With more names than this, none comes with its declaration.
    const DESCRIBED: usize = 2000;
    let cursor = question.cursor()?;
    // The editor asks after a mark such as `(`, and the user has not.
    let was_triggered = question.parameters.get::<&str>("/context/triggerCharacter").is_ok();
    let names = if was_triggered && cursor.context == Context::Code { Vec::new() } else { symbols::visible(&cursor) };
    let range = convert::range(&cursor.set.sources, Span::new(question.file, cursor.word.start..cursor.offset));
    let documentation = |name: &symbols::Symbol| {
        let paragraph = hover::describe(question.analysis, name)?;
        let markup = convert::markup(&[paragraph], &question.server.client.completion_markup);
        Some(match markup.kind {
            MarkupKind::Markdown => Documentation::MarkupContent(markup),
            MarkupKind::PlainText => Documentation::String(markup.value),
        })
    };
    let item = |name: &symbols::Symbol| CompletionItem {
        label: name.text.clone(),
        kind: Some(convert::completion_kind(name.kind)),
        text_edit: Some(lsp_types::TextEdit::new(range, name.text.clone()).into()),
        detail: Some(name.summary.clone()).filter(|summary| !summary.is_empty()),
        documentation: (name.place.is_some() && names.len() <= DESCRIBED).then(|| documentation(name)).flatten(),
        ..Default::default()
    };
    Ok(json!(names.iter().unique_by(|name| &name.text).map(item).collect_vec()))
}

fn definition(question: &Question<'_>) -> Answer {
    let (cursor, workspace) = (question.cursor()?, &question.server.workspace);
    let places = symbols::resolve(&cursor).into_iter().filter_map(|name| Some(name.place?.0)).unique();
    Ok(json!(places.filter_map(|span| convert::location(workspace, &cursor.set.sources, span)).collect_vec()))
}

/// A flat list, which every client takes. Each entry names its block.
fn outline(question: &Question<'_>) -> Answer {
    let (workspace, sources) = (&question.server.workspace, &question.analysis.checked.set.sources);
    let symbol = |entry: outline::Entry| {
        let location = convert::location(workspace, sources, Span::new(question.file, entry.bytes))?;
        let kind = convert::symbol_kind(entry.kind);
        Some(json!({ "name": entry.name, "kind": kind, "location": location, "containerName": entry.block }))
    };
    Ok(outline::entries(question.analysis, question.file).into_iter().filter_map(symbol).collect())
}

fn formatting(question: &Question<'_>) -> Answer {
    let formatted =
        rules_ide::format_edits(question.document).map_err(|cause| error(ErrorCode::RequestFailed, cause))?;
    Ok(json!(formatted.map(|(edits, sources)| edits.iter().map(|edit| convert::edit(&sources, edit)).collect_vec())))
}

fn code_actions(question: &Question<'_>) -> Answer {
    let Question { server: Server { workspace, .. }, analysis, file, parameters, .. } = *question;
    let range: Range = parameters.get("/range")?;
    // A kind covers those below it, and only the empty kind is above `quickfix`.
    let only: Option<Vec<CodeActionKind>> = parameters.get("/context/only")?;
    if only.is_some_and(|only| !only.contains(&CodeActionKind::QUICKFIX) && !only.contains(&CodeActionKind::EMPTY)) {
        return Ok(json!([]));
    }
    let sources = &analysis.checked.set.sources;
    #[expect(clippy::mutable_key_type, reason = "a `Uri` is hashed by its text, which does not change")]
    let action = |(title, found): (String, Diagnostic)| {
        let mut changes: HashMap<_, Vec<_>> = HashMap::new();
        for edit in &found.fix {
            let uri = convert::file_uri(workspace, sources, edit.span.file)?;
            changes.entry(uri).or_default().push(convert::edit(sources, edit));
        }
        Some(CodeAction {
            title,
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![convert::diagnostic(workspace, sources, &found)]),
            edit: Some(WorkspaceEdit::new(changes)),
            ..Default::default()
        })
    };
    let lines = range.start.line as usize + 1..=range.end.line as usize + 1;
    Ok(json!(diagnostics::fixes(analysis, question.document, file, lines).into_iter().filter_map(action).collect_vec()))
}
