//! Arithmetic on values, as Python does it.

use super::value::{Sequence, Value, ValueKind};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::Fallible;
use crate::syntax::ast::Number::{self, Float, Int};

fn arithmetic_error(span: Span, message: &str) -> Box<Diagnostic> {
    Box::new(Diagnostic::error("arithmetic", span, message))
}

fn number(value: &Value) -> Fallible<Number> {
    match value.kind {
        ValueKind::Number(Number::Wide(_)) => value.int().map(Int),
        ValueKind::Number(number) => Ok(number),
        ValueKind::Text(_) => {
            let help = "operators work while rules are expanded; what depends on a match is written with opcodes";
            Err(Box::new(value.is_not("a number").help(help)))
        }
        _ => Err(value.is_not("a number")),
    }
}

pub fn prefix(operator: &str, operand: &Value, span: Span) -> Fallible<ValueKind> {
    if operator == "not" {
        return Ok(ValueKind::Bool(!operand.truth()?));
    }
    Ok(ValueKind::Number(match (operator, number(operand)?) {
        ("+", same) => same,
        ("-", Float(value)) => Float(-value),
        ("-", Int(value)) => integer_infix("-", 0, value, span)?,
        _ => Int(!operand.int()?),
    }))
}

/// About how many values an operator looks at.
pub fn steps(operator: &str, left: &Value, right: &Value) -> usize {
    let length = |value: &Value| value.sequence().map_or(1, |sequence| sequence.items.len());
    match operator {
        "==" | "!=" => left.nodes().min(right.nodes()),
        "in" => left.nodes().saturating_mul(length(right)).min(right.nodes()),
        // Joining two lists copies their items, and shares what is inside those.
        _ => length(left) + length(right),
    }
}

/// Every operator but `and` and `or`, which may skip their right side.
pub fn infix(operator: &str, left: &Value, right: &Value, span: Span) -> Fallible<ValueKind> {
    let joined = |a: &Sequence, b: &Sequence| Sequence::new([&a.items[..], &b.items[..]].concat(), span);
    Ok(match (operator, &left.kind, &right.kind) {
        ("==", ..) => ValueKind::Bool(left.equals(right)),
        ("!=", ..) => ValueKind::Bool(!left.equals(right)),
        ("in", ..) => ValueKind::Bool(right.items()?.iter().any(|item| item.equals(left))),
        ("+", ValueKind::Text(a), ValueKind::Text(b)) => super::evaluate::text(format!("{a}{b}"), span)?,
        ("%", ValueKind::Text(text), _) if text.contains('%') => {
            let error = Diagnostic::error("wrong-value", span, "Python's `%` does not format strings here");
            return Err(Box::new(error.help("put the value into the string: `'iadd@{size}'`")));
        }
        ("+", ValueKind::Text(text), ValueKind::Number(_)) if text.ends_with('@') => {
            return Err(Box::new(right.is_not("a string").help(format!("put it into the string: `'{text}{{…}}'`"))));
        }
        ("*", ValueKind::List(_), ValueKind::Number(_)) => {
            return Err(Box::new(
                left.is_not("a number").help("to repeat an item, write `[ITEM for i in range(COUNT)]`"),
            ));
        }
        ("+", ValueKind::List(a), ValueKind::List(b)) => ValueKind::List(joined(a, b)?),
        ("+", ValueKind::Tuple(a), ValueKind::Tuple(b)) => ValueKind::Tuple(joined(a, b)?),
        ("<" | "<=" | ">" | ">=", ..) => {
            let order = match (number(left)?, number(right)?) {
                (Int(a), Int(b)) => Some(a.cmp(&b)),
                (a, b) => a.as_float().partial_cmp(&b.as_float()),
            };
            ValueKind::Bool(order.is_some_and(|order| match operator {
                "<" => order.is_lt(),
                "<=" => order.is_le(),
                ">" => order.is_gt(),
                _ => order.is_ge(),
            }))
        }
        _ => ValueKind::Number(match (operator, number(left)?, number(right)?) {
            ("**", a, Int(b)) if b < 0 => Float(libm_pow(a.as_float(), b as f64)),
            (_, Int(a), Int(b)) => integer_infix(operator, a, b, span)?,
            ("+", a, b) => Float(a.as_float() + b.as_float()),
            ("-", a, b) => Float(a.as_float() - b.as_float()),
            ("*", a, b) => Float(a.as_float() * b.as_float()),
            ("/", _, b) if b.as_float() == 0.0 => return Err(arithmetic_error(span, "this divides by zero")),
            ("/", a, b) => Float(a.as_float() / b.as_float()),
            ("**", a, b) => Float(libm_pow(a.as_float(), b.as_float())),
            _ => integer_infix(operator, left.int()?, right.int()?, span)?,
        }),
    })
}

/// The host's `powf` could give other bits on another host.
fn libm_pow(base: f64, exponent: f64) -> f64 {
    f64::from_bits(rules_runtime::internal::Primitive::Pow.apply(64, 64, [base.to_bits(), exponent.to_bits(), 0]))
}

fn integer_infix(operator: &str, a: i128, b: i128, span: Span) -> Fallible<Number> {
    let floor = || a.checked_div(b).map(|quotient| quotient - i128::from(a % b != 0 && (a < 0) != (b < 0)));
    let count = u32::try_from(b).ok();
    let result = match operator {
        "/" | "//" | "%" if b == 0 => return Err(arithmetic_error(span, "this divides by zero")),
        "/" if a.wrapping_rem(b) != 0 => {
            let error = arithmetic_error(span, &format!("{a} is no multiple of {b}"));
            return Err(Box::new(error.help("write `//` to round down, or make one side a float")));
        }
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" | "//" => floor(),
        "%" => floor().map(|quotient| a.wrapping_sub(quotient.wrapping_mul(b))),
        "**" => count.and_then(|count| a.checked_pow(count)),
        "<<" => count.and_then(|count| a.checked_mul(2_i128.checked_pow(count)?)),
        ">>" => count.map(|count| a >> count.min(127)),
        "&" => Some(a & b),
        "|" => Some(a | b),
        _ => Some(a ^ b),
    };
    let wide = || match (operator, u128::try_from(a).ok()?) {
        ("**", a) => a.checked_pow(count?),
        ("<<", a) => a.checked_mul(1_u128.checked_shl(count?)?),
        _ => None,
    };
    result.map(Int).or_else(|| wide().map(Number::Wide)).ok_or_else(|| {
        let error = arithmetic_error(span, "this overflows 128 bits, or shifts by a negative count");
        Box::new(error.help("a literal of 128 bits can be written in hexadecimal, or as a negative number"))
    })
}

/// `sequence[index]`, from the end if `index` is negative.
pub fn index(sequence: &Value, index: &Value) -> Fallible<Value> {
    let (items, at) = (sequence.items()?, index.int()?);
    let item = usize::try_from(if at < 0 { at + items.len() as i128 } else { at }).ok().and_then(|at| items.get(at));
    item.cloned().ok_or_else(|| arithmetic_error(index.span, &format!("there is no item {at} among {}", items.len())))
}
