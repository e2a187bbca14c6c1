//! The C expressions in Mesa's rules.

use std::sync::LazyLock;

use pest::iterators::Pair;
use pest::pratt_parser::{Assoc, Op, PrattParser};

use crate::grammar::{self, Rule};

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

pub fn parse(text: &str) -> Result<Expression<'_>, String> {
    if text.replace("->", "").replace("&&", "&").replace("||", "|").matches(|c| "([?!~&|^+-*/%<>=".contains(c)).count()
        > MAX_OPERATORS
    {
        return Err(format!("a C expression may have {MAX_OPERATORS} operators"));
    }
    let mut parsed = grammar::parse(Rule::c, text, "a C expression")?;
    Ok(expression(parsed.next().expect("the grammar has it")))
}

/// C's operators, from the loosest to the tightest.
static OPERATORS: LazyLock<PrattParser<Rule>> = LazyLock::new(|| {
    use Rule::*;
    let levels = [or, and, bit_or, bit_xor, bit_and, equality, comparison, shift, sum, product];
    let loosest = PrattParser::new().op(Op::postfix(choice));
    let parser = levels.into_iter().fold(loosest, |parser, level| parser.op(Op::infix(level, Assoc::Left)));
    parser.op(Op::prefix(prefix) | Op::prefix(cast))
});

fn expression<'a>(pair: Pair<'a, Rule>) -> Expression<'a> {
    let input = pair.get_input();
    // Each part comes with where it starts and ends in the input.
    let part = |start: usize, end: usize, kind| (start, Expression { text: input[start..end].trim(), kind }, end);
    let (_, whole, _) = OPERATORS
        .map_primary(|primary| part(primary.as_span().start(), primary.as_span().end(), primary_kind(primary)))
        .map_prefix(|operator, (_, operand, end)| {
            let is_cast = operator.as_rule() == Rule::cast;
            let kind = if is_cast { Kind::Opaque } else { Kind::Prefix(operator.as_str(), Box::new(operand)) };
            part(operator.as_span().start(), end, kind)
        })
        .map_infix(|(start, left, _), operator, (_, right, end)| {
            part(start, end, Kind::Infix(operator.as_str(), Box::new([left, right])))
        })
        .map_postfix(|(start, test, _), choice| {
            let (end, mut sides) = (choice.as_span().end(), choice.into_inner().map(expression));
            let mut side = || sides.next().expect("the grammar has both");
            part(start, end, Kind::Choice(Box::new([test, side(), side()])))
        })
        .parse(pair.into_inner());
    whole
}

fn primary_kind(primary: Pair<'_, Rule>) -> Kind<'_> {
    let (rule, mut parts) = (primary.as_rule(), primary.into_inner());
    match rule {
        Rule::brackets => Kind::Brackets(Box::new(expression(parts.next().expect("it holds one")))),
        Rule::number => Kind::Number,
        _ if parts.len() == 1 => Kind::Name,
        _ if parts.all(|part| part.as_rule() == Rule::name) => Kind::Path,
        _ => Kind::Opaque,
    }
}

impl<'a> Expression<'a> {
    /// The literal that it is, with the first type that its spelling allows and its value fits. A `long` has 64 bits.
    pub fn integer(&self) -> Option<(u64, IntegerType)> {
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
        Some((value, types.into_iter().filter(allowed).find(fits)?))
    }

    pub fn without_brackets(&self) -> &Expression<'a> {
        if let Kind::Brackets(inner) = &self.kind { inner.without_brackets() } else { self }
    }
}
