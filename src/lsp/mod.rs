//! `nir-rules lsp`: the language server, on standard input and output.
//!
//! One thread owns all state and takes events from one queue. It checks a file only once the queue is empty or a
//! request needs the result, so a burst of keystrokes costs one check.

mod background;
mod carry;
mod cursor;
mod findings;
mod hover;
mod names;
mod prelude;
mod protocol;
mod requests;
mod roots;
mod scopes;
mod workspace;

use std::collections::BTreeMap;
use std::io;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Weak, mpsc};

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use rules_dsl::Diagnostic;
use serde_json::{Value, json};

use self::background::Background;
use self::requests::Answer;
use self::workspace::{Earlier, Workspace};
use crate::failure::{Failure, Outcome};
use crate::prove::Means;

#[derive(clap::Args)]
pub struct Arguments {
    /// Some editors pass this. There is no other transport
    #[arg(long, hide = true)]
    stdio: bool,
    #[command(flatten)]
    means: Means,
}

enum Event {
    /// `None` is the end of the input.
    Read(io::Result<Option<Message>>),
    /// The lints of the analysis with that root.
    Linted(PathBuf, Earlier),
    /// What the prover found, for the document that has this ticket.
    Judged(Weak<()>, Box<Diagnostic>),
    Warning(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Starting,
    Serving,
    ShutDown,
}

struct Server {
    stage: Stage,
    workspace: Workspace,
    background: Background,
    can_watch_files: bool,
    /// For each URI, the version and the diagnostics that the editor has.
    published: BTreeMap<String, (Option<i64>, Vec<Value>)>,
}

pub fn run(arguments: Arguments) -> Outcome {
    let (sender, events) = mpsc::channel();
    let (workspace, published) = Default::default();
    let background = Background::start(arguments.means, &sender);
    let mut server = Server { stage: Stage::Starting, workspace, background, can_watch_files: false, published };
    std::thread::spawn(move || {
        loop {
            let read = Message::read(&mut io::stdin().lock());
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
                return if server.stage == Stage::ShutDown { Ok(()) } else { Err(Failure::Findings) };
            }
        }
        server.publish()?;
    }
    Ok(())
}

fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

fn warn(message: &str) -> io::Result<()> {
    send(Notification::new("window/showMessage".to_owned(), json!({ "type": 2, "message": message })))
}

impl Server {
    fn handle(&mut self, event: Event) -> Outcome<ControlFlow<()>> {
        match event {
            Event::Read(Err(error)) => {
                return Err(Failure::Error(format!("cannot read the editor's message: {error}")));
            }
            Event::Read(Ok(None)) => return Ok(ControlFlow::Break(())),
            Event::Read(Ok(Some(Message::Response(_)))) => {}
            Event::Read(Ok(Some(Message::Notification(Notification { method, params })))) => match &*method {
                "exit" => return Ok(ControlFlow::Break(())),
                _ if self.stage == Stage::Serving => self.notified(&method, params)?,
                _ => {}
            },
            Event::Read(Ok(Some(Message::Request(Request { id, method, params })))) => {
                self.refresh()?;
                send(match self.answer(&method, &params) {
                    Ok(result) => Response { id, response_result: Ok(result) },
                    Err((code, message)) => Response::new_err(id, code as i32, message),
                })?;
            }
            Event::Linted(root, lints) => _ = self.workspace.analyses.entry(root).and_modify(|old| old.lints = lints),
            Event::Judged(ticket, found) => {
                let mut documents = self.workspace.documents.values_mut();
                if let Some(document) = documents.find(|document| Arc::downgrade(&document.ticket).ptr_eq(&ticket)) {
                    document.proofs.diagnostics.push(*found);
                }
            }
            Event::Warning(message) => warn(&message)?,
        }
        Ok(ControlFlow::Continue(()))
    }

    fn answer(&mut self, method: &str, parameters: &Value) -> Answer {
        match (self.stage, method) {
            (Stage::Starting, "initialize") => {
                let folders =
                    parameters["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
                let folders = folders.chain([&parameters["rootUri"]]).filter_map(Value::as_str);
                self.workspace.folders = folders.map(workspace::identity).collect();
                self.can_watch_files =
                    parameters["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true;
                self.stage = Stage::Serving;
                let server = json!({ "name": "nir-rules", "version": env!("CARGO_PKG_VERSION") });
                Ok(json!({ "capabilities": requests::capabilities(), "serverInfo": server }))
            }
            (Stage::Starting, _) => Err((ErrorCode::ServerNotInitialized, "`initialize` comes first".to_owned())),
            (Stage::Serving, "shutdown") => {
                (self.stage, self.workspace) = (Stage::ShutDown, Workspace::default());
                Ok(Value::Null)
            }
            (Stage::Serving, _) => requests::answer(&self.workspace, method, parameters),
            (Stage::ShutDown, _) => Err((ErrorCode::InvalidRequest, "the server has been shut down".to_owned())),
        }
    }

    /// A notification has no answer, so one that is unknown or malformed is passed over.
    fn notified(&mut self, method: &str, parameters: Value) -> io::Result<()> {
        let document = &parameters["textDocument"];
        let (uri, version) = (document["uri"].as_str().unwrap_or_default(), document["version"].as_i64().unwrap_or(0));
        let changed = parameters["contentChanges"].as_array().and_then(|changes| changes.last());
        match (method, changed.unwrap_or(document)["text"].as_str()) {
            ("textDocument/didOpen", Some(text)) => self.workspace.open(uri.to_owned(), text.to_owned(), version),
            ("textDocument/didChange", Some(text)) => _ = self.workspace.edit(uri, text.to_owned(), version),
            ("textDocument/didClose", _) => self.workspace.close(uri),
            ("textDocument/didSave", _) => {
                self.workspace.is_stale = true;
                self.refresh()?;
                self.prove(uri);
            }
            ("workspace/didChangeWatchedFiles", _) => self.workspace.is_stale = true,
            ("initialized", _) if self.can_watch_files => {
                let watchers = json!({ "watchers": [{ "globPattern": "**/*.rules" }] });
                let watch =
                    json!({ "id": "rules", "method": "workspace/didChangeWatchedFiles", "registerOptions": watchers });
                send(Request::new(
                    0.into(),
                    "client/registerCapability".to_owned(),
                    json!({ "registrations": [watch] }),
                ))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn prove(&mut self, uri: &str) -> Option<()> {
        let path = self.workspace.path(uri)?;
        let (checked, file) =
            self.workspace.analysis(&path).map(|(analysis, file)| (analysis.checked.clone(), file))?;
        self.background.prove(self.workspace.documents.get_mut(&path)?, checked, file);
        Some(())
    }

    fn refresh(&mut self) -> io::Result<()> {
        for (root, outcome) in self.workspace.refresh() {
            if let Err(error) = outcome {
                warn(&format!("cannot read `{}`: {error}", root.display()))?;
            } else if let Some(analysis) = self.workspace.analyses.get(&root) {
                self.background.lint(root, &analysis.checked);
            }
        }
        Ok(())
    }

    /// Sends the diagnostics of each file where they or its text have changed.
    fn publish(&mut self) -> io::Result<()> {
        if self.stage != Stage::Serving {
            return Ok(());
        }
        self.refresh()?;
        let mut lists = findings::all(&self.workspace);
        self.published.keys().for_each(|uri| _ = lists.entry(uri.clone()).or_default());
        for (uri, diagnostics) in lists {
            let version = self.workspace.path(&uri).map(|path| self.workspace.documents[&path].version);
            let state = (version, diagnostics);
            if self.published.get(&uri) != Some(&state) {
                let mut parameters = json!({ "uri": uri, "diagnostics": state.1 });
                version.into_iter().for_each(|version| parameters["version"] = version.into());
                send(Notification::new("textDocument/publishDiagnostics".to_owned(), parameters))?;
                self.published.insert(uri, state);
            }
        }
        Ok(())
    }
}
