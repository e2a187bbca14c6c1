//! Expressions, from the syntax tree.

use super::ast::{Clause, Expression, ExpressionKind, Generator, Name, Number};
use super::parser::LONGEST_CHAIN;
use super::{AstBuilder, Fallible, SyntaxKind, SyntaxNode, SyntaxTree, brackets, next, too_deep};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Span;

fn is_comparison(operator: &str) -> bool {
    matches!(operator, "<" | "<=" | ">" | ">=" | "==" | "!=" | "in")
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
        let value = value
            .or_else(|error| if sign < 0 { Err(error) } else { u128::from_str_radix(digits, radix).map(Number::Wide) });
        return value.map_err(|_| error("literal-range", "this integer does not fit in 128 bits"));
    }
    let value = digits.parse::<f64>().ok().filter(|_| radix == 10);
    value.map(|value| Number::Float(value * f64::from(sign))).ok_or_else(|| error("syntax", "this is no number"))
}

impl AstBuilder {
    pub(super) fn expression(self, node: SyntaxNode<'_>) -> Fallible<Expression> {
        let (node_kind, span) = (node.kind(), self.span(node));
        let kind = match node_kind {
            SyntaxKind::name => ExpressionKind::Name(self.name(node)?.text),
            SyntaxKind::number => ExpressionKind::Number(parse_number(&self.name(node)?.text, span)?),
            SyntaxKind::string => self.string(node)?,
            SyntaxKind::group => {
                let is_tuple = node.children().any(|part| part.kind() == SyntaxKind::last_comma);
                let mut elements = self.elements(node)?;
                if elements.len() == 1 && !is_tuple && !matches!(elements[0].kind, ExpressionKind::Splice(_)) {
                    return Ok(elements.remove(0));
                }
                ExpressionKind::Tuple(elements)
            }
            SyntaxKind::list => self.list(node)?,
            SyntaxKind::named => {
                let mut parts = node.children();
                let (name, term) = (self.name(next(&mut parts))?, self.expression(next(&mut parts))?);
                return Ok(Expression { span: span.to(term.span), kind: ExpressionKind::Named(name, Box::new(term)) });
            }
            SyntaxKind::splice | SyntaxKind::clause => {
                let words = [("where", Clause::Where), ("within", Clause::Within)];
                let clause =
                    words.into_iter().find(|(word, _)| node.text().starts_with(word)).map_or(Clause::Allow, |it| it.1);
                let inner = Box::new(self.expression(next(&mut node.children().rev()))?);
                let span = span.to(inner.span);
                let kind = match node_kind {
                    SyntaxKind::splice => ExpressionKind::Splice(inner),
                    _ => ExpressionKind::Clause(clause, inner),
                };
                return Ok(Expression { kind, span });
            }
            _ => {
                let mut parts = node.children();
                if parts.len() > LONGEST_CHAIN {
                    return Err(too_deep(span));
                }
                return match node_kind {
                    SyntaxKind::primary => self.primary(parts),
                    SyntaxKind::operation => self.operation(node),
                    _ => self.choice(&mut parts),
                };
            }
        };
        Ok(Expression { kind, span })
    }

    fn elements(self, node: SyntaxNode<'_>) -> Fallible<Vec<Expression>> {
        let elements =
            node.children().filter(|part| !matches!(part.kind(), SyntaxKind::last_comma | SyntaxKind::generator));
        elements.map(|element| self.expression(element)).collect()
    }

    fn list(self, node: SyntaxNode<'_>) -> Fallible<ExpressionKind> {
        let generator = |node: SyntaxNode<'_>| {
            let mut parts = node.children().skip(1).step_by(2);
            let (target, values) = (self.target(next(&mut parts))?, self.expression(next(&mut parts))?);
            Ok(Generator { target, values, filter: parts.next().map(|test| self.expression(test)).transpose()? })
        };
        let generators = node.children().filter(|part| part.kind() == SyntaxKind::generator);
        let generators: Vec<Generator> = generators.map(generator).collect::<Fallible<_>>()?;
        if generators.len() > limits::NESTING {
            return Err(too_deep(self.span(node)));
        }
        let mut elements = self.elements(node)?;
        Ok(if generators.is_empty() {
            ExpressionKind::List(elements)
        } else {
            ExpressionKind::Comprehension(Box::new(elements.remove(0)), generators)
        })
    }

    fn choice<'a>(self, parts: &mut impl Iterator<Item = SyntaxNode<'a>>) -> Fallible<Expression> {
        let first = self.expression(next(parts))?;
        let Some(test) = parts.nth(1) else { return Ok(first) };
        parts.next();
        let (test, second) = (self.expression(test)?, self.choice(parts)?);
        Ok(Expression {
            span: first.span.to(second.span),
            kind: ExpressionKind::Choice(Box::new([test, first, second])),
        })
    }

    fn operation(self, node: SyntaxNode<'_>) -> Fallible<Expression> {
        let mut parts = node.children();
        let (first, second) = (next(&mut parts), next(&mut parts));
        let Some(third) = parts.next() else {
            let (operator, operand) = (self.name(first)?, Box::new(self.expression(second)?));
            return Ok(Expression {
                span: operator.span.to(operand.span),
                kind: ExpressionKind::Prefix(operator, operand),
            });
        };
        let left = self.expression(first)?;
        // A comparison in brackets is a `group` in the tree, and may be compared again.
        if let (SyntaxKind::operation, ExpressionKind::Infix(inner, _)) = (first.kind(), &left.kind)
            && is_comparison(&inner.text)
            && is_comparison(second.text())
        {
            return Err(Box::new(Diagnostic::error(
                "syntax",
                left.span,
                "comparisons do not chain; join them with `and`",
            )));
        }
        let right = self.expression(third)?;
        Ok(Expression {
            span: left.span.to(right.span),
            kind: ExpressionKind::Infix(self.name(second)?, Box::new([left, right])),
        })
    }

    fn primary<'a>(self, mut parts: impl Iterator<Item = SyntaxNode<'a>>) -> Fallible<Expression> {
        let mut whole = self.expression(next(&mut parts))?;
        for suffix in parts {
            let span = whole.span.to(self.span(suffix));
            let kind = match whole.kind {
                ExpressionKind::Name(text) if suffix.kind() == SyntaxKind::arguments => {
                    ExpressionKind::Call(Name { text, span: whole.span }, self.elements(suffix)?)
                }
                _ => {
                    let operator = Name { text: "[]".into(), span: self.span(suffix) };
                    ExpressionKind::Infix(operator, Box::new([whole, self.expression(next(&mut suffix.children()))?]))
                }
            };
            whole = Expression { kind, span };
        }
        Ok(whole)
    }

    fn string(self, node: SyntaxNode<'_>) -> Fallible<ExpressionKind> {
        let Name { text, span } = self.name(node)?;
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
            let builder = AstBuilder { file: self.file, offset: span.end as usize - 1 - after.len() };
            let (inside, after) = after.split_once('}').ok_or_else(malformed)?;
            if brackets::too_deep(inside).is_some() {
                return Err(too_deep(span));
            }
            let tree = SyntaxTree::parse_interpolation(inside).ok_or_else(malformed)?;
            parts.extend([plain(before), builder.expression(next(&mut tree.items()))?]);
            rest = after;
        }
        parts.push(plain(rest));
        Ok(ExpressionKind::Interpolated(parts))
    }
}
