//! The parser of `mesa.pest`.

use pest::Parser as _;
use pest::error::InputLocation;
use pest::iterators::Pairs;

/// Bytes in one string, as in a rule file.
const MAX_BYTES: usize = 4096;

#[derive(pest_derive::Parser)]
#[grammar = "mesa.pest"]
struct Grammar;

/// `what` names the rule in an error.
pub fn parse<'a>(rule: Rule, text: &'a str, what: &str) -> Result<Pairs<'a, Rule>, String> {
    if text.len() > MAX_BYTES {
        return Err(format!("{what} may have {MAX_BYTES} bytes, and this has {}", text.len()));
    }
    Grammar::parse(rule, text).map_err(|error| {
        let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
        let place = match one_line(&text[offset..]) {
            rest if rest.is_empty() => "it ends too soon".to_owned(),
            rest => format!("it goes wrong at `{rest}`"),
        };
        format!("`{}` is not {what}: {place}", one_line(text))
    })
}

pub fn is_identifier(text: &str) -> bool {
    Grammar::parse(Rule::identifier, text).is_ok()
}

/// Text that can stand in a comment or a message.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
