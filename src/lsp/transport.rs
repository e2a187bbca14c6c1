//! Messages on standard input and output.
//!
//! `lsp_server::Message::read` fails alike for a broken stream and for one bad message, and drops that message's text.
//! So frames are read here: a bad message gets an answer, and the next one is read.

use std::io::{self, BufRead, Read, Write};

use lsp_server::{ErrorCode, Message, Notification, Request, ResponseError};
use serde::Deserialize;
use serde_json::{Value, json};

/// A longer line of a header is taken in pieces.
const HEADER_BYTES: u64 = 1 << 20;

pub enum Incoming {
    Request(Request),
    Notification(Notification),
    /// The server asks nothing whose answer it needs.
    Response,
    /// With its id, which is null if it has none that can be told.
    Malformed(Value, ResponseError),
}

/// The next message, or `None` at the end of the input.
pub fn read(input: &mut impl BufRead) -> io::Result<Option<Incoming>> {
    let (mut length, mut has_header) = (None, false);
    loop {
        let mut line = Vec::new();
        if input.take(HEADER_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(line.trim_ascii()).to_ascii_lowercase();
        if line.is_empty() && has_header {
            break;
        }
        has_header |= !line.is_empty();
        // What is left of a message with a wrong length stands before the name, on the same line.
        length = line.rsplit_once("content-length:").map_or(length, |(_, value)| value.trim().parse::<u64>().ok());
    }
    let Some(length) = length else {
        return Ok(Some(malformed(Value::Null, ErrorCode::ParseError, "the header has no valid `Content-Length`")));
    };
    let mut body = Vec::new();
    let is_whole = input.take(length).read_to_end(&mut body)? as u64 == length;
    Ok(is_whole.then(|| parse(body)))
}

fn parse(mut body: Vec<u8>) -> Incoming {
    replace_lone_surrogates(&mut body);
    let message: Value = match serde_json::from_str(&String::from_utf8_lossy(&body)) {
        Ok(message) => message,
        Err(error) => return malformed(Value::Null, ErrorCode::ParseError, error),
    };
    let has = |member| message.get(member).is_some();
    let parsed = match (has("method"), has("id")) {
        (false, _) if has("result") || has("error") => Ok(Incoming::Response),
        (true, false) => Notification::deserialize(&message).map(Incoming::Notification),
        _ if message.is_object() => Request::deserialize(&message).map(Incoming::Request),
        _ => return malformed(Value::Null, ErrorCode::InvalidRequest, "a message is a JSON object"),
    };
    let id = message.get("id").filter(|id| id.is_number() || id.is_string());
    parsed.unwrap_or_else(|error| malformed(id.cloned().unwrap_or_default(), ErrorCode::InvalidRequest, error))
}

fn malformed(id: Value, code: ErrorCode, message: impl ToString) -> Incoming {
    Incoming::Malformed(id, error(code, message))
}

pub fn error(code: ErrorCode, message: impl ToString) -> ResponseError {
    ResponseError { code: code as i32, message: message.to_string(), data: None }
}

/// An editor whose strings are UTF-16 can hold half a surrogate pair, and sends it as an escape such as `\ud83d`, which
/// `serde_json` refuses. To drop that change would leave the server with an old text. U+FFFD takes one UTF-16 unit too,
/// so all positions stay right.
fn replace_lone_surrogates(json: &mut [u8]) {
    const ESCAPE: usize = r"\u0000".len();
    let unit = |json: &[u8], at: usize| {
        u16::from_str_radix(str::from_utf8(json.get(at..at + ESCAPE)?.strip_prefix(br"\u")?).ok()?, 16).ok()
    };
    let mut at = 0;
    while at < json.len() {
        at += match unit(json, at) {
            Some(0xd800..=0xdbff) if matches!(unit(json, at + ESCAPE), Some(0xdc00..=0xdfff)) => 2 * ESCAPE,
            Some(0xd800..=0xdfff) => {
                json[at..at + ESCAPE].copy_from_slice(br"\ufffd");
                ESCAPE
            }
            // The second backslash of `\\` starts no escape.
            _ => 1 + usize::from(json[at] == b'\\'),
        };
    }
}

pub fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

pub fn notify<N: lsp_types::notification::Notification>(parameters: N::Params) -> io::Result<()> {
    send(Notification::new(N::METHOD.to_owned(), parameters))
}

/// Answers a malformed message. `lsp_server::Response` cannot hold a null id.
pub fn refuse(id: &Value, error: &ResponseError) -> io::Result<()> {
    let (text, mut out) = (json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string(), io::stdout().lock());
    write!(out, "Content-Length: {}\r\n\r\n{text}", text.len())?;
    out.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        for (escaped, text) in [
            (r"\ud83d\ude00", "😀"),
            (r"\ud83d", "\u{fffd}"),
            (r"\uDE00\uD83Dx", "\u{fffd}\u{fffd}x"),
            (r"\ud83d\ud83d\ude00", "\u{fffd}😀"),
            (r"\\ud83d\\\ud83d\u00e9", "\\ud83d\\\u{fffd}é"),
        ] {
            let mut json = format!("\"{escaped}\"").into_bytes();
            replace_lone_surrogates(&mut json);
            assert_eq!(serde_json::from_slice::<String>(&json).unwrap(), text);
        }
    }
}
