//! The answers to requests about one document.

use itertools::Itertools;
use lsp_server::ErrorCode;
use rules_dsl::{Sources, Span};
use serde::Deserialize;
use serde_json::{Value, json};

use super::cursor::{Context, Cursor};
use super::protocol::{Position, Range};
use super::workspace::{Document, Workspace};
use super::{findings, hover, names};
use crate::{diff, fmt};

pub type Answer = Result<Value, (ErrorCode, String)>;

pub fn capabilities() -> Value {
    json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": { "openClose": true, "change": 1, "save": { "includeText": false } },
        "hoverProvider": true,
        "completionProvider": { "triggerCharacters": ["'", "\"", "(", "@", ">", "{", "/"] },
        "definitionProvider": true,
        "documentFormattingProvider": true,
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
    })
}

fn member<'a, T: Deserialize<'a>>(parameters: &'a Value, pointer: &str) -> Result<T, (ErrorCode, String)> {
    T::deserialize(parameters.pointer(pointer).unwrap_or(&Value::Null))
        .map_err(|error| (ErrorCode::InvalidParams, format!("{pointer}: {error}")))
}

pub fn answer(workspace: &Workspace, method: &str, parameters: &Value) -> Answer {
    let subject = method.strip_prefix("textDocument/").unwrap_or_default();
    if !["hover", "completion", "definition", "formatting", "codeAction"].contains(&subject) {
        return Err((ErrorCode::MethodNotFound, format!("there is no method `{method}`")));
    }
    let Some(path) = workspace.path(member(parameters, "/textDocument/uri")?) else { return Ok(Value::Null) };
    let Some((analysis, file)) = workspace.analysis(&path) else { return Ok(Value::Null) };
    let set = &analysis.checked.set;
    let cursor = || member(parameters, "/position").map(|position: Position| Cursor::new(set, file, position));
    Ok(match subject {
        "formatting" => return formatting(&workspace.documents[&path]),
        "codeAction" => findings::actions(workspace, analysis, file, member(parameters, "/range")?),
        "hover" => {
            json!(hover::hover(&cursor()?).map(|text| json!({ "contents": { "kind": "markdown", "value": text } })))
        }
        "completion" => completion(&cursor()?, parameters["context"]["triggerCharacter"].is_string()),
        _ => {
            let places = names::meant(&cursor()?).into_iter().filter_map(|name| Some(name.place?.0)).unique();
            places.filter_map(|span| findings::location(workspace, &set.sources, span)).collect()
        }
    })
}

/// `was_triggered` says that the editor asks after a mark such as `(`, and the user has not.
fn completion(cursor: &Cursor<'_>, was_triggered: bool) -> Value {
    /// With more names than this, none comes with its declaration.
    const DESCRIBED: usize = 2000;
    if was_triggered && cursor.context == Context::Code {
        return json!([]);
    }
    let (sources, names) = (&cursor.set.sources, names::at(cursor));
    let range = Range::of(sources, cursor.span(cursor.word.start..cursor.offset));
    let item = |name: &names::Name| {
        let mut item = json!({ "label": name.text, "kind": name.sort as u8, "textEdit": { "range": range, "newText": name.text } });
        if !name.summary.is_empty() {
            item["detail"] = name.summary.clone().into();
        }
        if name.place.is_some()
            && names.len() <= DESCRIBED
            && let Some(text) = hover::describe(sources, name)
        {
            item["documentation"] = json!({ "kind": "markdown", "value": text });
        }
        item
    };
    names.iter().unique_by(|name| &name.text).map(item).collect()
}

/// An edit for each run of lines that changes, so that the editor keeps its cursor and marks. A file that does not
/// parse gets none: its diagnostics say why.
fn formatting(document: &Document) -> Answer {
    let formatted = fmt::format(document.uri.as_ref(), &document.text);
    let Ok(formatted) = formatted.map_err(|error| (ErrorCode::RequestFailed, error.to_string()))? else {
        return Ok(Value::Null);
    };
    // A blank keeps the column of a byte-order mark, which `Sources` would drop.
    let [before, after] = [&document.text, &formatted]
        .map(|text| text.replacen('\u{feff}', "\u{2003}", usize::from(text.starts_with('\u{feff}'))));
    let mut sources = Sources::default();
    let [old, new] = [before, after].map(|text| sources.add(document.uri.as_ref(), &text));
    let bytes = |file, lines: std::ops::Range<u32>| {
        let file = sources.file(file);
        let start = |line: u32| {
            if (line as usize) < file.line_count() {
                file.lines(line as usize + 1, line as usize + 1).start
            } else {
                file.text.len()
            }
        };
        start(lines.start)..start(lines.end)
    };
    let edits = diff::hunks(&sources.file(old).text, &sources.file(new).text).into_iter().map(|hunk| {
        json!({ "range": Range::of(&sources, Span::new(old, bytes(old, hunk.before))), "newText": &formatted[bytes(new, hunk.after)] })
    });
    Ok(edits.collect())
}
