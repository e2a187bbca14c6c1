//! Broken messages, the spellings of URIs, and what an editor says that it can take.

use serde_json::{Value, json};

use crate::Folder;
use crate::client::{Client, apply};

const WRONG: &str = "(('ineg', a), b),\n";
const RIGHT: &str = "(('ineg', ('ineg', a)), a),\n";

fn assert_serves(client: &mut Client<'_>) {
    assert_eq!(client.request("unknown", Value::Null), Err(-32601));
}

#[test]
fn a_malformed_message_is_answered_and_the_next_is_served() {
    let folder = Folder::with(&[]);
    let mut client = Client::start(&folder);
    let cases: [(&[u8], Value, i32); 10] = [
        (b"{\"id\": 1, ", Value::Null, -32700),
        (b"", Value::Null, -32700),
        (b"\xff\xfe", Value::Null, -32700),
        (&[b'['; 100_000], Value::Null, -32700),
        (b"[1, \"shutdown\"]", Value::Null, -32600),
        (b"{}", Value::Null, -32600),
        (br#"{"id": null, "method": "shutdown"}"#, Value::Null, -32600),
        (br#"{"id": "a", "method": 5}"#, json!("a"), -32600),
        (br#"{"id": 4294967296, "method": "shutdown"}"#, json!(1_u64 << 32), -32600),
        (br#"{"id": 7, "method": "\ud800"}"#, json!(7), -32601),
    ];
    for (content, id, code) in cases {
        client.send_content(content);
        let response = client.response();
        assert_eq!((response.get("id"), &response["error"]["code"]), (Some(&id), &json!(code)), "{response}");
        assert_serves(&mut client);
    }
    for frame in ["Content-Type: x\r\n\r\n{}", "Content-Length: many\r\n\r\n{}", "Content-Length: 1\r\n\r\n{}"] {
        client.send_bytes(frame.as_bytes());
        assert_eq!(client.response()["error"]["code"], -32700);
        assert_serves(&mut client);
    }
    client.send_content(br#"{"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": ""}}"#);
    assert_serves(&mut client);
}

#[test]
fn a_text_with_a_lone_surrogate_is_taken() {
    let folder = Folder::with(&[]);
    let mut client = Client::start(&folder);
    let document = json!({ "uri": client.uri("a.rules"), "version": 1, "text": "let x = '§' (('ineg', x), b),\n" });
    let message = json!({ "method": "textDocument/didOpen", "params": { "textDocument": document } });
    client.send_content(message.to_string().replace('§', r"\ud83d").as_bytes());
    let edits = client.ask("textDocument/formatting", json!({ "textDocument": document }));
    assert_eq!(edits[0]["newText"], "let x = '\u{fffd}'\n(('ineg', x), b),\n");
}

#[cfg(unix)]
#[test]
fn each_spelling_of_a_uri_finds_its_includes_and_gets_its_diagnostics() {
    let folder = Folder::with(&[("[é]/option.rules", "option fast: bool")]);
    let mut client = Client::start(&folder);
    let home = client.uri("").replace("file://", "");
    let text = format!("include 'option.rules'\n(('ineg', a), a, 'options->fast'),\n{WRONG}");
    for start in ["file:", "file://", "file://localhost", "FILE://"] {
        let uri = format!("{start}{home}%5b%C3%a9%5D/a.rules");
        client.edit(&uri, &text);
        client.expect(&uri, &["unbound-variable"]);
        let unescaped = json!({ "uri": format!("file://{home}[é]/a.rules") });
        assert_eq!(client.ask("textDocument/formatting", json!({ "textDocument": unescaped })), json!([]));
        client.close(&uri);
    }
    // The same path on another host is another file.
    let remote = format!("file://elsewhere{home}%5b%C3%a9%5D/a.rules");
    client.edit(&remote, "include 'option.rules'");
    client.expect(&remote, &["include-unreadable"]);
}

#[cfg(unix)]
#[test]
fn a_file_that_is_open_under_two_uris_is_served_under_both() {
    let folder = Folder::with(&[("a.rules", RIGHT)]);
    std::os::unix::fs::symlink("a.rules", folder.path("link.rules")).unwrap();
    let (mut client, names) = (Client::start(&folder), ["a.rules", "link.rules"]);
    names.iter().for_each(|name| client.edit(name, WRONG));
    names.iter().for_each(|name| _ = client.expect(name, &["unbound-variable"]));

    let untidy = RIGHT.replace(' ', "");
    client.edit("a.rules", &untidy);
    client.expect("a.rules", &[]);
    client.expect("link.rules", &["unbound-variable"]);
    for (name, before, after) in [("link.rules", WRONG, WRONG), ("a.rules", &untidy, RIGHT)] {
        let edits = client.ask("textDocument/formatting", json!({ "textDocument": { "uri": client.uri(name) } }));
        assert_eq!(apply(before, &edits), after);
    }
    client.close("a.rules");
    client.edit("link.rules", "(('fneg@8', a), a),");
    client.expect("link.rules", &["size-illegal"]);
}

#[test]
fn documentation_has_the_markup_that_the_editor_prefers() {
    let folder = Folder::with(&[]);
    let (plain, fenced) = ("let one = 1", "```nir-rules\nlet one = 1\n```");
    for (kinds, is_markdown) in [
        (json!(["markdown", "plaintext"]), true),
        (json!(["html", "markdown"]), true),
        (json!(["plaintext", "markdown"]), false),
        (Value::Null, false),
    ] {
        let completion = json!({ "completionItem": { "documentationFormat": kinds } });
        let capabilities = json!({ "textDocument": { "hover": { "contentFormat": kinds }, "completion": completion } });
        let mut client = Client::start_with(&folder, capabilities);
        let [hover, items] =
            ["hover", "completion"].map(|it| client.ask_at(it, "a.rules", "let one = 1\nlet two = on‸e"));
        let item = items.as_array().unwrap().iter().find(|item| item["label"] == "one").unwrap();
        let markdown = json!({ "kind": "markdown", "value": fenced });
        let expected = if is_markdown {
            [markdown.clone(), markdown]
        } else {
            [json!({ "kind": "plaintext", "value": plain }), json!(plain)]
        };
        assert_eq!([&hover["contents"], &item["documentation"]], expected.each_ref(), "{kinds}");
    }
}

#[test]
fn only_the_kinds_of_action_that_are_asked_for_are_offered() {
    let folder = Folder::with(&[]);
    let mut client = Client::start(&folder);
    client.edit("a.rules", "(('iad', a, 0), a),");
    let (document, start) = (json!({ "uri": client.uri("a.rules") }), json!({ "line": 0, "character": 0 }));
    for (only, count) in [
        (Value::Null, 1),
        (json!(["refactor", "quickfix"]), 1),
        (json!([""]), 1),
        (json!(["source.organizeImports"]), 0),
        (json!(["quickfix.other", "quick"]), 0),
    ] {
        let (range, context) = (json!({ "start": start, "end": start }), json!({ "diagnostics": [], "only": only }));
        let actions = client
            .ask("textDocument/codeAction", json!({ "textDocument": document, "range": range, "context": context }));
        assert_eq!(actions.as_array().unwrap().len(), count, "{only}");
    }
}
