//! `nir-rules lsp`: the language server, on standard input and output.
//!
//! One thread owns all state and takes events from one queue. It checks a file only once the queue is empty or a
//! request needs the result, so a burst of keystrokes costs one check.
//!
//! [`rules_ide`] works out the answers. This module only translates them.

mod background;
mod capabilities;
mod convert;
mod parameters;
mod prelude;
mod requests;
mod transport;
mod uri;

use std::collections::BTreeMap;
use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Weak, mpsc};

use lsp_server::{ErrorCode, Notification, Request, Response};
use lsp_types::notification::{
    DidChangeTextDocument, DidChangeWatchedFiles, DidCloseTextDocument, DidOpenTextDocument, DidSaveTextDocument, Exit,
    Initialized, Notification as _, PublishDiagnostics, ShowMessage,
};
use lsp_types::request::{Initialize, RegisterCapability, Request as _, Shutdown};
use lsp_types::{MessageType, PublishDiagnosticsParams, ShowMessageParams};
use rules_dsl::Diagnostic;
use rules_ide::{Diagnosed, Workspace};
use serde_json::{Value, json};

use self::background::Background;
use self::capabilities::Client;
use self::parameters::Parameters;
use self::requests::{Answer, Question};
use self::transport::{Incoming, error, notify, send};
use crate::commands::prover_options::ProverOptions;
use crate::files::STANDARD;
use crate::output::failure::{Failure, Outcome};

/// Where a message names the document that it is about.
const DOCUMENT: &str = "/textDocument/uri";

#[derive(clap::Args)]
pub struct Arguments {
    /// Some editors pass this. There is no other transport
    #[arg(long, hide = true)]
    stdio: bool,
    #[command(flatten)]
    proving: ProverOptions,
}

enum Event {
    /// `None` is the end of the input.
    Read(io::Result<Option<Incoming>>),
    /// The lints of the analysis with that root.
    Linted(PathBuf, Diagnosed),
    /// What the prover found, for the document whose `proof_run` this is.
    Proved(Weak<()>, Box<Diagnostic>),
    Warning(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Lifecycle {
    Starting,
    Serving,
    ShutDown,
}

struct Server {
    stage: Lifecycle,
    workspace: Workspace,
    background: Background,
    client: Client,
    /// By URI.
    published: BTreeMap<String, Published>,
}

/// The diagnostics that the editor has for a file.
#[derive(Clone, Default, PartialEq)]
struct Published {
    version: Option<i32>,
    diagnostics: Vec<lsp_types::Diagnostic>,
}

pub fn run(arguments: Arguments) -> Outcome {
    let (sender, events) = mpsc::channel();
    let (workspace, published) = Default::default();
    let background = Background::start(arguments.proving, &sender);
    let client = Client::new(Parameters(&Value::Null));
    let mut server = Server { stage: Lifecycle::Starting, workspace, background, client, published };
    std::thread::spawn(move || {
        loop {
            let read = transport::read(&mut io::stdin().lock());
            let is_last = !matches!(read, Ok(Some(_)));
            if sender.send(Event::Read(read)).is_err() || is_last {
                break;
            }
        }
    });
    for first in &events {
        for event in [first].into_iter().chain(events.try_iter()) {
            if server.handle(event)?.is_break() {
                // The protocol asks for status 1 where no `shutdown` came first.
                return if server.stage == Lifecycle::ShutDown { Ok(()) } else { Err(Failure::Findings) };
            }
        }
        server.publish()?;
    }
    Ok(())
}

fn warn(message: String) -> io::Result<()> {
    notify::<ShowMessage>(ShowMessageParams { typ: MessageType::WARNING, message })
}

impl Server {
    fn handle(&mut self, event: Event) -> Outcome<ControlFlow<()>> {
        match event {
            Event::Read(Err(error)) => {
                return Err(Failure::Error(format!("cannot read the editor's message: {error}")));
            }
            Event::Read(Ok(None)) => return Ok(ControlFlow::Break(())),
            Event::Read(Ok(Some(message))) => return Ok(self.receive(message)?),
            Event::Linted(root, lints) => _ = self.workspace.analyses.entry(root).and_modify(|old| old.lints = lints),
            Event::Proved(proof_run, found) => {
                let mut documents = self.workspace.documents.values_mut();
                if let Some(document) =
                    documents.find(|document| Arc::downgrade(&document.proof_run).ptr_eq(&proof_run))
                {
                    document.proofs.diagnostics.push(*found);
                }
            }
            Event::Warning(message) => warn(message)?,
        }
        Ok(ControlFlow::Continue(()))
    }

    fn receive(&mut self, message: Incoming) -> io::Result<ControlFlow<()>> {
        match message {
            Incoming::Response => {}
            Incoming::Malformed(id, error) => transport::refuse(&id, &error)?,
            Incoming::Notification(Notification { method, params }) => match &*method {
                Exit::METHOD => return Ok(ControlFlow::Break(())),
                _ if self.stage == Lifecycle::Serving => self.notified(&method, Parameters(&params))?,
                _ => {}
            },
            Incoming::Request(Request { id, method, params }) => {
                let name = self.focus(Parameters(&params))?;
                self.refresh()?;
                send(Response { id, response_result: self.answer(&method, name.as_deref(), Parameters(&params)) })?;
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// The name of the open document that a message is about. From now on, its text is the one that counts for its file.
    fn focus(&mut self, parameters: Parameters<'_>) -> io::Result<Option<String>> {
        let Ok(uri) = parameters.uri(DOCUMENT) else { return Ok(None) };
        let Some(document) = self.workspace.find(uri.as_str(), &uri::to_path(&uri)) else { return Ok(None) };
        let name = document.name.clone();
        if self.workspace.key(&name).is_none() {
            // The document that gives way gets its diagnostics first.
            self.publish()?;
            self.workspace.bring_forward(&name);
        }
        Ok(Some(name))
    }

    fn answer(&mut self, method: &str, name: Option<&str>, parameters: Parameters<'_>) -> Answer {
        match (self.stage, method) {
            (Lifecycle::Starting, Initialize::METHOD) => {
                let folders = parameters.items("/workspaceFolders").map(|folder| folder.uri("/uri"));
                let folders = folders.chain([parameters.uri("/rootUri")]).flatten();
                self.workspace.folders = folders.map(|uri| rules_ide::identity(&uri::to_path(&uri))).collect();
                self.workspace.prelude = Some(&STANDARD);
                (self.stage, self.client) = (Lifecycle::Serving, Client::new(parameters));
                Ok(json!(capabilities::of_server()))
            }
            (Lifecycle::Starting, _) => Err(error(ErrorCode::ServerNotInitialized, "`initialize` comes first")),
            (Lifecycle::Serving, Shutdown::METHOD) => {
                (self.stage, self.workspace) = (Lifecycle::ShutDown, Workspace::default());
                Ok(Value::Null)
            }
            (Lifecycle::Serving, _) => {
                let handler = requests::handler(method)?;
                parameters.uri(DOCUMENT)?;
                name.and_then(|name| self.question(name, parameters)).map_or(Ok(Value::Null), |it| handler(&it))
            }
            (Lifecycle::ShutDown, _) => Err(error(ErrorCode::InvalidRequest, "the server has been shut down")),
        }
    }

    fn question<'a>(&'a self, name: &str, parameters: Parameters<'a>) -> Option<Question<'a>> {
        let key = self.workspace.key(name)?;
        let (analysis, file) = self.workspace.analysis(&key)?;
        Some(Question { server: self, document: &self.workspace.documents[&key], analysis, file, parameters })
    }

    /// A notification has no answer, so one that is unknown or malformed is passed over.
    fn notified(&mut self, method: &str, parameters: Parameters<'_>) -> io::Result<()> {
        let version = parameters.get("/textDocument/version").unwrap_or(0);
        match (method, self.focus(parameters)?) {
            (DidOpenTextDocument::METHOD, twin) => {
                let (Ok(uri), Ok(text)) = (parameters.uri(DOCUMENT), parameters.get("/textDocument/text")) else {
                    return Ok(());
                };
                if twin.is_some() {
                    self.publish()?;
                }
                self.workspace.open(uri.as_str().to_owned(), uri::to_path(&uri), text, version);
            }
            (DidChangeTextDocument::METHOD, Some(name)) => {
                if let Some(Ok(text)) = parameters.items("/contentChanges").last().map(|change| change.get("/text")) {
                    self.workspace.edit(&name, text, version);
                }
            }
            (DidCloseTextDocument::METHOD, Some(name)) => self.workspace.close(&name),
            (DidSaveTextDocument::METHOD, name) => {
                self.workspace.is_stale = true;
                self.refresh()?;
                name.and_then(|name| self.prove(&name));
            }
            (DidChangeWatchedFiles::METHOD, _) => self.workspace.is_stale = true,
            (Initialized::METHOD, _) if self.client.can_watch_files => {
                send(Request::new(0.into(), RegisterCapability::METHOD.to_owned(), capabilities::file_watcher()))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn prove(&mut self, name: &str) -> Option<()> {
        let path = self.workspace.key(name)?;
        let (checked, file) =
            self.workspace.analysis(&path).map(|(analysis, file)| (analysis.checked.clone(), file))?;
        self.background.prove(self.workspace.documents.get_mut(&path)?, checked, file);
        Some(())
    }

    fn refresh(&mut self) -> io::Result<()> {
        for (root, outcome) in self.workspace.refresh() {
            if let Err(error) = outcome {
                warn(format!("cannot read `{}`: {error}", root.display()))?;
            } else if let Some(analysis) = self.workspace.analyses.get(&root) {
                self.background.lint(root, &analysis.checked);
            }
        }
        Ok(())
    }

    /// Sends the diagnostics of each file where they or its text have changed.
    fn publish(&mut self) -> io::Result<()> {
        if self.stage != Lifecycle::Serving {
            return Ok(());
        }
        self.refresh()?;
        let mut lists = self.diagnostics();
        self.published.keys().for_each(|name| _ = lists.entry(name.clone()).or_default());
        for (name, state) in lists {
            if self.published.get(&name) != Some(&state)
                && let Some(uri) = uri::parse(&name)
            {
                let Published { version, diagnostics } = state.clone();
                notify::<PublishDiagnostics>(PublishDiagnosticsParams { uri, diagnostics, version })?;
                self.published.insert(name, state);
            }
        }
        Ok(())
    }

    /// What the editor should have for each URI. Every open document has an entry.
    fn diagnostics(&self) -> BTreeMap<String, Published> {
        let workspace = &self.workspace;
        let mut lists: BTreeMap<String, Published> = BTreeMap::new();
        for (file, found) in rules_ide::diagnostics::all(workspace) {
            let Some(uri) = convert::file_uri(workspace, &found.sources, file) else { continue };
            let diagnostics = found.diagnostics.iter().map(|it| convert::diagnostic(workspace, &found.sources, it));
            lists.entry(uri.as_str().to_owned()).or_default().diagnostics = diagnostics.collect();
        }
        for document in workspace.documents.values() {
            lists.entry(document.name.clone()).or_default().version = Some(document.version);
        }
        for document in &workspace.shadowed {
            // With a text of its own, it keeps what was last found in that.
            let twin =
                workspace.documents.get(&rules_ide::identity(&document.path)).filter(|it| it.text == document.text);
            let known = twin.map_or_else(|| self.published.get(&document.name), |twin| lists.get(&twin.name));
            let diagnostics = known.map(|known| known.diagnostics.clone()).unwrap_or_default();
            lists.insert(document.name.clone(), Published { version: Some(document.version), diagnostics });
        }
        lists
    }
}
