//! The small language inside the strings of a pattern, such as `'#b@32(is_odd).xy'`.

use pest::Parser as _;

use super::parser::error_offset;
use super::{Grammar, SyntaxKind, next};

/// A piece of a string, and its offset there.
#[derive(Clone, Copy, Debug, Default)]
pub struct Piece<'a> {
    pub text: &'a str,
    pub offset: usize,
}

/// An opcode, variable or literal with its decorations.
#[derive(Debug, Default)]
pub struct Word<'a> {
    /// Each of `~`, `!` and `#`.
    pub marks: Vec<Piece<'a>>,
    pub name: Piece<'a>,
    pub is_number: bool,
    /// With its `@`.
    pub annotation: Option<Piece<'a>>,
    pub conditions: Vec<Piece<'a>>,
    /// With its `.`.
    pub swizzle: Option<Piece<'a>>,
}

/// Takes a string apart, or gives the offset at which it stops making sense.
pub fn parse(text: &str) -> Result<Word<'_>, usize> {
    let mut word = Word::default();
    // Most strings are bare names, and pest's set-up would cost more than all else that is done with them.
    if text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')
    {
        word.name.text = text;
        return Ok(word);
    }
    let mut parsed = Grammar::parse(SyntaxKind::word, text).map_err(|error| error_offset(&error))?;
    for pair in next(&mut parsed).into_inner().flatten() {
        let piece = Piece { text: pair.as_str(), offset: pair.as_span().start() };
        match pair.as_rule() {
            SyntaxKind::mark => word.marks.push(piece),
            SyntaxKind::literal => (word.name, word.is_number) = (piece, true),
            SyntaxKind::title_word => word.name = piece,
            SyntaxKind::annotation => word.annotation = Some(piece),
            SyntaxKind::condition_name => word.conditions.push(piece),
            SyntaxKind::swizzle => word.swizzle = Some(piece),
            _ => {}
        }
    }
    Ok(word)
}

/// Whether `text` is a name, as the grammar has it.
pub fn is_name(text: &str) -> bool {
    Grammar::parse(SyntaxKind::name, text).is_ok_and(|name| name.as_str() == text)
}
