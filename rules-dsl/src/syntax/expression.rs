//! Expressions, from pest's pairs. Precedence is Python's.

use std::iter::Peekable;

use pest::Parser as _;

use super::ast::{Clause, Expression, ExpressionKind, Generator, Name, Number};
use super::{Fallible, Grammar, Origin, Pair, Rule, brackets, next, too_deep};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Span;

const COMPARISON: u8 = 4;
const SIGN: u8 = 11;

fn infix_precedence(operator: &str) -> u8 {
    match operator {
        "or" => 1,
        "and" => 2,
        "|" => 5,
        "^" => 6,
        "&" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "//" | "%" => 10,
        "**" => 12,
        _ => COMPARISON,
    }
}

/// Reads a number as Python writes it, with an optional sign.
pub fn parse_number(text: &str, span: Span) -> Fallible<Number> {
    let digits = text.trim_start_matches(['+', '-']).replace('_', "").to_ascii_lowercase();
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (16, rest),
        Some(("0o", rest)) => (8, rest),
        Some(("0b", rest)) => (2, rest),
        _ => (10, digits.as_str()),
    };
    let sign: i8 = if text.starts_with('-') { -1 } else { 1 };
    let error = |code: &'static str, message: &str| Box::new(Diagnostic::error(code, span, message));
    if !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix)) {
        let value = i128::from_str_radix(digits, radix).map(|value| Number::Int(value * i128::from(sign)));
        return value.map_err(|_| error("literal-range", "this integer does not fit in 64 bits"));
    }
    let value = digits.parse::<f64>().ok().filter(|_| radix == 10);
    value.map(|value| Number::Float(value * f64::from(sign))).ok_or_else(|| error("syntax", "this is no number"))
}

impl Origin {
    pub(super) fn expression(self, pair: Pair<'_>) -> Fallible<Expression> {
        let (rule, span) = (pair.as_rule(), self.span(&pair));
        let kind = match rule {
            Rule::name => ExpressionKind::Name(self.name(&pair)?.text),
            Rule::number => ExpressionKind::Number(parse_number(&self.name(&pair)?.text, span)?),
            Rule::string => self.string(&pair)?,
            Rule::group => {
                let is_tuple = pair.clone().into_inner().any(|part| part.as_rule() == Rule::last_comma);
                let mut elements = self.elements(pair)?;
                if elements.len() == 1 && !is_tuple && !matches!(elements[0].kind, ExpressionKind::Splice(_)) {
                    return Ok(elements.remove(0));
                }
                ExpressionKind::Tuple(elements)
            }
            Rule::list => self.list(pair)?,
            Rule::splice | Rule::clause => {
                let is_where = pair.as_str().starts_with("where");
                let inner = Box::new(self.expression(next(&mut pair.into_inner().rev()))?);
                let span = span.to(inner.span);
                let kind = match rule {
                    Rule::splice => ExpressionKind::Splice(inner),
                    _ => ExpressionKind::Clause(if is_where { Clause::Where } else { Clause::Allow }, inner),
                };
                return Ok(Expression { kind, span });
            }
            _ => {
                // Each operator nests the tree one deeper, without a bracket that would have been counted.
                let mut parts = pair.into_inner();
                if parts.len() > 2 * limits::NESTING {
                    return Err(too_deep(span));
                }
                return match rule {
                    Rule::primary => self.primary(parts),
                    Rule::operation => self.operation(&mut parts.peekable(), 0),
                    _ => self.choice(&mut parts),
                };
            }
        };
        Ok(Expression { kind, span })
    }

    fn elements(self, pair: Pair<'_>) -> Fallible<Vec<Expression>> {
        let elements = pair.into_inner().filter(|part| !matches!(part.as_rule(), Rule::last_comma | Rule::generator));
        elements.map(|element| self.expression(element)).collect()
    }

    fn list(self, pair: Pair<'_>) -> Fallible<ExpressionKind> {
        let generator = |pair: Pair<'_>| {
            let mut parts = pair.into_inner().skip(1).step_by(2);
            let (target, values) = (self.target(next(&mut parts))?, self.expression(next(&mut parts))?);
            Ok(Generator { target, values, filter: parts.next().map(|test| self.expression(test)).transpose()? })
        };
        let generators = pair.clone().into_inner().filter(|part| part.as_rule() == Rule::generator);
        let generators: Vec<Generator> = generators.map(generator).collect::<Fallible<_>>()?;
        if generators.len() > limits::NESTING {
            return Err(too_deep(self.span(&pair)));
        }
        let mut elements = self.elements(pair)?;
        Ok(if generators.is_empty() {
            ExpressionKind::List(elements)
        } else {
            ExpressionKind::Comprehension(Box::new(elements.remove(0)), generators)
        })
    }

    fn choice<'a>(self, parts: &mut impl Iterator<Item = Pair<'a>>) -> Fallible<Expression> {
        let first = self.expression(next(parts))?;
        let Some(test) = parts.nth(1) else { return Ok(first) };
        parts.next();
        let (test, second) = (self.expression(test)?, self.choice(parts)?);
        Ok(Expression {
            span: first.span.to(second.span),
            kind: ExpressionKind::Choice(Box::new([test, first, second])),
        })
    }

    fn operation<'a>(self, parts: &mut Peekable<impl Iterator<Item = Pair<'a>>>, floor: u8) -> Fallible<Expression> {
        let first = next(parts);
        let mut left = if first.as_rule() == Rule::prefix {
            let operator = self.name(&first)?;
            let operand = self.operation(parts, if &*operator.text == "not" { COMPARISON } else { SIGN })?;
            Expression {
                span: operator.span.to(operand.span),
                kind: ExpressionKind::Prefix(operator, Box::new(operand)),
            }
        } else {
            self.expression(first)?
        };
        while let Some(operator) = parts.next_if(|operator| infix_precedence(operator.as_str()) >= floor) {
            let precedence = infix_precedence(operator.as_str());
            let right = self.operation(parts, if operator.as_str() == "**" { SIGN } else { precedence + 1 })?;
            let span = left.span.to(right.span);
            if precedence == COMPARISON
                && parts.peek().is_some_and(|next| infix_precedence(next.as_str()) == COMPARISON)
            {
                return Err(Box::new(Diagnostic::error(
                    "syntax",
                    span,
                    "comparisons do not chain; join them with `and`",
                )));
            }
            left = Expression { span, kind: ExpressionKind::Infix(self.name(&operator)?, Box::new([left, right])) };
        }
        Ok(left)
    }

    fn primary<'a>(self, mut parts: impl Iterator<Item = Pair<'a>>) -> Fallible<Expression> {
        let mut whole = self.expression(next(&mut parts))?;
        for suffix in parts {
            let span = whole.span.to(self.span(&suffix));
            let kind = match whole.kind {
                ExpressionKind::Name(text) if suffix.as_rule() == Rule::arguments => {
                    ExpressionKind::Call(Name { text, span: whole.span }, self.elements(suffix)?)
                }
                _ => {
                    let operator = Name { text: "[]".into(), span: self.span(&suffix) };
                    ExpressionKind::Infix(operator, Box::new([whole, self.expression(next(&mut suffix.into_inner()))?]))
                }
            };
            whole = Expression { kind, span };
        }
        Ok(whole)
    }

    fn string(self, pair: &Pair<'_>) -> Fallible<ExpressionKind> {
        let Name { text, span } = self.name(pair)?;
        let mut rest = &text[1..text.len() - 1];
        if !rest.contains('{') {
            return Ok(ExpressionKind::Text(rest.into()));
        }
        let plain = |text: &str| Expression { kind: ExpressionKind::Text(text.into()), span };
        let malformed = || {
            let error = Diagnostic::error("syntax", span, "a `{` in a string needs an expression and a `}`");
            Box::new(error.help("write the value between the braces, without a format: `'iadd@{size}'`"))
        };
        let mut parts = Vec::new();
        while let Some((before, after)) = rest.split_once('{') {
            let origin = Origin { file: self.file, offset: span.end as usize - 1 - after.len() };
            let (inside, after) = after.split_once('}').ok_or_else(malformed)?;
            if brackets::too_deep(inside).is_some() {
                return Err(too_deep(span));
            }
            let mut parsed = Grammar::parse(Rule::interpolation, inside).map_err(|_| malformed())?;
            parts.extend([plain(before), origin.expression(next(&mut next(&mut parsed).into_inner()))?]);
            rest = after;
        }
        parts.push(plain(rest));
        Ok(ExpressionKind::Interpolated(parts))
    }
}
