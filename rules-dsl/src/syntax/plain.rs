//! A short cut past pest for the commonest item: a rule of nothing but tuples, strings, names and numbers.
//!
//! It gives just what the grammar would, or else nothing; all errors are the grammar's. It halves the time to check a
//! file of thousands of rules, which a build and each keystroke in an editor pay.

use super::ast::{Expression, ExpressionKind, Item, ItemKind, Name};
use super::parse_number;
use crate::limits;
use crate::source::{FileId, Span};

/// The rule at `offset`, and the end of its comma.
pub fn rule(file: FileId, text: &str, offset: usize) -> Option<(Item, usize)> {
    let mut reader = Reader { file, text, at: offset };
    let rule = reader.tuple()?;
    reader.takes(',').then_some((Item { span: rule.span, kind: ItemKind::Rules(rule) }, reader.at))
}

struct Reader<'a> {
    file: FileId,
    text: &'a str,
    at: usize,
}

impl<'a> Reader<'a> {
    /// Skips blanks, and gives what follows.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_ascii_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn takes(&mut self, mark: char) -> bool {
        let is_next = self.rest().starts_with(mark);
        self.at += usize::from(is_next);
        is_next
    }

    fn since(&self, start: usize) -> Span {
        Span::new(self.file, start..self.at)
    }

    fn tuple(&mut self) -> Option<Expression> {
        let start = self.at;
        self.takes('(').then_some(())?;
        let mut elements = vec![self.element()?];
        while self.takes(',') {
            elements.push(self.element()?);
        }
        (elements.len() > 1 && self.takes(')'))
            .then(|| Expression { kind: ExpressionKind::Tuple(elements), span: self.since(start) })
    }

    fn element(&mut self) -> Option<Expression> {
        let (rest, start) = (self.rest(), self.at);
        let kind = match rest.bytes().next()? {
            b'(' => return self.tuple(),
            b'\'' => {
                let length = rest.bytes().skip(1).position(|byte| matches!(byte, b'\'' | b'\n' | b'{'))?;
                let inside = self.word(length + 2)?[1..].strip_suffix('\'')?;
                ExpressionKind::Text(inside.into())
            }
            b'-' if rest[1..].starts_with(|c: char| c.is_ascii_digit()) => {
                self.at += 1;
                ExpressionKind::Prefix(Name { text: "-".into(), span: self.since(start) }, Box::new(self.element()?))
            }
            b'0'..=b'9' => {
                let digits = self.word(rest.bytes().position(|byte| !is_letter(byte) && byte != b'.')?)?;
                ExpressionKind::Number(parse_number(digits, self.since(start)).ok()?)
            }
            first if is_letter(first) => {
                ExpressionKind::Name(self.word(rest.bytes().position(|byte| !is_letter(byte))?)?.into())
            }
            _ => return None,
        };
        Some(Expression { kind, span: self.since(start) })
    }

    fn word(&mut self, length: usize) -> Option<&'a str> {
        self.at += length;
        (length <= limits::WORD_BYTES).then(|| &self.text[self.at - length..self.at])
    }
}

fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

#[cfg(test)]
mod tests {
    use pest::Parser as _;

    use super::super::{Grammar, Origin, Rule, next};
    use crate::source::Sources;

    #[test]
    fn it_gives_what_the_grammar_does_or_nothing() {
        let pieces = [
            "a", "not", "where", "'é'", "'{a}'", "'a", "1", "-1", "- 1", "-a", "1.5e3", "1e-3", "0x1f", "0x1.8", "1_0",
            "1a", "(a)", "(a,)", "(a, 1)", "()", "f(a, b)", "a é", "# c\n", "\r\n", "\u{c}", "\u{b}", " ", ",", ")",
            "[0]", "",
        ];
        let (file, mut taken) = (Sources::default().add("".as_ref(), ""), 0);
        for (first, second) in pieces.iter().flat_map(|first| pieces.map(|second| (first, second))) {
            for text in
                [format!("({first}, {second}),"), format!("(a, {first}{second}),"), format!("(a, b){first}{second},")]
            {
                let Some(plain) = super::rule(file, &text, 0) else { continue };
                let pair = next(&mut Grammar::parse(Rule::item, &text).expect(&text));
                let end = pair.as_span().end();
                let item = Origin { file, offset: 0 }.item(next(&mut pair.into_inner())).expect(&text);
                assert_eq!(format!("{plain:?}"), format!("{:?}", (item, end)), "{text}");
                taken += 1;
            }
        }
        assert!(taken > 200, "{taken}");
    }
}
