//! The C expressions in Mesa's rules.

use std::iter::Peekable;

use pest::iterators::{Pair, Pairs};

use super::grammar::{self, Rule};

/// Operators and brackets in one expression, which bounds the recursion over it.
const MAX_OPERATORS: usize = 256;

pub struct Expression<'a> {
    /// How it is written.
    pub text: &'a str,
    pub kind: Kind<'a>,
}

pub enum Kind<'a> {
    Number,
    /// A name alone.
    Name,
    /// A name with members, such as `options->lower_fmod`.
    Path,
    Brackets(Box<Expression<'a>>),
    Prefix(&'a str, Box<Expression<'a>>),
    Infix(&'a str, Box<[Expression<'a>; 2]>),
    /// A test, and the value if it is true and if it is false.
    Choice(Box<[Expression<'a>; 3]>),
    /// What has a call, an index or a cast.
    Opaque,
}

#[derive(Clone, Copy)]
pub struct IntegerType {
    pub bits: u8,
    pub signed: bool,
}

pub struct Integer {
    pub value: u64,
    pub ty: IntegerType,
}

pub fn parse(text: &str) -> Result<Expression<'_>, String> {
    if text.replace("->", "").replace("&&", "&").replace("||", "|").matches(|c| "([?!~&|^+-*/%<>=".contains(c)).count()
        > MAX_OPERATORS
    {
        return Err(format!("a C expression may have {MAX_OPERATORS} operators"));
    }
    let mut parsed = grammar::parse(Rule::c, text, "a C expression")?;
    Ok(expression(parsed.next().expect("the grammar has it")))
}

fn precedence(operator: &str) -> usize {
    let levels = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"];
    levels.iter().position(|level| level.split(' ').any(|known| known == operator)).expect("the grammar has no other")
}

fn expression(pair: Pair<'_, Rule>) -> Expression<'_> {
    let text = pair.as_str().trim();
    let mut reader = Reader { input: pair.get_input(), parts: pair.into_inner().peekable(), end: 0 };
    let test = reader.operation(0);
    let Some(choice) = reader.parts.next() else { return test };
    let mut sides = choice.into_inner().map(expression);
    let mut side = || sides.next().expect("the grammar has both");
    Expression { text, kind: Kind::Choice(Box::new([test, side(), side()])) }
}

struct Reader<'a> {
    input: &'a str,
    parts: Peekable<Pairs<'a, Rule>>,
    /// Where the last part that was read ends.
    end: usize,
}

impl<'a> Reader<'a> {
    fn operation(&mut self, floor: usize) -> Expression<'a> {
        let first = self.parts.next().expect("an operand follows each operator");
        let (start, operator) = (first.as_span().start(), first.as_str());
        self.end = first.as_span().end();
        let mut kind = match first.as_rule() {
            Rule::prefix => Kind::Prefix(operator, Box::new(self.operation(usize::MAX))),
            Rule::cast => {
                self.operation(usize::MAX);
                Kind::Opaque
            }
            Rule::brackets => Kind::Brackets(Box::new(expression(first.into_inner().next().expect("it holds one")))),
            Rule::number => Kind::Number,
            _ if first.clone().into_inner().any(|part| part.as_rule() != Rule::name) => Kind::Opaque,
            _ if first.into_inner().len() == 1 => Kind::Name,
            _ => Kind::Path,
        };
        loop {
            let left = Expression { text: self.input[start..self.end].trim(), kind };
            let binds = |part: &Pair<'_, Rule>| part.as_rule() == Rule::infix && precedence(part.as_str()) >= floor;
            let Some(operator) = self.parts.next_if(binds).map(|part| part.as_str()) else { return left };
            kind = Kind::Infix(operator, Box::new([left, self.operation(precedence(operator) + 1)]));
        }
    }
}

impl<'a> Expression<'a> {
    /// The literal that it is, with the first type that its spelling allows and its value fits. A `long` has 64 bits.
    pub fn integer(&self) -> Option<Integer> {
        let text = self.without_brackets().text.to_ascii_lowercase();
        let digits = text.trim_end_matches(['u', 'l']);
        let radix = if digits.starts_with("0x") {
            16
        } else if digits.starts_with('0') {
            8
        } else {
            10
        };
        let value = u64::from_str_radix(digits.strip_prefix("0x").unwrap_or(digits), radix).ok()?;
        let types =
            [(32, true), (32, false), (64, true), (64, false)].map(|(bits, signed)| IntegerType { bits, signed });
        let allowed = |ty: &IntegerType| {
            let sign_is_allowed = if text.contains('u') { !ty.signed } else { ty.signed || radix != 10 };
            sign_is_allowed && (ty.bits == 64 || !text.contains('l'))
        };
        let fits = |ty: &IntegerType| u128::from(value) >> (ty.bits - u8::from(ty.signed)) == 0;
        Some(Integer { value, ty: types.into_iter().filter(allowed).find(fits)? })
    }

    pub fn without_brackets(&self) -> &Expression<'a> {
        if let Kind::Brackets(inner) = &self.kind { inner.without_brackets() } else { self }
    }
}
