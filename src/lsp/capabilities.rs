//! What the editor and the server tell each other at the start.

use lsp_types::notification::{DidChangeWatchedFiles, Notification};
use lsp_types::{
    CodeActionKind, CodeActionOptions, CompletionOptions, DidChangeWatchedFilesRegistrationOptions, FileSystemWatcher,
    GlobPattern, InitializeResult, MarkupKind, OneOf, PositionEncodingKind, Registration, RegistrationParams,
    SaveOptions, ServerCapabilities, ServerInfo, TextDocumentSyncKind, TextDocumentSyncOptions,
};
use serde_json::json;

use super::parameters::Parameters;

/// What the editor can do.
pub struct Client {
    pub can_watch_files: bool,
    pub hover_markup: MarkupKind,
    pub completion_markup: MarkupKind,
}

impl Client {
    /// From the parameters of `initialize`.
    pub fn new(parameters: Parameters<'_>) -> Client {
        // A list is in the editor's order of preference. Every editor can show plain text.
        let markup = |list| {
            let pointer = format!("/capabilities/textDocument/{list}");
            parameters.items(&pointer).find_map(|kind| kind.get("").ok()).unwrap_or(MarkupKind::PlainText)
        };
        let watches = parameters.get("/capabilities/workspace/didChangeWatchedFiles/dynamicRegistration");
        Client {
            can_watch_files: watches.unwrap_or(false),
            hover_markup: markup("hover/contentFormat"),
            completion_markup: markup("completion/completionItem/documentationFormat"),
        }
    }
}

pub fn of_server() -> InitializeResult {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::FULL),
        save: Some(SaveOptions { include_text: Some(false) }.into()),
        ..Default::default()
    };
    let triggers = "'\"(@>{/".chars().map(String::from).collect();
    let actions = CodeActionOptions { code_action_kinds: Some(vec![CodeActionKind::QUICKFIX]), ..Default::default() };
    let capabilities = ServerCapabilities {
        position_encoding: Some(PositionEncodingKind::UTF16),
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        completion_provider: Some(CompletionOptions { trigger_characters: Some(triggers), ..Default::default() }),
        document_symbol_provider: Some(OneOf::Left(true)),
        definition_provider: Some(OneOf::Left(true)),
        document_formatting_provider: Some(OneOf::Left(true)),
        code_action_provider: Some(actions.into()),
        ..Default::default()
    };
    let server = ServerInfo { name: "nir-rules".to_owned(), version: Some(env!("CARGO_PKG_VERSION").to_owned()) };
    InitializeResult { capabilities, server_info: Some(server) }
}

/// Asks to be told when a rule file changes on disk.
pub fn file_watcher() -> RegistrationParams {
    let watcher = FileSystemWatcher { glob_pattern: GlobPattern::String("**/*.rules".to_owned()), kind: None };
    let registration = Registration {
        id: "rules".to_owned(),
        method: DidChangeWatchedFiles::METHOD.to_owned(),
        register_options: Some(json!(DidChangeWatchedFilesRegistrationOptions { watchers: vec![watcher] })),
    };
    RegistrationParams { registrations: vec![registration] }
}
