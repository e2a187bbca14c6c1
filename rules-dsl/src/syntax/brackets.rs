//! Scans that need only brackets and indentation: the limits that come before parsing, and recovery from an error.

use crate::limits;

/// The brackets, commas and operators of `text` outside strings and comments, with their offsets.
pub fn punctuation(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut until = None;
    text.bytes().enumerate().filter(move |&(_, byte)| {
        match (until, byte) {
            (Some(_), b'\n') => until = None,
            (Some(end), _) if end == byte => until = None,
            (None, b'\'' | b'"') => until = Some(byte),
            (None, b'#') => until = Some(b'\n'),
            (None, _) => return byte.is_ascii_punctuation() && !matches!(byte, b'_' | b'.'),
            _ => {}
        }
        false
    })
}

fn brackets(text: &str) -> impl Iterator<Item = (usize, u8)> {
    punctuation(text).filter(|(_, byte)| matches!(byte, b'(' | b')' | b'[' | b']' | b'{' | b'}'))
}

fn opens(byte: u8) -> bool {
    matches!(byte, b'(' | b'[' | b'{')
}

/// The first bracket past the nesting limit. Pest recurses, so this must be known before it starts.
pub fn too_deep(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    brackets(text).find_map(|(at, byte)| {
        depth = if opens(byte) { depth + 1 } else { depth.saturating_sub(1) };
        (depth > limits::NESTING).then_some(at)
    })
}

fn open_brackets(text: &str) -> Vec<(usize, u8)> {
    let mut open = Vec::new();
    for (at, byte) in brackets(text) {
        if opens(byte) {
            open.push((at, byte));
        } else {
            open.pop();
        }
    }
    open
}

/// The innermost bracket that is open at the end of `text`.
pub fn unclosed(text: &str) -> Option<usize> {
    open_brackets(text).last().map(|&(at, _)| at)
}

/// The bracket that closes the one with which `text` starts.
pub fn closing(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    brackets(text).find_map(|(at, byte)| {
        depth = if opens(byte) { depth + 1 } else { depth.saturating_sub(1) };
        (depth == 0).then_some(at)
    })
}

/// The last bracket of `text`.
pub fn last(text: &str) -> Option<usize> {
    brackets(text).last().map(|(at, _)| at)
}

/// How many blocks `text` leaves open.
pub fn open_braces(text: &str) -> usize {
    brackets(text).fold(0, |open, (_, byte)| match byte {
        b'{' => open + 1,
        b'}' => open.saturating_sub(1),
        _ => open,
    })
}

/// Where to go on after a broken item at `start`: the next line that is indented no deeper and can start an item.
pub fn next_item(text: &str, start: usize) -> usize {
    let indentation = start - text[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let line_starts = text[start..].match_indices('\n').map(|(at, _)| start + at + 1);
    let mut starts = line_starts.filter(|&at| {
        let line = text[at..].trim_start_matches([' ', '\t']);
        text.len() - at - line.len() <= indentation
            && line.starts_with(|c: char| c.is_alphabetic() || matches!(c, '(' | '[' | '}'))
    });
    starts.next().unwrap_or(text.len())
}
