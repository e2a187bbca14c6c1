//! An editor, as far as the tests need one.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::Folder;

pub struct Client<'a> {
    folder: &'a Folder,
    server: Child,
    input: ChildStdin,
    output: Receiver<Value>,
    count: i32,
    /// The text and the version of each open file.
    open: HashMap<String, (String, i32)>,
    /// What was last published for each URI.
    published: HashMap<String, Value>,
}

impl<'a> Client<'a> {
    pub fn connect(folder: &'a Folder) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nir-rules"));
        command.args(["lsp", "--no-cache"]).env("XDG_CACHE_HOME", folder.path("cache"));
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, mut reader) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_message(&mut reader)).try_for_each(|message| sender.send(message).ok())
        });
        Client { folder, server, input, output, count: 0, open: HashMap::new(), published: HashMap::new() }
    }

    pub fn start(folder: &'a Folder) -> Self {
        let markdown = json!(["markdown", "plaintext"]);
        Client::start_with(folder, json!({ "textDocument": { "hover": { "contentFormat": markdown } } }))
    }

    pub fn start_with(folder: &'a Folder, capabilities: Value) -> Self {
        let mut client = Client::connect(folder);
        let answer = client.ask("initialize", json!({ "rootUri": client.uri(""), "capabilities": capabilities }));
        assert_eq!(answer["capabilities"]["textDocumentSync"]["change"], 1);
        client.tell("initialized", json!({}));
        client
    }

    pub fn uri(&self, name: &str) -> String {
        let path = self.folder.path("").canonicalize().unwrap().join(name);
        if name.contains(':') {
            name.to_owned()
        } else {
            format!("file://{}", path.display()).replace(' ', "%20").replace('é', "%c3%a9")
        }
    }

    pub fn tell(&mut self, method: &str, parameters: Value) {
        Message::from(Notification::new(method.to_owned(), parameters)).write(&mut self.input).unwrap();
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.input.write_all(bytes).unwrap();
    }

    /// Sends any bytes as the content of a message.
    pub fn send_content(&mut self, content: &[u8]) {
        self.send_bytes(&[format!("Content-Length: {}\r\n\r\n", content.len()).as_bytes(), content].concat());
    }

    pub fn tell_of(&mut self, method: &str, name: &str) {
        self.tell(method, json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    /// The next message, if it is a response.
    fn receive(&mut self) -> Option<Value> {
        let message = self.output.recv_timeout(Duration::from_secs(60));
        let message = message.unwrap_or_else(|error| panic!("{error}: {:#?}", self.published));
        let Some(method) = message.get("method") else { return Some(message) };
        assert_eq!(method, "textDocument/publishDiagnostics", "{message}");
        self.published.insert(message["params"]["uri"].as_str().unwrap().to_owned(), message["params"].clone());
        None
    }

    pub fn response(&mut self) -> Value {
        std::iter::repeat_with(|| self.receive()).flatten().next().unwrap()
    }

    /// The result, or the code of the error.
    pub fn request(&mut self, method: &str, parameters: Value) -> Result<Value, i32> {
        self.count += 1;
        Message::from(Request::new(self.count.into(), method.to_owned(), parameters)).write(&mut self.input).unwrap();
        let response = self.response();
        assert_eq!(response["id"], self.count);
        response.get("result").cloned().ok_or_else(|| response["error"]["code"].as_i64().unwrap() as i32)
    }

    pub fn ask(&mut self, method: &str, parameters: Value) -> Value {
        self.request(method, parameters).unwrap()
    }

    /// Opens a file with this text, or changes it to that.
    pub fn edit(&mut self, name: &str, text: &str) {
        self.count += 1;
        let (uri, version) = (self.uri(name), self.count);
        match self.open.insert(name.to_owned(), (text.to_owned(), version)) {
            None => self.tell(
                "textDocument/didOpen",
                json!({ "textDocument": { "uri": uri, "version": version, "text": text } }),
            ),
            Some(_) => {
                let change =
                    json!({ "textDocument": { "uri": uri, "version": version }, "contentChanges": [{ "text": text }] });
                self.tell("textDocument/didChange", change);
            }
        }
    }

    pub fn close(&mut self, name: &str) {
        self.open.remove(name);
        self.tell_of("textDocument/didClose", name);
    }

    /// Waits until a file's present text has diagnostics with just these codes, and gives those.
    pub fn expect(&mut self, name: &str, codes: &[&str]) -> Vec<Value> {
        let (uri, version) = (self.uri(name), json!(self.open.get(name).map(|(_, version)| version)));
        loop {
            if let Some(last) = self.published.get(&uri).filter(|last| last["version"] == version)
                && let Some(list) = last["diagnostics"].as_array()
                && list.iter().map(|found| &found["code"]).eq(codes)
            {
                return list.clone();
            }
            self.receive();
        }
    }

    /// Asks about the place that `‸` marks in a file's new text.
    pub fn ask_at(&mut self, subject: &str, name: &str, marked: &str) -> Value {
        let (before, after) = marked.split_once('‸').unwrap();
        self.edit(name, &format!("{before}{after}"));
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({ "line": before.matches('\n').count(), "character": character });
        let (document, range) = (json!({ "uri": self.uri(name) }), json!({ "start": position, "end": position }));
        self.ask(
            &format!("textDocument/{subject}"),
            json!({ "textDocument": document, "position": position, "range": range }),
        )
    }

    pub fn completions(&mut self, marked: &str) -> Vec<String> {
        let items = self.ask_at("completion", "a.rules", marked);
        items.as_array().unwrap().iter().map(|item| item["label"].as_str().unwrap().to_owned()).collect()
    }

    pub fn exit(mut self) -> Option<i32> {
        self.tell("exit", Value::Null);
        self.server.wait().unwrap().code()
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// As plain JSON, since a `Message` cannot have a null id.
fn read_message(reader: &mut impl BufRead) -> Option<Value> {
    let header: Vec<String> = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = header.first()?.strip_prefix("Content-Length: ")?.parse().ok()?;
    serde_json::from_reader(reader.take(length)).ok()
}

/// The bytes that a range means in a text.
pub fn bytes(text: &str, range: &Value) -> std::ops::Range<usize> {
    let [start, end] = [&range["start"], &range["end"]].map(|position| {
        let start: usize =
            text.split_inclusive('\n').take(position["line"].as_u64().unwrap() as usize).map(str::len).sum();
        let units: Vec<u16> =
            text[start..].encode_utf16().take(position["character"].as_u64().unwrap() as usize).collect();
        start + String::from_utf16(&units).unwrap().len()
    });
    start..end
}

pub fn apply(text: &str, edits: &Value) -> String {
    let mut edited = text.to_owned();
    for edit in edits.as_array().unwrap().iter().rev() {
        edited.replace_range(bytes(text, &edit["range"]), edit["newText"].as_str().unwrap());
    }
    edited
}
