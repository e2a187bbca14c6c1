//! Option expressions, such as `'options->has_bfi && !options->lower_bfm'`. Precedence is C's.

use std::iter::Peekable;

use pest::Parser as _;

use super::word::Piece;
use super::{Grammar, Pair, Rule, brackets, error_offset, next};

#[derive(Debug)]
pub enum Switch<'a> {
    Number(Piece<'a>),
    /// A name after `options->`.
    Option(Piece<'a>),
    /// `true`, `false`, an option, or a member of an enum or flag set.
    Name(Piece<'a>),
    Prefix(Piece<'a>, Box<Switch<'a>>),
    Infix(Piece<'a>, Box<[Switch<'a>; 2]>),
}

const PREFIX: u8 = 9;

fn precedence(operator: &str) -> u8 {
    match operator {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" => 6,
        "+" | "-" => 8,
        _ => 7,
    }
}

/// Reads an option expression, or gives the offset at which it stops making sense.
pub fn parse(text: &str) -> Result<Switch<'_>, usize> {
    // The file's grammar would skip a `#` as the start of a comment.
    if let Some(at) = text.find('#').or_else(|| brackets::too_deep(text)) {
        return Err(at);
    }
    let mut parsed = Grammar::parse(Rule::switch, text).map_err(|error| error_offset(&error))?;
    Ok(operation(&mut next(&mut parsed).into_inner().peekable(), 0))
}

fn piece<'a>(pair: &Pair<'a>) -> Piece<'a> {
    Piece { text: pair.as_str(), offset: pair.as_span().start() }
}

fn operation<'a>(parts: &mut Peekable<impl Iterator<Item = Pair<'a>>>, floor: u8) -> Switch<'a> {
    let first = next(parts);
    let mut left = match first.as_rule() {
        Rule::c_prefix => Switch::Prefix(piece(&first), Box::new(operation(parts, PREFIX))),
        Rule::c_operation => operation(&mut first.into_inner().peekable(), 0),
        Rule::c_option => Switch::Option(piece(&next(&mut first.into_inner()))),
        Rule::number => Switch::Number(piece(&first)),
        _ => Switch::Name(piece(&first)),
    };
    while let Some(operator) = parts.next_if(|operator| precedence(operator.as_str()) >= floor) {
        let right = operation(parts, precedence(operator.as_str()) + 1);
        left = Switch::Infix(piece(&operator), Box::new([left, right]));
    }
    left
}
