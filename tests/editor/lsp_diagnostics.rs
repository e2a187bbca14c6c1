//! The language server's life, and what it publishes.

use serde_json::{Value, json};

use crate::Folder;
use crate::client::{Client, bytes};

#[test]
fn it_starts_and_ends_as_the_protocol_says() {
    let folder = Folder::with(&[]);
    let mut early = Client::connect(&folder);
    assert_eq!(early.request("textDocument/hover", json!({})), Err(-32002));
    assert_eq!(early.exit(), Some(1));

    let mut client = Client::start(&folder);
    client.tell("$/unheardOf", json!(5));
    client.tell("textDocument/didChange", json!({ "contentChanges": [{ "text": "(" }] }));
    assert_eq!(client.request("textDocument/rename", json!({})), Err(-32601));
    assert_eq!(client.request("textDocument/hover", json!({ "textDocument": 1 })), Err(-32602));
    assert_eq!(
        client.ask("textDocument/hover", json!({ "textDocument": { "uri": "file:///closed.rules" } })),
        Value::Null
    );
    assert_eq!(client.ask("shutdown", Value::Null), Value::Null);
    assert_eq!(client.request("textDocument/hover", json!({})), Err(-32600));
    assert_eq!(client.exit(), Some(0));
}

#[test]
fn errors_follow_the_typing_also_beside_a_line_that_does_not_parse() {
    let folder = Folder::with(&[]);
    let mut client = Client::start(&folder);
    for name in ["a é.rules", "untitled:Untitled-1"] {
        client.edit(name, "(('iadd', a, \n(('fneg@8', a), a),\n");
        client.expect(name, &["syntax", "size-illegal"]);
        client.edit(name, "(('iadd', a, 0), a),\n(('fneg@8', a), a),\n");
        let found = client.expect(name, &["size-illegal"]);
        assert_eq!(
            (&found[0]["severity"], &found[0]["range"]["start"]),
            (&json!(1), &json!({ "line": 1, "character": 2 }))
        );
        client.close(name);
        client.expect(name, &[]);
    }
}

#[test]
fn columns_count_utf_16_units() {
    let folder = Folder::with(&[]);
    let mut client = Client::start(&folder);
    for text in ["(('iadd', 𝑥, é), wrong),", "\u{feff}(('ineg',\ta), wrong),", "# 😀\r\n(('ineg', 𝑥), wrong)"]
    {
        client.edit("a.rules", text);
        let found = client.expect("a.rules", &["unbound-variable"]);
        assert_eq!(&text[bytes(text, &found[0]["range"])], "wrong");
        assert!(text[bytes(text, &found[0]["relatedInformation"][0]["location"]["range"])].starts_with("('i"));
    }
}

#[test]
fn an_included_file_is_checked_with_its_includer_and_unsaved_text_counts() {
    let (main, part) = ("option fast: bool\ninclude 'sub/part.rules'\n", "(('iadd', a, 0), a, 'options->fast'),\n");
    let folder = Folder::with(&[("main.rules", main), ("sub/part.rules", part)]);
    let mut client = Client::start(&folder);
    client.edit("sub/part.rules", &format!("{part}(('ineg', a), b),"));
    client.expect("sub/part.rules", &["unbound-variable"]);
    client.edit("main.rules", &main.replace("fast", "quick"));
    client.expect("sub/part.rules", &["unknown-option", "unbound-variable"]);
    client.close("sub/part.rules");
    client.expect("sub/part.rules", &["unknown-option"]);
    folder.write("sub/part.rules", part.replace("fast", "quick"));
    client.tell("workspace/didChangeWatchedFiles", json!({ "changes": [] }));
    client.expect("sub/part.rules", &[]);

    client.edit("sub/part.rules", &part.replace("fast", "quick"));
    client.expect("sub/part.rules", &[]);
    client.edit("main.rules", "include '.'");
    client.expect("main.rules", &["include-unreadable"]);
    client.expect("sub/part.rules", &["unknown-option"]);
}

#[test]
fn lints_come_after_a_pause() {
    let folder = Folder::with(&[]);
    let mut client = Client::start(&folder);
    client.edit("a.rules", "let idle = 1\n(('iadd', a, b), ('iadd', b, a)),\n");
    assert_eq!(client.expect("a.rules", &["unused-let", "rewrite-loop"])[1]["severity"], 2);
    client.edit("a.rules", "let idle = 1\n(('iadd', a, idle), ('ineg', ('inot', a))),\n");
    client.expect("a.rules", &[]);
}

#[test]
fn a_guard_that_mends_a_refuted_rule_is_a_code_action() {
    let text = "(('iadd@8', a, '#b'), ('ior', a, b)),\n";
    let folder = Folder::with(&[("a.rules", text)]);
    let mut client = Client::start(&folder);
    client.edit("a.rules", text);
    client.tell_of("textDocument/didSave", "a.rules");
    client.expect("a.rules", &["refuted"]);
    let actions = client.ask_at("codeAction", "a.rules", &format!("‸{text}"));
    let fixed = crate::client::apply(text, &actions[0]["edit"]["changes"][client.uri("a.rules")]);
    assert_eq!(fixed, "(('iadd@8', a, '#b'), ('ior', a, b), where ('ieq', ('iand', a, b), 0)),\n");
}

#[test]
fn the_root_of_an_inexact_rule_shows_its_worst_error() {
    let folder = Folder::with(&[]);
    let hover = Client::start(&folder).ask_at("hover", "a.rules", "(('~fd‸iv@32', a, 3.0), ('fmul', a, 1.0 / 3)),");
    assert!(hover["contents"]["value"].as_str().unwrap().contains("measured, not proved: 1 ULP at worst"), "{hover}");
}

#[test]
fn a_counterexample_comes_on_save_moves_with_its_rule_and_goes_when_that_is_edited() {
    let text = "(('isub', a, 0), a),\nfor s in [8, 16] {\n  (('isub@{s}', a, 1), a),\n}\n";
    let folder = Folder::with(&[("a.rules", text)]);
    let mut client = Client::start(&folder);
    client.edit("a.rules", text);
    client.expect("a.rules", &[]);
    client.tell_of("textDocument/didSave", "a.rules");
    let message = client.expect("a.rules", &["refuted"])[0]["message"].to_string();
    assert!(message.contains("wrong at 8 bits\\nthe search gives") && message.contains("a@8 = "), "{message}");

    let moved = format!("# é\n\n{text}# after\n");
    client.edit("a.rules", &moved);
    assert_eq!(&moved[bytes(&moved, &client.expect("a.rules", &["refuted"])[0]["range"])], "(('isub@{s}', a, 1), a)");
    client.edit("a.rules", &moved.replace("a, 1), a", "a, a), 0"));
    client.expect("a.rules", &[]);
}
