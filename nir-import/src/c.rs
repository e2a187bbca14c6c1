//! The C in Mesa's rules and opcodes, as syntax.

use std::sync::LazyLock;

use pest::iterators::{Pair, Pairs};
use pest::pratt_parser::{Assoc, Op, PrattParser};

use crate::grammar::{self, Rule};

/// Operators and brackets in one expression, which bounds the recursion over it.
const MAX_OPERATORS: usize = 256;
/// The same for statements, which are read on a deep stack.
const MAX_OPERATORS_IN_STATEMENTS: usize = 1024;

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
    /// The name of a type, and the operand.
    Cast(&'a str, Box<Expression<'a>>),
    Call(&'a str, Vec<Expression<'a>>),
    /// What has an index, or a call among its members.
    Opaque,
}

pub enum Statement<'a> {
    Block(Vec<Statement<'a>>),
    /// The name of a type, and each variable with its first value.
    Declare(&'a str, Vec<(&'a str, Option<Expression<'a>>)>),
    /// Each place with the operator before its `=`, from the left, and the value. There may be no place.
    Assign(Vec<(&'a str, &'a str)>, Expression<'a>),
    If(Expression<'a>, Box<[Statement<'a>; 2]>),
    While(Expression<'a>, Box<Statement<'a>>),
    Break,
    Return(Expression<'a>),
    /// The declaration of an array.
    Array,
}

pub struct Function<'a> {
    pub name: &'a str,
    pub result: &'a str,
    /// The type and the name of each.
    pub parameters: Vec<(&'a str, &'a str)>,
    pub body: Statement<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct IntegerType {
    pub bits: u8,
    pub signed: bool,
}

fn parse_as<'a>(rule: Rule, text: &'a str, what: &str, most: usize) -> Result<Pairs<'a, Rule>, String> {
    let operators = text.replace("->", "").replace("&&", "&").replace("||", "|");
    if operators.matches(|c| "([{?!~&|^+-*/%<>=".contains(c)).count() > most {
        return Err(format!("{what} may have {most} operators"));
    }
    grammar::parse(rule, text, what)
}

pub fn parse(text: &str) -> Result<Expression<'_>, String> {
    Ok(expression(next(&mut parse_as(Rule::c, text, "a C expression", MAX_OPERATORS)?)))
}

pub fn parse_statements(text: &str) -> Result<Statement<'_>, String> {
    Ok(statement(next(&mut parse_as(Rule::statements, text, "plain C", MAX_OPERATORS_IN_STATEMENTS)?)))
}

pub fn parse_functions(text: &str) -> Result<Vec<Function<'_>>, String> {
    let all = parse_as(Rule::functions, text, "plain C", MAX_OPERATORS_IN_STATEMENTS)?;
    Ok(all.filter(|pair| pair.as_rule() == Rule::function).map(function).collect())
}

fn next<'a>(parts: &mut Pairs<'a, Rule>) -> Pair<'a, Rule> {
    parts.next().expect("the grammar has it")
}

fn function(pair: Pair<'_, Rule>) -> Function<'_> {
    fn typed_name<'a>(parts: &mut Pairs<'a, Rule>) -> (&'a str, &'a str) {
        (next(parts).as_str(), next(parts).as_str())
    }
    let mut parts = pair.into_inner();
    let (result, name) = typed_name(&mut parts);
    let body = statement(parts.next_back().expect("the grammar has it"));
    Function { name, result, parameters: parts.map(|pair| typed_name(&mut pair.into_inner())).collect(), body }
}

fn statement(pair: Pair<'_, Rule>) -> Statement<'_> {
    let (rule, text, mut parts) = (pair.as_rule(), pair.as_str(), pair.into_inner());
    match rule {
        Rule::branch => {
            let (test, then) = (expression(next(&mut parts)), statement(next(&mut parts)));
            Statement::If(test, Box::new([then, parts.nth(1).map_or(Statement::Block(Vec::new()), statement)]))
        }
        Rule::for_loop => {
            let (start, test) = (statement(next(&mut parts)), expression(next(&mut parts)));
            let body_then_step = Statement::Block(parts.rev().map(statement).collect());
            Statement::Block(vec![start, Statement::While(test, Box::new(body_then_step))])
        }
        Rule::while_loop => Statement::While(expression(next(&mut parts)), Box::new(statement(next(&mut parts)))),
        Rule::leave => Statement::Break,
        Rule::give => Statement::Return(expression(parts.nth(1).expect("the grammar has it"))),
        Rule::declaration if parts.clone().flatten().any(|part| part.as_rule() == Rule::array) => Statement::Array,
        Rule::declaration => {
            let ty = next(&mut parts).as_str();
            let variables =
                parts.map(Pair::into_inner).map(|mut it| (next(&mut it).as_str(), it.next().map(expression)));
            Statement::Declare(ty, variables.collect())
        }
        Rule::increment => {
            let place = parts.find(|part| part.as_rule() == Rule::place).expect("the grammar has it").as_str();
            let operator = if text.contains("++") { "+" } else { "-" };
            Statement::Assign(vec![(place, operator)], Expression { text: "1", kind: Kind::Number })
        }
        Rule::assignment => {
            let value = expression(parts.next_back().expect("the grammar has it"));
            let place = || Some((parts.next()?.as_str(), parts.next()?.as_str().trim_end_matches('=')));
            Statement::Assign(std::iter::from_fn(place).collect(), value)
        }
        _ => Statement::Block(parts.filter(|part| part.as_rule() != Rule::EOI).map(statement).collect()),
    }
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
            let kind = match operator.clone().into_inner().next() {
                Some(ty) => Kind::Cast(ty.as_str(), Box::new(operand)),
                None => Kind::Prefix(operator.as_str(), Box::new(operand)),
            };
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
        _ if parts.clone().all(|part| part.as_rule() == Rule::name) => Kind::Path,
        _ => match (next(&mut parts), next(&mut parts), parts.next()) {
            (name, call, None) if call.as_rule() == Rule::call => {
                Kind::Call(name.as_str(), call.into_inner().map(expression).collect())
            }
            _ => Kind::Opaque,
        },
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
