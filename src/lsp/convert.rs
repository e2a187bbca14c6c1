//! Between the terms of [`rules_ide`] and those of the protocol, whose columns count UTF-16 units.

use itertools::Itertools;
use lsp_types::{
    CompletionItemKind, DiagnosticRelatedInformation, DiagnosticSeverity, Location, MarkupContent, MarkupKind,
    NumberOrString, Position, Range, TextEdit, Uri,
};
use rules_dsl::{Diagnostic, Edit, FileId, Severity, SourceFile, Sources, Span};
use rules_ide::Workspace;
use rules_ide::hover::Paragraph;
use rules_ide::symbols::SymbolKind;

use super::{prelude, uri};
use crate::files::is_prelude;

fn position(file: &SourceFile, byte: u32) -> Position {
    let line = file.line(byte);
    let before = &file.text[file.lines(line, line).start..byte as usize];
    let character = if before.is_ascii() { before.len() } else { before.encode_utf16().count() };
    Position::new(line as u32 - 1, character as u32)
}

/// The byte at a position. One past the end of its line means that end.
pub fn offset(file: &SourceFile, position: Position) -> usize {
    let line = position.line as usize + 1;
    if line > file.line_count() {
        return file.text.len();
    }
    let bytes = file.lines(line, line);
    let (text, mut units) = (file.text[bytes.clone()].trim_end_matches(['\r', '\n']), 0);
    let past = text.char_indices().find(|(_, c)| {
        units += c.len_utf16();
        units > position.character as usize
    });
    bytes.start + past.map_or(text.len(), |(at, _)| at)
}

pub fn range(sources: &Sources, span: Span) -> Range {
    let file = sources.file(span.file);
    Range::new(position(file, span.start), position(file, span.end))
}

pub fn edit(sources: &Sources, edit: &Edit) -> TextEdit {
    TextEdit::new(range(sources, edit.span), edit.text.clone())
}

/// The URI by which the editor knows a file, or can open it.
pub fn file_uri(workspace: &Workspace, sources: &Sources, file: FileId) -> Option<Uri> {
    let path = &sources.file(file).path;
    let path = rules_ide::identity(&if is_prelude(file) { prelude::folder()?.join(path) } else { path.clone() });
    workspace.documents.get(&path).map_or_else(|| uri::of_path(&path), |document| uri::parse(&document.name))
}

pub fn location(workspace: &Workspace, sources: &Sources, span: Span) -> Option<Location> {
    Some(Location::new(file_uri(workspace, sources, span.file)?, range(sources, span)))
}

pub fn diagnostic(workspace: &Workspace, sources: &Sources, found: &Diagnostic) -> lsp_types::Diagnostic {
    let related = found.labels.iter().filter(|(span, _)| *span != found.span).filter_map(|(span, text)| {
        Some(DiagnosticRelatedInformation { location: location(workspace, sources, *span)?, message: text.clone() })
    });
    lsp_types::Diagnostic {
        range: range(sources, found.span),
        severity: Some(match found.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
            _ => DiagnosticSeverity::INFORMATION,
        }),
        code: Some(NumberOrString::String(found.code.to_owned())),
        source: Some("nir-rules".to_owned()),
        message: rules_ide::diagnostics::message(found),
        related_information: Some(related.collect()),
        ..Default::default()
    }
}

pub fn completion_kind(kind: SymbolKind) -> CompletionItemKind {
    match kind {
        SymbolKind::Function => CompletionItemKind::FUNCTION,
        SymbolKind::Variable => CompletionItemKind::VARIABLE,
        SymbolKind::Property => CompletionItemKind::PROPERTY,
        SymbolKind::Type => CompletionItemKind::CLASS,
        SymbolKind::Value => CompletionItemKind::VALUE,
        SymbolKind::Keyword => CompletionItemKind::KEYWORD,
        SymbolKind::File => CompletionItemKind::FILE,
        SymbolKind::Member => CompletionItemKind::ENUM_MEMBER,
    }
}

pub fn markup(paragraphs: &[Paragraph], kind: &MarkupKind) -> MarkupContent {
    let text = |paragraph: &Paragraph| match paragraph {
        Paragraph::Code(code) if *kind == MarkupKind::Markdown => {
            let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest_run.max(2) + 1);
            format!("{fence}nir-rules\n{code}\n{fence}")
        }
        Paragraph::Code(text) | Paragraph::Prose(text) => text.clone(),
    };
    MarkupContent { kind: kind.clone(), value: paragraphs.iter().map(text).join("\n\n") }
}

/// What has no kind is a block.
pub fn symbol_kind(kind: Option<SymbolKind>) -> lsp_types::SymbolKind {
    match kind {
        None => lsp_types::SymbolKind::NAMESPACE,
        Some(SymbolKind::Function) => lsp_types::SymbolKind::FUNCTION,
        Some(SymbolKind::Property) => lsp_types::SymbolKind::PROPERTY,
        Some(SymbolKind::Type) => lsp_types::SymbolKind::CLASS,
        Some(_) => lsp_types::SymbolKind::VARIABLE,
    }
}
