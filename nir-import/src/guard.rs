//! The C in newer Mesa's `when(…)` as a guard, where it is integer arithmetic on the constants that were matched.

use std::collections::HashMap;

use crate::c::{Expression, IntegerType, Kind};

/// The constants that C sees as `int64_t` or `uint64_t`, and whether each is signed.
pub type Constants = HashMap<String, bool>;

/// A term that has the value which C gives an expression, and the size of its type.
struct Typed {
    term: String,
    ty: IntegerType,
}

/// A term of 1 bit, or `None` if the C needs more than a guard can say.
pub fn test(expression: &Expression<'_>, constants: &Constants) -> Option<String> {
    Some(match &expression.without_brackets().kind {
        Kind::Prefix("!", operand) => format!("('inot', {})", test(operand, constants)?),
        Kind::Infix(operator @ ("&&" | "||"), sides) => {
            let (left, right) = (test(&sides[0], constants)?, test(&sides[1], constants)?);
            // A selection leaves the other side out, which may divide by zero.
            let (then, otherwise) = if *operator == "&&" { (&*right, "False") } else { ("True", &*right) };
            format!("('bcsel', {left}, {then}, {otherwise})")
        }
        Kind::Infix(operator @ ("==" | "!=" | "<" | ">=" | ">" | "<="), sides) => {
            let (left, right, ty) = operands(sides, constants)?;
            let (left, right) = if matches!(*operator, ">" | "<=") { (right, left) } else { (left, right) };
            let opcode = match *operator {
                "==" => "ieq",
                "!=" => "ine",
                "<" | ">" => by_sign(ty, "ilt", "ult"),
                _ => by_sign(ty, "ige", "uge"),
            };
            format!("('{opcode}', {left}, {right})")
        }
        _ => format!("('ine', {}, 0)", number(expression, constants)?.term),
    })
}

fn number(expression: &Expression<'_>, constants: &Constants) -> Option<Typed> {
    let expression = expression.without_brackets();
    let (term, ty) = match &expression.kind {
        Kind::Number => expression.integer().map(|(value, ty)| (format!("'{value}@{}'", ty.bits), ty))?,
        Kind::Name => {
            let ty = IntegerType { bits: 64, signed: *constants.get(expression.text)? };
            (format!("('{}', '{}')", by_sign(ty, "i2i64", "u2u64"), expression.text), ty)
        }
        Kind::Prefix(operator @ ("-" | "~"), operand) => {
            let Typed { term, ty } = number(operand, constants)?;
            (format!("('{}', {term})", if *operator == "-" { "ineg" } else { "inot" }), ty)
        }
        Kind::Infix(operator @ ("<<" | ">>"), sides) => {
            let (Typed { term, ty }, count) = (number(&sides[0], constants)?, number(&sides[1], constants)?);
            let opcode = if *operator == "<<" { "ishl" } else { by_sign(ty, "ishr", "ushr") };
            (format!("('{opcode}', {term}, {})", count.resized(32)), ty)
        }
        Kind::Infix(operator, sides) => {
            let (left, right, ty) = operands(sides, constants)?;
            let opcode = match *operator {
                "+" => "iadd",
                "-" => "isub",
                "*" => "imul",
                "/" => by_sign(ty, "idiv", "udiv"),
                "%" => by_sign(ty, "irem", "umod"),
                "&" => "iand",
                "|" => "ior",
                "^" => "ixor",
                _ => return None,
            };
            (format!("('{opcode}', {left}, {right})"), ty)
        }
        _ => return None,
    };
    Some(Typed { term, ty })
}

/// Both sides after C's usual arithmetic conversions: the wider type wins, and of two as wide the unsigned one.
fn operands(sides: &[Expression<'_>; 2], constants: &Constants) -> Option<(String, String, IntegerType)> {
    let (left, right) = (number(&sides[0], constants)?, number(&sides[1], constants)?);
    let ty = std::cmp::max_by_key(left.ty, right.ty, |ty| (ty.bits, !ty.signed));
    Some((left.resized(ty.bits), right.resized(ty.bits), ty))
}

fn by_sign(ty: IntegerType, signed: &'static str, unsigned: &'static str) -> &'static str {
    if ty.signed { signed } else { unsigned }
}

impl Typed {
    fn resized(self, bits: u8) -> String {
        if self.ty.bits == bits {
            self.term
        } else {
            format!("('{}{bits}', {})", by_sign(self.ty, "i2i", "u2u"), self.term)
        }
    }
}
